//! What an operator sees of the inbox.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::entry::{Entry, SkipReason, State, StreamId};
use super::record::Record;
use super::sanitize;

/// An event in the inbox's table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Held {
    /// What to give [`Inbox::retry_held`](crate::Inbox::retry_held) or
    /// [`Inbox::skip_held`](crate::Inbox::skip_held).
    pub id: i64,
    /// Why it is here.
    pub state: State,
    /// Its last error, or what it waits for. `None` behind another held event.
    pub reason: Option<String>,
    /// What it is ordered within: `source/aggregate type/aggregate id`, or `key:` and its key.
    pub stream: String,
    /// The topic that it came on.
    pub topic: String,
    /// Its id; for a record that cannot be read, its partition and offset.
    pub event_id: String,
    /// Its type, if the record can be read.
    pub event_type: Option<String>,
    /// Its aggregate's id, if it names one.
    pub aggregate_id: Option<String>,
    /// Its number within the aggregate.
    pub sequence: Option<u64>,
    /// Whether its aggregate has gone on without it, so that a retry applies it out of order.
    pub passed: bool,
    /// How often its handler has failed.
    pub attempts: u32,
    /// When it arrived.
    pub received_at: DateTime<Utc>,
    /// When it last failed.
    pub failed_at: Option<DateTime<Utc>>,
    /// When it will be tried again.
    pub retry_at: Option<DateTime<Utc>>,
    /// Whether it is dead and its copy has yet to reach `<topic>.dlq`.
    pub dead_letter_pending: bool,
    /// The record as it arrived.
    #[serde(skip)]
    pub record: Record,
}

impl Held {
    pub(crate) fn new(stream: &StreamId, entry: Entry, dead_letter_pending: bool) -> Self {
        let Entry {
            row,
            meta,
            status,
            received_at,
            record,
            ..
        } = entry;
        Self {
            id: row.unwrap_or_default(),
            state: status.state,
            reason: status.reason,
            stream: stream.as_str().to_owned(),
            topic: meta.topic,
            event_id: meta.event_id,
            event_type: meta.event_type,
            aggregate_id: meta.aggregate_id,
            sequence: meta.sequence.map(i64::unsigned_abs),
            passed: status.passed,
            attempts: status.attempts,
            received_at,
            failed_at: status.failed_at,
            retry_at: status.retry_at,
            dead_letter_pending,
            record: Arc::unwrap_or_clone(record),
        }
    }
}

/// Which held events to list. By default, the 100 that have been held longest.
#[derive(Clone, Debug)]
pub struct Filter {
    pub(crate) state: Option<State>,
    pub(crate) aggregate_id: Option<String>,
    pub(crate) after: i64,
    pub(crate) limit: u32,
}

impl Default for Filter {
    fn default() -> Self {
        Self {
            state: None,
            aggregate_id: None,
            after: 0,
            limit: 100,
        }
    }
}

impl Filter {
    /// Only those in this state.
    #[must_use]
    pub fn state(self, state: State) -> Self {
        Self {
            state: Some(state),
            ..self
        }
    }

    /// Only those of the aggregate with this id, or with this key if they have no sequence.
    #[must_use]
    pub fn aggregate(self, id: &str) -> Self {
        Self {
            aggregate_id: Some(sanitize::identifier(id.as_bytes())),
            ..self
        }
    }

    /// Only those with a greater [`Held::id`], to get the next page.
    #[must_use]
    pub fn after(self, id: i64) -> Self {
        Self { after: id, ..self }
    }

    /// At most so many.
    #[must_use]
    pub fn limit(self, limit: u32) -> Self {
        Self { limit, ..self }
    }
}

/// The record of a gap, or an event, that was given up.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Skip {
    /// When.
    pub skipped_at: DateTime<Utc>,
    /// Whether it was the gap before the event that was given up, rather than the event.
    pub gap: bool,
    /// On whose word: `operator`, `window` or `join`.
    pub by: String,
    /// As in [`Held::stream`].
    pub stream: String,
    /// The event's topic.
    pub topic: String,
    /// The event's id.
    pub event_id: String,
    /// The event's sequence.
    pub sequence: Option<u64>,
    /// What was missing, or where the event lay in Kafka and why it was held.
    pub detail: String,
}

impl Skip {
    /// [`by`](Self::by) as a value; `None` for a word that a later release has stored.
    pub fn reason(&self) -> Option<SkipReason> {
        SkipReason::named(&self.by)
    }
}
