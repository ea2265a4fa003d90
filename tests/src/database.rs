use std::path::Path;
use std::time::Duration;

use outbox_runtime::{Database, Outbox};
use sqlx::pool::PoolOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{AssertSqlSafe, Connection, PgConnection, Pool, Postgres, Sqlite, Transaction};
use tempfile::NamedTempFile;
use tokio::process::Command;
use url::Url;

use crate::services::how_to_start;
use crate::{DEADLINE, run, service_variable, unique};

/// An empty database of a test's own, removed when this is dropped.
pub struct TestDb<DB: Backend> {
    /// Up to 10 connections.
    pub pool: Pool<DB>,
    /// For the binary, or for another pool.
    pub url: String,
    remove: Option<Box<dyn FnOnce() + Send + Sync>>,
}

/// A database that the suites run against.
pub trait Backend: Database {
    /// See [`TestDb::new`].
    fn create() -> impl Future<Output = TestDb<Self>> + Send;
    /// Runs statements, on a connection or within a transaction.
    fn run(on: &mut Self::Connection, sql: &str) -> impl Future<Output = sqlx::Result<()>> + Send;
    /// Dumps the database to a file.
    fn back_up(db: &TestDb<Self>, file: &Path) -> impl Future<Output = ()> + Send;
    /// Puts it back, while connections stay open.
    fn restore(db: &TestDb<Self>, file: &Path) -> impl Future<Output = ()> + Send;
    /// The one text column of each row.
    fn texts(pool: &Pool<Self>, sql: &str) -> impl Future<Output = Vec<String>> + Send;
}

impl<DB: Backend> TestDb<DB> {
    /// A new PostgreSQL database, or a new SQLite file in WAL mode.
    pub async fn new() -> Self {
        DB::create().await
    }

    /// A file for [`Backend::restore`].
    pub async fn back_up(&self) -> NamedTempFile {
        let file = NamedTempFile::new().unwrap();
        DB::back_up(self, file.path()).await;
        file
    }

    /// The migrated outbox of a service.
    pub async fn outbox(&self, service: &str) -> Outbox<DB> {
        let outbox = Outbox::new(service, self.pool.clone()).unwrap();
        outbox.migrate().await.unwrap();
        outbox
    }

    /// A plain transaction, as a user starts one.
    pub async fn begin(&self) -> Transaction<'static, DB> {
        self.pool.begin().await.unwrap()
    }

    /// Runs statements.
    pub async fn execute(&self, sql: &str) {
        let mut connection = self.pool.acquire().await.unwrap();
        DB::run(&mut connection, sql).await.expect(sql);
    }

    /// The one text column of each row.
    pub async fn texts(&self, sql: &str) -> Vec<String> {
        DB::texts(&self.pool, sql).await
    }

    /// How many rows `FROM` this gives, as in `count("t WHERE x = 1")`.
    pub async fn count(&self, from: &str) -> usize {
        let sql = format!("SELECT CAST(count(*) AS text) FROM {from}");
        self.texts(&sql).await[0].parse().unwrap()
    }
}

impl<DB: Backend> Drop for TestDb<DB> {
    fn drop(&mut self) {
        if let Some(remove) = self.remove.take() {
            remove();
        }
    }
}

macro_rules! plain_sql {
    () => {
        async fn run(on: &mut Self::Connection, sql: &str) -> sqlx::Result<()> {
            let script = sqlx::raw_sql(AssertSqlSafe(sql));
            sqlx::Executor::execute(on, script).await.map(drop)
        }

        async fn texts(pool: &Pool<Self>, sql: &str) -> Vec<String> {
            let query = sqlx::query_scalar(AssertSqlSafe(sql));
            query.fetch_all(pool).await.expect(sql)
        }
    };
}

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
        let remove = move || {
            let sql = format!("DROP DATABASE {name} WITH (FORCE)");
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            let runtime = runtime.enable_all().build().unwrap();
            // A leftover database is no reason to fail a test.
            let _ = runtime.block_on(on_server(&server, &sql));
        };
        TestDb {
            pool: pool.connect(url.as_str()).await.unwrap(),
            url: url.into(),
            // `Drop` runs within the test's runtime, where another cannot block.
            remove: Some(Box::new(|| drop(std::thread::spawn(remove).join()))),
        }
    }

    /// Makes new sessions read-only or not. Going read-only ends those whose application is `victim`.
    pub async fn set_read_only(&self, read_only: bool) {
        let name = &self.texts("SELECT current_database()::text").await[0];
        let alter =
            format!("ALTER DATABASE {name} SET default_transaction_read_only = {read_only}");
        on_server(&service_variable("DATABASE_URL"), &alter)
            .await
            .unwrap();
        if read_only {
            self.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'victim'").await;
        }
    }
}

impl Backend for Postgres {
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

    plain_sql!();
}

async fn on_server(url: &str, sql: &str) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(url).await?;
    Postgres::run(&mut connection, sql).await?;
    connection.close().await
}

impl Backend for Sqlite {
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

    plain_sql!();
}
