use sqlx::SqlStr;

use super::{Connection, Db};
use crate::store::SchemaStore;
use crate::tables::TableNames;

impl SchemaStore for Db {
    async fn run_script(connection: &mut Connection, script: SqlStr) -> sqlx::Result<()> {
        sqlx::Executor::execute(connection, sqlx::raw_sql(script)).await?;
        Ok(())
    }

    async fn applied_version(
        connection: &mut Connection,
        tables: &TableNames,
        component: &str,
    ) -> sqlx::Result<i32> {
        let sql = "SELECT coalesce(max(version), 0) FROM {table_migrations} WHERE component = $1";
        sqlx::query_scalar(tables.sql(sql))
            .bind(component)
            .fetch_one(connection)
            .await
    }
}
