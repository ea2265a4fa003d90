use std::time::Duration;

use chrono::{TimeDelta, Utc};
use outbox_runtime::{Error, Outbox};
use outbox_tests::{
    Backend, Broker, Server, TestDb, eventually, on_each_database, on_each_server, unique,
};
use sqlx::Postgres;

use crate::relay::rig::{Rig, drain, noise, noted};

on_each_database!(
    a_backlog_is_sent_once_in_order_and_marked,
    a_commit_wakes_a_relay_that_would_not_poll_for_a_day,
    a_graceful_shutdown_mid_backlog_leaves_no_repeats,
    a_producer_queue_of_two_keeps_order_and_uses_no_attempt,
    a_relay_without_its_tables_says_to_migrate,
    a_running_relay_finds_what_is_replayed,
);

on_each_server!(
    a_position_that_appears_late_is_sent_in_order_and_its_hole_stalls_nothing,
    the_largest_events_that_the_writer_admits_fit_kafkas_defaults,
);

async fn a_backlog_is_sent_once_in_order_and_marked<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    rig.write_many(1500, 7).await;
    assert_eq!(drain(rig.relay().batch_size(300)).await, 1500);
    assert_eq!(rig.assert_in_order(1500).await, 0);
    assert_eq!(
        rig.db
            .count("order_outbox_events WHERE published_at IS NOT NULL")
            .await,
        1500
    );
}

async fn a_commit_wakes_a_relay_that_would_not_poll_for_a_day<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let relay = rig
        .relay()
        .poll_interval(Duration::from_secs(24 * 3600))
        .spawn();
    for round in 1..=3 {
        rig.write("a").await;
        rig.broker.wait_for(&rig.topic, round).await;
    }
    assert_eq!(relay.shutdown().await.unwrap().published, 3);
}

async fn a_graceful_shutdown_mid_backlog_leaves_no_repeats<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    rig.write_many(2000, 5).await;
    let some_sent = eventually("a mark", async || rig.status().await.pending < 2000);
    let first = rig
        .relay()
        .batch_size(10)
        .run(some_sent)
        .await
        .unwrap()
        .published;
    assert!(first < 2000, "it was not stopped midway");
    assert_eq!(rig.status().await.leader, None, "the lease is handed over");
    assert_eq!(first + drain(rig.relay()).await, 2000);
    assert_eq!(rig.assert_in_order(2000).await, 0);
}

async fn a_producer_queue_of_two_keeps_order_and_uses_no_attempt<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    rig.write_many(500, 4).await;
    let kafka = rig
        .broker
        .kafka()
        .set("queue.buffering.max.messages", "2")
        .unwrap();
    let (failed, failures) = std::sync::mpsc::channel();
    drain(
        rig.outbox
            .relay(kafka)
            .on_failure(move |failure| drop(failed.send(failure.error.to_owned()))),
    )
    .await;
    assert_eq!(rig.assert_in_order(500).await, 0);
    assert_eq!(failures.try_recv().ok(), None);
}

async fn a_relay_without_its_tables_says_to_migrate<DB: Backend>() {
    let db = TestDb::<DB>::new().await;
    let relay = Outbox::new("order", db.pool.clone())
        .unwrap()
        .relay(Broker::main().kafka());
    let relay = relay.spawn();
    outbox_tests::within_deadline("its end", relay.stopped()).await;
    let error = relay.shutdown().await.unwrap_err();
    assert!(
        matches!(&error, Error::Schema(text) if text.contains("outbox migrate")),
        "{error}"
    );
}

async fn a_running_relay_finds_what_is_replayed<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let _relay = rig.relay().spawn();
    rig.write("a a").await;
    rig.all_published().await;
    rig.run("replay --aggregate order a --yes").await.exits(0);
    rig.all_published().await;
    assert_eq!(rig.sent().await, "a1 a2 a1 a2");
}

/// The lease's renewals show that time has passed, in which a hole might have been closed too soon.
async fn a_position_that_appears_late_is_sent_in_order_and_its_hole_stalls_nothing<DB: Server>() {
    let rig = Rig::<DB>::on(Broker::main(), 1, &[]).await;
    let _relay = rig.relay().lease(Duration::from_secs(2)).spawn();
    let (mut commits, mut rolls_back) = (rig.db.begin().await, rig.db.begin().await);
    rig.stage(&mut commits, &rig.topic, vec![noted("a", "")])
        .await;
    rig.stage(&mut rolls_back, &rig.topic, vec![noted("x", "")])
        .await;
    rig.write("b").await;
    rig.broker.wait_for(&rig.topic, 1).await;
    for _ in 0..3 {
        let lease = async || {
            rig.db
                .texts("SELECT expires_at || '' FROM order_outbox_relay")
                .await
        };
        let before = lease().await;
        eventually("a renewal", async || lease().await != before).await;
    }
    rolls_back.rollback().await.unwrap();
    commits.commit().await.unwrap();
    rig.write("a b").await;
    rig.all_published().await;
    assert_eq!(rig.sent().await, "b1 a1 a2 b2");
}

#[tokio::test]
async fn keys_go_to_the_partitions_that_java_picks() {
    let rig = Rig::<Postgres>::on(Broker::main(), 12, &[]).await;
    rig.write("order-1 order-2 order-3").await;
    drain(rig.relay()).await;
    let mut records = rig.broker.read(&rig.topic).await;
    records.sort_by(|one, other| one.key.cmp(&other.key));
    assert_eq!(
        records
            .iter()
            .map(|record| record.partition)
            .collect::<Vec<_>>(),
        [10, 3, 3]
    );
}

/// Kafka expires a record by its timestamp.
#[tokio::test]
async fn a_week_old_backlog_does_not_expire_on_arrival() {
    let rig = Rig::<Postgres>::on(Broker::main(), 1, &[("retention.ms", "86400000")]).await;
    let week_ago = Utc::now() - TimeDelta::days(7);
    rig.write_to(&rig.topic, vec![noted("a", "").occurred_at(week_ago)])
        .await;
    rig.db
        .execute("UPDATE order_outbox SET created_at = occurred_at")
        .await;
    drain(rig.relay()).await;
    let records = rig.broker.read(&rig.topic).await;
    assert!(Utc::now().timestamp_millis() - records[0].timestamp_ms < 600_000);
    assert_eq!(
        records[0].json()["occurredAt"].as_str().unwrap()[..10],
        week_ago.date_naive().to_string()
    );
}

async fn the_largest_events_that_the_writer_admits_fit_kafkas_defaults<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    let (key, text) = ("k".repeat(1024), noise(898_900));
    rig.write_to(&rig.topic, (0..25).map(|_| noted(&key, &text)).collect())
        .await;
    assert_eq!(drain(rig.relay()).await, 25);
    rig.assert_in_order(25).await;
}

#[tokio::test]
async fn a_topic_that_the_broker_creates_on_demand_blocks_nothing() {
    let mut rig = Rig::<Postgres>::new().await;
    rig.topic = unique("on_demand");
    let relay = rig.relay().spawn();
    rig.write("a a").await;
    rig.all_published().await;
    relay.shutdown().await.unwrap();
    assert_eq!(rig.sent().await, "a1 a2");
}

#[tokio::test]
async fn validate_names_a_setting_that_run_would_only_adjust() {
    let rig = Rig::<sqlx::Sqlite>::new().await;
    let id = rig.write("a").await[0].to_string();
    let problem = rig.relay().batch_size(0).validate().unwrap_err();
    assert!(problem.to_string().contains("batch_size of 0"), "{problem}");
    rig.relay().batch_size(0).batch_size(1).validate().unwrap();
    assert_eq!(drain(rig.relay().batch_size(0)).await, 1);
    let found = rig.outbox.admin().find(&id).await.unwrap();
    assert!(found.unwrap().published_at.is_some());
}
