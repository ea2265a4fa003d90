//! Lets the shop run on either database. A service of your own has one, and calls sqlx directly.

use outbox_runtime::Database;
use outbox_runtime::sqlx::{self, Pool, Postgres, Sqlite};

pub trait Db: Database {
    /// Runs a statement whose arguments are all text.
    fn execute(
        connection: &mut Self::Connection,
        sql: &'static str,
        arguments: &[&str],
    ) -> impl Future<Output = sqlx::Result<()>> + Send;

    /// The text in each row of a query with one argument.
    async fn texts(
        pool: &Pool<Self>,
        sql: &'static str,
        argument: &str,
    ) -> sqlx::Result<Vec<String>>;
}

macro_rules! db {
    ($($database:ty),+) => {$(
        impl Db for $database {
            async fn execute(
                connection: &mut Self::Connection,
                sql: &'static str,
                arguments: &[&str],
            ) -> sqlx::Result<()> {
                let query = arguments.iter().fold(sqlx::query(sql), |query, text| query.bind(*text));
                query.execute(connection).await.map(drop)
            }

            async fn texts(pool: &Pool<Self>, sql: &'static str, argument: &str) -> sqlx::Result<Vec<String>> {
                sqlx::query_scalar(sql).bind(argument).fetch_all(pool).await
            }
        }
    )+};
}

db!(Postgres, Sqlite);
