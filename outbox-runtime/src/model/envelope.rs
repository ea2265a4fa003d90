//! The wire formats that a record may be in.

use std::collections::HashMap;

use outbox_contracts::__private::wire_names::{self, Field};
use outbox_contracts::Envelope;
use serde::de::Error as _;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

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

impl Record {
    /// Reads it as the inbox does when no decoder takes it: as CloudEvents in binary mode if it
    /// has a `ce_specversion` header, and otherwise as an envelope in either spelling.
    pub fn envelope(&self) -> Result<Envelope, serde_json::Error> {
        if self.is_cloud_event() {
            self.cloud_event()
        } else {
            serde_json::from_slice(self.value().unwrap_or_default())
        }
    }

    /// Whether the envelope's version is the producer's, and not the default.
    pub(crate) fn states_version(&self) -> bool {
        let mut names = wire_names::EVENT_VERSION
            .iter()
            .chain(&wire_names::SCHEMA_VERSION);
        if self.is_cloud_event() {
            return names.any(|name| {
                self.header(&format!("ce_{}", name.to_lowercase()))
                    .is_some()
            });
        }
        let fields: HashMap<String, &RawValue> =
            serde_json::from_slice(self.value().unwrap_or_default()).unwrap_or_default();
        names.any(|name| fields.get(*name).is_some_and(|value| value.get() != "null"))
    }

    /// A CloudEvent without data has no value either, and is still an event.
    pub(crate) fn is_tombstone(&self) -> bool {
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
                        known.map_or(name, |(_, [field, _])| field).to_owned(),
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
