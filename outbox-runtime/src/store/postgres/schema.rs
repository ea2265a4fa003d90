//! The statements of the migration runner.

use sqlx::{AssertSqlSafe, Executor as _, PgConnection, Postgres, SqlStr};

use crate::names::TableNames;
use crate::store::dialect::Dialect as _;
use crate::store::traits::schema::{SchemaStore, Scripts};

impl SchemaStore for Postgres {
    const SCRIPTS: Scripts = Scripts {
        create_versions: "CREATE TABLE IF NOT EXISTS {table_migrations} (\n    \
            component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)\n);",
        record_version: "INSERT INTO {table_migrations} (component, version) VALUES ('{component}', {version});",
        record_format: include_str!("../../../migrations/postgres/record_format.sql"),
        copy_grants: include_str!("../../../migrations/postgres/copy_grants.sql"),
        outbox_1: include_str!("../../../migrations/postgres/outbox_1.sql"),
        relay_1: include_str!("../../../migrations/postgres/relay_1.sql"),
        history_1: include_str!("../../../migrations/postgres/history_1.sql"),
        inbox_1: include_str!("../../../migrations/postgres/inbox_1.sql"),
        checks_1: Some(include_str!("../../../migrations/postgres/checks_1.sql")),
        twins_1: Some(include_str!("../../../migrations/postgres/twins_1.sql")),
        receipts_1: Some(include_str!("../../../migrations/postgres/receipts_1.sql")),
        offsets_1: include_str!("../../../migrations/postgres/offsets_1.sql"),
    };

    async fn lock_migrations(connection: &mut PgConnection, _: &TableNames) -> sqlx::Result<()> {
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

    async fn create_beside(connection: &mut PgConnection, tables: &TableNames) -> sqlx::Result<()> {
        if tables.schema().is_none()
            && let Some(schema) = Self::schema_of(connection, tables).await?
        {
            let sql = "SELECT set_config('search_path', quote_ident($1) || ', ' || current_setting('search_path'), true)
                       WHERE $1 <> current_schema()";
            sqlx::query(sql).bind(schema).execute(connection).await?;
        }
        Ok(())
    }

    async fn schema_of(
        connection: &mut PgConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Option<String>> {
        // An existing table may lie elsewhere than ours that go with it, and then no one schema will do.
        let sql = "SELECT min(nspname) FROM (
                       SELECT DISTINCT ON (c.relname) n.nspname::text
                       FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                       WHERE c.relname IN ($1, $2) AND n.nspname = ANY (current_schemas(false))
                       ORDER BY c.relname, array_position(current_schemas(false), n.nspname)) found
                   HAVING count(*) = 2 AND count(DISTINCT nspname) = 1";
        let found = sqlx::query_scalar(sql)
            .bind(tables.name(""))
            .bind(tables.name("_migrations"));
        found.fetch_optional(connection).await
    }

    async fn create_schema(connection: &mut PgConnection, tables: &TableNames) -> sqlx::Result<()> {
        let Some(schema) = tables.schema() else {
            return Ok(());
        };
        let schema = Self::SYNTAX.quote(schema.as_str());
        // IF NOT EXISTS would ask for the right to create schemas even when there is one.
        let missing: bool = sqlx::query_scalar("SELECT to_regnamespace($1) IS NULL")
            .bind(&schema)
            .fetch_one(&mut *connection)
            .await?;
        if missing {
            let create = AssertSqlSafe(format!("CREATE SCHEMA {schema}"));
            sqlx::query(create).execute(connection).await?;
        }
        Ok(())
    }

    async fn columns(
        connection: &mut PgConnection,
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
        .bind(tables.schema_name())
        .bind(tables.name(ending))
        .fetch_all(connection)
        .await
    }

    async fn run_script(connection: &mut PgConnection, script: SqlStr) -> sqlx::Result<()> {
        connection.execute(sqlx::raw_sql(script)).await.map(drop)
    }

    async fn applied_steps(
        connection: &mut PgConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<(String, i32)>> {
        let sql = tables.sql("SELECT component, version FROM {table_migrations}");
        sqlx::query_as(sql).fetch_all(connection).await
    }

    async fn oldest_formats(
        connection: &mut PgConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<(String, i32, i32)>> {
        let sql = tables.sql("SELECT component, version, oldest_format FROM {table_compat}");
        sqlx::query_as(sql).fetch_all(connection).await
    }
}
