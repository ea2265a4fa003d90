//! What surrounds a payload on the wire.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use chrono::{DateTime, NaiveDate, NaiveDateTime, SecondsFormat, Utc};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Number, Value};

use crate::__private::wire_names as names;

/// An event as it travels: its identity, its place in its aggregate's history, and its payload.
///
/// It is written in camelCase. Reading also takes snake_case, `producer` for `source`, and
/// numbers for ids, and needs only an id, a type and a payload: other producers send less.
///
/// ```
/// use outbox_contracts::Envelope;
///
/// let record = r#"{"event_id": "e1", "event_type": "OrderPaid", "tenantId": "t7", "payload": {}}"#;
/// let envelope: Envelope = serde_json::from_str(record)?;
/// assert_eq!(envelope.event_type, "OrderPaid");
/// assert_eq!(envelope.extra["tenantId"], "t7");
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Envelope<P = Box<RawValue>> {
    /// Names this event, and is the same on every repeat of it.
    pub event_id: String,
    /// The kind of event, such as `OrderPlaced`.
    pub event_type: String,
    /// The version of the payload's contract: `eventVersion`, or else `schemaVersion`, or else 1.
    pub event_version: u32,
    /// When it happened. A time that cannot be read is left in `extra`.
    pub occurred_at: Option<DateTime<Utc>>,
    /// The producing service; empty when the producer sent none.
    pub source: String,
    /// The kind of aggregate; empty when the producer sent none.
    pub aggregate_type: String,
    /// Which aggregate; empty when the producer sent none.
    pub aggregate_id: String,
    /// The id of the trace in which the event was published.
    pub trace_id: Option<String>,
    /// Who caused the event.
    pub actor_id: Option<String>,
    /// The event's number within its aggregate.
    pub sequence: Option<u64>,
    /// For each topic, the aggregate's last earlier sequence on it.
    pub previous: Option<BTreeMap<String, u64>>,
    /// Every other field, such as `tenantId`.
    pub extra: Map<String, Value>,
    /// The event itself.
    pub payload: P,
}

impl<P> Envelope<P> {
    /// An envelope of version 1 with nothing but what every event has.
    pub fn new(event_id: impl Into<String>, event_type: impl Into<String>, payload: P) -> Self {
        Self {
            event_id: event_id.into(),
            event_type: event_type.into(),
            event_version: 1,
            occurred_at: None,
            source: String::new(),
            aggregate_type: String::new(),
            aggregate_id: String::new(),
            trace_id: None,
            actor_id: None,
            sequence: None,
            previous: None,
            extra: Map::new(),
            payload,
        }
    }

    /// The same envelope around another payload.
    pub fn with_payload<Q>(self, payload: Q) -> Envelope<Q> {
        Envelope {
            event_id: self.event_id,
            event_type: self.event_type,
            event_version: self.event_version,
            occurred_at: self.occurred_at,
            source: self.source,
            aggregate_type: self.aggregate_type,
            aggregate_id: self.aggregate_id,
            trace_id: self.trace_id,
            actor_id: self.actor_id,
            sequence: self.sequence,
            previous: self.previous,
            extra: self.extra,
            payload,
        }
    }
}

impl<P: Serialize> Serialize for Envelope<P> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry(names::EVENT_ID[0], &self.event_id)?;
        map.serialize_entry(names::EVENT_TYPE[0], &self.event_type)?;
        map.serialize_entry(names::EVENT_VERSION[0], &self.event_version)?;
        if let Some(time) = self.occurred_at {
            let time = time.to_rfc3339_opts(SecondsFormat::Millis, true);
            map.serialize_entry(names::OCCURRED_AT[0], &time)?;
        }
        map.serialize_entry(names::SOURCE[0], &self.source)?;
        map.serialize_entry(names::AGGREGATE_TYPE[0], &self.aggregate_type)?;
        map.serialize_entry(names::AGGREGATE_ID[0], &self.aggregate_id)?;
        map.serialize_entry(names::TRACE_ID[0], &self.trace_id)?;
        map.serialize_entry(names::ACTOR_ID[0], &self.actor_id)?;
        map.serialize_entry(names::SEQUENCE[0], &self.sequence)?;
        map.serialize_entry(names::PREVIOUS[0], &self.previous)?;
        for (name, value) in &self.extra {
            map.serialize_entry(name, value)?;
        }
        map.serialize_entry(names::PAYLOAD[0], &self.payload)?;
        map.end()
    }
}

impl<'de, P: Deserialize<'de>> Deserialize<'de> for Envelope<P> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EnvelopeVisitor(PhantomData))
    }
}

// Written out because `#[serde(flatten)]` cannot carry a raw payload.
struct EnvelopeVisitor<P>(PhantomData<P>);

impl<'de, P: Deserialize<'de>> Visitor<'de> for EnvelopeVisitor<P> {
    type Value = Envelope<P>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object with eventId, eventType and payload")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Fields::default();
        let mut payload = None;
        while let Some(name) = map.next_key()? {
            match name {
                Name::Payload => payload = Some(map.next_value()?),
                Name::Usual(index) => fields.usual[index] = Some(map.next_value()?),
                Name::Other(name) => _ = fields.others.insert(name, map.next_value()?),
            }
        }
        let payload = payload.ok_or_else(|| de::Error::missing_field("payload"))?;
        fields.into_envelope(payload).map_err(de::Error::custom)
    }
}

/// The fields not yet recognised.
#[derive(Default)]
struct Fields {
    /// Those that have our own spelling, by their place in `names::FIELDS`. A map of them would take
    /// longer to make than all the rest of reading an event.
    usual: [Option<Value>; names::FIELDS.len()],
    others: Map<String, Value>,
}

fn usual_index(name: &str) -> Option<usize> {
    names::FIELDS.iter().position(|field| field[0] == name)
}

enum Name {
    Payload,
    Usual(usize),
    Other(String),
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(NameVisitor)
    }
}

struct NameVisitor;

impl Visitor<'_> for NameVisitor {
    type Value = Name;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a field's name")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Name, E> {
        Ok(match usual_index(name) {
            _ if name == names::PAYLOAD[0] => Name::Payload,
            Some(index) => Name::Usual(index),
            None => Name::Other(name.to_owned()),
        })
    }
}

impl Fields {
    fn into_envelope<P>(mut self, payload: P) -> Result<Envelope<P>, String> {
        let required = |name: &str, text: Option<String>| {
            text.filter(|text| !text.is_empty())
                .ok_or_else(|| format!("missing field `{name}`"))
        };
        let event_id = self.take(&names::EVENT_ID, "text", text)?;
        let event_type = self.take(&names::EVENT_TYPE, "text", text)?;
        Ok(Envelope {
            event_id: required(names::EVENT_ID[0], event_id)?,
            event_type: required(names::EVENT_TYPE[0], event_type)?,
            event_version: self
                .take(&names::EVENT_VERSION, "a version", version)?
                .or_else(|| {
                    names::SCHEMA_VERSION
                        .iter()
                        .find_map(|name| version(self.others.get_mut(*name)?))
                })
                .unwrap_or(1),
            source: self
                .take(&[names::SOURCE[0], "producer"], "text", text)?
                .unwrap_or_default(),
            aggregate_type: self
                .take(&names::AGGREGATE_TYPE, "text", text)?
                .unwrap_or_default(),
            aggregate_id: self
                .take(&names::AGGREGATE_ID, "text", text)?
                .unwrap_or_default(),
            sequence: self.take(&names::SEQUENCE, "a whole number", whole_number)?,
            previous: self.take(&names::PREVIOUS, "a map of topic to sequence", previous)?,
            // Order and identity do not rest on these three, so an odd one spoils no event.
            occurred_at: self
                .take(&names::OCCURRED_AT, "a time", time)
                .unwrap_or_default(),
            trace_id: self
                .take(&names::TRACE_ID, "text", text)
                .unwrap_or_default(),
            actor_id: self
                .take(&names::ACTOR_ID, "text", text)
                .unwrap_or_default(),
            extra: self.others,
            payload,
        })
    }

    /// Reads and removes the first spelling present. One that cannot be read stays.
    fn take<T>(
        &mut self,
        spellings: &[&str],
        expected: &str,
        read: impl Fn(&mut Value) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let present = |name: &str| match usual_index(name) {
            Some(index) => self.usual[index].take(),
            None => self.others.remove(name),
        };
        let mut values = spellings.iter().copied().map(present).zip(spellings);
        let Some((mut value, name)) = values.find_map(|(value, name)| Some((value?, name))) else {
            return Ok(None);
        };
        let found = read(&mut value);
        if found.is_none() && !value.is_null() {
            self.others.insert((*name).to_owned(), value);
            return Err(format!("`{name}` is not {expected}"));
        }
        Ok(found)
    }
}

fn text(value: &mut Value) -> Option<String> {
    match value {
        Value::String(text) => Some(std::mem::take(text)),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn previous(value: &mut Value) -> Option<BTreeMap<String, u64>> {
    let topics = value
        .as_object_mut()
        .filter(|topics| topics.values().all(Value::is_u64))?;
    let mut previous = BTreeMap::new();
    for (topic, sequence) in std::mem::take(topics) {
        previous.insert(topic, sequence.as_u64()?);
    }
    Some(previous)
}

fn whole_number(value: &mut Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

/// Takes the major part of `2`, `"2"`, `"v2"` and `"2.1"`.
fn version(value: &mut Value) -> Option<u32> {
    if let Some(number) = value.as_u64() {
        return number.try_into().ok();
    }
    let text = text(&mut value.clone())?;
    let major = text.trim_start_matches(['v', 'V']).split('.').next()?;
    major.parse().ok()
}

/// Java's `LocalDateTime` has no zone, and is taken for UTC. Jackson writes it as a list of its parts.
fn time(value: &mut Value) -> Option<DateTime<Utc>> {
    let text = match value {
        Value::String(text) => text,
        Value::Array(parts) => {
            let part = |n: usize| {
                parts
                    .get(n)
                    .map_or(Some(0), |part| u32::try_from(part.as_u64()?).ok())
            };
            let date = NaiveDate::from_ymd_opt(part(0)?.try_into().ok()?, part(1)?, part(2)?)?;
            return Some(
                date.and_hms_nano_opt(part(3)?, part(4)?, part(5)?, part(6)?)?
                    .and_utc(),
            );
        }
        _ => return since_1970(value.as_number()?),
    };
    let strict = DateTime::parse_from_rfc3339(text).map(|time| time.to_utc());
    let zoned = strict.or_else(|_| text.parse()).ok();
    zoned
        .or_else(|| Some(text.parse::<NaiveDateTime>().ok()?.and_utc()))
        .or_else(|| since_1970(&text.parse().ok()?))
}

/// Its size tells its unit, for any time from 1973 on.
fn since_1970(number: &Number) -> Option<DateTime<Utc>> {
    match (number.as_f64()?, number.as_i64()) {
        (..1e8, _) => None,
        (1e17.., whole) => whole.map(DateTime::from_timestamp_nanos),
        (micros @ 1e14.., whole) => DateTime::from_timestamp_micros(whole.unwrap_or(micros as i64)),
        (millis @ 1e11.., _) => DateTime::from_timestamp_micros((millis * 1e3).round() as i64),
        (seconds, _) => DateTime::from_timestamp_micros((seconds * 1e6).round() as i64),
    }
}

/// Describes what the relay writes, whatever the payload.
impl<P> JsonSchema for Envelope<P> {
    fn schema_name() -> Cow<'static, str> {
        "Envelope".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "The value of every record. Producers may add fields; readers should keep them.",
            "type": "object",
            "properties": {
                "eventId": {"type": "string", "format": "uuid", "description": "Names this event, and is the same on every repeat of it."},
                "eventType": {"type": "string", "description": "The kind of event. `OutboxDiscarded` stands in for an event that an operator discarded, and has a null payload."},
                "eventVersion": {"type": "integer", "minimum": 0, "description": "The version of the payload's contract."},
                "occurredAt": {"type": "string", "format": "date-time", "description": "When it happened, in UTC, to the millisecond."},
                "source": {"type": "string", "description": "The producing service."},
                "aggregateType": {"type": "string", "description": "The kind of aggregate."},
                "aggregateId": {"type": "string", "description": "Which aggregate."},
                "traceId": {"type": ["string", "null"], "description": "The id of the trace in which the event was published."},
                "actorId": {"type": ["string", "null"], "description": "Who caused the event."},
                "sequence": {"type": ["integer", "null"], "minimum": 1, "description": "The event's number within its aggregate, in commit order; null for an unsequenced event."},
                "previous": {
                    "type": ["object", "null"],
                    "additionalProperties": {"type": "integer", "minimum": 1},
                    "description": "For each topic, the aggregate's last earlier sequence on it; null for an unsequenced event."
                },
                "payload": {"description": "The event itself."}
            },
            "required": [
                "eventId", "eventType", "eventVersion", "occurredAt", "source", "aggregateType",
                "aggregateId", "traceId", "actorId", "sequence", "previous", "payload"
            ]
        })
    }
}
