//! The statements of the version guard. Its names are validated and quoted.

use super::inbox::FOR_UPDATE;
use super::{Connection, Db};
use crate::inbox::VersionGuard;
use crate::inbox::store::GuardStore;
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Encode, Type};

impl GuardStore for Db {
    async fn lock_version<Id>(
        connection: &mut Connection,
        guard: &VersionGuard,
        row: &Id,
    ) -> sqlx::Result<Option<i64>>
    where
        Id: for<'q> Encode<'q, Self> + Type<Self> + Sync,
    {
        let VersionGuard { table, id, version } = guard;
        // SQLite would take a bare quoted name that is no column for a string.
        let sql = format!(
            "SELECT CAST(own.{version} AS bigint) FROM {table} AS own WHERE own.{id} = $1 {FOR_UPDATE}"
        );
        sqlx::query_scalar(AssertSqlSafe(sql))
            .bind(row)
            .fetch_optional(connection)
            .await
    }

    async fn raise_version<Id>(
        connection: &mut Connection,
        guard: &VersionGuard,
        row: &Id,
        from: i64,
    ) -> sqlx::Result<()>
    where
        Id: for<'q> Encode<'q, Self> + Type<Self> + Sync,
    {
        let VersionGuard { table, id, version } = guard;
        let sql = format!("UPDATE {table} SET {version} = $1 + 1 WHERE {id} = $2");
        sqlx::query(AssertSqlSafe(sql))
            .bind(from)
            .bind(row)
            .execute(connection)
            .await?;
        Ok(())
    }

    async fn rows_changed_by(
        connection: &mut Connection,
        update: Query<'_, Self, Self::Arguments>,
    ) -> sqlx::Result<u64> {
        Ok(update.execute(connection).await?.rows_affected())
    }
}
