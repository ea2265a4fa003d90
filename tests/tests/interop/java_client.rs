use std::collections::{BTreeMap, BTreeSet};

use outbox_runtime::{Draft, OutboxEvent};
use outbox_tests::{Broker, TestDb, within_deadline};
use serde::Serialize;
use serde_json::json;
use sqlx::Postgres;

use crate::interop::tools::java;

/// Not a power of two, so that every bit of the hash counts.
const PARTITIONS: i32 = 7;

#[derive(Serialize, OutboxEvent)]
#[topic = "interop.key.chosen"]
#[outbox(no_contract)]
struct KeyChosen {
    #[partition_key]
    key: String,
}

/// Characters of one to four bytes, in every position of the hash's four-byte blocks.
fn key(number: usize) -> String {
    let stem = ["", "order-", "é", "Straße ", "заказ", "注文", "طلب", "📦"][number % 8];
    let padding = "x".repeat(number / 8 % 4);
    format!("{number}{padding}{stem}")
}

#[tokio::test]
async fn java_reads_our_records_and_puts_their_keys_in_the_same_partitions() {
    let (broker, topic) = (Broker::main(), KeyChosen::TOPIC.as_str());
    let _topics = broker.reserve(&[topic], PARTITIONS).await;
    let twin = broker.topic(PARTITIONS, &[]).await;
    let db = TestDb::<Postgres>::new().await;
    let outbox = db.outbox("interop").await;

    let ids: BTreeMap<_, _> = (0..1000).map(|n| (key(n), uuid::Uuid::new_v4())).collect();
    let drafts = ids
        .iter()
        .map(|(key, id)| Draft::new(&KeyChosen { key: key.clone() }).id(*id));
    let mut tx = db.begin().await;
    outbox
        .publish_all(&mut tx, drafts.collect::<Vec<_>>())
        .await
        .unwrap();
    tx.commit().await.unwrap();
    let relay = outbox.relay(broker.kafka()).spawn();
    broker.wait_for(topic, 1000).await;
    within_deadline("the relay to stop", relay.shutdown())
        .await
        .unwrap();

    let seen = java(
        "ReadAndPartition.java",
        &[&broker.address, topic, "1000", &twin],
    )
    .await;
    broker.delete(&twin).await;
    let (mut keys, mut partitions) = (BTreeSet::new(), BTreeSet::new());
    for record in &seen {
        let key = record["key"].as_str().unwrap();
        assert_eq!(record["ourPartition"], record["javaPartition"], "{key}");
        assert_eq!(record["eventId"], json!(ids[key]));
        assert_eq!(record["eventType"], "KeyChosen");
        assert_eq!(record["value"]["eventId"], record["eventId"]);
        assert_eq!(record["value"]["payload"], json!({"key": key}));
        keys.insert(key);
        partitions.insert(record["ourPartition"].as_i64().unwrap());
    }
    assert_eq!(keys.len(), 1000);
    assert_eq!(partitions.len(), PARTITIONS as usize);
}
