//! The inbox's transaction, when a handler's statements end it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use outbox_runtime::inbox::Retry;
use outbox_runtime::{Inbox, OutboxEvent, Received};
use outbox_tests::{Backend, Broker, eventually, unique};
use sqlx::{MySql, MySqlPool};

use crate::mysql::rig::{
    Db, Placed, TABLES, drain, lose_a_deadlock, placed, publish_unhindered, sql,
};

on_both_servers!(what_a_handler_writes_after_a_swallowed_deadlock_is_rolled_back);

async fn what_a_handler_writes_after_a_swallowed_deadlock_is_rolled_back(db: Db) {
    let (outbox, broker) = (db.outbox("order").await, Broker::private());
    let _topics = broker.reserve(&[Placed::TOPIC.as_str()], 1).await;
    db.execute(TABLES).await;
    for order in ["a", "A"] {
        publish_unhindered(&db, &outbox, placed(order)).await;
    }
    drain(outbox.relay(broker.kafka())).await;

    let pool = MySqlPool::connect(&db.url).await.unwrap();
    let settings =
        "SELECT CONCAT_WS(' ', @@autocommit + 0, @@wait_timeout, @@innodb_lock_wait_timeout)";
    let before = MySql::texts(&pool, settings).await.remove(0);
    let (rivals, calls) = (db.pool.clone(), Arc::new(AtomicUsize::new(0)));
    let counted = calls.clone();
    let inbox = Inbox::new("billing", pool.clone()).unwrap();
    let inbox = (inbox.group(unique("deadlock")))
        .retry(Retry::default().first(Duration::from_millis(10)))
        .on(async move |tx, event: Received<Placed>| {
            let change = |step| {
                format!(
                    "INSERT INTO changes (name) VALUES ('{}{step}')",
                    event.order
                )
            };
            sql(tx, &change(1)).await?;
            if counted.fetch_add(1, Ordering::SeqCst) == 0 {
                lose_a_deadlock(&rivals, tx).await;
            }
            Ok(sql(tx, &change(2)).await?)
        });
    inbox.migrate().await.unwrap();
    let applied = eventually("both events to be applied", async || {
        db.count("changes WHERE name LIKE '_1'").await == 2
    });
    inbox.run(broker.kafka(), applied).await.unwrap();
    let mut changes = db.texts("SELECT name FROM changes").await;
    changes.sort();
    assert_eq!(changes, ["A1", "A2", "a1", "a2"]);
    assert!(calls.load(Ordering::SeqCst) > 2);

    // Each session that it gave back is as it found it.
    let mut sessions = Vec::new();
    for _ in 0..pool.size() {
        let mut session = pool.acquire().await.unwrap();
        let now = sqlx::query_scalar::<_, String>(settings).fetch_all(&mut *session);
        assert_eq!(now.await.unwrap(), [&*before]);
        sessions.push(session);
    }
    assert!(!sessions.is_empty());
}
