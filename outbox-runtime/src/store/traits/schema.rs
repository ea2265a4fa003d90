//! What the migration runner asks of a database.

use sqlx::SqlStr;

use crate::names::TableNames;
use crate::store::dialect::{Dialect, Query};

/// The template of each migration step, and of what the runner puts around it.
pub struct Scripts {
    /// Makes `{table_migrations}` unless it exists.
    pub create_versions: &'static str,
    /// Records the step `{component}` `{version}` there.
    pub record_version: &'static str,
    /// Makes `{table_compat}` unless it exists, and records there that the step needs `{format}`.
    pub record_format: &'static str,
    /// Gives the table `{new}` the grants of `{old}`.
    pub copy_grants: &'static str,
    pub outbox_1: &'static str,
    pub relay_1: &'static str,
    pub history_1: &'static str,
    pub inbox_1: &'static str,
    /// For a database whose positions can restart, and that has a function to publish with.
    pub checks_1: Option<&'static str>,
    /// For a database that writes events through functions.
    pub twins_1: Option<&'static str>,
    /// For a database whose relay puts marks off during a backlog.
    pub receipts_1: Option<&'static str>,
    pub offsets_1: &'static str,
}

#[doc(hidden)]
pub trait SchemaStore: Dialect {
    const SCRIPTS: Scripts;

    /// Keeps other migrations out until the transaction ends.
    fn lock_migrations(connection: &mut Self::Connection, tables: &TableNames) -> impl Query<()>;

    /// Until the transaction ends, has tables made where our earlier ones are, if there are any.
    fn create_beside(connection: &mut Self::Connection, tables: &TableNames) -> impl Query<()>;

    /// The schema in which a name without one finds our tables.
    fn schema_of(
        connection: &mut Self::Connection,
        tables: &TableNames,
    ) -> impl Query<Option<String>>;

    /// Makes the schema of the tables, if they have one and it is missing.
    fn create_schema(connection: &mut Self::Connection, tables: &TableNames) -> impl Query<()>;

    /// The table's columns in order; none if there is no such table.
    fn columns(
        connection: &mut Self::Connection,
        tables: &TableNames,
        ending: &str,
    ) -> impl Query<Vec<String>>;

    fn run_script(connection: &mut Self::Connection, script: SqlStr) -> impl Query<()>;

    /// Each component and version in `{table_migrations}`.
    fn applied_steps(
        connection: &mut Self::Connection,
        tables: &TableNames,
    ) -> impl Query<Vec<(String, i32)>>;

    /// Each component, version and oldest format in `{table_compat}`.
    fn oldest_formats(
        connection: &mut Self::Connection,
        tables: &TableNames,
    ) -> impl Query<Vec<(String, i32, i32)>>;
}
