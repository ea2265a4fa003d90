//! Tells errors apart, whichever database they come from. A handler may use a second one.

use sqlx::error::DatabaseError;

use super::dialect::ErrorClass;
use crate::error::Error;
use crate::store::dialect::Dialect as _;

type Classifier = fn(&(dyn DatabaseError + 'static)) -> Option<ErrorClass>;

const CLASSIFIERS: &[Classifier] = &[
    #[cfg(feature = "mysql")]
    sqlx::MySql::classify,
    #[cfg(feature = "postgres")]
    sqlx::Postgres::classify,
    #[cfg(feature = "sqlite")]
    sqlx::Sqlite::classify,
];

pub fn classify(error: &sqlx::Error) -> ErrorClass {
    match error {
        sqlx::Error::Database(error) => {
            let class = CLASSIFIERS
                .iter()
                .find_map(|classifier| classifier(&**error));
            class.unwrap_or(ErrorClass::Other)
        }
        sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut | sqlx::Error::WorkerCrashed => {
            ErrorClass::Unavailable
        }
        _ => ErrorClass::Other,
    }
}

/// Only the server's own refusal shows that a commit did not happen.
pub fn commit_error(error: sqlx::Error) -> Error {
    match error.as_database_error().is_some() && classify(&error) != ErrorClass::Unavailable {
        true => Error::Database(error),
        false => Error::CommitUnknown(error),
    }
}

impl Error {
    /// Whether running the whole transaction again, unchanged, may succeed: after a deadlock, a
    /// serialization failure, a lock timeout, a busy SQLite file or a lost connection.
    ///
    /// That holds only before the commit, so commit with [`Outbox::commit`](crate::Outbox::commit).
    pub fn is_retryable(&self) -> bool {
        let Self::Database(error) = self else {
            return false;
        };
        matches!(
            classify(error),
            ErrorClass::Contention | ErrorClass::Unavailable
        )
    }
}
