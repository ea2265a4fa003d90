//! All SQL. Each database has one module; `portable` holds what they say alike.
//!
//! The traits here are `pub` only so that [`Database`] can name them. They cannot be reached from
//! outside, which seals it.

// `portable` is compiled once for each database, which spares every query its generic bounds.
#![allow(clippy::duplicate_mod)]

#[cfg(feature = "postgres")]
pub mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;

use sqlx::SqlStr;

use crate::history::HistoryStore;
use crate::inbox::store::InboxStore;
use crate::relay::source::OpenRelayStore;
use crate::tables::TableNames;
use crate::testing::published::KitStore;
use crate::writer::WriteStore;

/// A database that can hold an outbox or an inbox: `sqlx::Postgres` or `sqlx::Sqlite`, each
/// behind the feature of its name. It cannot be implemented elsewhere.
pub trait Database:
    Dialect + InboxStore + KitStore + SchemaStore + WriteStore + OpenRelayStore + HistoryStore
{
}

/// The outcome of a query, to be awaited on any thread.
pub trait Query<T>: Future<Output = sqlx::Result<T>> + Send {}
impl<T, F: Future<Output = sqlx::Result<T>> + Send> Query<T> for F {}

/// Where the databases differ outside any one job.
pub trait Dialect: sqlx::Database {
    /// Starts a transaction that will write, in which each statement sees the latest commits.
    const BEGIN: &'static str;
    const HAS_SCHEMAS: bool;

    /// Keeps other migrations out until the transaction ends.
    fn lock_migrations(connection: &mut Self::Connection) -> impl Query<()>;

    fn create_schema(connection: &mut Self::Connection, tables: &TableNames) -> impl Query<()>;

    /// The table's columns in order; none if there is no such table.
    fn columns(
        connection: &mut Self::Connection,
        tables: &TableNames,
        ending: &str,
    ) -> impl Query<Vec<String>>;
}

/// What the migration runner asks of a database.
pub trait SchemaStore: sqlx::Database {
    fn run_script(connection: &mut Self::Connection, script: SqlStr) -> impl Query<()>;

    fn applied_version(
        connection: &mut Self::Connection,
        tables: &TableNames,
        component: &str,
    ) -> impl Query<i32>;
}
