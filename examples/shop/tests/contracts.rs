//! The records that the relay really sends agree with the committed contracts.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use outbox_runtime::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePool};
use outbox_runtime::{Decode, Encode, Envelope, EventSet, Kafka, Outbox, OutboxEvent};
use rdkafka::consumer::{Consumer, StreamConsumer};
use rdkafka::message::Headers;
use rdkafka::mocking::MockCluster;
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde_json::{Map, Value, json};
use shop::events::{OrderCancelled, OrderEvent, OrderPaid, OrderPlaced, OrderShipped};
use uuid::Uuid;

use crate::generated;

fn contract(name: &str) -> Result<Value> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../specs/contracts/events");
    Ok(serde_json::from_slice(&std::fs::read(folder.join(name))?)?)
}

#[track_caller]
fn assert_valid(schema: &Value, value: &Value) {
    let validator = jsonschema::options()
        .should_validate_formats(true)
        .build(schema)
        .unwrap();
    validator.validate(value).unwrap();
    assert!(
        !validator.is_valid(&json!({})),
        "the schema asks for nothing"
    );
}

#[derive(OutboxEvent)]
enum Copied {
    Placed(generated::OrderPlaced),
    Paid(generated::OrderPaid),
    Shipped(generated::OrderShipped),
    Cancelled(generated::OrderCancelled),
}

/// The generated copy reads the record, and has the same topic, key and values.
fn assert_copy_reads(record: &impl Message) -> Result<()> {
    let envelope: Envelope = serde_json::from_slice(record.payload().context("no value")?)?;
    let payload = envelope.payload.get();
    let copy = Copied::decode(&envelope.event_type, envelope.event_version, payload);
    let again = copy.context("no copy of this type")??.encode()?;
    assert_eq!(again.info.topic().as_str(), record.topic());
    assert_eq!(Some(again.partition_key.as_str().as_bytes()), record.key());
    let [again, sent] = [&*again.payload, payload].map(serde_json::from_str::<Value>);
    assert_eq!(again?, sent?);
    Ok(())
}

fn one_of_each(order_id: Uuid) -> [OrderEvent; OrderEvent::MEMBERS.len()] {
    let tracking_number = "T-1".to_owned();
    [
        OrderEvent::Placed(OrderPlaced {
            order_id,
            total_cents: u64::MAX,
        }),
        OrderEvent::Paid(OrderPaid {
            order_id,
            amount_cents: 0,
        }),
        OrderEvent::Shipped(OrderShipped {
            order_id,
            tracking_number,
        }),
        OrderEvent::Cancelled(OrderCancelled {
            order_id,
            reason: None,
        }),
    ]
}

#[tokio::test]
async fn relayed_records_validate_against_the_contracts() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let options = SqliteConnectOptions::new()
        .filename(folder.path().join("shop.db"))
        .journal_mode(SqliteJournalMode::Wal)
        .create_if_missing(true);
    let pool = SqlitePool::connect_with(options).await?;
    let outbox = Outbox::new("order", pool.clone())?;
    outbox.migrate().await?;

    let cluster = MockCluster::new(1)?;
    let mut partitions = TopicPartitionList::new();
    let mut tx = pool.begin_with("BEGIN IMMEDIATE").await?;
    for event in one_of_each(Uuid::new_v4()) {
        cluster.create_topic(event.topic().as_str(), 1, 1)?;
        partitions.add_partition_offset(event.topic().as_str(), 0, Offset::Beginning)?;
        outbox.publish(&mut tx, &event).await?;
    }
    tx.commit().await?;
    let relay = outbox
        .relay(Kafka::new(cluster.bootstrap_servers()))
        .spawn();

    let consumer: StreamConsumer = ClientConfig::new()
        .set("bootstrap.servers", cluster.bootstrap_servers())
        .set("group.id", "contracts")
        .set("enable.auto.commit", "false")
        .create()?;
    consumer.assign(&partitions)?;
    let asyncapi = contract("asyncapi.json")?;
    for _ in OrderEvent::MEMBERS {
        let record = tokio::time::timeout(Duration::from_secs(60), consumer.recv()).await??;
        assert_copy_reads(&record)?;
        let value: Value = serde_json::from_slice(record.payload().context("no value")?)?;
        assert_valid(&contract("envelope.json")?, &value);

        let event_type = value["eventType"].as_str().context("no type")?;
        let event = contract(&format!(
            "order/{event_type}.v{}.json",
            value["eventVersion"]
        ))?;
        let facts = &event["x-outbox"];
        assert_valid(&event, &value["payload"]);
        assert_valid(facts.get("writes").unwrap_or(&event), &value["payload"]);
        assert_eq!(facts["topic"], record.topic());
        let key_field = facts["partitionKey"][0].as_str().context("no key field")?;
        assert_eq!(
            value["payload"][key_field].as_str().map(str::as_bytes),
            record.key()
        );

        let headers: Map<_, _> = (record.headers().context("no headers")?.iter())
            .map(|header| {
                (
                    header.key.to_owned(),
                    json!(header.value.map(String::from_utf8_lossy)),
                )
            })
            .collect();
        assert_valid(
            &asyncapi["components"]["schemas"]["Headers"],
            &headers.into(),
        );
    }
    relay.shutdown().await?;
    Ok(())
}
