//! Clusters that are shared, mirrored or old.

use outbox_runtime::{Draft, HandlerError, Inbox, Kafka, OutboxEvent, Received};
use outbox_tests::{Broker, TestDb, eventually, unique};
use serde::{Deserialize, Serialize};
use sqlx::{PgTransaction, Postgres};

use crate::relay::rig::{Noted, Rig, drain, noise, noted};

#[derive(Serialize, Deserialize, OutboxEvent)]
#[topic = "relay.order.closed"]
#[outbox(no_contract)]
struct Closed {
    #[partition_key]
    key: String,
}

const TOPICS: [&str; 2] = [Noted::TOPIC.as_str(), Closed::TOPIC.as_str()];

/// Makes the topics under a new prefix.
async fn environment(broker: &Broker) -> (String, Kafka) {
    let prefix = unique("staging") + ".";
    for topic in TOPICS.into_iter().chain(["dead"]) {
        broker.create(&format!("{prefix}{topic}"), 1, &[]).await;
    }
    let kafka = broker.kafka().topic_prefix(&prefix).unwrap();
    (prefix, kafka)
}

/// An aggregate's events, in turn on the two topics.
async fn write(rig: &Rig<Postgres>, key: &str, pairs: usize) {
    let pair = |_| {
        [
            noted(key, ""),
            Draft::new(&Closed {
                key: key.to_owned(),
            }),
        ]
    };
    let mut tx = rig.db.begin().await;
    rig.outbox
        .publish_all(&mut tx, (0..pairs).flat_map(pair))
        .await
        .unwrap();
    tx.commit().await.unwrap();
}

async fn note<T>(tx: &mut PgTransaction<'_>, event: Received<T>) -> Result<(), HandlerError> {
    let envelope = event.envelope();
    if envelope.aggregate_id == "bad" {
        return Err(HandlerError::permanent("it is bad"));
    }
    let insert = sqlx::query("INSERT INTO handled (sequence) VALUES ($1)");
    insert
        .bind(envelope.sequence.unwrap() as i64)
        .execute(&mut **tx)
        .await?;
    Ok(())
}

async fn inbox(db: &TestDb<Postgres>, group: &str) -> Inbox<Postgres> {
    db.execute("CREATE TABLE IF NOT EXISTS handled (turn serial, sequence bigint)")
        .await;
    let inbox = Inbox::new("billing", db.pool.clone())
        .unwrap()
        .group(group)
        .dead_letter_topic("dead");
    let inbox = inbox.on(async |tx, event: Received<Noted>| note(tx, event).await);
    let inbox = inbox.on(async |tx, event: Received<Closed>| note(tx, event).await);
    inbox.migrate().await.unwrap();
    inbox
}

async fn assert_handles(db: &TestDb<Postgres>, events: usize) {
    eventually("the handlers", async || db.count("handled").await >= events).await;
    assert_eq!(db.count("handled WHERE turn = sequence").await, events);
    assert_eq!(db.count("handled").await, events);
}

/// The whole path, with a dead letter, a restart, a replaced topic, and the commands that ask Kafka.
async fn everything_works_under_a_prefix(broker: Broker) {
    let rig = Rig::<Postgres>::on(broker, 1, &[]).await;
    let (prefix, kafka) = environment(&rig.broker).await;
    let run = async |command: &str| rig.run(&format!("{command} --topic-prefix {prefix}")).await;
    write(&rig, "a", 10).await;
    write(&rig, "bad", 1).await;
    run("relay --until-empty").await.exits(0);
    run("doctor").await.exits(0);
    assert_eq!(
        run("audit --format json").await.exits(0).json()["checked"],
        22
    );

    let running = inbox(&rig.db, &prefix).await.spawn(kafka.clone());
    assert_handles(&rig.db, 20).await;
    rig.broker.wait_for(&format!("{prefix}dead"), 1).await;
    running.shutdown().await.unwrap();

    run("replay --aggregate order a --yes").await.exits(0);
    write(&rig, "a", 5).await;
    drain(rig.outbox.relay(kafka.clone())).await;
    let running = inbox(&rig.db, &prefix).await.spawn(kafka.clone());
    assert_handles(&rig.db, 30).await;

    let replaced = format!("{prefix}{}", TOPICS[0]);
    rig.broker.delete(&replaced).await;
    rig.broker.create(&replaced, 1, &[]).await;
    write(&rig, "a", 5).await;
    drain(rig.outbox.relay(kafka)).await;
    assert_handles(&rig.db, 40).await;
    running.shutdown().await.unwrap();
}

#[tokio::test]
async fn everything_works_under_a_prefix_on_todays_kafka() {
    everything_works_under_a_prefix(Broker::private()).await;
}

#[tokio::test]
async fn everything_works_under_a_prefix_on_the_oldest_kafka() {
    everything_works_under_a_prefix(Broker::oldest()).await;
}

#[tokio::test]
async fn a_refused_event_blocks_only_its_aggregate_on_the_oldest_kafka() {
    let rig = Rig::<Postgres>::on(Broker::oldest(), 3, &[("max.message.bytes", "4096")]).await;
    rig.write_to(&rig.topic, vec![noted("k0", &noise(10_000))])
        .await;
    rig.write_many(300, 10).await;
    let relay = rig.relay().spawn();
    rig.blocked_with(31).await;
    rig.broker
        .configure(&rig.topic, "max.message.bytes", "100000")
        .await;
    rig.all_published().await;
    relay.shutdown().await.unwrap();
    rig.assert_in_order(301).await;
}

#[tokio::test]
async fn order_holds_when_a_consumer_moves_to_a_mirror_that_renames_topics() {
    let rig = Rig::<Postgres>::on(Broker::private(), 1, &[]).await;
    let ((home, at_home), (mirror, at_mirror)) =
        tokio::join!(environment(&rig.broker), environment(&rig.broker));
    write(&rig, "a", 5).await;
    drain(rig.outbox.relay(at_home.clone())).await;
    let running = inbox(&rig.db, &home).await.spawn(at_home.clone());
    assert_handles(&rig.db, 10).await;
    running.shutdown().await.unwrap();
    write(&rig, "a", 5).await;
    drain(rig.outbox.relay(at_home)).await;

    // The mirror is behind on the topic of each pair's first event.
    let copy = async |topic: &str| {
        let records = rig.broker.read(&format!("{home}{topic}")).await;
        rig.broker.send(&format!("{mirror}{topic}"), records).await;
    };
    copy(TOPICS[1]).await;
    let running = inbox(&rig.db, &home).await.spawn(at_mirror);
    eventually("the later events to wait", async || {
        rig.db.count("billing_inbox").await == 5
    })
    .await;
    copy(TOPICS[0]).await;
    assert_handles(&rig.db, 20).await;
    running.shutdown().await.unwrap();
}
