//! SQLite.

mod inbox;
#[path = "../portable/inbox_chores.rs"]
mod inbox_chores;
#[path = "../portable/inbox_guard.rs"]
mod inbox_guard;
#[path = "../portable/inbox_rows.rs"]
mod inbox_rows;
#[path = "../portable/inbox_turn.rs"]
mod inbox_turn;
#[path = "../portable/schema.rs"]
mod schema;
mod writer;

use chrono::{DateTime, Utc};

use super::{Database, Dialect};
use crate::tables::Tables;

// What `portable` is written against.
type Db = sqlx::Sqlite;
type Connection = sqlx::SqliteConnection;
type Row = sqlx::sqlite::SqliteRow;
/// Text, since sqlx would store a `Uuid` as a blob that nobody can read.
type StoredId = uuid::fmt::Hyphenated;

/// Every process that shares the file shares this clock. sqlx stores times as RFC 3339 text in
/// UTC, which sorts as the times do.
async fn now(_: &mut Connection) -> sqlx::Result<DateTime<Utc>> {
    Ok(Utc::now())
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

    async fn create_schema(_: &mut Connection, _: &Tables) -> sqlx::Result<()> {
        Ok(())
    }

    async fn columns(
        connection: &mut Connection,
        tables: &Tables,
        ending: &str,
    ) -> sqlx::Result<Vec<String>> {
        sqlx::query_scalar("SELECT name FROM pragma_table_info($1) ORDER BY cid")
            .bind(tables.name(ending))
            .fetch_all(connection)
            .await
    }
}
