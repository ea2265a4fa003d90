//! A record on its way to Kafka.

use std::borrow::Cow;

use compact_str::CompactString;

use uuid::Uuid;

/// A row's place in the order of sending. `tie` stands for its id, so that two rows
/// with one number are never taken for each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub number: i64,
    pub tie: Uuid,
}

impl Position {
    /// `tie` is nil for an id that is not a UUID with hyphens.
    pub fn new(number: i64, id: &str) -> Self {
        let tie = id
            .parse()
            .map(uuid::fmt::Hyphenated::into_uuid)
            .unwrap_or_default();
        Self { number, tie }
    }

    pub fn is_same_row(&self, other: &Self) -> bool {
        self == other || !self.tie.is_nil() && self.tie == other.tie
    }
}

impl From<i64> for Position {
    fn from(number: i64) -> Self {
        Self {
            number,
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AggregateKey {
    pub kind: CompactString,
    pub id: CompactString,
}

impl AggregateKey {
    pub fn new(kind: &str, id: &str) -> Self {
        let (kind, id) = (kind.into(), id.into());
        Self { kind, id }
    }
}

pub type Headers = Vec<(Cow<'static, str>, String)>;

/// Names are mostly short, and an allocation for each would be much of the cost of a record.
#[derive(Debug, Default)]
pub struct OutgoingRecord {
    pub position: Position,
    /// The row's id, by which an operator names it.
    pub id: String,
    /// The `eventId` header, where it is not the row's id.
    pub event_id: Option<String>,
    pub aggregate: AggregateKey,
    pub event_type: CompactString,
    /// Empty when there is no route.
    pub topic: CompactString,
    pub key: Option<CompactString>,
    pub value: Option<Vec<u8>>,
    /// All but `eventId` and `eventType`.
    pub headers: Headers,
    /// Why the row cannot be sent as it stands.
    pub invalid: Option<String>,
    /// Consumers wait for it if it is lost.
    pub is_sequenced: bool,
    /// It is marked without being sent.
    pub goes_nowhere: bool,
    /// It may be what the broker refused, so it is sent alone.
    pub suspect: bool,
}

impl OutgoingRecord {
    /// About what it takes in a batch, before compression.
    pub fn size(&self) -> usize {
        let headers = self
            .headers
            .iter()
            .map(|(name, value)| name.len() + value.len());
        self.value.as_ref().map_or(0, Vec::len)
            + self.key.as_ref().map_or(0, CompactString::len)
            + self.event_type.len()
            + headers.sum::<usize>()
            + 100
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let header = self.headers.iter().find(|header| header.0 == name);
        header.map(|(_, value)| value.as_str())
    }

    /// The partition that Java's client picks for the key.
    pub fn partition(&self, partitions: usize) -> usize {
        let key = self.key.as_deref().unwrap_or_default().as_bytes();
        (murmur2::murmur2(key, murmur2::KAFKA_SEED) & 0x7fff_ffff) as usize % partitions
    }
}
