//! The statements of the migration runner. What it calls a schema, MySQL calls a database.

use sqlx::{Executor as _, MySql, MySqlConnection, SqlStr};

use super::literal::Literal as _;
use super::script::run;
use crate::names::TableNames;
use crate::store::dialect::Dialect as _;
use crate::store::rows::column::get;
use crate::store::traits::schema::{SchemaStore, Scripts};

/// Picks a table's rows in `information_schema`. Only a comparison with text is looked up by name,
/// and that one may ignore case where the server's tables do not.
pub fn describes(tables: &TableNames, ending: &str) -> String {
    let schema = database(tables);
    let name = name_literal(&tables.name(ending));
    format!(
        "table_schema = {schema} AND table_name = {name}
         AND (@@lower_case_table_names > 0 OR CAST(table_name AS BINARY) = {name})"
    )
}

fn database(tables: &TableNames) -> String {
    (tables.schema_name()).map_or_else(|| "DATABASE()".to_owned(), name_literal)
}

fn name_literal(name: &str) -> String {
    format!("_utf8mb4 {}", name.sql())
}

impl SchemaStore for MySql {
    const SCRIPTS: Scripts = Scripts {
        create_versions: include_str!("../../../migrations/mysql/create_versions.sql"),
        record_version: include_str!("../../../migrations/mysql/record_version.sql"),
        record_format: include_str!("../../../migrations/mysql/record_format.sql"),
        // No release has had the older tables without the newer, so there is nothing to copy.
        copy_grants: "",
        outbox_1: include_str!("../../../migrations/mysql/outbox_1.sql"),
        relay_1: include_str!("../../../migrations/mysql/relay_1.sql"),
        history_1: include_str!("../../../migrations/mysql/history_1.sql"),
        inbox_1: include_str!("../../../migrations/mysql/inbox_1.sql"),
        checks_1: Some(include_str!("../../../migrations/mysql/checks_1.sql")),
        twins_1: Some(include_str!("../../../migrations/mysql/twins_1.sql")),
        receipts_1: None,
        offsets_1: include_str!("../../../migrations/mysql/offsets_1.sql"),
    };

    async fn lock_migrations(
        connection: &mut MySqlConnection,
        tables: &TableNames,
    ) -> sqlx::Result<()> {
        // A named lock outlasts the commit that each DDL statement makes. It holds for the whole
        // server, so its name has the database's. The commit here lets each later statement see what
        // the last holder did.
        let lock = format!(
            "COMMIT; SET @outbox_lock = LEFT(CONCAT_WS(' ', 'outbox', {}), 64); SELECT GET_LOCK(@outbox_lock, 60) AS locked",
            database(tables)
        );
        loop {
            let answer = run(connection, lock.clone()).await?;
            if get::<bool>(answer.first()?, "locked")? {
                return Ok(());
            }
        }
    }

    /// A name without a database has only one place to be.
    async fn create_beside(_: &mut MySqlConnection, _: &TableNames) -> sqlx::Result<()> {
        Ok(())
    }

    async fn schema_of(
        connection: &mut MySqlConnection,
        _: &TableNames,
    ) -> sqlx::Result<Option<String>> {
        let answer = run(connection, "SELECT DATABASE() AS name".to_owned()).await?;
        get(answer.first()?, "name")
    }

    async fn create_schema(
        connection: &mut MySqlConnection,
        tables: &TableNames,
    ) -> sqlx::Result<()> {
        let Some(schema) = tables.schema() else {
            return Ok(());
        };
        // It needs no right but the one to create tables in that database.
        let name = Self::SYNTAX.quote(schema.as_str());
        let create = format!("CREATE DATABASE IF NOT EXISTS {name}");
        run(connection, create).await.map(drop)
    }

    async fn columns(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        ending: &str,
    ) -> sqlx::Result<Vec<String>> {
        let sql = format!(
            "SELECT column_name AS name FROM information_schema.columns WHERE {} ORDER BY ordinal_position",
            describes(tables, ending)
        );
        run(connection, sql).await?.map(|row| get(row, "name"))
    }

    async fn run_script(connection: &mut MySqlConnection, script: SqlStr) -> sqlx::Result<()> {
        connection.execute(sqlx::raw_sql(script)).await.map(drop)
    }

    async fn applied_steps(
        connection: &mut MySqlConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<(String, i32)>> {
        let sql = tables.render("SELECT component, version FROM {table_migrations}");
        let answer = run(connection, sql).await?;
        answer.map(|row| Ok((get(row, "component")?, get(row, "version")?)))
    }

    async fn oldest_formats(
        connection: &mut MySqlConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<(String, i32, i32)>> {
        let sql = tables.render("SELECT component, version, oldest_format FROM {table_compat}");
        run(connection, sql).await?.map(|row| {
            Ok((
                get(row, "component")?,
                get(row, "version")?,
                get(row, "oldest_format")?,
            ))
        })
    }
}
