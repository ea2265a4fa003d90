//! Copies dead events to a dead-letter topic.

use std::sync::OnceLock;
use std::time::Duration;

use chrono::SecondsFormat;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord};

use super::config::Kafka;
use super::diagnostics::{Diagnostics, describe};
use crate::time::Time;
use crate::wire::record::Record;

/// The most bytes of an error, or of a key, in a letter that is shortened.
const SHORT: usize = 200;

#[derive(Clone, Copy, PartialEq)]
enum Length {
    Whole,
    ShortError,
    /// Only says where the record lies.
    Pointer,
}

pub struct DeadLetter<'a> {
    pub record: &'a Record,
    pub error: &'a str,
    pub retries: u32,
    pub failed_at: Time,
}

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

    /// A record that fitted its topic may not fit with our headers. The letter then leaves out more
    /// and more, and says so; the inbox's table has it all.
    pub async fn send(&self, topic: &str, letter: &DeadLetter<'_>) -> Result<(), String> {
        let mut sent = Ok(());
        for length in [Length::Whole, Length::ShortError, Length::Pointer] {
            sent = self.send_as(self.producer()?, topic, letter, length).await;
            let code = sent.as_ref().err().and_then(KafkaError::rdkafka_error_code);
            if !matches!(
                code,
                Some(Code::MessageSizeTooLarge | Code::MessageBatchTooLarge)
            ) {
                break;
            }
        }
        sent.map_err(|error| describe(&error))
    }

    async fn send_as(
        &self,
        producer: &FutureProducer<Diagnostics>,
        topic: &str,
        letter: &DeadLetter<'_>,
        length: Length,
    ) -> KafkaResult<()> {
        let DeadLetter { record, error, .. } = *letter;
        let retries = letter.retries.to_string();
        let failed_at = letter
            .failed_at
            .to_rfc3339_opts(SecondsFormat::Millis, true);
        let short_error = &error[..error.floor_char_boundary(SHORT)];
        let (error, shortened) = match length {
            Length::Whole => (error, None),
            Length::ShortError => (short_error, Some("error_message".to_owned())),
            Length::Pointer => (
                short_error,
                Some(format!(
                    "value and headers left out; see partition {} offset {}",
                    record.partition, record.offset
                )),
            ),
        };
        let ours = [
            ("error_message", error),
            ("retry_count", &retries),
            ("failed_at", &failed_at),
            ("consumer_group", &self.group),
        ];
        let ours = ours
            .into_iter()
            .chain(shortened.as_deref().map(|what| ("shortened", what)));
        let is_whole = length != Length::Pointer;
        let theirs = record
            .headers()
            .filter(|(name, _)| is_whole && ours.clone().all(|(own, _)| own != *name));
        let headers = theirs
            .chain(
                ours.clone()
                    .map(|(name, value)| (name, Some(value.as_bytes()))),
            )
            .fold(OwnedHeaders::new(), |headers, (key, value)| {
                headers.insert(Header { key, value })
            });
        let topic = self.kafka.prefixed(topic);
        let mut dead_letter = FutureRecord::<[u8], [u8]>::to(&topic).headers(headers);
        dead_letter.key = record.key().filter(|key| is_whole || key.len() <= SHORT);
        // Empty and not null, which would be a tombstone.
        dead_letter.payload = if is_whole { record.value() } else { Some(b"") };
        producer
            .send(dead_letter, Duration::ZERO)
            .await
            .map(drop)
            .map_err(|(error, _)| error)
    }

    fn producer(&self) -> Result<&FutureProducer<Diagnostics>, String> {
        if let Some(producer) = self.producer.get() {
            return Ok(producer);
        }
        let mut config = self.kafka.producer_config();
        config
            // Dead letters need no order, and one that cannot be sent must not hold up the others.
            .set("enable.idempotence", "false")
            .set("enable.gapless.guarantee", "false")
            .set("message.timeout.ms", "10000")
            .set("linger.ms", "0")
            // The record came through Kafka, so its size is for the broker to judge.
            .set("message.max.bytes", "1000000000")
            .set("batch.num.messages", "1");
        let producer = self
            .kafka
            .create(&config, Diagnostics::new(&self.kafka))
            .map_err(|error| error.to_string())?;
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
