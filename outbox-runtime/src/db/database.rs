//! The databases that a user can name.

use futures_util::TryStreamExt as _;
use sqlx::AssertSqlSafe;
use sqlx::query::Query;

use super::connection::{Connection, gather};
use super::dialect::Dialect;
use super::row::{Answer, Row};

/// A database that can hold an outbox or an inbox: `sqlx::Postgres`, `sqlx::MySql` or
/// `sqlx::Sqlite`, each behind the feature of its name. It cannot be implemented elsewhere.
pub trait Database: Driver {}

/// It cannot be named from outside, which seals [`Database`].
#[doc(hidden)]
pub trait Driver: sqlx::Database {
    const DIALECT: Dialect;

    fn erase(connection: &mut Self::Connection) -> Connection<'_>;

    fn database_name(options: &<Self::Connection as sqlx::Connection>::Options) -> Option<&str>;

    /// A query with `number` as its first value, to which values of a user's types can be bound.
    fn query_with_number(sql: String, number: i64) -> Query<'static, Self, Self::Arguments>;

    fn run_query(
        connection: &mut Self::Connection,
        query: Query<'_, Self, Self::Arguments>,
    ) -> impl Future<Output = sqlx::Result<Answer>> + Send;
}

macro_rules! database {
    ($feature:literal, $name:ident, |$options:ident| $database:expr) => {
        #[cfg(feature = $feature)]
        impl Database for sqlx::$name {}

        #[cfg(feature = $feature)]
        impl Driver for sqlx::$name {
            const DIALECT: Dialect = Dialect::$name;

            fn erase(connection: &mut Self::Connection) -> Connection<'_> {
                Connection::$name(connection)
            }

            fn database_name(
                $options: &<Self::Connection as sqlx::Connection>::Options,
            ) -> Option<&str> {
                $database
            }

            fn query_with_number(
                sql: String,
                number: i64,
            ) -> Query<'static, Self, Self::Arguments> {
                sqlx::query(AssertSqlSafe(sql)).bind(number)
            }

            async fn run_query(
                connection: &mut Self::Connection,
                query: Query<'_, Self, Self::Arguments>,
            ) -> sqlx::Result<Answer> {
                let mut answer = Answer::default();
                let results = sqlx::Executor::fetch_many(connection, query)
                    .map_ok(|each| each.map_either(|done| done.rows_affected(), Row::$name));
                gather(Box::pin(results), &mut answer).await?;
                Ok(answer)
            }
        }
    };
}

database!("postgres", Postgres, |options| options.get_database());
database!("mysql", MySql, |options| options.get_database());
database!("sqlite", Sqlite, |options| options.get_filename().to_str());
