//! Makes sure that a user's transaction can still commit what was published in it.

use crate::db::connection::Connection;
use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::errors::has_code;
use crate::db::names::TableNames;
use crate::db::statement::script;

/// Each database lets a `COMMIT` succeed although the transaction has been rolled back.
pub async fn check_open(tx: &mut Connection<'_>, tables: &TableNames) -> sqlx::Result<()> {
    let check = script("SAVEPOINT outbox_is_open")
        // The last fails in the transaction that a failed `publish` leaves in the place of the user's.
        .on(MySql, "SAVEPOINT outbox_is_open; RELEASE SAVEPOINT outbox_is_open; UPDATE {table_counters} SET sequence = 0 WHERE false")
        .on(Sqlite, "BEGIN; ROLLBACK");
    let is_open = match (tables.dialect(), tx.run(tables, check).await) {
        (Postgres | MySql, Ok(_)) => true,
        // SQLite's succeeds only outside a transaction.
        (Sqlite, Ok(_)) => false,
        (Sqlite, Err(error)) if error.to_string().contains("within a transaction") => true,
        (_, Err(error))
            if has_code(&error, &["25"])
                || error.to_string().contains("outbox_is_open does not exist") =>
        {
            false
        }
        (_, Err(error)) => return Err(error),
    };
    let problem = "the transaction was rolled back or ended after an error that was not passed on, and its events with it; return every error of the database, and run the whole transaction again";
    is_open
        .then_some(())
        .ok_or_else(|| sqlx::Error::InvalidArgument(problem.to_owned()))
}
