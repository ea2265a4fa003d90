//! An event in our outbox table, as each of its readers and writers sees it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::twins::Twins;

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
}

/// A row that is marked as published.
pub struct PublishedRow {
    pub id: Uuid,
    pub twins: Twins,
    pub topic: String,
    pub key: String,
    pub aggregate_type: String,
    pub aggregate_id: String,
    pub sequence: Option<u64>,
    pub published_at: DateTime<Utc>,
    pub discarded: bool,
    pub existing: Option<Box<ExistingIdentity>>,
}

/// How the record of a row in an existing table is known. An earlier poller may have sent no header.
pub struct ExistingIdentity {
    pub row_id: String,
    pub event_id: String,
    pub event_type: String,
    pub digest: u64,
}

impl ExistingIdentity {
    pub fn digest(key: Option<&[u8]>, value: Option<&[u8]>) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one((key.unwrap_or_default(), value))
    }
}

/// How far an aggregate's events have been numbered.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Counter {
    pub sequence: i64,
    /// A JSON object with the last sequence on each topic.
    pub latest: String,
}

/// An event from which an aggregate is loaded.
pub struct HistoryRow {
    pub sequence: i64,
    pub previous: String,
    pub event_type: String,
    pub event_version: i64,
    pub payload: String,
}
