//! What a service's records look like around their payloads.

use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::__private::wire_names::{FIELDS, Field};
use crate::Envelope;

/// The format that the service's relay is set to send.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum WireFormat {
    /// A JSON envelope around the payload, with fields such as `eventId`.
    #[default]
    #[serde(rename = "envelope")]
    Envelope,
    /// The same, with fields such as `event_id`.
    #[serde(rename = "snake-case")]
    SnakeCase,
    /// CloudEvents 1.0 in binary mode: the payload alone, with `ce_` headers.
    #[serde(rename = "cloudevents")]
    CloudEvents,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Wire {
    pub format: WireFormat,
    /// The schema of an object with the user's own fields.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub fields: Value,
}

impl Wire {
    pub fn has_envelope(&self) -> bool {
        self.format != WireFormat::CloudEvents
    }

    pub fn spell(&self, [camel_case, snake_case]: Field) -> &'static str {
        match self.format {
            WireFormat::SnakeCase => snake_case,
            _ => camel_case,
        }
    }

    /// The schema of a record's value. It requires none of the user's fields, since the placeholder
    /// of a discarded event has none.
    pub fn envelope(&self) -> Value {
        let generator = SchemaSettings::draft2020_12().into_generator();
        let mut schema = generator.into_root_schema_for::<Envelope>().to_value();
        if !self.has_envelope() {
            return json!({
                "$schema": schema["$schema"],
                "description": "The value of a record is the payload alone, or null for an event that an operator discarded.",
            });
        }
        let ours = FIELDS.map(|field| {
            (
                self.spell(field).to_owned(),
                schema["properties"][field[0]].take(),
            )
        });
        let theirs = self.fields["properties"].as_object().cloned();
        schema["properties"] = theirs.into_iter().flatten().chain(ours).collect();
        schema["required"] = FIELDS.map(|field| self.spell(field)).into();
        schema.sort_all_objects();
        schema
    }

    /// The schema of a record's headers.
    pub fn headers(&self) -> Value {
        let mut rows = HEADERS.to_vec();
        if !self.has_envelope() {
            rows.extend(CLOUD_EVENT_HEADERS);
        }
        let text = |&(name, _, description): &(&str, bool, &str)| {
            (
                name.to_owned(),
                json!({"type": "string", "description": description}),
            )
        };
        let mut schema = json!({
            "type": "object",
            "properties": rows.iter().map(text).collect::<Map<_, _>>(),
            "required": rows.iter().filter(|row| row.1).map(|row| row.0).collect::<Value>(),
        });
        if !self.has_envelope() && !self.fields.is_null() {
            schema["properties"]["ce_extra"]["contentMediaType"] = "application/json".into();
            schema["properties"]["ce_extra"]["contentSchema"] = self.fields.clone();
        }
        schema.sort_all_objects();
        schema
    }
}

/// Each header's name, whether it is always there, and what it holds.
const HEADERS: [(&str, bool, &str); 4] = [
    (
        "eventId",
        true,
        "Names this event, and is the same on every repeat of it.",
    ),
    ("eventType", true, "The kind of event."),
    ("traceparent", false, "W3C trace context, when it is known."),
    ("tracestate", false, "W3C trace state, when it is known."),
];

const CLOUD_EVENT_HEADERS: [(&str, bool, &str); 14] = [
    ("content-type", true, "Always application/json."),
    ("ce_specversion", true, "Always 1.0."),
    ("ce_id", true, "The same as eventId."),
    ("ce_type", true, "The same as eventType."),
    ("ce_source", true, "The producing service."),
    (
        "ce_time",
        true,
        "When it happened, in UTC, to the millisecond.",
    ),
    ("ce_subject", true, "Which aggregate."),
    ("ce_aggregatetype", true, "The kind of aggregate."),
    (
        "ce_eventversion",
        true,
        "The version of the payload's contract.",
    ),
    (
        "ce_sequence",
        false,
        "The event's number within its aggregate, padded to 20 digits.",
    ),
    (
        "ce_previous",
        false,
        "A JSON object with, for each topic, the aggregate's last earlier sequence on it.",
    ),
    ("ce_actorid", false, "Who caused the event."),
    (
        "ce_traceid",
        false,
        "The id of the trace in which the event was published.",
    ),
    (
        "ce_extra",
        false,
        "A JSON object with the producer's own fields.",
    ),
];
