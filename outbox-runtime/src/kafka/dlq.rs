//! Copies dead events to `<topic>.dlq`.

use std::sync::OnceLock;
use std::time::Duration;

use chrono::SecondsFormat;
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord};

use super::config::Kafka;
use super::diagnostics::Diagnostics;
use crate::model::entry::Entry;

pub struct DlqProducer {
    kafka: Kafka,
    group: String,
    /// Made for the first dead letter, since most inboxes never send one.
    producer: OnceLock<FutureProducer<Diagnostics>>,
}

impl DlqProducer {
    pub fn new(kafka: Kafka, group: &str) -> Self {
        Self {
            kafka,
            group: group.to_owned(),
            producer: OnceLock::new(),
        }
    }

    pub async fn send(&self, entry: &Entry) -> Result<(), String> {
        let Entry { record, status, .. } = entry;
        let retries = status.attempts.saturating_sub(1).to_string();
        let failed_at = status.failed_at.unwrap_or(entry.received_at);
        let failed_at = failed_at.to_rfc3339_opts(SecondsFormat::Millis, true);
        let ours = [
            (
                "error_message",
                status.reason.as_deref().unwrap_or_default(),
            ),
            ("retry_count", &retries),
            ("failed_at", &failed_at),
            ("consumer_group", &self.group),
        ];
        let theirs = record
            .headers()
            .filter(|(name, _)| ours.iter().all(|(own, _)| own != name));
        let headers = theirs
            .chain(
                ours.iter()
                    .map(|&(name, value)| (name, Some(value.as_bytes()))),
            )
            .fold(OwnedHeaders::new(), |headers, (key, value)| {
                headers.insert(Header { key, value })
            });
        let topic = format!("{}.dlq", record.topic);
        let mut dead_letter = FutureRecord::<[u8], [u8]>::to(&topic).headers(headers);
        (dead_letter.key, dead_letter.payload) = (record.key(), record.value());
        let sent = self.producer()?.send(dead_letter, Duration::ZERO).await;
        sent.map(drop).map_err(|(error, _)| error.to_string())
    }

    fn producer(&self) -> Result<&FutureProducer<Diagnostics>, String> {
        if let Some(producer) = self.producer.get() {
            return Ok(producer);
        }
        let producer = self
            .kafka
            .producer_config()
            // Dead letters need no order, and one that cannot be sent must not hold up the others.
            .set("enable.idempotence", "false")
            .set("enable.gapless.guarantee", "false")
            .set("message.timeout.ms", "10000")
            .set("linger.ms", "0")
            // The record came through Kafka, so its size is for the broker to judge.
            .set("message.max.bytes", "1000000000")
            .set("batch.num.messages", "1")
            .create_with_context(Diagnostics::new(&self.kafka))
            .map_err(|error| self.kafka.config_error(&error).to_string())?;
        Ok(self.producer.get_or_init(|| producer))
    }
}

impl Drop for DlqProducer {
    fn drop(&mut self) {
        // Dropping a producer blocks. If there is no thread to be had, it has to block here.
        if let Some(producer) = self.producer.take() {
            let _ = std::thread::Builder::new().spawn(move || drop(producer));
        }
    }
}
