//! Turns a stored event into a Kafka record. The payload is copied, never parsed.

use std::collections::BTreeMap;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::Serialize;

use super::record::{AggregateKey, Headers, OutgoingRecord};
use crate::trace;

/// The type of the placeholder for an event that an operator discarded.
const DISCARDED: &str = "OutboxDiscarded";

/// How events look in Kafka. Each format carries the sequence, and the inbox reads them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WireFormat {
    /// A JSON envelope around the payload, with fields such as `eventId`.
    #[default]
    Envelope,
    /// The same, with fields such as `event_id`.
    SnakeCase,
    /// CloudEvents 1.0 in binary mode: the payload alone, with `ce_` headers.
    CloudEvents,
}

/// A row of our table, borrowed from the database's answer.
pub struct StoredRow<'a> {
    pub position: i64,
    pub id: &'a str,
    pub topic: &'a str,
    pub aggregate_type: &'a str,
    pub aggregate_id: &'a str,
    pub partition_key: &'a str,
    pub event_type: &'a str,
    pub event_version: i64,
    /// `None` when what is stored is no time.
    pub occurred_at: Option<DateTime<Utc>>,
    pub sequence: Option<i64>,
    pub previous: Option<&'a str>,
    pub actor_id: Option<&'a str>,
    pub traceparent: Option<&'a str>,
    pub tracestate: Option<&'a str>,
    pub headers: Option<&'a str>,
    pub extra: Option<&'a str>,
    pub discarded: bool,
    pub payload: &'a str,
}

#[derive(Clone, Debug)]
pub struct Wire {
    pub format: WireFormat,
    pub source: String,
}

impl Wire {
    pub fn record(&self, row: StoredRow<'_>) -> OutgoingRecord {
        let mut record = OutgoingRecord {
            position: row.position.into(),
            id: row.id.to_owned(),
            aggregate: AggregateKey::new(row.aggregate_type, row.aggregate_id),
            topic: row.topic.into(),
            key: Some(row.partition_key.into()),
            ..OutgoingRecord::default()
        };
        let row = if row.discarded { placeholder(row) } else { row };
        record.event_type = row.event_type.into();
        match self.encode(&row) {
            Ok((value, headers)) => (record.value, record.headers) = (Some(value), headers),
            Err(column) => {
                record.invalid = Some(format!(
                    "column `{column}` of the row is damaged; mend it, or discard the event"
                ));
            }
        }
        record
    }

    /// Fails with the name of a column that holds what no writer of ours would put there.
    fn encode(&self, row: &StoredRow<'_>) -> Result<(Vec<u8>, Headers), &'static str> {
        let time = row.occurred_at.ok_or("occurred_at")?;
        let time = time.to_rfc3339_opts(SecondsFormat::Millis, true);
        let mut headers = Headers::new();
        if let Some(text) = row.headers {
            let own: BTreeMap<String, String> = serde_json::from_str(text).or(Err("headers"))?;
            headers.extend(own.into_iter().map(|(name, value)| (name.into(), value)));
        }
        let trace = [
            ("traceparent", row.traceparent),
            ("tracestate", row.tracestate),
        ];
        add_headers(&mut headers, trace);
        let value = match self.format {
            WireFormat::Envelope => self.envelope(&CAMEL_CASE, row, &time)?,
            WireFormat::SnakeCase => self.envelope(&SNAKE_CASE, row, &time)?,
            WireFormat::CloudEvents => {
                self.add_cloud_event_headers(&mut headers, row, &time);
                row.payload.into()
            }
        };
        Ok((value, headers))
    }

    fn envelope(
        &self,
        names: &[&str; 9],
        row: &StoredRow<'_>,
        time: &str,
    ) -> Result<Vec<u8>, &'static str> {
        let mut json = Object(Vec::with_capacity(row.payload.len() + 448));
        json.field(names[0], row.id);
        json.field(names[1], row.event_type);
        json.field(names[2], row.event_version);
        json.field(names[3], time);
        json.field(names[4], &self.source);
        json.field(names[5], row.aggregate_type);
        json.field(names[6], row.aggregate_id);
        json.field(names[7], row.traceparent.and_then(trace::trace_id));
        json.field(names[8], row.actor_id);
        json.field("sequence", row.sequence);
        json.raw("previous", "");
        json.0.extend(unspaced(row.previous.unwrap_or("null")));
        if let Some(extra) = row.extra {
            let members = extra
                .strip_prefix('{')
                .and_then(|rest| rest.strip_suffix('}'));
            json.members(members.ok_or("extra")?.trim());
        }
        json.raw("payload", row.payload);
        json.0.push(b'}');
        Ok(json.0)
    }

    fn add_cloud_event_headers(&self, headers: &mut Headers, row: &StoredRow<'_>, time: &str) {
        // The sequence extension is compared as text, so the number is padded.
        let sequence = row.sequence.map(|sequence| format!("{sequence:020}"));
        let version = row.event_version.to_string();
        let previous =
            (row.previous).and_then(|text| String::from_utf8(unspaced(text).collect()).ok());
        let attributes = [
            ("content-type", Some("application/json")),
            ("ce_specversion", Some("1.0")),
            ("ce_id", Some(row.id)),
            ("ce_type", Some(row.event_type)),
            ("ce_source", Some(self.source.as_str())),
            ("ce_time", Some(time)),
            ("ce_subject", Some(row.aggregate_id)),
            ("ce_aggregatetype", Some(row.aggregate_type)),
            ("ce_eventversion", Some(version.as_str())),
            ("ce_sequence", sequence.as_deref()),
            ("ce_previous", previous.as_deref()),
            ("ce_actorid", row.actor_id),
            ("ce_traceid", row.traceparent.and_then(trace::trace_id)),
            ("ce_extra", row.extra),
        ];
        add_headers(headers, attributes);
    }
}

/// PostgreSQL prints a space after each separator of `previous`; a topic has none.
fn unspaced(previous: &str) -> impl Iterator<Item = u8> {
    previous.bytes().filter(|byte| *byte != b' ')
}

/// Keeps the event's place in the order, and nothing that could make the broker refuse it.
fn placeholder(row: StoredRow<'_>) -> StoredRow<'_> {
    StoredRow {
        event_type: DISCARDED,
        event_version: 1,
        occurred_at: row.occurred_at.or_else(|| Some(Utc::now())),
        actor_id: None,
        traceparent: None,
        tracestate: None,
        headers: None,
        extra: None,
        payload: "null",
        ..row
    }
}

fn add_headers<const N: usize>(headers: &mut Headers, given: [(&'static str, Option<&str>); N]) {
    let present = |(name, value): (&'static str, Option<&str>)| Some((name.into(), value?.into()));
    headers.extend(given.into_iter().filter_map(present));
}

#[rustfmt::skip]
const CAMEL_CASE: [&str; 9] = [
    "eventId", "eventType", "eventVersion", "occurredAt", "source", "aggregateType", "aggregateId",
    "traceId", "actorId",
];
#[rustfmt::skip]
const SNAKE_CASE: [&str; 9] = [
    "event_id", "event_type", "event_version", "occurred_at", "source", "aggregate_type",
    "aggregate_id", "trace_id", "actor_id",
];

/// A JSON object that is still open.
struct Object(Vec<u8>);

impl Object {
    fn field(&mut self, name: &str, value: impl Serialize) {
        self.raw(name, "");
        // Text and numbers always serialize, and a `Vec` always takes them.
        let _ = serde_json::to_writer(&mut self.0, &value);
    }

    fn raw(&mut self, name: &str, json: &str) {
        let opening = if self.0.is_empty() { "{\"" } else { ",\"" };
        for part in [opening, name, "\":", json] {
            self.0.extend_from_slice(part.as_bytes());
        }
    }

    fn members(&mut self, json: &str) {
        if !json.is_empty() {
            self.0.push(b',');
            self.0.extend_from_slice(json.as_bytes());
        }
    }
}
