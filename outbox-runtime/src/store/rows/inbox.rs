//! The rows of an inbox's tables.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::column::{Columns, get, json, optional_unsigned, to_json, unreadable, unsigned};
use crate::model::cursor::Cursor;
use crate::model::entry::{Entry, EntryStatus, EventMeta, SkipReason, State, StreamId};
use crate::model::inbox_views::{Held, HeldCount, HeldSummary, Skip};
use crate::model::record::Record;
use crate::model::time::Time;
use crate::model::twins::Twins;
use crate::model::write_set::SeenId;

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

fn state(row: &impl Columns) -> sqlx::Result<State> {
    let name: String = get(row, "state")?;
    State::named(&name).ok_or_else(|| unreadable("state", format!("{name:?} is no state")))
}

pub fn held_count(row: &impl Columns) -> sqlx::Result<HeldCount> {
    Ok(HeldCount {
        state: state(row)?,
        topic: get(row, "topic")?,
        events: unsigned(row, "total")?,
    })
}

pub fn held_summary(row: &impl Columns) -> sqlx::Result<HeldSummary> {
    Ok(HeldSummary {
        id: get(row, "id")?,
        stream: stream_id(row)?,
        position: get(row, "position")?,
        state: state(row)?,
        reason: get(row, "reason")?,
        topic: get(row, "topic")?,
        received_at: get(row, "received_at")?,
    })
}

pub fn stream_id(row: &impl Columns) -> sqlx::Result<StreamId> {
    get(row, "stream").map(|name: String| StreamId::stored(&name))
}

pub fn cursors(rows: &[impl Columns]) -> sqlx::Result<HashMap<StreamId, Cursor>> {
    rows.iter()
        .map(|row| Ok((stream_id(row)?, json(row, "progress")?)))
        .collect()
}

pub fn stream_entry(row: &impl Columns) -> sqlx::Result<(StreamId, Entry)> {
    Ok((stream_id(row)?, stored_entry(row)?))
}

pub fn held_view(row: &impl Columns) -> sqlx::Result<Held> {
    let dead_letter_due: Option<Time> = get(row, "letter_at")?;
    Ok(Held::new(
        &stream_id(row)?,
        stored_entry(row)?,
        dead_letter_due.is_some(),
    ))
}

pub fn skip_view(row: &impl Columns) -> sqlx::Result<Skip> {
    Ok(Skip {
        skipped_at: get(row, "skipped_at")?,
        gap: get(row, "gap")?,
        by: get(row, "decided_by")?,
        stream: get(row, "stream")?,
        topic: get(row, "topic")?,
        event_id: get(row, "event_id")?,
        sequence: optional_unsigned(row, "sequence")?,
        detail: get(row, "detail")?,
    })
}

pub fn stored_entry(row: &impl Columns) -> sqlx::Result<Entry> {
    let headers: Vec<(String, Option<Header>)> = json(row, "record_headers")?;
    let attempts: i64 = get(row, "attempts")?;
    let record = Record {
        topic: get(row, "topic")?,
        partition: get(row, "record_partition")?,
        offset: get(row, "record_offset")?,
        timestamp: None,
        key: get(row, "record_key")?,
        value: get(row, "record_value")?,
        headers: headers
            .into_iter()
            .map(|(name, value)| (name, value.map(Header::into_bytes)))
            .collect(),
    };
    let event_id: String = get(row, "event_id")?;
    Ok(Entry {
        row: get(row, "id")?,
        received_at: get(row, "received_at")?,
        envelope: None,
        meta: EventMeta {
            topic: get(row, "topic")?,
            twins: Twins::of_record(&record, &event_id),
            event_id,
            source: None,
            event_type: get(row, "event_type")?,
            aggregate_id: get(row, "aggregate_id")?,
            sequence: get(row, "sequence")?,
            previous: json(row, "previous")?,
            occurred_ms: get(row, "occurred_ms")?,
        },
        status: EntryStatus {
            position: get(row, "position")?,
            state: state(row)?,
            passed: get(row, "aside")?,
            attempts: attempts
                .try_into()
                .map_err(|error| unreadable("attempts", error))?,
            reason: get(row, "reason")?,
            retry_at: get(row, "retry_at")?,
            failed_at: get(row, "failed_at")?,
            early_turn: get(row, "early_turn")?,
            gap_skip: get::<Option<String>>(row, "excuse")?
                .as_deref()
                .and_then(SkipReason::named),
            unclaimed_at: get(row, "unclaimed_at")?,
        },
        record: Arc::new(record),
    })
}

pub fn seen_id(row: &impl Columns) -> sqlx::Result<SeenId> {
    Ok(SeenId {
        topic: get(row, "topic")?,
        event_id: get(row, "event_id")?,
        source: get(row, "source")?,
    })
}
