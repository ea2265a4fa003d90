//! SQLite, in a temporary folder.

use std::path::Path;
use std::time::Duration;

use sqlx::pool::PoolOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{AssertSqlSafe, Executor, Pool, Sqlite};

use super::{Backend, TestDb};
use crate::wait::DEADLINE;

impl Backend for Sqlite {
    const SERIAL: &str = "integer";

    async fn create() -> TestDb<Self> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("test.db");
        let options = SqliteConnectOptions::new()
            .filename(&path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Normal)
            .busy_timeout(Duration::from_secs(60));
        let pool = PoolOptions::new().acquire_timeout(DEADLINE);
        TestDb {
            pool: pool.connect_with(options).await.unwrap(),
            url: format!("sqlite://{}", path.display()),
            remove: Some(Box::new(|| drop(folder))),
        }
    }

    async fn back_up(db: &TestDb<Self>, file: &Path) {
        db.execute(&format!("VACUUM INTO '{}'", file.display()))
            .await;
    }

    async fn restore(db: &TestDb<Self>, file: &Path) {
        let tables = db.texts("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name = 'sqlite_sequence'").await;
        let copy = |table| {
            format!(
                "DELETE FROM main.{table}; INSERT INTO main.{table} SELECT * FROM backup.{table};"
            )
        };
        let copies: String = tables.iter().map(copy).collect();
        db.execute(&format!(
            "ATTACH '{}' AS backup; BEGIN IMMEDIATE; {copies} COMMIT; DETACH backup",
            file.display()
        ))
        .await;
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
