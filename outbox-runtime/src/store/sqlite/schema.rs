//! The statements of the migration runner.

use sqlx::{Executor as _, SqlStr, Sqlite, SqliteConnection};

use crate::names::TableNames;
use crate::store::traits::schema::{SchemaStore, Scripts};

impl SchemaStore for Sqlite {
    const SCRIPTS: Scripts = Scripts {
        create_versions: "CREATE TABLE IF NOT EXISTS {table_migrations} (\n    \
            component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)\n);",
        record_version: "INSERT INTO {table_migrations} (component, version) VALUES ('{component}', {version});",
        record_format: include_str!("../../../migrations/sqlite/record_format.sql"),
        copy_grants: "",
        outbox_1: include_str!("../../../migrations/sqlite/outbox_1.sql"),
        relay_1: include_str!("../../../migrations/sqlite/relay_1.sql"),
        history_1: include_str!("../../../migrations/sqlite/history_1.sql"),
        inbox_1: include_str!("../../../migrations/sqlite/inbox_1.sql"),
        checks_1: None,
        twins_1: None,
        receipts_1: None,
        offsets_1: include_str!("../../../migrations/sqlite/offsets_1.sql"),
    };

    /// `BEGIN` has locked the whole file.
    async fn lock_migrations(_: &mut SqliteConnection, _: &TableNames) -> sqlx::Result<()> {
        Ok(())
    }

    async fn create_beside(_: &mut SqliteConnection, _: &TableNames) -> sqlx::Result<()> {
        Ok(())
    }

    async fn schema_of(_: &mut SqliteConnection, _: &TableNames) -> sqlx::Result<Option<String>> {
        Ok(None)
    }

    async fn create_schema(_: &mut SqliteConnection, _: &TableNames) -> sqlx::Result<()> {
        Ok(())
    }

    async fn columns(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        ending: &str,
    ) -> sqlx::Result<Vec<String>> {
        sqlx::query_scalar("SELECT name FROM pragma_table_info($1) ORDER BY cid")
            .bind(tables.name(ending))
            .fetch_all(connection)
            .await
    }

    async fn run_script(connection: &mut SqliteConnection, script: SqlStr) -> sqlx::Result<()> {
        connection.execute(sqlx::raw_sql(script)).await.map(drop)
    }

    async fn applied_steps(
        connection: &mut SqliteConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<(String, i32)>> {
        let sql = tables.sql("SELECT component, version FROM {table_migrations}");
        sqlx::query_as(sql).fetch_all(connection).await
    }

    async fn oldest_formats(
        connection: &mut SqliteConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<(String, i32, i32)>> {
        let sql = tables.sql("SELECT component, version, oldest_format FROM {table_compat}");
        sqlx::query_as(sql).fetch_all(connection).await
    }
}
