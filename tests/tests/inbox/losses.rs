//! Every loss is reported, and what is read is what was written.

use outbox_runtime::inbox::UnreadCause;
use outbox_runtime::{Inbox, Kafka, Received};
use outbox_tests::{Backend, Broker, Proxy, TestDb, eventually, on_each_database, within_deadline};
use serde_json::json;
use sqlx::{Postgres, Sqlite};

use crate::inbox::events::{Order, PAID, PLACED, plain};
use crate::inbox::rig::{Billing, Rig, Running, record};

on_each_database!(
    records_that_expire_on_a_new_partition_are_reported,
    a_topic_that_is_made_anew_before_its_first_record_is_read_is_reported,
);

async fn reported<DB: Backend>(rig: &Billing<DB>) -> Vec<(String, i32, String)> {
    let unread = async || rig.bare().admin().status().await.unwrap().unread;
    rig.wait_or_report("a report", async || !unread().await.is_empty())
        .await;
    rig.command("status").await.exits(1);
    unread()
        .await
        .into_iter()
        .map(|each| (each.topic, each.partition, each.cause.to_string()))
        .collect()
}

/// Has the consumer start on its partitions, and stops it.
async fn run_once<DB: Backend>(rig: &Rig<DB>) {
    let inbox = rig.inbox();
    let (health, running) = (inbox.health(), rig.start(inbox));
    eventually("the inbox to read", async || health.problem().is_none()).await;
    running.stop().await;
}

async fn send_many<DB: Backend>(rig: &Rig<DB>, topic: &'static str) {
    rig.send(&Vec::from_iter(
        (0..16).map(|n| plain(topic, &n.to_string(), &n.to_string())),
    ))
    .await;
}

async fn records_that_expire_on_a_new_partition_are_reported<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    run_once(&rig).await;
    rig.broker.grow(PLACED, 2).await;
    send_many(&rig, PLACED).await;
    rig.broker.expire_in(PLACED, 1, 2).await;
    let _running = rig.start(rig.inbox());
    assert_eq!(
        reported(&rig).await,
        [(PLACED.to_owned(), 1, UnreadCause::Expired.to_string())]
    );
}

#[tokio::test]
async fn records_that_expire_on_a_topic_that_came_later_are_reported() {
    let rig = Rig::<Sqlite>::on(Broker::private().apart(), 1).await;
    rig.broker.delete(PAID).await;
    run_once(&rig).await;
    rig.broker.create(PAID, 1, &[]).await;
    send_many(&rig, PAID).await;
    rig.broker.expire(PAID, 12).await;
    let _running = rig.start(rig.inbox());
    assert_eq!(reported(&rig).await[0].0, PAID);
}

#[tokio::test]
async fn records_that_expire_before_the_group_is_reset_are_reported() {
    let rig = Rig::<Sqlite>::new().await;
    run_once(&rig).await;
    send_many(&rig, PLACED).await;
    rig.broker.expire(PLACED, 12).await;
    rig.broker.commit(&rig.group, PLACED, 12).await;
    let _running = rig.start(rig.inbox());
    assert_eq!(reported(&rig).await[0].2, UnreadCause::Expired.to_string());
}

#[tokio::test]
async fn a_new_consumer_that_resumes_at_its_groups_offset_records_that() {
    let rig = Rig::<Sqlite>::new().await;
    send_many(&rig, PLACED).await;
    rig.broker.commit(&rig.group, PLACED, 12).await;
    let _running = rig.start(rig.inbox());
    rig.wait_for_effects(4).await;
    assert!(
        rig.command("skips")
            .await
            .exits(0)
            .stdout
            .contains("offsets 0 to 11")
    );
    rig.command("status").await.exits(0);
}

async fn a_topic_that_is_made_anew_before_its_first_record_is_read_is_reported<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    run_once(&rig).await;
    send_many(&rig, PLACED).await;
    rig.broker.delete(PLACED).await;
    rig.broker.create(PLACED, 1, &[]).await;
    let _running = rig.start(rig.inbox());
    assert_eq!(
        reported(&rig).await,
        [(PLACED.to_owned(), 0, UnreadCause::LogReplaced.to_string())]
    );
}

#[tokio::test]
async fn a_damaged_batch_is_refused_and_read_again() {
    let rig = Rig::<Sqlite>::on(Broker::private().apart(), 1).await;
    let proxy = Proxy::kafka(&rig.broker).await;
    // Each is a batch of its own.
    for (id, cents) in [("a1", 5), ("a2", 1999), ("a3", 7)] {
        rig.send([&plain(PLACED, "a", id).with(json!({"cents": cents}))])
            .await;
    }
    proxy.damage("1999,", b'9');
    let inbox = rig.bare().on(async |tx, event: Received<Order>| {
        let cents = &event.envelope().extra["cents"];
        Ok(Sqlite::run(
            tx,
            &format!("INSERT INTO effects (event) VALUES ('{cents}')"),
        )
        .await?)
    });
    let kafka = Kafka::new(&proxy.address)
        .topic_prefix(&rig.broker.prefix)
        .unwrap();
    let _running = Running::start(inbox, kafka);
    let has_ended = async || {
        rig.effects().await.len() > 1 || rig.command("status").await.stdout.contains("damaged")
    };
    rig.wait_or_report("a report", has_ended).await;
    assert_eq!(rig.effects().await, ["5"]);
    proxy.restore();
    assert_eq!(rig.wait_for_effects(3).await, ["5", "1999", "7"]);
    eventually("the report to end", async || {
        rig.command("status").await.code == 0
    })
    .await;
}

#[tokio::test]
async fn a_database_that_cannot_hold_every_key_is_refused() {
    let db = TestDb::<Postgres>::with("ENCODING WIN1252 LOCALE 'C' TEMPLATE template0").await;
    let inbox = Inbox::new("billing", db.pool.clone())
        .unwrap()
        .on(record::<Postgres, Order>);
    inbox.migrate().await.unwrap();
    let run = inbox.run(Broker::main().apart().kafka(), std::future::pending::<()>());
    let refusal = within_deadline("a refusal", run)
        .await
        .unwrap_err()
        .to_string();
    assert!(
        refusal.contains("WIN1252") && refusal.contains("UTF8"),
        "{refusal}"
    );
}
