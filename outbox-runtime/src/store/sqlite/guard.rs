//! The statements of the version guard. Its names are validated and quoted.

use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Encode, Sqlite, SqliteConnection, Type};

use crate::names::VersionedTable;
use crate::store::dialect::Dialect as _;
use crate::store::traits::inbox::GuardStore;

impl GuardStore for Sqlite {
    async fn lock_version<Id>(
        connection: &mut SqliteConnection,
        table: &VersionedTable,
        row: &Id,
    ) -> sqlx::Result<Option<i64>>
    where
        Id: for<'q> Encode<'q, Self> + Type<Self> + Sync,
    {
        let [table, id, version] = table.quoted(Self::SYNTAX);
        // The transaction has locked the whole file. A bare quoted name that is no column would be
        // taken for a string.
        let sql =
            format!("SELECT CAST(own.{version} AS bigint) FROM {table} AS own WHERE own.{id} = $1");
        sqlx::query_scalar(AssertSqlSafe(sql))
            .bind(row)
            .fetch_optional(connection)
            .await
    }

    async fn raise_version<Id>(
        connection: &mut SqliteConnection,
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
        connection: &mut SqliteConnection,
        update: Query<'_, Self, Self::Arguments>,
    ) -> sqlx::Result<u64> {
        Ok(update.execute(connection).await?.rows_affected())
    }
}
