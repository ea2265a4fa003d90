//! PostgreSQL, at `DATABASE_URL`.

use std::path::Path;

use sqlx::pool::PoolOptions;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, Pool, Postgres};
use tokio::process::Command;
use url::Url;

use super::{Backend, Server, TestDb, removal};
use crate::binary::run;
use crate::services::{how_to_start, service_variable, unique};
use crate::wait::DEADLINE;

impl TestDb<Postgres> {
    /// With these options of `CREATE DATABASE`.
    pub async fn with(options: &str) -> Self {
        let name = unique("test");
        let server = service_variable("DATABASE_URL");
        if let Err(error) = on_server(&server, &format!("CREATE DATABASE {name} {options}")).await {
            panic!("{error}; {}", how_to_start("DATABASE_URL"));
        }
        let mut url = Url::parse(&server).unwrap();
        url.set_path(&name);
        let pool = PoolOptions::new().acquire_timeout(DEADLINE);
        let drop = format!("DROP DATABASE {name} WITH (FORCE)");
        TestDb {
            pool: pool.connect(url.as_str()).await.unwrap(),
            url: url.into(),
            remove: Some(removal(async move { on_server(&server, &drop).await })),
        }
    }
}

impl Backend for Postgres {
    const SERIAL: &str = "bigserial";

    async fn create() -> TestDb<Self> {
        TestDb::with("").await
    }

    async fn back_up(db: &TestDb<Self>, file: &Path) {
        run(Command::new("pg_dump")
            .args(["--format=custom", &db.url, "--file"])
            .arg(file))
        .await
        .exits(0);
    }

    async fn restore(db: &TestDb<Self>, file: &Path) {
        // Dropping the tables can deadlock with whoever uses them.
        let mut restore = Command::new("pg_restore");
        restore
            .args(["--clean", "--single-transaction", "--dbname", &db.url])
            .arg(file);
        let mut output = run(&mut restore).await;
        while output.stderr.contains("deadlock") {
            output = run(&mut restore).await;
        }
        output.exits(0);
    }

    async fn run(on: &mut Self::Connection, sql: &str) -> sqlx::Result<()> {
        let script = sqlx::raw_sql(AssertSqlSafe(sql));
        on.execute(script).await.map(drop)
    }

    async fn texts(pool: &Pool<Self>, sql: &str) -> Vec<String> {
        let query = sqlx::query_scalar(AssertSqlSafe(sql));
        query.fetch_all(pool).await.expect(sql)
    }
}

impl Server for Postgres {
    const SLEEP: &str = "pg_sleep";
    const END_SESSION: &str = "SELECT pg_terminate_backend(pg_backend_pid())";
    const READ_ONLY_SESSION: &str = "SET default_transaction_read_only = on";
    const SLEEPING_SESSIONS: &str =
        "pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    const WAITING_SESSIONS: &str =
        "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";

    fn publish_statement(table: &str, arguments: &str, partition_key: &str) -> String {
        format!("SELECT {table}_publish({arguments}, {partition_key})")
    }
}

async fn on_server(url: &str, sql: &str) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(url).await?;
    Postgres::run(&mut connection, sql).await?;
    connection.close().await
}
