//! The checks on an event that come before any SQL. Each gives the cause and the remedy.

use std::collections::BTreeMap;

use chrono::{DateTime, Datelike, Utc};
use outbox_contracts::__private::check_readable;
use outbox_contracts::__private::wire_names::FIELDS;
use outbox_contracts::EncodedEvent;
use serde_json::{Map, Value};

use crate::row::NewEvent;
use crate::twin::MOST_TWINS;

/// Keys and aggregate ids are indexed, and PostgreSQL refuses index entries over 2,704 bytes.
const MAX_KEY_BYTES: usize = 1024;
/// Readers stop at 128 levels, of which the envelope takes one.
const MAX_FIELD_DEPTH: usize = 100;

const OUR_HEADERS: [&str; 5] = [
    "eventId",
    "eventType",
    "traceparent",
    "tracestate",
    "content-type",
];

pub fn check_twins(events: &[EncodedEvent]) -> Result<(), String> {
    if events.len() > MOST_TWINS {
        return Err(format!(
            "it has {} versions, over the limit of {MOST_TWINS}; retire some",
            events.len()
        ));
    }
    let pairs = (0..events.len())
        .flat_map(|last| events[..last].iter().map(move |one| (one, &events[last])));
    for (one, other) in pairs {
        let (first, second) = (one.info, other.info);
        let problem = if first.topic() == second.topic() {
            "are on one topic; give the new version its own, with an ending such as `.v2`"
        } else if first.version() == second.version() {
            "have the same version; give the newer a higher one"
        } else if (first.aggregate_type(), &one.aggregate_id)
            != (second.aggregate_type(), &other.aggregate_id)
        {
            "are of different aggregates; publish them as separate events"
        } else if first.is_sequenced() != second.is_sequenced() {
            "differ in being unsequenced; make both so, or neither"
        } else if !first.is_sequenced() && one.partition_key != other.partition_key {
            "are unsequenced and have different keys; give them one key"
        } else {
            continue;
        };
        return Err(format!(
            "its twins on {} and {} {problem}",
            first.topic(),
            second.topic()
        ));
    }
    Ok(())
}

pub fn check_row(row: &NewEvent, max_bytes: usize) -> Result<(), String> {
    check_key("the partition key", &row.partition_key)?;
    check_key("the aggregate id", &row.aggregate_id)?;
    let texts = [
        ("the actor", &row.actor_id),
        ("the traceparent", &row.traceparent),
        ("the tracestate", &row.tracestate),
    ];
    for (what, text) in texts {
        check_text(what, text.as_deref().unwrap_or_default())?;
    }
    row.occurred_at.map_or(Ok(()), check_time)?;
    if row.expected.is_some() && !row.is_sequenced {
        return Err(
            "it is unsequenced, so no sequence can be expected; drop one of the two".into(),
        );
    }
    let optional = [&row.headers, &row.extra].into_iter();
    let optional = optional.chain(texts.map(|(_, text)| text)).flatten();
    let bytes = row.payload.len() + optional.map(String::len).sum::<usize>();
    if bytes > max_bytes {
        return Err(format!(
            "it has {bytes} bytes, over the limit of {max_bytes}; send a reference to the data, or raise `max_event_bytes` and Kafka's limits"
        ));
    }
    Ok(())
}

pub fn check_time(time: DateTime<Utc>) -> Result<(), String> {
    match time.year() {
        1..=9999 => Ok(()),
        _ => Err(format!(
            "{time} is out of range; give a time in the years 1 to 9999"
        )),
    }
}

pub fn check_key(what: &str, key: &str) -> Result<(), String> {
    match key.len() {
        0 => Err(format!(
            "{what} is empty; give the id of the thing that changed"
        )),
        1..=MAX_KEY_BYTES => check_text(what, key),
        bytes => Err(format!(
            "{what} has {bytes} bytes, over the limit of {MAX_KEY_BYTES}; use a shorter id or a hash of it"
        )),
    }
}

/// PostgreSQL would abort the caller's transaction over a NUL.
fn check_text(what: &str, text: &str) -> Result<(), String> {
    if text.contains('\0') {
        return Err(format!("{what} holds a NUL character; remove or escape it"));
    }
    Ok(())
}

pub fn headers_text(headers: BTreeMap<String, String>) -> Result<Option<String>, String> {
    for (name, value) in &headers {
        if name.is_empty() || name.starts_with("ce_") || OUR_HEADERS.contains(&name.as_str()) {
            return Err(format!("header {name:?} is reserved or unnamed; rename it"));
        }
        let what = format!("header {name:?}");
        check_text(&what, name).and(check_text(&what, value))?;
    }
    Ok((!headers.is_empty()).then(|| Value::from_iter(headers).to_string()))
}

pub fn extra_text(extra: Map<String, Value>) -> Result<Option<String>, String> {
    for (name, value) in &extra {
        if FIELDS.as_flattened().contains(&name.as_str()) {
            return Err(format!("field {name:?} belongs to the envelope; rename it"));
        }
        if !fits_depth(value, MAX_FIELD_DEPTH) {
            return Err(format!(
                "field {name:?} nests more than {MAX_FIELD_DEPTH} levels deep; flatten it"
            ));
        }
    }
    let text = (!extra.is_empty()).then(|| Value::Object(extra).to_string());
    let readable = text.as_deref().map_or(Ok(()), check_readable);
    readable.map_err(|error| format!("no consumer could read its fields: {error}; change them"))?;
    Ok(text)
}

fn fits_depth(value: &Value, levels: usize) -> bool {
    let fits = |inner| levels > 0 && fits_depth(inner, levels - 1);
    match value {
        Value::Array(items) => items.iter().all(fits),
        Value::Object(fields) => fields.values().all(fits),
        _ => true,
    }
}

/// For a header that an outbox adds to every event.
pub fn check_header(name: &str, value: &str) -> Result<(), String> {
    headers_text([(name.to_owned(), value.to_owned())].into()).map(drop)
}

/// For a field that an outbox adds to every event.
pub fn check_field(name: &str, value: &Value) -> Result<(), String> {
    extra_text(Map::from_iter([(name.to_owned(), value.clone())])).map(drop)
}
