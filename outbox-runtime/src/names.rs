//! The names of our tables, and how they get into SQL.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use outbox_writer::__private::{check_identifier, check_table, service_table};
use sqlx::{AssertSqlSafe, SqlSafeStr, SqlStr};

use crate::error::Error;

/// How a database writes names.
#[derive(Clone, Copy, Debug)]
pub struct Syntax {
    /// What the database is called, for errors.
    pub database: &'static str,
    pub has_schemas: bool,
    pub quote: char,
}

impl Syntax {
    pub fn quote(self, name: &str) -> String {
        let quote = self.quote;
        format!(
            "{quote}{}{quote}",
            name.replace(quote, &String::from_iter([quote, quote]))
        )
    }
}

/// A name that is safe between any database's quotes, and between single quotes around those.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identifier(String);

impl Identifier {
    /// `what` says in an error what the name is for.
    pub fn new(what: &str, name: &str) -> Result<Self, Error> {
        check_identifier(what, name).map_err(Error::Config)?;
        Ok(Self(name.to_owned()))
    }

    pub fn ours(name: &'static str) -> Self {
        Self(name.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A user's table, with the columns that name a row and hold its version.
#[derive(Clone, Debug)]
pub struct VersionedTable {
    /// The table's name, after that of its schema if it has one.
    pub path: Vec<Identifier>,
    pub id: Identifier,
    pub version: Identifier,
}

impl VersionedTable {
    /// The table, the id column and the version column.
    pub fn quoted(&self, syntax: Syntax) -> [String; 3] {
        let quote = |name: &Identifier| syntax.quote(name.as_str());
        let path: Vec<String> = self.path.iter().map(quote).collect();
        [path.join("."), quote(&self.id), quote(&self.version)]
    }
}

/// A table, and the tables, indexes and functions that are named after it.
#[derive(Clone)]
pub struct TableNames {
    syntax: Syntax,
    schema: Option<Identifier>,
    base: Identifier,
    shared: Arc<SharedNames>,
}

#[derive(Default)]
struct SharedNames {
    /// Where the search path led, once that is fixed.
    pinned_schema: OnceLock<String>,
    /// By their template's address and length, and by whether the schema was pinned.
    statements: RwLock<HashMap<(usize, usize, bool), SqlStr>>,
}

impl TableNames {
    /// `order` and `outbox` give `order_outbox`; a `-` in the service becomes `_`.
    pub fn of_service(syntax: Syntax, service: &str, ending: &str) -> Result<Self, Error> {
        Self::named(
            syntax,
            &service_table(service, ending).map_err(Error::Config)?,
        )
    }

    pub fn named(syntax: Syntax, table: &str) -> Result<Self, Error> {
        check_table(table).map_err(Error::Config)?;
        Ok(Self {
            syntax,
            schema: None,
            base: Identifier(table.to_owned()),
            shared: Arc::default(),
        })
    }

    pub fn set_table(&mut self, table: &str) -> Result<(), Error> {
        self.base = Self::named(self.syntax, table)?.base;
        self.shared = Arc::default();
        Ok(())
    }

    pub fn set_schema(&mut self, schema: &str) -> Result<(), Error> {
        if !self.syntax.has_schemas {
            return Err(Error::Config(format!(
                "{} has no schemas; leave out {schema:?}",
                self.syntax.database
            )));
        }
        self.schema = Some(Identifier::new("schema", schema)?);
        self.shared = Arc::default();
        Ok(())
    }

    pub fn schema(&self) -> Option<&Identifier> {
        self.schema.as_ref()
    }

    /// The schema that was set or pinned.
    pub fn schema_name(&self) -> Option<&str> {
        let pinned = || self.shared.pinned_schema.get().map(String::as_str);
        self.schema().map(Identifier::as_str).or_else(pinned)
    }

    /// From now on, this and its clones name the schema, whatever a session's search path becomes.
    pub fn pin(&self, schema: String) {
        self.shared.pinned_schema.get_or_init(|| schema);
    }

    /// A copy that can be pinned by itself. A writer's names never are: it follows the search path
    /// of each transaction, so that one handle serves a schema for each tenant.
    pub fn unpinned(&self) -> Self {
        Self {
            shared: Arc::default(),
            ..self.clone()
        }
    }

    pub fn quote(&self, name: &str) -> String {
        self.syntax.quote(name)
    }

    /// The bare name with an ending such as `_counters`, or with none.
    pub fn name(&self, ending: &str) -> String {
        format!("{}{ending}", self.base.as_str())
    }

    /// The quoted name, with its schema if one is set.
    pub fn qualified(&self, ending: &str) -> String {
        let name = self.syntax.quote(&self.name(ending));
        match self.schema_name() {
            Some(schema) => format!("{}.{name}", self.syntax.quote(schema)),
            None => name,
        }
    }

    /// Fills in a template of ours: `{table}` and `{table_x}` become qualified names, and
    /// `{name_x}` a quoted one without the schema, as an index needs. Other braces stay.
    pub fn render(&self, template: &str) -> String {
        let mut pieces = template.split('{');
        let mut sql = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let filled = piece.split_once('}').and_then(|(token, rest)| {
                let name = match token.strip_prefix("table") {
                    Some(ending) => self.qualified(ending),
                    None => self.syntax.quote(&self.name(token.strip_prefix("name")?)),
                };
                Some(name + rest)
            });
            sql.push_str(&filled.unwrap_or_else(|| format!("{{{piece}")));
        }
        sql
    }

    /// [`Self::render`], ready to run, and done once for each handle and its clones.
    pub fn sql(&self, template: &'static str) -> SqlStr {
        let key = (
            template.as_ptr().addr(),
            template.len(),
            self.schema_name().is_some(),
        );
        let known = self
            .shared
            .statements
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&key)
            .cloned();
        known.unwrap_or_else(|| {
            let sql = AssertSqlSafe(Arc::<str>::from(self.render(template))).into_sql_str();
            self.shared
                .statements
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(key, sql.clone());
            sql
        })
    }
}

impl fmt::Display for TableNames {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(schema) = &self.schema {
            write!(formatter, "{}.", schema.as_str())?;
        }
        formatter.write_str(self.base.as_str())
    }
}

impl fmt::Debug for TableNames {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "TableNames({self})")
    }
}
