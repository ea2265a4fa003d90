//! What an operator is shown. The JSON of each is what `outbox --format json` prints.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use outbox_writer::__private::CORRELATION_HEADER;
use serde::{Serialize, Serializer};
use uuid::Uuid;

use crate::db::value::to_json;
use crate::relay::lease::Blocked;
use crate::wire::twins::Twins;

/// How an outbox is doing.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// Events that are not published yet.
    pub pending: u64,
    /// Those of them that wait behind a blocked aggregate.
    pub held: u64,
    /// The age of the oldest of them.
    #[serde(rename = "oldest_pending_seconds", serialize_with = "seconds")]
    pub oldest_pending: Option<Duration>,
    /// Events that are scheduled.
    pub scheduled: u64,
    /// Those of them whose time has come.
    pub overdue: u64,
    /// How long ago the first of those fell due.
    #[serde(rename = "oldest_overdue_seconds", serialize_with = "seconds")]
    pub oldest_overdue: Option<Duration>,
    /// The relay that holds the lease.
    pub leader: Option<String>,
    /// How many aggregates are blocked.
    pub blocked_count: u64,
    /// Up to 100 of them, those blocked for longest first.
    pub blocked: Vec<Blocked>,
    /// The cause and the remedy of each thing that needs a person. `outbox status` exits 1 if there is any.
    pub problems: Vec<String>,
}

fn seconds<S: Serializer>(age: &Option<Duration>, serializer: S) -> Result<S::Ok, S::Error> {
    age.map(|age| age.as_secs_f64()).serialize(serializer)
}

/// Where an event is on its way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventState {
    /// To be sent.
    Pending,
    /// It cannot be sent, or waits behind one that cannot.
    Blocked,
    /// Kafka has it.
    Published,
    /// An operator gave up on it.
    Discarded,
    /// An operator has erased it, and Kafka has it or its placeholder. A filter for published events takes these too.
    Erased,
    /// It is published when it falls due. A filter for these takes the overdue ones too.
    Scheduled,
    /// It is scheduled, and its time has come.
    Overdue,
}

/// An event as the outbox holds it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StoredEvent {
    /// The event's id. In an existing table it is the row's: a number stands in the low half, and other text has a digest.
    pub id: Uuid,
    /// In an existing table, the row's id as it is stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_id: Option<String>,
    /// In an existing table, what the `eventId` header holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event_id: Option<String>,
    /// Where it is on its way.
    pub state: EventState,
    /// The key under which it is scheduled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule_key: Option<String>,
    /// When it falls due, if it is scheduled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due_at: Option<DateTime<Utc>>,
    /// Its topic. It is empty in an existing table that has no route for it.
    pub topic: String,
    /// Its record's key.
    pub partition_key: String,
    /// The kind of aggregate.
    pub aggregate_type: String,
    /// Which aggregate.
    pub aggregate_id: String,
    /// Its number within the aggregate.
    pub sequence: Option<u64>,
    /// The kind of event.
    pub event_type: String,
    /// The version of its contract.
    pub event_version: u32,
    /// When it was written. It is the start of 1970 in an existing table that does not say.
    pub created_at: DateTime<Utc>,
    /// When Kafka acknowledged it.
    pub published_at: Option<DateTime<Utc>>,
    /// The source under which it is sent, if the table has stored one.
    pub source: Option<String>,
    /// The source by which consumers know it, if that is an earlier one.
    #[serde(skip)]
    pub(crate) origin: Option<String>,
    #[serde(skip)]
    pub(crate) previous: Option<String>,
    /// Who caused it.
    pub actor_id: Option<String>,
    /// Its trace context.
    pub traceparent: Option<String>,
    /// Its own headers, as JSON text.
    pub headers: Option<String>,
    /// Its own envelope fields, as JSON text.
    pub extra: Option<String>,
    /// Its payload, as JSON text.
    pub payload: String,
}

/// The latest rows of a table, from [`Admin::recent`](crate::admin::Admin::recent). A search that no index
/// serves reads only those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recent {
    /// The place in the table after which they lie.
    pub after: i64,
}

/// Picks events. The default picks them all, of which [`Admin::list`](crate::admin::Admin::list) gives
/// the first 100.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Only those in this state.
    pub state: Option<EventState>,
    /// Only those of this aggregate type and id.
    pub aggregate: Option<(String, String)>,
    /// Only those with this correlation id, and the event whose id it is.
    pub correlation_id: Option<String>,
    /// Only those written at this time or later.
    pub since: Option<DateTime<Utc>>,
    /// Only those written before this time.
    pub until: Option<DateTime<Utc>>,
    /// Only those in this part of the table.
    pub recent: Option<Recent>,
    /// At most so many in a list.
    pub limit: Option<u32>,
    /// Leaves [`StoredEvent::payload`] empty in our own table, so that a list of large events takes little memory.
    pub omits_payloads: bool,
}

impl Filter {
    /// Only those in this state.
    #[must_use]
    pub fn state(self, state: EventState) -> Self {
        Self {
            state: Some(state),
            ..self
        }
    }

    /// Only those of this aggregate.
    #[must_use]
    pub fn aggregate(self, aggregate_type: &str, id: &str) -> Self {
        Self {
            aggregate: Some((aggregate_type.to_owned(), id.to_owned())),
            ..self
        }
    }

    /// Only those with this correlation id, and the event whose id it is. No index finds them, so
    /// on a large table give [`since`](Self::since) too.
    #[must_use]
    pub fn correlation_id(self, id: &str) -> Self {
        Self {
            correlation_id: Some(id.to_owned()),
            ..self
        }
    }

    /// Only those written at this time or later.
    #[must_use]
    pub fn since(self, time: DateTime<Utc>) -> Self {
        Self {
            since: Some(time),
            ..self
        }
    }

    /// Only those written before this time.
    #[must_use]
    pub fn until(self, time: DateTime<Utc>) -> Self {
        Self {
            until: Some(time),
            ..self
        }
    }

    /// At most so many in a list.
    #[must_use]
    pub fn limit(self, limit: u32) -> Self {
        Self {
            limit: Some(limit),
            ..self
        }
    }

    /// The id of the flow's first event, and text that each other's `headers` holds.
    pub(crate) fn correlation(&self) -> Option<(Uuid, String)> {
        let id = self.correlation_id.as_ref()?;
        Some((id.parse().unwrap_or_default(), to_json(id)))
    }

    /// That text may also stand in another header.
    pub(crate) fn correlates(&self, event: &StoredEvent) -> bool {
        self.correlation_id.as_ref().is_none_or(|id| {
            id.parse() == Ok(event.id) || event.header(CORRELATION_HEADER).as_ref() == Some(id)
        })
    }

    pub(crate) fn listed(&self) -> u32 {
        self.limit.unwrap_or(100)
    }
}

/// What [`Admin::erase`](crate::admin::Admin::erase) finds of an aggregate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Erased {
    /// Events whose rows keep only their place.
    pub events: u64,
    /// Those of them that Kafka does not have, so that consumers get only a placeholder.
    pub unsent: u64,
    /// Scheduled events, which are deleted.
    pub scheduled: u64,
}

/// One thing that [`Admin::doctor`](crate::admin::Admin::doctor) looked at.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// What it was.
    pub name: String,
    /// The cause and the remedy, if something is wrong.
    pub problem: Option<String>,
}

impl Check {
    pub(crate) fn new(name: impl Into<String>, problem: Option<String>) -> Self {
        let name = name.into();
        Self { name, problem }
    }
}

/// What [`Admin::audit`](crate::admin::Admin::audit) found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// How many published events were looked for.
    pub checked: u64,
    /// How many of them are gone from Kafka, as their topic's retention or compaction allows.
    pub expired: u64,
    /// How many of them are there more than once.
    pub repeated: u64,
    /// Each event that is missing or out of its place, and the first 100 that are repeated.
    pub findings: Vec<AuditFinding>,
}

impl Audit {
    /// Whether nothing was found but repeats, which break no promise.
    pub fn is_clean(&self) -> bool {
        self.findings
            .iter()
            .all(|finding| finding.fault == Fault::Repeated)
    }
}

/// One event that is not as it should be.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AuditFinding {
    /// What is wrong.
    pub fault: Fault,
    /// The event's id.
    pub event_id: Uuid,
    /// In an existing table, the row's id as it is stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_id: Option<String>,
    /// Its topic.
    pub topic: String,
    /// The kind of aggregate.
    pub aggregate_type: String,
    /// Which aggregate.
    pub aggregate_id: String,
}

/// What can be wrong with an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fault {
    /// The topic does not hold it.
    Missing,
    /// It first appears before an earlier event of its aggregate with the same key.
    OutOfOrder,
    /// The topic holds it more than once.
    Repeated,
    /// The topic holds it and the table does not, though no purge explains that. The database has
    /// lost its transaction, as in a restore or the promotion of a replica that was behind.
    NotInDatabase,
    /// The topics hold an earlier event of its aggregate with the same sequence.
    SequenceReused,
}

impl StoredEvent {
    /// One of its own headers.
    pub fn header(&self, name: &str) -> Option<String> {
        serde_json::from_str::<BTreeMap<String, String>>(self.headers.as_deref()?)
            .ok()?
            .remove(name)
    }

    /// Whether the two rows are versions of one event.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        self.id != other.id && self.twins().row_ids().any(|id| id == other.id)
    }

    pub(crate) fn twins(&self) -> Twins {
        Twins::of_row(self.headers.as_deref(), &self.topic, &self.id.to_string())
    }
}
