//! An event, a deadlock on demand, and short ways to run SQL and a relay.

use outbox_runtime::{Draft, Outbox, OutboxEvent, Relay};
use outbox_tests::{Backend, TestDb, within_deadline};
use serde::{Deserialize, Serialize};
use sqlx::mysql::MySqlDatabaseError;
use sqlx::{MySql, MySqlConnection, MySqlPool};

pub type Db = TestDb<MySql>;

#[derive(Serialize, Deserialize, OutboxEvent)]
#[topic = "mysql.order.placed"]
#[outbox(no_contract)]
pub struct Placed {
    #[partition_key]
    pub order: String,
}

pub fn placed(order: &str) -> Draft {
    let order = order.to_owned();
    Draft::new(&Placed { order })
}

/// The tables that [`lose_a_deadlock`] needs, and `changes`, which stands for a service's own.
pub const TABLES: &str = "
    CREATE TABLE changes (id BIGINT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(50)) AUTO_INCREMENT = 5000;
    CREATE TABLE locks (id INT PRIMARY KEY); INSERT INTO locks VALUES (1), (2);
    CREATE TABLE weights (n INT)";

pub async fn sql(on: &mut MySqlConnection, sql: &str) -> sqlx::Result<()> {
    MySql::run(on, sql).await
}

pub fn number(error: &sqlx::Error) -> u16 {
    let error = error.as_database_error().unwrap();
    error.downcast_ref::<MySqlDatabaseError>().number()
}

/// A transaction that has written so much that the server picks any other as a deadlock's victim.
pub async fn heavy_rival(pool: &MySqlPool) -> sqlx::Transaction<'static, MySql> {
    let mut rival = pool.begin().await.unwrap();
    let insert = format!("INSERT INTO weights VALUES {}(0)", "(0), ".repeat(500));
    sql(&mut rival, &insert).await.unwrap();
    rival
}

pub fn lock(id: u8) -> String {
    format!("SELECT id FROM locks WHERE id = {id} FOR UPDATE")
}

/// Has the server end the connection's transaction, and swallows the error.
pub async fn lose_a_deadlock(pool: &MySqlPool, victim: &mut MySqlConnection) {
    let mut rival = heavy_rival(pool).await;
    let (first, second) = (lock(1), lock(2));
    sql(victim, &first).await.unwrap();
    sql(&mut rival, &second).await.unwrap();
    let (lost, won) = tokio::join!(sql(victim, &second), sql(&mut rival, &first));
    assert_eq!(number(&lost.unwrap_err()), 1213);
    won.unwrap();
    rival.rollback().await.unwrap();
}

/// Publishes and commits. It fails at once where it would wait for another transaction.
pub async fn publish_unhindered(db: &Db, outbox: &Outbox<MySql>, draft: Draft) {
    let mut tx = db.begin().await;
    let impatient = "SET innodb_lock_wait_timeout = 1";
    sql(&mut tx, impatient).await.unwrap();
    outbox.publish(&mut tx, draft).await.unwrap();
    let patient = "SET innodb_lock_wait_timeout = DEFAULT";
    sql(&mut tx, patient).await.unwrap();
    tx.commit().await.unwrap();
}

/// How many events the relay sent before none was left.
pub async fn drain(relay: Relay) -> u64 {
    let run = relay.until_empty().run(std::future::pending::<()>());
    let report = within_deadline("the relay to end", run).await;
    report.unwrap().published
}
