//! From a message that librdkafka owns to a record of ours.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rdkafka::message::{BorrowedMessage, Headers, Message};

use super::config::Kafka;
use crate::time::Time;
use crate::wire::record::Record;

pub fn copy_message(message: &BorrowedMessage<'_>, kafka: &Kafka) -> Record {
    let (topic, partition, offset) = (message.topic(), message.partition(), message.offset());
    let mut headers = Vec::new();
    if let Some(all) = message.headers() {
        for index in 0..all.count() {
            // rdkafka panics on a name that is not UTF-8, and has no other way to read one.
            match catch_unwind(AssertUnwindSafe(|| all.try_get(index))) {
                Ok(Some(header)) => {
                    headers.push((header.key.to_owned(), header.value.map(<[u8]>::to_vec)))
                }
                _ => tracing::warn!(
                    topic,
                    partition,
                    offset,
                    "left out a header whose name is not UTF-8"
                ),
            }
        }
    }
    Record {
        topic: kafka.unprefixed(topic).to_owned(),
        partition,
        offset,
        timestamp: message
            .timestamp()
            .to_millis()
            .and_then(Time::from_timestamp_millis),
        key: message.key().map(<[u8]>::to_vec),
        value: message.payload().map(<[u8]>::to_vec),
        headers,
    }
}
