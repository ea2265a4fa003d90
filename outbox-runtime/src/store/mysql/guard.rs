//! The statements of the version guard. Its names are validated and quoted.

use sqlx::mysql::MySqlArguments;
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Encode, MySql, MySqlConnection, Type};

use crate::names::VersionedTable;
use crate::store::dialect::Dialect as _;
use crate::store::traits::inbox::GuardStore;

impl GuardStore for MySql {
    async fn lock_version<Id>(
        connection: &mut MySqlConnection,
        table: &VersionedTable,
        row: &Id,
    ) -> sqlx::Result<Option<i64>>
    where
        Id: for<'q> Encode<'q, Self> + Type<Self> + Sync,
    {
        let [table, id, version] = table.quoted(Self::SYNTAX);
        let sql =
            format!("SELECT CAST({version} AS SIGNED) FROM {table} WHERE {id} = ? FOR UPDATE");
        let lock = sqlx::query_scalar(AssertSqlSafe(sql)).bind(row);
        Ok(lock.fetch_all(connection).await?.into_iter().next())
    }

    async fn raise_version<Id>(
        connection: &mut MySqlConnection,
        table: &VersionedTable,
        row: &Id,
        from: i64,
    ) -> sqlx::Result<()>
    where
        Id: for<'q> Encode<'q, Self> + Type<Self> + Sync,
    {
        let [table, id, version] = table.quoted(Self::SYNTAX);
        let sql = format!("UPDATE {table} SET {version} = ? + 1 WHERE {id} = ?");
        let raise = sqlx::query(AssertSqlSafe(sql)).bind(from).bind(row);
        raise.execute(connection).await.map(drop)
    }

    /// sqlx has the server count the rows that match, as the other databases do.
    async fn rows_changed_by(
        connection: &mut MySqlConnection,
        update: Query<'_, Self, MySqlArguments>,
    ) -> sqlx::Result<u64> {
        Ok(update.execute(connection).await?.rows_affected())
    }
}
