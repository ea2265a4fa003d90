//! The wire formats that a record may be in.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use outbox_contracts::__private::wire_names::{self, Field};
use outbox_contracts::Envelope;
use serde::Deserialize;
use serde::de::Error as _;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Error, Map, Value};

use super::record::Record;

/// CloudEvents attributes, and the envelope's name for each.
const ATTRIBUTES: &[(&str, Field)] = &[
    ("id", wire_names::EVENT_ID),
    ("type", wire_names::EVENT_TYPE),
    ("time", wire_names::OCCURRED_AT),
    ("subject", wire_names::AGGREGATE_ID),
    ("aggregatetype", wire_names::AGGREGATE_TYPE),
    ("eventversion", wire_names::EVENT_VERSION),
    ("actorid", wire_names::ACTOR_ID),
    ("traceid", wire_names::TRACE_ID),
];

const ID_HEADERS: [&str; 3] = ["eventId", "event_id", "id"];

pub const SPRING_TYPE: &str = "__TypeId__";

/// What a consumer has said of a topic's records.
#[derive(Default)]
pub struct Declared<'a> {
    /// The type of a bare payload that names none.
    pub only_type: Option<&'a str>,
    /// The types that have a handler, where a record names a class.
    pub types: Vec<&'a str>,
    /// The id of a record that has none.
    pub place: Option<String>,
}

/// The fields of a JSON object.
type Object<'a> = BTreeMap<String, &'a RawValue>;

impl Record {
    /// Reads it as the inbox does when no decoder takes it: as a CloudEvent in either mode, as an
    /// envelope in either spelling, or as a bare payload with its id and type in headers or among its fields.
    pub fn envelope(&self) -> Result<Envelope, Error> {
        self.envelope_or_bare(&Declared::default())
            .map_err(|error| Error::custom(without_values(&error)))
    }

    pub(crate) fn envelope_or_bare(&self, declared: &Declared<'_>) -> Result<Envelope, Error> {
        if self.is_binary_cloud_event() {
            return self.binary_cloud_event();
        }
        let envelope = serde_json::from_slice(self.json());
        if envelope.is_ok() {
            return envelope;
        }
        let object = self.object();
        let has = |names: &[&str]| names.iter().any(|name| object.contains_key(*name));
        // What is wrong with an envelope must not be hidden by reading it as a payload.
        let is_envelope = has(&wire_names::EVENT_ID)
            && (has(&wire_names::PAYLOAD)
                || has(&wire_names::PREVIOUS) && has(&wire_names::SEQUENCE));
        let id = self
            .first_header(&ID_HEADERS)
            .map(Value::from)
            .or_else(|| field(&object, &wire_names::EVENT_ID));
        match id.or_else(|| declared.place.as_deref().map(Value::from)) {
            _ if has(&["specversion"]) => structured_cloud_event(object),
            Some(id) if !is_envelope => self.bare_payload(id, declared, &object),
            None if self.header(SPRING_TYPE).is_some() || has(&wire_names::EVENT_TYPE) => {
                Err(Error::custom(
                    "missing field `eventId`, and no header has an id; have the producer send one, or call `Inbox::without_ids` for this topic",
                ))
            }
            _ => envelope,
        }
    }

    /// Whether the envelope's version is the producer's, and not the default.
    pub(crate) fn states_version(&self) -> bool {
        let mut names = wire_names::EVENT_VERSION
            .iter()
            .chain(&wire_names::SCHEMA_VERSION);
        let object = self.object();
        let has = |name: &str| object.get(name).is_some_and(|value| value.get() != "null");
        match () {
            () if self.is_binary_cloud_event() => names.any(|name| {
                self.header(&format!("ce_{}", name.to_lowercase()))
                    .is_some()
            }),
            () if has("specversion") => names.any(|name| has(&name.to_lowercase())),
            () if has("payload") => names.any(|name| has(name)),
            () => names.any(|name| self.header(name).is_some() || has(name)),
        }
    }

    /// Some clients send zero bytes for a null. A record with an id is an event even without a value.
    pub(crate) fn is_tombstone(&self) -> bool {
        self.value().is_none_or(<[u8]>::is_empty)
            && !self.is_binary_cloud_event()
            && self.first_header(&ID_HEADERS).is_none()
    }

    /// The value, without a byte order mark or the five bytes with which Confluent's serializers name
    /// a schema.
    fn json(&self) -> &[u8] {
        match self.value().unwrap_or_default() {
            [0xef, 0xbb, 0xbf, json @ ..] | [0, _, _, _, _, json @ ..] | json => json,
        }
    }

    fn object(&self) -> Object<'_> {
        serde_json::from_slice(self.json()).unwrap_or_default()
    }

    /// Kafka Connect's JSON converter puts quotes around a header.
    fn first_header(&self, names: &[&str]) -> Option<&str> {
        let text = names.iter().find_map(|name| self.header(name))?;
        Some(serde_json::from_str(text).unwrap_or(text))
    }

    fn bare_payload(
        &self,
        id: Value,
        declared: &Declared<'_>,
        object: &Object<'_>,
    ) -> Result<Envelope, Error> {
        // Spring names the class, and a handler mostly has only the last part of that name.
        let class = self.first_header(&[SPRING_TYPE]).and_then(|class| {
            match declared.types.contains(&class) {
                true => Some(class),
                false => class.rsplit(['.', '$']).next(),
            }
        });
        let event_type = self
            .first_header(&["eventType", "event_type", "type"])
            .or(declared.only_type)
            .map(Value::from);
        let event_type = event_type.or_else(|| field(object, &wire_names::EVENT_TYPE)).or(class.map(Value::from)).ok_or_else(|| {
            Error::custom("it has an id, but no header `eventType`; have the producer send that, or call `Inbox::one_type` if all of the topic's records have one type")
        })?;
        let versions = [&wire_names::EVENT_VERSION[..], &wire_names::SCHEMA_VERSION].concat();
        let mut fields = serde_json::json!({"eventId": id, "eventType": event_type, "eventVersion": self.first_header(&versions), "payload": null});
        // A flat record. Its `source` or `sequence` may mean anything, so those are only the payload's.
        if self.first_header(&ID_HEADERS).is_none() {
            for names in [
                &versions[..],
                &wire_names::OCCURRED_AT,
                &wire_names::AGGREGATE_TYPE,
                &wire_names::AGGREGATE_ID,
            ] {
                if let Some(value) = field(object, names).filter(|_| fields[names[0]].is_null()) {
                    fields[names[0]] = value;
                }
            }
        }
        // That converter may also wrap the payload with its schema, and sends a text column as a string.
        let payload = match object.get("payload") {
            Some(payload) if object.len() == 2 && object.contains_key("schema") => payload,
            _ if self.json().is_empty() => RawValue::NULL,
            _ => serde_json::from_slice::<&RawValue>(self.json())?,
        };
        let quoted = serde_json::from_str(payload.get())
            .and_then(RawValue::from_string)
            .ok();
        let payload = quoted
            .filter(|json| json.get().starts_with('{'))
            .unwrap_or_else(|| payload.to_owned());
        Ok(Envelope::<()>::deserialize(fields)?.with_payload(payload))
    }

    fn is_binary_cloud_event(&self) -> bool {
        self.header("ce_specversion").is_some()
    }

    fn binary_cloud_event(&self) -> Result<Envelope, Error> {
        let mut attributes = Vec::new();
        for (name, value) in self.headers() {
            if let (Some(name), Some(value)) = (name.strip_prefix("ce_"), value) {
                let text = str::from_utf8(value)
                    .map_err(|error| Error::custom(format!("header `ce_{name}`: {error}")))?;
                attributes.push((name.to_owned(), text.into()));
            }
        }
        cloud_event(
            attributes,
            cloud_event_data(self.json(), self.header("content-type"))?,
        )
    }
}

fn field(object: &Object<'_>, names: &[&str]) -> Option<Value> {
    let value = |name: &&str| serde_json::from_str(object.get(*name)?.get()).ok();
    names
        .iter()
        .filter_map(value)
        .find(|value: &Value| !value.is_null())
}

fn structured_cloud_event(mut object: Object<'_>) -> Result<Envelope, Error> {
    let text = |json: &RawValue| serde_json::from_str::<String>(json.get());
    let data = match (object.remove("data"), object.remove("data_base64")) {
        (Some(data), _) => data.to_owned(),
        (None, Some(encoded)) => {
            let bytes = BASE64_STANDARD.decode(text(encoded)?);
            let bytes = bytes.map_err(|error| Error::custom(format!("`data_base64`: {error}")))?;
            let content_type = object
                .get("datacontenttype")
                .and_then(|json| text(json).ok());
            cloud_event_data(&bytes, content_type.as_deref())?
        }
        (None, None) => RawValue::NULL.to_owned(),
    };
    let attributes = object
        .into_iter()
        .map(|(name, json)| Ok((name, serde_json::from_str(json.get())?)));
    cloud_event(attributes.collect::<Result<_, Error>>()?, data)
}

/// Data that is not JSON, and is not meant to be, becomes a string.
fn cloud_event_data(data: &[u8], content_type: Option<&str>) -> Result<Box<RawValue>, Error> {
    let is_json = content_type.is_none_or(|name| name.to_lowercase().contains("json"));
    match serde_json::from_slice(if data.is_empty() { b"null" } else { data }) {
        Err(_) if !is_json => to_raw_value(&String::from_utf8_lossy(data)),
        json => json,
    }
}

fn cloud_event(attributes: Vec<(String, Value)>, data: Box<RawValue>) -> Result<Envelope, Error> {
    let (mut fields, mut extra) = (Map::new(), Map::new());
    for (name, value) in attributes {
        // An attribute cannot be an object, so these two are JSON within text.
        let json = || match &value {
            Value::String(text) => serde_json::from_str(text)
                .map_err(|error| Error::custom(format!("header `ce_{name}`: {error}"))),
            value => Ok(value.clone()),
        };
        match &*name {
            "specversion" => {}
            "extra" => extra = serde_json::from_value(json()?)?,
            "previous" => _ = fields.insert(name.clone(), json()?),
            _ => {
                let known = ATTRIBUTES.iter().find(|(attribute, _)| *attribute == name);
                fields.insert(
                    known.map_or(&*name, |(_, [field, _])| field).to_owned(),
                    value,
                );
            }
        }
    }
    fields.insert("payload".to_owned(), Value::Null);
    let mut envelope = Envelope::<()>::deserialize(Value::Object(fields))?;
    envelope.extra.extend(extra);
    Ok(envelope.with_payload(data))
}

/// serde quotes the value that it cannot read, and an error may end up in a log.
pub fn without_values(error: &Error) -> String {
    match error.to_string() {
        text if !error.is_data() || text.starts_with("missing field") => text,
        _ => format!(
            "a value does not fit, at line {} column {}",
            error.line(),
            error.column()
        ),
    }
}
