//! The rows of held events.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::db::row::Row;
use crate::db::value::to_json;
use crate::inbox::entry::{Entry, EntryStatus, EventMeta, StreamId};
use crate::wire::lineage::Lineage;
use crate::wire::record::Record;
use crate::wire::twins::Twins;

/// Stands in a key for a source that is not known. `sanitize::identifier` never gives it.
const ANY_SOURCE: &str = "#sha256:any";

pub fn source_to_store(source: &Option<String>) -> &str {
    source.as_deref().unwrap_or(ANY_SOURCE)
}

pub fn stored_source(row: &Row) -> sqlx::Result<Option<String>> {
    Ok(Some(row.get("source")?).filter(|source| source != ANY_SOURCE))
}

/// Which records of held events to read with their values.
#[derive(Clone, Copy)]
pub enum Values {
    None,
    /// So that hundreds of events fit in memory.
    Small,
    All,
}

/// What [`stored_entry`] reads.
pub fn entry_columns(values: Values) -> String {
    let is_whole = match values {
        Values::None => "false".to_owned(),
        // The record is all that has the source of an event which an earlier format has held.
        Values::Small => format!(
            "(coalesce(length(record_value), 0) <= 16384 OR sequence IS NULL AND source = '{ANY_SOURCE}' AND event_type IS NOT NULL)"
        ),
        Values::All => "true".to_owned(),
    };
    format!(
        "id, stream, position, state, aside, attempts, reason, waits_for, retry_at, failed_at, early_turn, excuse,
         unclaimed_at, letter_at, received_at, topic, event_id, source, event_type, aggregate_id, sequence, previous,
         occurred_ms, record_partition, record_offset, record_key, record_headers,
         {is_whole} AS is_whole, CASE WHEN {is_whole} THEN record_value END AS record_value"
    )
}

/// A header's value: readable where it can be.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Header {
    Text(String),
    Bytes(Vec<u8>),
}

impl Header {
    fn new(value: &[u8]) -> Self {
        String::from_utf8(value.to_vec())
            .map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Text)
    }

    fn into_bytes(self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.into_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

pub fn headers_json(record: &Record) -> String {
    let headers = record
        .headers()
        .map(|(name, value)| (name, value.map(Header::new)));
    to_json(&headers.collect::<Vec<_>>())
}

pub fn stream_id(row: &Row) -> sqlx::Result<StreamId> {
    row.get("stream").map(StreamId::stored)
}

pub fn stream_entry(row: &Row) -> sqlx::Result<(StreamId, Entry)> {
    Ok((stream_id(row)?, stored_entry(row)?))
}

pub fn stored_entry(row: &Row) -> sqlx::Result<Entry> {
    let headers: Vec<(String, Option<Header>)> = row.json("record_headers")?;
    let attempts: i64 = row.get("attempts")?;
    let record = Record {
        topic: row.get("topic")?,
        partition: row.get("record_partition")?,
        offset: row.get("record_offset")?,
        timestamp: None,
        key: row.get("record_key")?,
        value: row.get("record_value")?,
        headers: headers
            .into_iter()
            .map(|(name, value)| (name, value.map(Header::into_bytes)))
            .collect(),
    };
    let event_id: String = row.get("event_id")?;
    let (twins, source) = (Twins::of_record(&record, &event_id), stored_source(row)?);
    Ok(Entry {
        row: row.get("id")?,
        received_at: row.get("received_at")?,
        envelope: None,
        is_whole: row.get("is_whole")?,
        meta: Arc::new(EventMeta {
            topic: row.get("topic")?,
            key: stream_id(row)?.key_digest(source.as_deref(), &event_id),
            twins,
            lineage: Lineage::of_record(&record, &event_id),
            event_id,
            source,
            event_type: row.get("event_type")?,
            aggregate_id: row.get("aggregate_id")?,
            sequence: row.get("sequence")?,
            previous: row.json("previous")?,
            occurred_ms: row.get("occurred_ms")?,
        }),
        status: EntryStatus {
            position: row.get("position")?,
            state: row.parse("state")?,
            passed: row.get("aside")?,
            attempts: attempts.try_into().unwrap_or(u32::MAX),
            reason: row.get("reason")?,
            waits_for: row
                .get::<Option<&str>>("waits_for")?
                .and_then(|name| name.parse().ok()),
            retry_at: row.get("retry_at")?,
            failed_at: row.get("failed_at")?,
            early_turn: row.get("early_turn")?,
            gap_skip: row
                .get::<Option<&str>>("excuse")?
                .and_then(|name| name.parse().ok()),
            unclaimed_at: row.get("unclaimed_at")?,
        },
        record: Arc::new(record),
    })
}
