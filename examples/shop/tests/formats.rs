//! The export describes the records that the relay really sends, in each wire format.

use std::time::Duration;

use anyhow::{Context, Result};
use outbox_runtime::export::{self, Export};
use outbox_runtime::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePool};
use outbox_runtime::{Draft, Kafka, Outbox, OutboxEvent, WireFormat};
use rdkafka::consumer::{Consumer, StreamConsumer};
use rdkafka::message::Headers;
use rdkafka::mocking::MockCluster;
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde_json::{Value, json};
use shop::events::OrderPaid;
use uuid::Uuid;

#[derive(schemars::JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Tenant {
    tenant_id: String,
}

/// The value and the headers of an event with a field of the user's, and of a discarded event.
async fn records(format: WireFormat) -> Result<Vec<Value>> {
    let folder = tempfile::tempdir()?;
    let options = SqliteConnectOptions::new()
        .filename(folder.path().join("shop.db"))
        .journal_mode(SqliteJournalMode::Wal)
        .create_if_missing(true);
    let pool = SqlitePool::connect_with(options).await?;
    let outbox = Outbox::new("order", pool.clone())?;
    outbox.migrate().await?;
    let paid = OrderPaid {
        order_id: Uuid::new_v4(),
        amount_cents: u64::MAX,
    };
    let draft = || Draft::new(&paid).field("tenant_id", "t7");
    let mut tx = pool.begin_with("BEGIN IMMEDIATE").await?;
    outbox.publish(&mut tx, draft()).await?;
    let second = outbox.publish(&mut tx, draft()).await?;
    tx.commit().await?;
    assert!(outbox.admin().discard(&second.id.to_string()).await?);

    let cluster = MockCluster::new(1)?;
    cluster.create_topic(OrderPaid::TOPIC.as_str(), 1, 1)?;
    let relay = outbox.relay(Kafka::new(cluster.bootstrap_servers()));
    let relay = relay.format(format).spawn();
    let consumer: StreamConsumer = ClientConfig::new()
        .set("bootstrap.servers", cluster.bootstrap_servers())
        .set("group.id", "formats")
        .set("enable.auto.commit", "false")
        .create()?;
    let mut partitions = TopicPartitionList::new();
    partitions.add_partition_offset(OrderPaid::TOPIC.as_str(), 0, Offset::Beginning)?;
    consumer.assign(&partitions)?;
    let mut records = Vec::new();
    for _ in 0..2 {
        let record = tokio::time::timeout(Duration::from_secs(60), consumer.recv()).await??;
        let value: Value = serde_json::from_slice(record.payload().context("no value")?)?;
        let headers: Value = (record.headers().context("no headers")?.iter())
            // Only an inbox reads it, so it is no part of a contract.
            .filter(|header| header.key != "outbox-lineage")
            .map(|header| (header.key, header.value.map(String::from_utf8_lossy)))
            .collect();
        records.push(json!({"value": value, "headers": headers}));
    }
    relay.shutdown().await?;
    Ok(records)
}

/// Whether the export for `format` describes the record as this message.
fn is_described(record: &Value, format: export::WireFormat, message: &str) -> Result<bool> {
    let folder = tempfile::tempdir()?;
    Export::new(folder.path())
        .format(format)
        .fields::<Tenant>()
        .write()?;
    let read = |name| -> Result<Value> {
        Ok(serde_json::from_slice(&std::fs::read(
            folder.path().join(name),
        )?)?)
    };
    let (asyncapi, envelope) = (read("asyncapi.json")?, read("envelope.json")?);
    let message = asyncapi["channels"][OrderPaid::TOPIC.as_str()]["messages"][message]["$ref"]
        .as_str()
        .context("no such message")?;
    let part = |name| json!({"$ref": format!("{message}/{name}")});
    // Closed, so that a header or a field which the export does not describe fails too.
    let mut components = asyncapi["components"].clone();
    for name in ["Envelope", "Headers"] {
        components["schemas"][name]["additionalProperties"] = false.into();
    }
    let schema = json!({
        "properties": {"value": part("payload"), "headers": part("headers")},
        "components": components,
    });
    Ok(jsonschema::draft7::is_valid(&schema, record)
        && jsonschema::is_valid(&envelope, &record["value"]))
}

#[tokio::test]
async fn records_and_placeholders_fit_the_export_of_their_own_format_only() -> Result<()> {
    let formats = [
        (WireFormat::Envelope, export::WireFormat::Envelope),
        (WireFormat::SnakeCase, export::WireFormat::SnakeCase),
        (WireFormat::CloudEvents, export::WireFormat::CloudEvents),
    ];
    for (sent, own) in formats {
        let records = records(sent).await?;
        for (record, message) in records
            .iter()
            .zip(["order.OrderPaid.v1", "OutboxDiscarded"])
        {
            for (_, format) in formats {
                assert_eq!(
                    is_described(record, format, message)?,
                    format == own,
                    "{format:?}: {record}"
                );
            }
        }
    }
    Ok(())
}
