//! Tells errors apart, whichever database they come from. A handler may use a second one.

use crate::error::Error;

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
    /// The role lacks a grant.
    Denied,
    /// The statement or its data is at fault, so it would fail again.
    Other,
}

impl ErrorClass {
    /// Whether the failure is no fault of the statement.
    pub fn is_transient(self) -> bool {
        !matches!(self, Self::Denied | Self::Other)
    }
}

pub fn classify(error: &sqlx::Error) -> ErrorClass {
    if let sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut | sqlx::Error::WorkerCrashed = error {
        return ErrorClass::Unavailable;
    }
    let classifiers: &[fn(&sqlx::Error) -> Option<ErrorClass>] = &[
        #[cfg(feature = "mysql")]
        of_mysql,
        #[cfg(feature = "postgres")]
        of_postgres,
        #[cfg(feature = "sqlite")]
        of_sqlite,
    ];
    let class = classifiers.iter().find_map(|classifier| classifier(error));
    class.unwrap_or(ErrorClass::Other)
}

#[cfg(feature = "postgres")]
fn of_postgres(error: &sqlx::Error) -> Option<ErrorClass> {
    let error: &sqlx::postgres::PgDatabaseError = error.as_database_error()?.try_downcast_ref()?;
    Some(match error.code() {
        "40001" | "40P01" | "55P03" => ErrorClass::Contention,
        "53300" | "25P03" => ErrorClass::Unavailable,
        code if code.starts_with("08") || code.starts_with("57P") => ErrorClass::Unavailable,
        "25006" | "26000" | "42P05" => ErrorClass::BadSession,
        // "Cached plan must not change result type", after a table was altered.
        "0A000" if error.routine() == Some("RevalidateCachedQuery") => ErrorClass::BadSession,
        "53100" | "53200" | "58030" => ErrorClass::Disk,
        "42501" => ErrorClass::Denied,
        _ => ErrorClass::Other,
    })
}

#[cfg(feature = "mysql")]
fn of_mysql(error: &sqlx::Error) -> Option<ErrorClass> {
    Some(match mysql_number(error)? {
        // A row changed since the snapshot, a lock timeout, a deadlock, and NOWAIT.
        1020 | 1205 | 1213 | 3572 => ErrorClass::Contention,
        // Too many connections, and a session that was killed or timed out.
        1040 | 1203 | 1226 | 1317 | 1927 | 3169 | 4031 => ErrorClass::Unavailable,
        _ if has_code(error, &["08"]) => ErrorClass::Unavailable,
        // A read-only server, and a prepared statement that is lost or stale.
        1290 | 1836 | 1243 | 1615 => ErrorClass::BadSession,
        1021 | 1026 | 1030 | 1037 | 1041 | 1114 | 3675 => ErrorClass::Disk,
        1044 | 1142 | 1143 | 1227 => ErrorClass::Denied,
        _ => ErrorClass::Other,
    })
}

#[cfg(feature = "sqlite")]
fn of_sqlite(error: &sqlx::Error) -> Option<ErrorClass> {
    let error = error.as_database_error()?;
    error.try_downcast_ref::<sqlx::sqlite::SqliteError>()?;
    // The low byte is the primary result code: BUSY, LOCKED, READONLY, IOERR and FULL here.
    Some(match error.code()?.parse::<u32>().ok()? & 0xff {
        5 | 6 => ErrorClass::Contention,
        8 => ErrorClass::BadSession,
        10 | 13 => ErrorClass::Disk,
        _ => ErrorClass::Other,
    })
}

/// MySQL's own number for the error.
#[cfg(feature = "mysql")]
fn mysql_number(error: &sqlx::Error) -> Option<u16> {
    let error: &sqlx::mysql::MySqlDatabaseError = error.as_database_error()?.try_downcast_ref()?;
    Some(error.number())
}

/// Whether the error's SQLSTATE starts with one of these.
pub fn has_code(error: &sqlx::Error, starts: &[&str]) -> bool {
    let code = error.as_database_error().and_then(|error| error.code());
    code.is_some_and(|code| starts.iter().any(|start| code.starts_with(start)))
}

/// PostgreSQL has a value that is not valid in its encoding, or has no equivalent in UTF-8.
pub fn is_bad_text(error: &sqlx::Error) -> bool {
    has_code(error, &["22021", "22P05"])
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

/// Whether the statement may have taken effect all the same.
pub fn is_in_doubt(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::PoolTimedOut
        | sqlx::Error::InvalidArgument(_)
        | sqlx::Error::Configuration(_) => false,
        sqlx::Error::Database(_) => classify(error) == ErrorClass::Unavailable,
        _ => true,
    }
}
