//! Turns a stored event into a Kafka record. The payload is copied, never parsed.

use std::collections::BTreeMap;

use chrono::{DateTime, SecondsFormat, Utc};
use outbox_contracts::__private::wire_names;
use outbox_contracts::__private::wire_names::{DISCARDED, Field};
use outbox_writer::__private::{TWINS_HEADER, trace_id};
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use super::lineage::{LINEAGE_HEADER, Lineage, Previous, began_ms};
use super::outgoing::{AggregateKey, Headers, OutgoingRecord, Position};
use super::twins::Twins;

/// How events look in Kafka. Each format carries the sequence, and the inbox reads them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, EnumString, IntoStaticStr)]
#[serde(into = "&str")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum WireFormat {
    /// A JSON envelope around the payload, with fields such as `eventId`.
    #[default]
    Envelope,
    /// The same, with fields such as `event_id`.
    SnakeCase,
    /// CloudEvents 1.0 in binary mode: the payload alone, with `ce_` headers.
    #[strum(serialize = "cloudevents")]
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
    /// A column that holds no text.
    pub damaged: Option<&'static str>,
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
    pub created_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug)]
pub struct Wire {
    pub format: WireFormat,
    pub source: String,
    /// Oldest first.
    pub former_sources: Vec<FormerSource>,
}

/// Stored as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FormerSource {
    pub source: String,
    pub until_ms: i64,
}

impl Wire {
    /// The source by which consumers know an event's aggregate, if that is no longer the outbox's.
    pub fn origin(&self, previous: Option<Previous<'_>>, written_ms: Option<i64>) -> Option<&str> {
        let mut former = self.former_sources.iter();
        former
            .find(|former| began_ms(previous, written_ms) <= Some(former.until_ms))
            .map(|former| &*former.source)
    }

    pub fn record(&self, row: StoredRow<'_>) -> OutgoingRecord {
        let mut record = OutgoingRecord {
            position: Position::new(row.position, row.id),
            id: row.id.to_owned(),
            aggregate: AggregateKey::new(row.aggregate_type, row.aggregate_id),
            topic: row.topic.into(),
            key: Some(row.partition_key.into()),
            is_sequenced: row.sequence.is_some(),
            ..OutgoingRecord::default()
        };
        let twins = Twins::of_row(row.headers, row.topic, row.id);
        let event_id = twins.event_id().map(|id| id.to_string());
        let row = StoredRow {
            id: event_id.as_deref().unwrap_or(row.id),
            ..row
        };
        let row = if row.discarded { placeholder(row) } else { row };
        record.event_type = row.event_type.into();
        match self.encode(&row) {
            Ok((value, headers)) => (record.value, record.headers) = (Some(value), headers),
            Err(column) => {
                record.invalid = Some(format!(
                    "column `{column}` of the row is damaged; fix it, or discard the event"
                ));
            }
        }
        if row.discarded && event_id.is_some() {
            record.headers.push((TWINS_HEADER.into(), twins.header()));
        }
        OutgoingRecord { event_id, ..record }
    }

    /// Fails with the name of a column that holds what no writer of ours would put there.
    fn encode(&self, row: &StoredRow<'_>) -> Result<(Vec<u8>, Headers), &'static str> {
        row.damaged.map_or(Ok(()), Err)?;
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
        let (previous, written_ms) = (
            row.previous.map(Previous),
            row.created_at.map(|time| time.timestamp_millis()),
        );
        let lineage = Lineage::header(
            row.id,
            previous,
            written_ms,
            self.origin(previous, written_ms),
        );
        headers.retain(|(name, _)| name != LINEAGE_HEADER);
        headers.extend(lineage.map(|lineage| (LINEAGE_HEADER.into(), lineage)));
        let value = match self.format {
            WireFormat::Envelope => self.envelope(|[camel_case, _]| camel_case, row, &time)?,
            WireFormat::SnakeCase => self.envelope(|[_, snake_case]| snake_case, row, &time)?,
            WireFormat::CloudEvents => {
                self.add_cloud_event_headers(&mut headers, row, &time);
                row.payload.into()
            }
        };
        Ok((value, headers))
    }

    fn envelope(
        &self,
        spell: fn(Field) -> &'static str,
        row: &StoredRow<'_>,
        time: &str,
    ) -> Result<Vec<u8>, &'static str> {
        let mut json = Object(Vec::with_capacity(row.payload.len() + 448));
        json.field(spell(wire_names::EVENT_ID), row.id);
        json.field(spell(wire_names::EVENT_TYPE), row.event_type);
        json.field(spell(wire_names::EVENT_VERSION), row.event_version);
        json.field(spell(wire_names::OCCURRED_AT), time);
        json.field(spell(wire_names::SOURCE), &self.source);
        json.field(spell(wire_names::AGGREGATE_TYPE), row.aggregate_type);
        json.field(spell(wire_names::AGGREGATE_ID), row.aggregate_id);
        json.field(
            spell(wire_names::TRACE_ID),
            row.traceparent.and_then(trace_id),
        );
        json.field(spell(wire_names::ACTOR_ID), row.actor_id);
        json.field(spell(wire_names::SEQUENCE), row.sequence);
        json.raw(spell(wire_names::PREVIOUS), "");
        match row.previous {
            Some(previous) => Previous(previous).write_json(&mut json.0),
            None => json.0.extend(b"null"),
        }
        if let Some(extra) = row.extra {
            let members = extra
                .strip_prefix('{')
                .and_then(|rest| rest.strip_suffix('}'));
            json.members(members.ok_or("extra")?.trim());
        }
        json.raw(spell(wire_names::PAYLOAD), row.payload);
        json.0.push(b'}');
        Ok(json.0)
    }

    fn add_cloud_event_headers(&self, headers: &mut Headers, row: &StoredRow<'_>, time: &str) {
        // The sequence extension is compared as text, so the number is padded.
        let sequence = row.sequence.map(|sequence| format!("{sequence:020}"));
        let version = row.event_version.to_string();
        let previous = row
            .previous
            .map(|previous| serde_json::json!(Previous(previous).by_topic()).to_string());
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
            ("ce_traceid", row.traceparent.and_then(trace_id)),
            ("ce_extra", row.extra),
        ];
        add_headers(headers, attributes);
    }
}

/// Keeps the event's place in the order, and nothing that could make the broker refuse it.
fn placeholder(row: StoredRow<'_>) -> StoredRow<'_> {
    StoredRow {
        event_type: DISCARDED,
        event_version: 1,
        damaged: None,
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
