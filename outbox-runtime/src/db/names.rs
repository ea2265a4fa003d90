//! The names of our tables, and how they get into SQL.

use std::fmt;
use std::sync::{Arc, OnceLock};

use outbox_writer::__private::{check_identifier, check_table, service_table};

use super::dialect::Dialect;
use crate::error::Error;

/// A name that is safe between any database's quotes, and between single quotes around those.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identifier(Arc<str>);

impl Identifier {
    /// `what` says in an error what the name is for.
    pub fn new(what: &str, name: &str) -> Result<Self, Error> {
        check_identifier(what, name).map_err(Error::Config)?;
        Ok(Self(name.into()))
    }

    pub fn ours(name: &'static str) -> Self {
        Self(name.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A table, and the tables, indexes and functions that are named after it.
#[derive(Clone)]
pub struct TableNames {
    dialect: Dialect,
    schema: Option<Identifier>,
    base: Identifier,
    /// Where the search path led, once that is fixed.
    pinned_schema: Arc<OnceLock<String>>,
}

impl TableNames {
    /// `order` and `outbox` give `order_outbox`; a `-` in the service becomes `_`.
    pub fn of_service(dialect: Dialect, service: &str, ending: &str) -> Result<Self, Error> {
        Self::named(
            dialect,
            &service_table(service, ending).map_err(Error::Config)?,
        )
    }

    pub fn named(dialect: Dialect, table: &str) -> Result<Self, Error> {
        check_table(table).map_err(Error::Config)?;
        Ok(Self {
            dialect,
            schema: None,
            base: Identifier(table.into()),
            pinned_schema: Arc::default(),
        })
    }

    /// Its name may also hold `.` and `-`, as CAP's does on MySQL.
    #[cfg(feature = "existing")]
    pub fn of_another_program(dialect: Dialect, table: &str) -> Result<Self, Error> {
        let plain = Self::named(dialect, &table.replace(['.', '-'], "_"))?;
        Ok(Self {
            base: Identifier(table.into()),
            ..plain
        })
    }

    pub fn set_table(&mut self, table: &str) -> Result<(), Error> {
        self.base = Self::named(self.dialect, table)?.base;
        self.pinned_schema = Arc::default();
        Ok(())
    }

    pub fn set_schema(&mut self, schema: &str) -> Result<(), Error> {
        if self.dialect == Dialect::Sqlite {
            return Err(Error::Config(format!(
                "{} has no schemas; leave out {schema:?}",
                self.dialect
            )));
        }
        self.schema = Some(Identifier::new("schema", schema)?);
        self.pinned_schema = Arc::default();
        Ok(())
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub fn schema(&self) -> Option<&Identifier> {
        self.schema.as_ref()
    }

    /// The schema that was set or pinned.
    pub fn schema_name(&self) -> Option<&str> {
        let pinned = || self.pinned_schema.get().map(String::as_str);
        self.schema().map(Identifier::as_str).or_else(pinned)
    }

    /// From now on, this and its clones name the schema, whatever a session's search path becomes.
    pub fn pin(&self, schema: String) {
        self.pinned_schema.get_or_init(|| schema);
    }

    /// A copy that can be pinned by itself. A writer's names never are: it follows the search path
    /// of each transaction, so that one handle serves a schema for each tenant.
    pub fn unpinned(&self) -> Self {
        Self {
            pinned_schema: Arc::default(),
            ..self.clone()
        }
    }

    pub fn quote(&self, name: &str) -> String {
        self.dialect.quote(name)
    }

    /// The bare name with an ending such as `_counters`, or with none.
    pub fn name(&self, ending: &str) -> String {
        format!("{}{ending}", self.base.as_str())
    }

    /// The quoted name, with its schema if one is set.
    pub fn qualified(&self, ending: &str) -> String {
        let name = self.dialect.quote(&self.name(ending));
        match self.schema_name() {
            Some(schema) => format!("{}.{name}", self.dialect.quote(schema)),
            None => name,
        }
    }

    /// `table` and `table_x` give qualified names, and `name_x` a quoted one without the schema, as an
    /// index needs.
    pub fn word(&self, word: &str) -> Option<String> {
        match word.strip_prefix("table") {
            Some(ending) => Some(self.qualified(ending)),
            None => Some(self.quote(&self.name(word.strip_prefix("name")?))),
        }
    }

    /// Fills in each such word that stands in braces. Other braces stay.
    pub fn render(&self, template: &str) -> String {
        let mut pieces = template.split('{');
        let mut sql = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let filled = piece
                .split_once('}')
                .and_then(|(word, rest)| Some(self.word(word)? + rest));
            sql.push_str(&filled.unwrap_or_else(|| format!("{{{piece}")));
        }
        sql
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
