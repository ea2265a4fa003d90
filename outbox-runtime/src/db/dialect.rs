//! Which database a statement is for.

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Dialect {
    #[strum(to_string = "PostgreSQL")]
    Postgres,
    /// Also MariaDB.
    #[strum(to_string = "MySQL")]
    MySql,
    #[strum(to_string = "SQLite")]
    Sqlite,
}

impl Dialect {
    pub fn quote(self, name: &str) -> String {
        match self {
            Self::MySql => format!("`{}`", name.replace('`', "``")),
            Self::Postgres | Self::Sqlite => format!("\"{}\"", name.replace('"', "\"\"")),
        }
    }

    /// It runs within this process. Its connections cannot go silent, and are never closed by us:
    /// a database in memory would go with the last.
    pub fn is_embedded(self) -> bool {
        self == Self::Sqlite
    }

    /// Starts a transaction that will write, in which each statement sees the latest commits.
    pub fn begin(self) -> &'static str {
        match self {
            Self::Postgres => "BEGIN ISOLATION LEVEL READ COMMITTED",
            Self::MySql => "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; START TRANSACTION",
            // A deferred transaction that reads and then writes ignores the busy timeout.
            Self::Sqlite => "BEGIN IMMEDIATE",
        }
    }
}
