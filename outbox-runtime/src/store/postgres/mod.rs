//! PostgreSQL.

mod checks;
#[path = "../portable/control.rs"]
mod control;
pub mod existing;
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
type Db = sqlx::Postgres;
type Connection = sqlx::PgConnection;
type Row = sqlx::postgres::PgRow;
/// How an event id is bound and read; converts to and from `Uuid`.
type StoredId = uuid::Uuid;

const NOW: &str = "now()";
/// The elements of the JSON array in `$2`, each as `value`.
const EACH_OF_2: &str = "jsonb_array_elements(CAST($2 AS jsonb))";
/// Tells this server from the one that it has replaced.
const SERVER: &str = "pg_postmaster_start_time()";
const LOCK_TERM: &str = "FOR KEY SHARE";
/// The statement's own transaction id, and the lowest that is still running.
const HORIZON: &str =
    "pg_current_xact_id()::text::bigint, pg_snapshot_xmin(pg_current_snapshot())::text::bigint";
const PAYLOAD_BYTES: &str = "octet_length(payload)";

/// The time that many seconds from now.
fn after(seconds: &str) -> String {
    format!("now() + make_interval(secs => CAST({seconds} AS float8))")
}

/// Matches the rows that a `FROM …` finds, with no second search for them.
fn among_rows(from: &str) -> String {
    format!("ctid = ANY (ARRAY(SELECT ctid {from}))")
}

impl Database for Db {}

impl Dialect for Db {
    const BEGIN: &'static str = "BEGIN ISOLATION LEVEL READ COMMITTED";
    const HAS_SCHEMAS: bool = true;

    async fn lock_migrations(connection: &mut Connection) -> sqlx::Result<()> {
        // One key for all our tables, since two services may both find their schema missing.
        // Notices that a table exists are expected here.
        sqlx::query(
            "SELECT pg_advisory_xact_lock(hashtext('outbox'), hashtext('migrations')),
                    set_config('client_min_messages', 'warning', true)",
        )
        .execute(connection)
        .await?;
        Ok(())
    }

    async fn create_schema(connection: &mut Connection, tables: &TableNames) -> sqlx::Result<()> {
        let Some(schema) = tables.schema() else {
            return Ok(());
        };
        // IF NOT EXISTS would ask for the right to create schemas even when there is one.
        let missing: bool = sqlx::query_scalar("SELECT to_regnamespace($1) IS NULL")
            .bind(schema.quoted())
            .fetch_one(&mut *connection)
            .await?;
        if missing {
            let create = tables.sql(&format!("CREATE SCHEMA {}", schema.quoted()));
            sqlx::query(create).execute(connection).await?;
        }
        Ok(())
    }

    async fn columns(
        connection: &mut Connection,
        tables: &TableNames,
        ending: &str,
    ) -> sqlx::Result<Vec<String>> {
        // Not to_regclass, whose cache may not yet know of a migration that we waited for.
        sqlx::query_scalar(
            "SELECT attname::text FROM pg_attribute
             WHERE attnum > 0 AND NOT attisdropped AND attrelid = (
                 SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                 WHERE c.relname = $2
                   AND coalesce(n.nspname = $1, n.nspname = ANY (current_schemas(false)))
                 ORDER BY array_position(current_schemas(false), n.nspname) LIMIT 1)
             ORDER BY attnum",
        )
        .bind(tables.schema().map(|schema| schema.as_str()))
        .bind(tables.name(ending))
        .fetch_all(connection)
        .await
    }
}
