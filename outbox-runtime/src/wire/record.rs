//! A record that was read from Kafka.

use crate::time::Time;

/// A Kafka record, as it arrived.
#[derive(Clone, Debug, Default, Eq)]
pub struct Record {
    pub(crate) topic: String,
    pub(crate) partition: i32,
    pub(crate) offset: i64,
    pub(crate) timestamp: Option<Time>,
    pub(crate) key: Option<Vec<u8>>,
    pub(crate) value: Option<Vec<u8>>,
    pub(crate) headers: Vec<(String, Option<Vec<u8>>)>,
}

/// Leaves out the timestamp, so that a record equals its copy in the inbox's table.
impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        (&self.topic, self.partition, self.offset) == (&other.topic, other.partition, other.offset)
            && (&self.key, &self.value, &self.headers) == (&other.key, &other.value, &other.headers)
    }
}

impl Record {
    /// The topic that it was read from.
    pub fn topic(&self) -> &str {
        &self.topic
    }

    /// The partition that it was read from.
    pub fn partition(&self) -> i32 {
        self.partition
    }

    /// Its offset in that partition.
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// The time that Kafka has for it. The inbox's table does not keep this, so it is `None` for an
    /// event that has waited there; the envelope's `occurred_at` is always kept.
    pub fn timestamp(&self) -> Option<Time> {
        self.timestamp
    }

    /// Its key, if it has one.
    pub fn key(&self) -> Option<&[u8]> {
        self.key.as_deref()
    }

    /// Its value; `None` for a tombstone.
    pub fn value(&self) -> Option<&[u8]> {
        self.value.as_deref()
    }

    /// Every header, in order. Names can repeat, and a value can be null.
    pub fn headers(&self) -> impl DoubleEndedIterator<Item = (&str, Option<&[u8]>)> {
        self.headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_deref()))
    }

    /// The last header of this name, if its value is UTF-8.
    pub fn header(&self, name: &str) -> Option<&str> {
        let (_, value) = self.headers().rfind(|&(own, _)| own == name)?;
        str::from_utf8(value?).ok()
    }
}
