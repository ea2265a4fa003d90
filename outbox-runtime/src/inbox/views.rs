//! What an operator sees of the inbox.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::Serialize;
use strum::EnumString;

use super::entry::{Entry, SkipReason, State, StreamId, WaitsFor};

/// An event in the inbox's table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Held {
    /// What to give [`InboxAdmin::retry`](crate::inbox::InboxAdmin::retry) or
    /// [`InboxAdmin::skip`](crate::inbox::InboxAdmin::skip).
    pub id: i64,
    /// Why it is here.
    pub state: State,
    /// Its last error, or what it waits for. `None` behind another held event.
    pub reason: Option<String>,
    /// What it waits for, if its reason says so.
    pub waits_for: Option<WaitsFor>,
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
    /// Whether it is dead and its copy has yet to reach the dead-letter topic.
    pub dead_letter_pending: bool,
}

impl Held {
    pub(crate) fn new(stream: &StreamId, entry: Entry, dead_letter_pending: bool) -> Self {
        let Entry {
            row,
            meta,
            status,
            received_at,
            ..
        } = entry;
        let meta = Arc::unwrap_or_clone(meta);
        Self {
            id: row.unwrap_or_default(),
            state: status.state,
            reason: status.reason,
            waits_for: status.waits_for,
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
        }
    }
}

/// A held event without its record.
#[derive(Clone, Debug)]
pub struct HeldSummary {
    pub id: i64,
    pub stream: StreamId,
    pub position: i64,
    pub state: State,
    pub reason: Option<String>,
    pub topic: String,
    pub received_at: DateTime<Utc>,
}

#[derive(Clone, Debug)]
pub struct HeldCount {
    pub state: State,
    pub topic: String,
    pub events: u64,
    pub oldest: DateTime<Utc>,
    pub first_id: i64,
}

impl HeldCount {
    /// `counts` must be sorted by state.
    pub fn by_state(counts: &[Self]) -> Vec<(State, u64)> {
        let states = counts.chunk_by(|one, next| one.state == next.state);
        states
            .map(|own| (own[0].state, own.iter().map(|each| each.events).sum()))
            .collect()
    }
}

/// Held events that have one state and topic, and the same reason apart from any numbers and ids in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ErrorGroup {
    /// How many events.
    pub events: u64,
    /// Their state.
    pub state: State,
    /// Their topic.
    pub topic: String,
    /// Their reason, with `*` for each word in which they differ. `None` behind another held event.
    pub error: Option<String>,
    /// The [`Held::id`] of the first.
    pub first_id: i64,
    /// When the first arrived.
    pub since: DateTime<Utc>,
}

impl ErrorGroup {
    /// The cause and the remedy, for a group among [`Status::outages`].
    pub fn outage_problem(&self) -> String {
        let (
            Self {
                events,
                state,
                topic,
                ..
            },
            error,
        ) = (self, self.error.as_deref().unwrap_or_default());
        format!(
            "{events} events of topic {topic} are {state}, and each {error}; restore that, and they go on by themselves"
        )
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
    /// On whose word.
    #[serde(rename = "by")]
    pub reason: SkipReason,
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

/// How a consumer is doing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Status {
    /// How many events are held in each state that has any.
    pub held: Vec<(State, u64)>,
    /// When the event arrived that has been held longest, unless that is skipped.
    pub oldest_held: Option<DateTime<Utc>>,
    pub(crate) counts: Vec<HeldCount>,
    /// Records that were, or may have been, never read.
    pub unread: Vec<Unread>,
    /// The event types of which some events had no handler, most frequent first.
    pub unhandled: Vec<UnhandledType>,
    /// The events that wait for a dependency of their handler.
    pub outages: Vec<ErrorGroup>,
    /// The cause and the remedy of each thing that needs a person.
    pub problems: Vec<String>,
}

impl Status {
    /// Whether it has any problem. `outbox inbox status` then exits 1.
    pub fn needs_operator(&self) -> bool {
        !self.problems.is_empty()
    }

    /// The states in which events of this topic are held.
    pub fn states_on(&self, topic: &str) -> impl Iterator<Item = State> {
        self.counts
            .iter()
            .filter(move |count| count.topic == topic)
            .map(|count| count.state)
    }
}

/// How many held events match a filter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// All of them.
    pub events: u64,
    /// Those that can be retried.
    pub retriable: u64,
    /// Those that can be skipped.
    pub skippable: u64,
    /// The greatest [`Held::id`] among them all.
    pub last_id: i64,
}

/// A range of one partition that was, or may have been, never read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unread {
    /// The topic.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// What happened.
    pub cause: UnreadCause,
    /// The first offset of the range.
    pub first_offset: i64,
    /// The offset after its last. It equals `first_offset` where the end is not known.
    pub end_offset: i64,
    /// When the inbox found out.
    pub noticed_at: DateTime<Utc>,
}

/// Why records are [`Unread`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum UnreadCause {
    /// Kafka deleted them first.
    Expired,
    /// The topic was deleted and made again, or its log was cut back.
    LogReplaced,
    /// The database has no offset, though it once had one. It may also lack the effects of records
    /// that were read before it first did.
    OffsetMissing,
    /// A batch fails its checksum. The partition waits, and the report ends by itself once the batch is read.
    Damaged,
    /// The consumer has moved to another version's topic, and they have no twin there. The report
    /// ends by itself once they are read, or an operator seeks past them.
    NoTwin,
}

impl Unread {
    /// The cause and the remedy.
    pub fn problem(&self) -> String {
        let Self {
            topic,
            partition,
            first_offset: first,
            ..
        } = self;
        let last = self.end_offset - 1;
        let replay = "have the producer send them again with `outbox replay`, then run `outbox inbox acknowledge`";
        let problem = match self.cause {
            UnreadCause::Expired => {
                format!("offsets {first} to {last} expired before they were read; {replay}")
            }
            UnreadCause::LogReplaced => format!(
                "the log was replaced or cut back, and is read anew, but any records that the old one had from offset {first} on are gone unread; {replay}"
            ),
            UnreadCause::OffsetMissing => format!(
                "the database has lost its offset, and may lack the effects of offsets {first} to {last}; if so, read them again with `outbox inbox seek`; then run `outbox inbox acknowledge`"
            ),
            UnreadCause::Damaged => format!(
                "the batch at offset {first} is damaged, and is fetched again until it is whole; check the network and the broker's disk, or `outbox inbox seek` past it and have the producer `outbox replay`"
            ),
            UnreadCause::NoTwin => format!(
                "the consumer has left this topic for another version's, and events at offsets {first} to {last} have no twin there; give it their handler again, or give them up with `outbox inbox seek --to {}`",
                self.end_offset
            ),
        };
        format!("topic {topic} partition {partition}: {problem}")
    }
}

/// An event type of which some events had no handler, and were passed over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct UnhandledType {
    /// The topic.
    pub topic: String,
    /// The type, as the records spell it.
    pub event_type: String,
    /// How many events. After a crash, the last second's may be missing from it.
    pub count: u64,
    /// The topic has handlers, none has ever taken an event, and nobody has acknowledged that.
    pub never_matched: bool,
}

impl UnhandledType {
    /// The cause and the remedy, if this looks like a mistake.
    pub fn problem(&self) -> Option<String> {
        let Self {
            topic,
            event_type,
            count,
            ..
        } = self;
        self.never_matched.then(|| format!(
            "no handler has ever matched on topic {topic}, and {count} events of type {event_type:?} were passed over; give the event that name with #[outbox(alias)], or run `outbox inbox acknowledge` if that is intended"
        ))
    }
}
