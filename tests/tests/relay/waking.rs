//! On PostgreSQL, writers tell a relay of their commits only while it is idle.

use std::time::Duration;

use outbox_runtime::Outbox;
use outbox_tests::{eventually, service_variable, unique, within_deadline};
use sqlx::postgres::PgListener;
use sqlx::{AssertSqlSafe, PgPool, Postgres};

use crate::relay::rig::Rig;

async fn relay_asks_to_be_told_after(rig: &Rig<Postgres>, position: i64) {
    let asked = format!("order_outbox_wake WHERE is_called AND last_value = {position}");
    eventually(&asked, async || rig.db.count(&asked).await == 1).await;
}

/// Publishes so many events, each in a transaction of its own, and counts the notifications.
async fn notifications_for(rig: &Rig<Postgres>, events: usize) -> usize {
    let name = "SELECT 'outbox_' || 'order_outbox_position'::regclass::oid";
    let channel = rig.db.texts(name).await.remove(0);
    let mut listener = PgListener::connect(&rig.db.url).await.unwrap();
    listener.listen(&channel).await.unwrap();
    for _ in 0..events {
        rig.write("a").await;
    }
    rig.db.execute(&format!("NOTIFY {channel}, 'end'")).await;
    let mut count = 0;
    while within_deadline("the last", listener.recv())
        .await
        .unwrap()
        .payload()
        != "end"
    {
        count += 1;
    }
    count
}

#[tokio::test]
async fn writers_notify_only_when_asked_and_only_a_few_times() {
    let rig = Rig::<Postgres>::new().await;
    assert_eq!(notifications_for(&rig, 3).await, 0);
    let relay = rig.relay().spawn();
    relay_asks_to_be_told_after(&rig, 3).await;
    relay.shutdown().await.unwrap();
    assert_eq!(notifications_for(&rig, 10).await, 4);
}

#[tokio::test]
async fn a_relay_listens_again_after_its_connection_is_ended() {
    let rig = Rig::<Postgres>::new().await;
    let _relay = rig.relay().poll_interval(Duration::from_millis(20)).spawn();
    relay_asks_to_be_told_after(&rig, 0).await;
    let end =
        "pg_stat_activity WHERE CASE WHEN datname = current_database() AND pid <> pg_backend_pid()
               AND query LIKE '%setval%' THEN pg_terminate_backend(pid) END";
    assert_eq!(rig.db.count(end).await, 1);
    rig.write("a").await;
    relay_asks_to_be_told_after(&rig, 1).await;
    assert_eq!(rig.sent().await, "a1");
}

#[tokio::test]
async fn a_writer_that_an_idle_relay_waits_for_can_still_commit_in_two_phases() {
    let (url, schema) = (service_variable("SECURE_DATABASE_URL"), unique("prepared"));
    let pool = PgPool::connect(&url).await.unwrap();
    let outbox = Outbox::new("order", pool.clone()).unwrap();
    outbox.schema(&schema).unwrap().migrate().await.unwrap();
    for sql in [
        format!("SELECT setval('{schema}.order_outbox_wake', 0)"),
        format!(
            "BEGIN; SELECT {schema}.order_outbox_publish('a.b.c', 'order', '7', 'T', '1');
             PREPARE TRANSACTION '{schema}'"
        ),
        format!("COMMIT PREPARED '{schema}'"),
        format!("DROP SCHEMA {schema} CASCADE"),
    ] {
        let statements = sqlx::raw_sql(AssertSqlSafe(sql));
        statements.execute(&pool).await.unwrap();
    }
}
