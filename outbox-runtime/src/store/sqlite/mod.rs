//! SQLite.

mod checks;
#[path = "../portable/control.rs"]
mod control;
#[path = "../portable/history.rs"]
mod history;
mod inbox;
#[path = "../portable/inbox_chores.rs"]
mod inbox_chores;
#[path = "../portable/inbox_guard.rs"]
mod inbox_guard;
#[path = "../portable/inbox_rows.rs"]
mod inbox_rows;
#[path = "../portable/inbox_turn.rs"]
mod inbox_turn;
#[path = "../portable/kit.rs"]
mod kit;
#[path = "../portable/ledger.rs"]
mod ledger;
mod reader;
#[path = "../portable/schema.rs"]
mod schema;
#[path = "../portable/source.rs"]
mod source;
mod writer;

use super::{Database, Dialect};
use crate::tables::TableNames;

// What `portable` is written against.
type Db = sqlx::Sqlite;
type Connection = sqlx::SqliteConnection;
type Row = sqlx::sqlite::SqliteRow;
/// Text, since sqlx would store a `Uuid` as a blob that nobody can read.
type StoredId = uuid::fmt::Hyphenated;

/// sqlx stores times as RFC 3339 text in UTC, which sorts as the times do.
const NOW: &str = "strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')";
/// The elements of the JSON array in `$2`, each as `value`.
const EACH_OF_2: &str = "json_each($2)";
const SERVER: &str = "''";
/// A statement that writes has the whole file to itself.
const LOCK_TERM: &str = "";
/// While we write, no other writer is running.
const HORIZON: &str = "0, 0";
const PAYLOAD_BYTES: &str = "length(CAST(payload AS blob))";

/// The time that many seconds from now.
fn after(seconds: &str) -> String {
    format!("strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now', ({seconds}) || ' seconds')")
}

/// Matches the rows that a `FROM …` finds, with no second search for them.
fn among_rows(from: &str) -> String {
    format!("rowid IN (SELECT rowid {from})")
}

impl Database for Db {}

impl Dialect for Db {
    // A deferred transaction that reads and then writes ignores the busy timeout.
    const BEGIN: &'static str = "BEGIN IMMEDIATE";
    const HAS_SCHEMAS: bool = false;

    /// `BEGIN` has locked the whole file.
    async fn lock_migrations(_: &mut Connection) -> sqlx::Result<()> {
        Ok(())
    }

    async fn create_schema(_: &mut Connection, _: &TableNames) -> sqlx::Result<()> {
        Ok(())
    }

    async fn columns(
        connection: &mut Connection,
        tables: &TableNames,
        ending: &str,
    ) -> sqlx::Result<Vec<String>> {
        sqlx::query_scalar("SELECT name FROM pragma_table_info($1) ORDER BY cid")
            .bind(tables.name(ending))
            .fetch_all(connection)
            .await
    }
}
