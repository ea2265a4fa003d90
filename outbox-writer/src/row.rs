//! An event on its way into the table.

use chrono::{DateTime, Utc};
use outbox_contracts::EventInfo;
use uuid::Uuid;

/// An event that has passed every check.
pub struct NewEvent {
    pub id: Uuid,
    /// The id is the caller's, so it may be a duplicate.
    pub id_given: bool,
    /// It is another version of the row before, and has that one's sequence.
    pub is_twin: bool,
    pub info: &'static EventInfo,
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
    pub expected: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Duplicate,
    Conflict { actual: i64 },
}

/// Each row's sequence, or the index of the row for whose sake none was written.
pub type AppendOutcome = Result<Vec<Option<i64>>, (usize, Refusal)>;
