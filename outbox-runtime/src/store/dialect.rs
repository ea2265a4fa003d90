//! Where the databases differ outside any one job.

use sqlx::{Pool, Transaction};

use crate::names::Syntax;

/// The outcome of a query, to be awaited on any thread.
pub trait Query<T>: Future<Output = sqlx::Result<T>> + Send {}
impl<T, F: Future<Output = sqlx::Result<T>> + Send> Query<T> for F {}

/// What an error says about trying again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorClass {
    /// A deadlock, a serialization failure, a lock timeout or a busy file.
    Contention,
    /// The connection is lost, or the server takes none.
    Unavailable,
    /// The session is read-only, as after a failover, or its prepared statements are stale. A new
    /// session may do better.
    BadSession,
    /// The server is out of disk or memory, or its disk is failing.
    Disk,
    /// The statement or its data is at fault, so it would fail again.
    Other,
}

impl ErrorClass {
    /// Whether the failure is no fault of the statement.
    pub fn is_transient(self) -> bool {
        self != Self::Other
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Ending {
    Commit,
    Rollback,
}

#[doc(hidden)]
pub trait Dialect: sqlx::Database {
    const SYNTAX: Syntax;
    /// It runs within this process. Its connections cannot go silent, and are never closed by us:
    /// a database in memory would go with the last.
    const EMBEDDED: bool;

    /// `None` for an error of another kind of database.
    fn classify(error: &(dyn sqlx::error::DatabaseError + 'static)) -> Option<ErrorClass>;

    fn class_of(error: &sqlx::Error) -> Option<ErrorClass> {
        Self::classify(error.as_database_error()?)
    }

    /// Starts a transaction that will write, in which each statement sees the latest commits.
    fn begin(pool: &Pool<Self>) -> impl Query<Transaction<'static, Self>>;

    /// For a database whose settings and locks outlast a transaction: ends a transaction of ours
    /// ahead of sqlx, and leaves the session as it was found.
    fn restore_session(_: &mut Self::Connection, _: Ending) -> impl Query<()> {
        async { Ok(()) }
    }
}
