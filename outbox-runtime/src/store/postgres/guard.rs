//! The statements of the version guard. Its names are validated and quoted.

use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Encode, PgConnection, Postgres, Type};

use crate::names::VersionedTable;
use crate::store::dialect::Dialect as _;
use crate::store::traits::inbox::GuardStore;

impl GuardStore for Postgres {
    async fn lock_version<Id>(
        connection: &mut PgConnection,
        table: &VersionedTable,
        row: &Id,
    ) -> sqlx::Result<Option<i64>>
    where
        Id: for<'q> Encode<'q, Self> + Type<Self> + Sync,
    {
        let [table, id, version] = table.quoted(Self::SYNTAX);
        let sql = format!(
            "SELECT CAST({version} AS bigint) FROM {table} WHERE {id} = $1 FOR NO KEY UPDATE"
        );
        sqlx::query_scalar(AssertSqlSafe(sql))
            .bind(row)
            .fetch_optional(connection)
            .await
    }

    async fn raise_version<Id>(
        connection: &mut PgConnection,
        table: &VersionedTable,
        row: &Id,
        from: i64,
    ) -> sqlx::Result<()>
    where
        Id: for<'q> Encode<'q, Self> + Type<Self> + Sync,
    {
        let [table, id, version] = table.quoted(Self::SYNTAX);
        let sql = format!("UPDATE {table} SET {version} = $1 + 1 WHERE {id} = $2");
        sqlx::query(AssertSqlSafe(sql))
            .bind(from)
            .bind(row)
            .execute(connection)
            .await?;
        Ok(())
    }

    async fn rows_changed_by(
        connection: &mut PgConnection,
        update: Query<'_, Self, Self::Arguments>,
    ) -> sqlx::Result<u64> {
        Ok(update.execute(connection).await?.rows_affected())
    }
}
