//! A fresh database for each test, and what differs in the SQL that the tests run themselves.

mod mysql;
mod postgres;
mod sqlite;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use chrono::{DateTime, Utc};
use futures_util::TryFutureExt;
use outbox_runtime::{Database, Outbox};
use sqlx::pool::PoolOptions;
use sqlx::{Pool, Transaction};
use tempfile::NamedTempFile;
use url::Url;
use uuid::Uuid;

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
    /// The type of a primary key that counts up.
    const SERIAL: &str;

    /// See [`TestDb::new`].
    fn create() -> impl Future<Output = TestDb<Self>> + Send;
    /// Runs statements, on a connection or within a transaction.
    fn run(on: &mut Self::Connection, sql: &str) -> impl Future<Output = sqlx::Result<()>> + Send;
    /// Dumps the database to a file.
    fn back_up(db: &TestDb<Self>, file: &Path) -> impl Future<Output = ()> + Send;
    /// Puts it back at one stroke, while connections stay open.
    fn restore(db: &TestDb<Self>, file: &Path) -> impl Future<Output = ()> + Send;
    /// The one text column of each row. `x || ''` is text on every database.
    fn texts(pool: &Pool<Self>, sql: &str) -> impl Future<Output = Vec<String>> + Send;

    /// An event's id, as it is written in SQL.
    fn id_literal(id: Uuid) -> String {
        format!("'{id}'")
    }

    /// A time, as it is written in SQL.
    fn time_literal(time: DateTime<Utc>) -> String {
        format!("'{}'", time.to_rfc3339())
    }

    /// A statement that changes these events and locks no others, as in `update_events("t", "x = 1", ids)`.
    fn update_events(table: &str, change: &str, ids: &[Uuid]) -> String {
        let ids = Vec::from_iter(ids.iter().map(|id| Self::id_literal(*id))).join(",");
        format!("UPDATE {table} SET {change} WHERE id IN ({ids})")
    }
}

/// A database behind a socket, which locks rows and so has several writers at once.
pub trait Server: Backend {
    /// The function that waits for so many seconds.
    const SLEEP: &str;
    /// A statement that ends its own session.
    const END_SESSION: &str;
    /// A statement that makes the session's later transactions read-only.
    const READ_ONLY_SESSION: &str;
    /// For [`TestDb::count`]: this database's sessions that wait in [`Self::SLEEP`].
    const SLEEPING_SESSIONS: &str;
    /// For [`TestDb::count`]: this database's sessions that wait for a lock.
    const WAITING_SESSIONS: &str;

    /// Publishes one event from SQL and commits it, given the first five arguments and a key in SQL.
    fn publish_statement(table: &str, arguments: &str, partition_key: &str) -> String;
}

impl<DB: Backend> TestDb<DB> {
    /// A new database on the server, or a new SQLite file in WAL mode.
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

    /// Has those rows of `order_outbox` count as sent at this time. No relay may be running.
    pub async fn pretend_sent(&self, rows: &str, time: DateTime<Utc>) {
        let (time, rows) = (
            DB::time_literal(time),
            format!("SELECT position FROM order_outbox WHERE {rows}"),
        );
        self.execute(&format!(
            "INSERT INTO order_outbox_exceptions (position, held, counted)
             SELECT position, false, false FROM order_outbox WHERE position >= (SELECT max(first_position) FROM order_outbox_cursor);
             UPDATE order_outbox_cursor SET first_position = (SELECT max(position) + 1 FROM order_outbox), newest = {};
             UPDATE order_outbox_exceptions SET sent_at = {time}, held = false WHERE position IN ({rows})",
            Utc::now().timestamp_micros()
        ))
        .await;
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
        let sql = format!("SELECT count(*) || '' FROM {from}");
        self.texts(&sql).await[0].parse().unwrap()
    }
}

impl<DB: Server> TestDb<DB> {
    /// The database's name.
    pub fn name(&self) -> String {
        Url::parse(&self.url).unwrap().path()[1..].to_owned()
    }

    /// Another pool. While the flag is set, each session that it hands out becomes read-only for good,
    /// as those of a demoted primary are.
    pub async fn demotable_pool(&self) -> (Pool<DB>, Arc<AtomicBool>) {
        let demoted = Arc::new(AtomicBool::new(false));
        let [new, idle] = [(); 2].map(|()| demoted.clone());
        let pool = PoolOptions::<DB>::new()
            .after_connect(move |on, _| Box::pin(demote::<DB>(on, new.clone())))
            .before_acquire(move |on, _| {
                Box::pin(demote::<DB>(on, idle.clone()).map_ok(|()| true))
            });
        (pool.connect(&self.url).await.unwrap(), demoted)
    }
}

async fn demote<DB: Server>(on: &mut DB::Connection, flag: Arc<AtomicBool>) -> sqlx::Result<()> {
    if flag.load(Ordering::SeqCst) {
        DB::run(on, DB::READ_ONLY_SESSION).await?;
    }
    Ok(())
}

impl<DB: Backend> Drop for TestDb<DB> {
    fn drop(&mut self) {
        if let Some(remove) = self.remove.take() {
            remove();
        }
    }
}

/// Has a server drop a database. One that is left over is no reason to fail a test.
fn removal(
    work: impl Future<Output = sqlx::Result<()>> + Send + 'static,
) -> Box<dyn FnOnce() + Send + Sync> {
    let work = std::sync::Mutex::new(work);
    let remove = move || {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_all().build().unwrap();
        runtime.block_on(work.into_inner().unwrap())
    };
    // `Drop` runs within the test's runtime, where another cannot block.
    Box::new(|| drop(std::thread::spawn(remove).join()))
}
