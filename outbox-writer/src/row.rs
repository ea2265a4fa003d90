//! An event on its way into the table.

use std::borrow::Cow;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// An event that has passed every check. A scheduled one is stored as this JSON, which SQL writes too.
#[derive(Default, Serialize, Deserialize)]
pub struct NewEvent {
    pub id: Uuid,
    /// The id is the caller's, so it may be a duplicate.
    pub id_given: bool,
    /// It is another version of the row before, and has that one's sequence.
    pub is_twin: bool,
    pub is_sequenced: bool,
    pub topic: Cow<'static, str>,
    pub event_type: Cow<'static, str>,
    pub event_version: u32,
    pub aggregate_type: Cow<'static, str>,
    pub aggregate_id: String,
    pub partition_key: String,
    pub payload: String,
    pub occurred_at: Option<DateTime<Utc>>,
    pub actor_id: Option<String>,
    pub traceparent: Option<String>,
    pub tracestate: Option<String>,
    /// A JSON object of strings.
    pub headers: Option<String>,
    /// A JSON object.
    pub extra: Option<String>,
    #[serde(skip)]
    pub expected: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Duplicate,
    Conflict { actual: i64 },
}

/// Each row's sequence, or the index of the row for whose sake none was written.
pub type AppendOutcome = Result<Vec<Option<i64>>, (usize, Refusal)>;
