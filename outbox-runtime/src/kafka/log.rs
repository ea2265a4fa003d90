//! A partition's log, and places in it.

use serde::{Deserialize, Serialize};

use crate::wire::record::Record;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TopicPartition {
    pub topic: String,
    pub partition: i32,
}

/// Tells one record from another at the same offset, and so one log from another of the same name.
/// Stored as JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub offset: i64,
    pub timestamp_ms: Option<i64>,
    pub hash: u32,
}

impl Fingerprint {
    pub fn of(record: &Record) -> Self {
        let hash = |bytes: Option<&[u8]>, seed| murmur2::murmur2(bytes.unwrap_or_default(), seed);
        Self {
            offset: record.offset,
            timestamp_ms: record.timestamp.map(|time| time.timestamp_millis()),
            hash: hash(record.value(), hash(record.key(), 0)),
        }
    }
}

/// A consumer group's offset in Kafka.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupOffset {
    pub next: i64,
    /// Where reading began, if an inbox committed it. `None` in format 1, from another program, and
    /// after a reset with Kafka's tools.
    pub first: Option<i64>,
}

/// What a partition holds now: from `start`, and up to but not including `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogBounds {
    pub start: i64,
    pub end: i64,
}
