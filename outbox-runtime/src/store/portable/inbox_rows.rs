//! Between the inbox's values and its rows.

use super::Row;
use crate::inbox::Record;
use crate::inbox::order::{Entry, EntryStatus, EventMeta, SkipReason, State, StreamId, Time};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sqlx::Row as _;
use std::borrow::Cow;
use std::sync::Arc;

/// Rows for a statement to read as the table `given`, column by column.
pub struct Given<'a, T> {
    pub rows: Vec<&'a T>,
    pub columns: Vec<(&'static str, Column<'a>)>,
}

pub enum Column<'a> {
    Text(Vec<Option<Cow<'a, str>>>),
    Number(Vec<Option<i64>>),
    Flag(Vec<bool>),
    Time(Vec<Option<Time>>),
    Bytes(Vec<Option<&'a [u8]>>),
}

impl<'a, T> Given<'a, T> {
    pub fn new(rows: impl IntoIterator<Item = &'a T>) -> Self {
        Self {
            rows: rows.into_iter().collect(),
            columns: Vec::new(),
        }
    }

    fn column<V>(
        mut self,
        name: &'static str,
        kind: fn(Vec<V>) -> Column<'a>,
        value: impl Fn(&'a T) -> V,
    ) -> Self {
        self.columns
            .push((name, kind(self.rows.iter().copied().map(value).collect())));
        self
    }

    pub fn text<V: Into<Option<&'a str>>>(
        self,
        name: &'static str,
        value: impl Fn(&'a T) -> V,
    ) -> Self {
        self.column(name, Column::Text, |row| {
            value(row).into().map(Cow::Borrowed)
        })
    }

    pub fn json<V: Serialize>(
        self,
        name: &'static str,
        value: impl Fn(&'a T) -> Option<V>,
    ) -> Self {
        // What is stored here has only text for keys, so it always serializes.
        self.column(name, Column::Text, |row| {
            Some(serde_json::to_string(&value(row)?).ok()?.into())
        })
    }

    pub fn number<V: Into<Option<i64>>>(
        self,
        name: &'static str,
        value: impl Fn(&'a T) -> V,
    ) -> Self {
        self.column(name, Column::Number, |row| value(row).into())
    }

    pub fn flag(self, name: &'static str, value: impl Fn(&'a T) -> bool) -> Self {
        self.column(name, Column::Flag, value)
    }

    pub fn time<V: Into<Option<Time>>>(
        self,
        name: &'static str,
        value: impl Fn(&'a T) -> V,
    ) -> Self {
        self.column(name, Column::Time, |row| value(row).into())
    }

    pub fn names(&self) -> String {
        self.columns
            .iter()
            .map(|(name, _)| *name)
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub fn status(self, status: fn(&T) -> &EntryStatus) -> Self {
        self.number("position", |row| status(row).position)
            .text("state", |row| status(row).state.as_str())
            .flag("aside", |row| status(row).passed)
            .number("attempts", |row| i64::from(status(row).attempts))
            .text("reason", |row| status(row).reason.as_deref())
            .time("retry_at", |row| status(row).retry_at)
            .time("failed_at", |row| status(row).failed_at)
            .number("early_turn", |row| status(row).early_turn)
            .text("excuse", |row| status(row).gap_skip.map(SkipReason::as_str))
            .time("unclaimed_at", |row| status(row).unclaimed_at)
    }
}

pub fn whole(entries: &[(StreamId, Entry)]) -> Given<'_, (StreamId, Entry)> {
    Given::new(entries)
        .status(|(_, entry)| &entry.status)
        .text("stream", |(stream, _)| stream.as_str())
        .time("received_at", |(_, entry)| entry.received_at)
        .text("topic", |(_, entry)| &*entry.meta.topic)
        .text("event_id", |(_, entry)| &*entry.meta.event_id)
        .text("event_type", |(_, entry)| entry.meta.event_type.as_deref())
        .text("aggregate_id", |(_, entry)| {
            entry.meta.aggregate_id.as_deref()
        })
        .number("sequence", |(_, entry)| entry.meta.sequence)
        .json("previous", |(_, entry)| entry.meta.previous.as_ref())
        .number("occurred_ms", |(_, entry)| entry.meta.occurred_ms)
        .number("record_partition", |(_, entry)| {
            i64::from(entry.record.partition)
        })
        .number("record_offset", |(_, entry)| entry.record.offset)
        .column("record_key", Column::Bytes, |(_, entry)| entry.record.key())
        .column("record_value", Column::Bytes, |(_, entry)| {
            entry.record.value()
        })
        .json("record_headers", |(_, entry)| {
            let headers = entry
                .record
                .headers()
                .map(|(name, value)| (name, value.map(Header::new)));
            Some(headers.collect::<Vec<_>>())
        })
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

fn unreadable(column: &str, problem: impl ToString) -> sqlx::Error {
    sqlx::Error::ColumnDecode {
        index: column.to_owned(),
        source: problem.to_string().into(),
    }
}

pub fn json<T: DeserializeOwned>(row: &Row, column: &str) -> sqlx::Result<T> {
    let text = row.try_get::<Option<&str>, _>(column)?.unwrap_or("null");
    serde_json::from_str(text).map_err(|error| unreadable(column, error))
}

pub fn state(row: &Row) -> sqlx::Result<State> {
    let name = row.try_get("state")?;
    State::named(name).ok_or_else(|| unreadable("state", format!("{name:?} is no state")))
}

pub fn stream(row: &Row) -> sqlx::Result<StreamId> {
    row.try_get("stream").map(StreamId::stored)
}

pub fn entry(row: &Row) -> sqlx::Result<Entry> {
    let headers: Vec<(String, Option<Header>)> = json(row, "record_headers")?;
    let attempts: i64 = row.try_get("attempts")?;
    Ok(Entry {
        row: row.try_get("id")?,
        received_at: row.try_get("received_at")?,
        envelope: None,
        meta: EventMeta {
            topic: row.try_get("topic")?,
            event_id: row.try_get("event_id")?,
            event_type: row.try_get("event_type")?,
            aggregate_id: row.try_get("aggregate_id")?,
            sequence: row.try_get("sequence")?,
            previous: json(row, "previous")?,
            occurred_ms: row.try_get("occurred_ms")?,
        },
        status: EntryStatus {
            position: row.try_get("position")?,
            state: state(row)?,
            passed: row.try_get("aside")?,
            attempts: attempts
                .try_into()
                .map_err(|error| unreadable("attempts", error))?,
            reason: row.try_get("reason")?,
            retry_at: row.try_get("retry_at")?,
            failed_at: row.try_get("failed_at")?,
            early_turn: row.try_get("early_turn")?,
            gap_skip: row
                .try_get::<Option<&str>, _>("excuse")?
                .and_then(SkipReason::named),
            unclaimed_at: row.try_get("unclaimed_at")?,
        },
        record: Arc::new(Record {
            topic: row.try_get("topic")?,
            partition: row.try_get("record_partition")?,
            offset: row.try_get("record_offset")?,
            key: row.try_get("record_key")?,
            value: row.try_get("record_value")?,
            headers: headers
                .into_iter()
                .map(|(name, value)| (name, value.map(Header::into_bytes)))
                .collect(),
        }),
    })
}
