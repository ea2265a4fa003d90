//! What differs between the databases.

use std::path::Path;

use anyhow::{Context, Result};
use sqlx::{AssertSqlSafe, Connection, MySql, Postgres, Sqlite};
use url::Url;

pub trait Engine: outbox_runtime::Database {
    /// Another program's outbox, in the layout `v1`.
    const PLAIN_TABLE: &str;
    /// These two take an order and a payload.
    const PLAIN_INSERT: &str;
    const PUBLISH_FROM_SQL: Option<&str>;
    /// The upkeep that a table gets as it grows over time.
    const SETTLE: &str;
    /// Gives a row for each connection to this database.
    const CONNECTIONS: &str;
    /// Of all its tables and indexes.
    const BYTES: &str;

    /// The URL of an empty database, which replaces the last.
    async fn empty_database(folder: &Path) -> Result<String>;
    fn execute(
        connection: &mut Self::Connection,
        statement: &str,
        values: &[&str],
    ) -> impl Future<Output = sqlx::Result<()>> + Send;
    /// Reads every row that it gives.
    async fn count_rows(connection: &mut Self::Connection, query: &str) -> Result<usize>;
    async fn number(connection: &mut Self::Connection, query: &'static str) -> Result<i64>;
}

macro_rules! through_sqlx {
    () => {
        async fn execute(
            connection: &mut Self::Connection,
            statement: &str,
            values: &[&str],
        ) -> sqlx::Result<()> {
            let statement = AssertSqlSafe(statement);
            match values {
                [] => sqlx::raw_sql(statement).execute(connection).await,
                _ => {
                    values
                        .iter()
                        .fold(sqlx::query(statement), |query, value| query.bind(value))
                        .execute(connection)
                        .await
                }
            }
            .map(drop)
        }

        async fn count_rows(connection: &mut Self::Connection, query: &str) -> Result<usize> {
            Ok(sqlx::query(AssertSqlSafe(query))
                .fetch_all(connection)
                .await?
                .len())
        }

        async fn number(connection: &mut Self::Connection, query: &'static str) -> Result<i64> {
            Ok(sqlx::query_scalar(query).fetch_one(connection).await?)
        }
    };
}

macro_rules! plain_table {
    ($id:literal, $text:literal) => {
        concat!(
            "CREATE TABLE plain (id ",
            $id,
            " PRIMARY KEY, aggregate_type varchar(100) DEFAULT 'order', aggregate_id varchar(255),
                event_type varchar(100) DEFAULT 'Noted', payload ",
            $text,
            ", created_at timestamp DEFAULT CURRENT_TIMESTAMP,
                published_at timestamp NULL, status varchar(20) DEFAULT 'PENDING');
            CREATE INDEX pending ON plain (status, id)"
        )
    };
}

pub fn variable(name: &str) -> Result<String> {
    std::env::var(name)
        .with_context(|| format!("{name} is not set; run this through scripts/timings"))
}

async fn on_server<DB: Engine>(how_to_drop: &str) -> Result<String> {
    let mut url = Url::parse(&variable("DATABASE_URL")?)?;
    let mut server = DB::Connection::connect(url.as_str()).await?;
    DB::execute(
        &mut server,
        &format!("DROP DATABASE IF EXISTS timings {how_to_drop}"),
        &[],
    )
    .await?;
    DB::execute(&mut server, "CREATE DATABASE timings", &[]).await?;
    url.set_path("timings");
    Ok(url.into())
}

impl Engine for Postgres {
    const PLAIN_TABLE: &str = plain_table!("bigserial", "text");
    const PLAIN_INSERT: &str = "INSERT INTO plain (aggregate_id, payload) VALUES ($1, $2)";
    const PUBLISH_FROM_SQL: Option<&str> =
        Some("SELECT shop_outbox_publish('shop.order.noted', 'order', $1, 'Noted', $2)");
    const SETTLE: &str = "VACUUM ANALYZE";
    const CONNECTIONS: &str = "SELECT 1 FROM pg_stat_activity WHERE datname = 'timings' AND backend_type = 'client backend'";
    const BYTES: &str =
        "SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables";

    async fn empty_database(_: &Path) -> Result<String> {
        on_server::<Self>("WITH (FORCE)").await
    }
    through_sqlx!();
}

impl Engine for MySql {
    const PLAIN_TABLE: &str = plain_table!("serial", "longtext");
    const PLAIN_INSERT: &str = "INSERT INTO plain (aggregate_id, payload) VALUES (?, ?)";
    const PUBLISH_FROM_SQL: Option<&str> =
        Some("CALL shop_outbox_publish('shop.order.noted', 'order', ?, 'Noted', ?, NULL, @id)");
    const SETTLE: &str = "ANALYZE TABLE shop_outbox";
    const CONNECTIONS: &str = "SELECT 1 FROM information_schema.processlist WHERE db = 'timings'";
    const BYTES: &str = "SELECT CAST(sum(file_size) AS SIGNED) FROM information_schema.innodb_tablespaces WHERE name LIKE 'timings/%'";

    async fn empty_database(_: &Path) -> Result<String> {
        on_server::<Self>("").await
    }
    through_sqlx!();
}

impl Engine for Sqlite {
    const PLAIN_TABLE: &str = plain_table!("integer", "text");
    const PLAIN_INSERT: &str = MySql::PLAIN_INSERT;
    const PUBLISH_FROM_SQL: Option<&str> = None;
    const SETTLE: &str = "PRAGMA wal_checkpoint(TRUNCATE)";
    const CONNECTIONS: &str = "SELECT 1 WHERE false";
    const BYTES: &str = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";

    async fn empty_database(folder: &Path) -> Result<String> {
        let url = format!(
            "sqlite://{}/{}.db?mode=rwc",
            folder.display(),
            fastrand::u32(..)
        );
        let mut file = sqlx::SqliteConnection::connect(&url).await?;
        Self::execute(&mut file, "PRAGMA journal_mode = WAL", &[]).await?;
        Ok(url)
    }
    through_sqlx!();
}
