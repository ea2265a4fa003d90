//! A Kafka record, and the wire formats that it may be in.

use outbox_contracts::Envelope;
use serde::de::Error as _;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// A Kafka record, as it arrived.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub(crate) topic: String,
    pub(crate) partition: i32,
    pub(crate) offset: i64,
    pub(crate) key: Option<Vec<u8>>,
    pub(crate) value: Option<Vec<u8>>,
    pub(crate) headers: Vec<(String, Option<Vec<u8>>)>,
}

/// CloudEvents attributes, and the envelope's name for each.
const ATTRIBUTES: &[(&str, &str)] = &[
    ("id", "eventId"),
    ("type", "eventType"),
    ("time", "occurredAt"),
    ("subject", "aggregateId"),
    ("aggregatetype", "aggregateType"),
    ("eventversion", "eventVersion"),
    ("actorid", "actorId"),
    ("traceid", "traceId"),
];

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

    /// Reads it as the inbox does when no decoder takes it: as CloudEvents in binary mode if it
    /// has a `ce_specversion` header, and otherwise as an envelope in either spelling.
    pub fn envelope(&self) -> Result<Envelope, serde_json::Error> {
        if self.is_cloud_event() {
            self.cloud_event()
        } else {
            serde_json::from_slice(self.value().unwrap_or_default())
        }
    }

    /// A CloudEvent without data has no value either, and is still an event.
    pub(super) fn is_tombstone(&self) -> bool {
        self.value.is_none() && !self.is_cloud_event()
    }

    fn is_cloud_event(&self) -> bool {
        self.header("ce_specversion").is_some()
    }

    fn cloud_event(&self) -> Result<Envelope, serde_json::Error> {
        let in_header = |name: &str, problem: &dyn std::fmt::Display| {
            serde_json::Error::custom(format!("header `ce_{name}`: {problem}"))
        };
        let mut fields = Map::new();
        let mut extra = Map::new();
        for (name, value) in self.headers() {
            let (Some(name), Some(value)) = (name.strip_prefix("ce_"), value) else {
                continue;
            };
            let text = str::from_utf8(value).map_err(|error| in_header(name, &error))?;
            let json = || serde_json::from_str(text).map_err(|error| in_header(name, &error));
            match name {
                "specversion" => {}
                "extra" => extra = serde_json::from_value(json()?)?,
                "previous" => _ = fields.insert(name.to_owned(), json()?),
                _ => {
                    let known = ATTRIBUTES.iter().find(|(attribute, _)| *attribute == name);
                    fields.insert(
                        known.map_or(name, |(_, field)| field).to_owned(),
                        text.into(),
                    );
                }
            }
        }
        fields.insert("payload".to_owned(), Value::Null);
        let mut envelope: Envelope<()> = serde_json::from_value(Value::Object(fields))?;
        envelope.extra.extend(extra);
        let data = self
            .value()
            .filter(|data| !data.is_empty())
            .unwrap_or(b"null");
        Ok(envelope.with_payload(serde_json::from_slice::<Box<RawValue>>(data)?))
    }
}
