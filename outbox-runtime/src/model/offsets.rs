//! How far an inbox has read each partition, and what it could not read.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::record::Record;
use super::time::Time;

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprints {
    /// A record of the log in which reading began. It is replaced only once it has been found there
    /// again, since the consumer slides into a new log of the same name without a sign.
    pub verified: Option<Fingerprint>,
    /// The last record that was read.
    pub latest: Option<Fingerprint>,
}

/// A partition's row in the database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredOffset {
    /// Every record below this is applied or held.
    pub next: i64,
    /// Where reading began.
    pub first: i64,
    /// Rises when the offset is moved other than by reading.
    pub generation: i64,
    /// An operator has just set it.
    pub sought: bool,
    pub fingerprints: Fingerprints,
    pub stored_at: Time,
}

/// Takes effect if the row is missing, or is still of `read_generation` and not further on.
#[derive(Clone, Debug)]
pub struct OffsetWrite {
    pub partition: TopicPartition,
    pub read_generation: i64,
    pub row: StoredOffset,
}

impl OffsetWrite {
    /// An operator's move.
    pub fn seek(
        partition: TopicPartition,
        stored: &HashMap<TopicPartition, StoredOffset>,
        to: i64,
        now: Time,
    ) -> Self {
        let read_generation = stored.get(&partition).map_or(0, |row| row.generation);
        let row = StoredOffset {
            next: to,
            first: to,
            generation: read_generation + 1,
            sought: true,
            fingerprints: Fingerprints::default(),
            stored_at: now,
        };
        Self {
            partition,
            read_generation,
            row,
        }
    }
}

/// A consumer group's offset in Kafka.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupOffset {
    pub next: i64,
    /// Where reading began, if it was committed by a build that also stores offsets. `None` from the
    /// first release, from another program, and after a reset with Kafka's tools.
    pub first: Option<i64>,
}

/// What a partition holds now: from `start`, and up to but not including `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogBounds {
    pub start: i64,
    pub end: i64,
}
