//! The names of our tables, and how they get into SQL.

use sqlx::{AssertSqlSafe, SqlSafeStr, SqlStr};

use crate::Error;

/// PostgreSQL cuts names at 63 bytes, without an error.
const MAX_IDENTIFIER: usize = 63;
/// Leaves room for the longest ending that we add.
const MAX_BASE: usize = MAX_IDENTIFIER - 15;

/// A name that is safe between double quotes, and between single quotes around those.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identifier(String);

impl Identifier {
    /// `what` says in an error what the name is for.
    pub fn new(what: &str, name: &str) -> Result<Self, Error> {
        Self::within(MAX_IDENTIFIER, what, name)
    }

    #[cfg(feature = "postgres")]
    pub fn ours(name: &'static str) -> Self {
        Self(name.to_owned())
    }

    fn within(limit: usize, what: &str, name: &str) -> Result<Self, Error> {
        let plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
        if name.len() > limit
            || !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            || !name.chars().all(plain)
        {
            return Err(Error::Config(format!(
                "{name:?} cannot name a {what}; use up to {limit} letters, digits and `_`, with no digit first"
            )));
        }
        Ok(Self(name.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn quoted(&self) -> String {
        format!("\"{}\"", self.0)
    }
}

/// A table, and the tables, indexes and functions that are named after it.
#[derive(Clone, Debug)]
pub struct TableNames {
    schema: Option<Identifier>,
    base: Identifier,
}

impl TableNames {
    /// `order` and `outbox` give `order_outbox`; a `-` in the service becomes `_`.
    pub fn of_service(service: &str, ending: &str) -> Result<Self, Error> {
        let limit = MAX_BASE - ending.len() - 1;
        let plain = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_');
        if service.len() > limit
            || !service.starts_with(|c: char| c.is_ascii_lowercase())
            || !service.chars().all(plain)
        {
            return Err(Error::Config(format!(
                "{service:?} cannot name a service; use up to {limit} lower-case letters, digits, `-` and `_`, with a letter first"
            )));
        }
        Self::named(&format!("{}_{ending}", service.replace('-', "_")))
    }

    pub fn named(table: &str) -> Result<Self, Error> {
        let base = Identifier::within(MAX_BASE, "table", table)?;
        Ok(Self { schema: None, base })
    }

    pub fn set_table(&mut self, table: &str) -> Result<(), Error> {
        self.base = Self::named(table)?.base;
        Ok(())
    }

    pub fn set_schema<DB: crate::Database>(&mut self, schema: &str) -> Result<(), Error> {
        if !DB::HAS_SCHEMAS {
            return Err(Error::Config(format!(
                "{} has no schemas; leave out {schema:?}",
                DB::NAME
            )));
        }
        self.schema = Some(Identifier::new("schema", schema)?);
        Ok(())
    }

    pub fn schema(&self) -> Option<&Identifier> {
        self.schema.as_ref()
    }

    /// The bare name with an ending such as `_counters`, or with none.
    pub fn name(&self, ending: &str) -> String {
        format!("{}{ending}", self.base.as_str())
    }

    /// The quoted name, with its schema if one is set.
    pub fn qualified(&self, ending: &str) -> String {
        match &self.schema {
            Some(schema) => format!("{}.\"{}\"", schema.quoted(), self.name(ending)),
            None => format!("\"{}\"", self.name(ending)),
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
                    None => format!("\"{}\"", self.name(token.strip_prefix("name")?)),
                };
                Some(name + rest)
            });
            sql.push_str(&filled.unwrap_or_else(|| format!("{{{piece}")));
        }
        sql
    }

    /// [`Self::render`], ready to run. A user's text never goes into `template`: bind it.
    pub fn sql(&self, template: &str) -> SqlStr {
        AssertSqlSafe(self.render(template)).into_sql_str()
    }
}

impl std::fmt::Display for TableNames {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(schema) = &self.schema {
            write!(formatter, "{}.", schema.as_str())?;
        }
        formatter.write_str(self.base.as_str())
    }
}
