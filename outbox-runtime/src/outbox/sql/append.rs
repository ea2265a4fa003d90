//! Numbers and writes events, in a user's transaction.

use outbox_writer::__private::{AppendOutcome, NewEvent};

use crate::db::connection::Connection;
use crate::db::names::TableNames;

/// Writes all the events, or none. A refusal leaves the transaction usable.
pub async fn append(
    tx: Connection<'_>,
    tables: &TableNames,
    rows: &[NewEvent],
) -> sqlx::Result<AppendOutcome> {
    match tx {
        #[cfg(feature = "postgres")]
        Connection::Postgres(tx) => super::postgres::append::append(tx, tables, rows).await,
        #[cfg(feature = "mysql")]
        Connection::MySql(tx) => super::mysql::append::append(tx, tables, rows).await,
        #[cfg(feature = "sqlite")]
        Connection::Sqlite(tx) => super::sqlite::append::append(tx, tables, rows).await,
        Connection::Never(never) => match *never {},
    }
}
