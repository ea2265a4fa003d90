//! MySQL's names, errors and transactions.

use sqlx::error::DatabaseError;
use sqlx::mysql::MySqlDatabaseError;
use sqlx::{MySql, MySqlConnection, MySqlPool, Transaction};

use super::script::run;
use crate::names::Syntax;
use crate::store::dialect::{Dialect, Ending, ErrorClass};

pub const BEGIN: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; START TRANSACTION";

/// Whatever changes one of these settings, or takes a named lock, first saves to these variables.
/// Without `+ 0`, MariaDB would give `autocommit` as the text "ON", which counts as 0.
const RESTORE: &str = "SET SESSION autocommit = CAST(COALESCE(@outbox_autocommit, @@autocommit + 0) AS UNSIGNED),
        SESSION wait_timeout = CAST(COALESCE(@outbox_wait_timeout, @@wait_timeout) AS UNSIGNED),
        SESSION innodb_lock_wait_timeout = CAST(COALESCE(@outbox_lock_wait, @@innodb_lock_wait_timeout) AS UNSIGNED);
    DO IF(@outbox_lock IS NULL, NULL, RELEASE_LOCK(@outbox_lock));
    SET @outbox_autocommit = NULL, @outbox_wait_timeout = NULL, @outbox_lock_wait = NULL, @outbox_lock = NULL";

impl Dialect for MySql {
    const SYNTAX: Syntax = Syntax {
        database: "MySQL",
        has_schemas: true,
        quote: '`',
    };

    const EMBEDDED: bool = false;

    fn classify(error: &(dyn DatabaseError + 'static)) -> Option<ErrorClass> {
        let error = error.try_downcast_ref::<MySqlDatabaseError>()?;
        Some(match error.number() {
            // A row changed since the snapshot, a lock timeout, a deadlock, and NOWAIT.
            1020 | 1205 | 1213 | 3572 => ErrorClass::Contention,
            // Too many connections, and a session that was killed or timed out.
            1040 | 1203 | 1226 | 1317 | 1927 | 3169 | 4031 => ErrorClass::Unavailable,
            _ if error.code().is_some_and(|state| state.starts_with("08")) => {
                ErrorClass::Unavailable
            }
            // A read-only server, and a prepared statement that is lost or stale.
            1290 | 1836 | 1243 | 1615 => ErrorClass::BadSession,
            1021 | 1026 | 1030 | 1037 | 1041 | 1114 | 3675 => ErrorClass::Disk,
            _ => ErrorClass::Other,
        })
    }

    async fn begin(pool: &MySqlPool) -> sqlx::Result<Transaction<'static, Self>> {
        pool.begin_with(BEGIN).await
    }

    async fn restore_session(connection: &mut MySqlConnection, ending: Ending) -> sqlx::Result<()> {
        let end = match ending {
            Ending::Commit => "COMMIT",
            Ending::Rollback => "ROLLBACK",
        };
        run(connection, format!("{end}; {RESTORE}")).await.map(drop)
    }
}

/// The server's own number for the error.
pub fn number(error: &sqlx::Error) -> Option<u16> {
    let error = error.as_database_error()?;
    Some(error.try_downcast_ref::<MySqlDatabaseError>()?.number())
}

pub fn is_duplicate(error: &sqlx::Error) -> bool {
    number(error) == Some(1062)
}

/// The user lacks a grant, on the server, a database, a table or a column.
pub fn is_denied(error: &sqlx::Error) -> bool {
    matches!(number(error), Some(1044 | 1142 | 1143 | 1227))
}
