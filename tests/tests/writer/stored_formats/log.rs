//! The records that Kafka held when a dump was made, to which its offsets belong.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use outbox_tests::eventually;
use rdkafka::TopicPartitionList;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord};
use serde::Deserialize;

use super::dump::{Dump, Dumped, file};
use super::events::TOPICS;

const CALL: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
pub struct Logged {
    topic: String,
    timestamp_ms: i64,
    pub key: String,
    headers: BTreeMap<String, String>,
    pub value: String,
}

pub fn log<DB: Dumped>(format: u8) -> Vec<Logged> {
    let lines = fs::read_to_string(file::<DB>(format, "kafka.jsonl")).unwrap();
    let parse = |line| serde_json::from_str(line).unwrap();
    lines.lines().map(parse).collect()
}

impl<DB: Dumped> Dump<DB> {
    /// Appends the records with their own times, by which the inbox knows the log that it has read.
    pub async fn put_back(&self, records: &[Logged]) {
        let mut config = self.broker.config();
        let producer: FutureProducer = config.set("max.in.flight", "1").create().unwrap();
        let send = |record: &Logged| {
            let mut headers = OwnedHeaders::new();
            for (key, value) in &record.headers {
                let value = Some(value);
                headers = headers.insert(Header { key, value });
            }
            let topic = self.topic(&record.topic);
            let message = FutureRecord::to(&topic)
                .timestamp(record.timestamp_ms)
                .key(&record.key)
                .headers(headers)
                .payload(&record.value);
            let queued = producer.send_result(message);
            queued.map_err(|(error, _)| error).unwrap()
        };
        for delivery in Vec::from_iter(records.iter().map(send)) {
            delivery.await.unwrap().unwrap();
        }
    }

    /// Waits until the group has committed the end of each topic. Every record is then applied, held,
    /// or dropped as a repeat.
    pub async fn until_all_is_read(&self, group: &str) {
        let mut config = self.broker.config();
        let consumer: BaseConsumer = config.set("group.id", group).create().unwrap();
        let is_read = |topic: &&str| {
            let topic = self.topic(topic);
            let mut partition = TopicPartitionList::new();
            partition.add_partition(&topic, 0);
            let committed = consumer.committed_offsets(partition, CALL).unwrap();
            let (_, end) = consumer.fetch_watermarks(&topic, 0, CALL).unwrap();
            committed.elements()[0].offset().to_raw() == Some(end)
        };
        eventually("every record to be read", async || {
            tokio::task::block_in_place(|| TOPICS.iter().all(is_read))
        })
        .await;
    }
}
