//! Completes a row's record: its headers, and where it goes.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::layout::Layout;
use super::spec::TableSpec;
use crate::wire::outgoing::OutgoingRecord;

const DEBEZIUM_TOPIC: &str = "outbox.event.{aggregate_type}";

/// The ways in which libraries store headers.
#[derive(Deserialize)]
#[serde(untagged)]
enum StoredHeaders {
    Object(BTreeMap<String, Value>),
    List(Option<Vec<StoredHeader>>),
}

/// Also a list of the two.
#[derive(Deserialize)]
struct StoredHeader {
    #[serde(alias = "Key", alias = "name", alias = "Name")]
    key: String,
    #[serde(alias = "Value")]
    value: Value,
}

/// A payload as CAP stores it.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct Wrapped<'a> {
    headers: StoredHeaders,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
}

impl TableSpec {
    /// The topic, or `None` for nowhere; or why there is no telling. `own` is the row's own topic.
    pub fn topic(
        &self,
        event_type: &str,
        aggregate_type: &str,
        own: &str,
    ) -> Result<Option<String>, String> {
        let default = Some(own).filter(|own| !own.is_empty());
        let default = default.or((self.layout == Layout::Debezium).then_some(DEBEZIUM_TOPIC));
        let routed = if event_type.is_empty() {
            own
        } else {
            event_type
        };
        self.routes.topic(routed, aggregate_type, default)
    }

    /// The record has the row's own columns so far.
    pub fn complete(&self, record: &mut OutgoingRecord, headers: Option<&str>) {
        if self.layout == Layout::Debezium {
            let id = record.event_id.as_ref().unwrap_or(&record.id);
            record.headers.push(("id".into(), id.clone()));
        }
        match headers
            .filter(|text| !text.trim().is_empty())
            .map(serde_json::from_str)
        {
            Some(Ok(headers)) => add_headers(record, headers),
            Some(Err(_)) => refuse(
                record,
                "the row's headers are neither a JSON object nor a list of keys and values",
            ),
            None => {}
        }
        if self.unwrap_payload && unwrap(record).is_none() {
            refuse(
                record,
                "the payload is no JSON object of `Headers` and `Value`",
            );
        }
        let own = std::mem::take(&mut record.topic);
        match self.topic(&record.event_type, &record.aggregate.kind, &own) {
            Ok(Some(topic)) => record.topic = topic.into(),
            Ok(None) => record.goes_nowhere = true,
            Err(why) => {
                _ = record.invalid.get_or_insert(format!(
                    "{why}; restart the relay with one, or discard the event"
                ))
            }
        }
    }
}

pub fn refuse(record: &mut OutgoingRecord, problem: &str) {
    record
        .invalid
        .get_or_insert(format!("{problem}; correct it, or discard the event"));
}

fn add_headers(record: &mut OutgoingRecord, headers: StoredHeaders) {
    let headers = match headers {
        StoredHeaders::Object(all) => Vec::from_iter(all),
        StoredHeaders::List(all) => {
            Vec::from_iter(all.into_iter().flatten().map(|one| (one.key, one.value)))
        }
    };
    for (name, value) in headers {
        let text = match value {
            Value::Null => continue,
            Value::String(text) => text,
            other => other.to_string(),
        };
        match &*name {
            "eventId" => record.event_id = Some(text),
            "eventType" if record.event_type.is_empty() || record.event_type == text => {
                record.event_type = text.into()
            }
            _ => record.headers.push((name.into(), text)),
        }
    }
}

/// CAP's key is in a header, or else is the message's id.
fn unwrap(record: &mut OutgoingRecord) -> Option<()> {
    let Wrapped { headers, value } = serde_json::from_slice(record.value.as_deref()?).ok()?;
    record.value = value.map(|value| value.get().into());
    add_headers(record, headers);
    let key = record.header("cap-kafka-key").filter(|key| !key.is_empty());
    let key = key.unwrap_or(&record.id).into();
    record.key.get_or_insert(key);
    Some(())
}
