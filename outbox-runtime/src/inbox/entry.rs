//! An event as the decisions see it, and the stream in which it is ordered.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use compact_str::CompactString;
use outbox_contracts::__private::wire_names::DISCARDED;
use outbox_contracts::Envelope;
use serde::Serialize;
use strum::{EnumString, IntoStaticStr};

use super::sanitize;
use uuid::Uuid;

use crate::time::Time;
use crate::wire::lineage::Lineage;
use crate::wire::record::Record;
use crate::wire::twins::Twins;

/// Names the events that are handled one at a time, and so the row that is locked for them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StreamId(Arc<str>);

impl Borrow<str> for StreamId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl StreamId {
    /// The sequenced events of one aggregate: `source/type/id`.
    pub fn aggregate(source: &str, aggregate_type: &str, id: &str) -> Self {
        // With these escaped, no two aggregates share a name, and none starts like a key's.
        let mut name = String::with_capacity(source.len() + aggregate_type.len() + id.len() + 2);
        for part in [source, aggregate_type] {
            for character in part.chars() {
                match character {
                    '%' => name.push_str("%25"),
                    '/' => name.push_str("%2F"),
                    ':' => name.push_str("%3A"),
                    plain => name.push(plain),
                }
            }
            name.push('/');
        }
        Self::new((name + id).as_bytes())
    }

    /// The unsequenced events with one key, on all topics.
    pub fn key(key: &[u8]) -> Self {
        Self::new(&[b"key:", key].concat())
    }

    /// An event with neither sequence nor key, which waits for no other.
    pub fn single(topic: &str, event_id: &str) -> Self {
        Self::new(format!("event:{topic}/{event_id}").as_bytes())
    }

    /// For another aggregate with this one's source, type and id.
    pub fn of_history(&self, history: &str) -> Self {
        Self::new(format!("history:{history}/{}", self.0).as_bytes())
    }

    /// Whether it has the sequenced events of this aggregate, from whichever source.
    pub fn is_of(&self, aggregate_type: &str, id: &str) -> bool {
        let own = match self.0.split_once('/') {
            Some((_, own)) if self.is_of_a_history() => own,
            _ => &self.0,
        };
        let ending = own.find('/').map(|source_end| &own[source_end..]);
        self.is_sequenced() && ending == Some(Self::aggregate("", aggregate_type, id).as_str())
    }

    pub fn is_of_a_history(&self) -> bool {
        self.0.starts_with("history:")
    }

    /// What tells two of its events with one id from those of another key. Two producers that name no source
    /// may count their ids alike.
    pub fn key_digest(&self, source: Option<&str>, event_id: &str) -> Digest {
        let is_unique =
            source.is_some_and(|source| !source.is_empty()) || Uuid::try_parse(event_id).is_ok();
        Digest::of(self.0.strip_prefix("key:").filter(|_| !is_unique))
    }

    pub fn stored(name: &str) -> Self {
        Self(name.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether order comes from sequences, rather than from arrival.
    pub fn is_sequenced(&self) -> bool {
        !self.0.starts_with("key:") && !self.0.starts_with("event:")
    }

    fn new(name: &[u8]) -> Self {
        Self(sanitize::as_identifier(name).into())
    }
}

/// Of a source or a key. That of none matches any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Digest(pub i32);

impl Digest {
    pub fn of(text: Option<&str>) -> Self {
        let digest = |text: &str| murmur2::murmur2(text.as_bytes(), 0).cast_signed() | 1;
        Self(text.filter(|text| !text.is_empty()).map_or(0, digest))
    }

    pub fn matches(self, other: Self) -> bool {
        self == other || self.0 == 0 || other.0 == 0
    }
}

/// What a record says about itself. All text is safe to store and index.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EventMeta {
    pub topic: String,
    pub event_id: String,
    /// Of an unsequenced event, whose id is unique only within it. `None` matches any: format 1 did
    /// not store it, and nor did format 2 for a held event.
    pub source: Option<String>,
    pub event_type: Option<String>,
    pub aggregate_id: Option<String>,
    pub sequence: Option<i64>,
    pub previous: Option<BTreeMap<CompactString, i64>>,
    /// In milliseconds since 1970: wire formats differ in precision, and all keep those.
    pub occurred_ms: Option<i64>,
    pub twins: Twins,
    pub lineage: Lineage,
    /// Of an unsequenced event.
    pub key: Digest,
}

/// Equal for two copies of one event in a stream.
#[derive(Clone, Debug)]
pub struct Identity(Arc<EventMeta>);

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.0.is_copy_of(&other.0)
    }
}

impl Eq for Identity {}

impl Hash for Identity {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.0.event_id, self.0.sequence).hash(hasher);
    }
}

impl EventMeta {
    pub fn is_copy_of(&self, other: &Self) -> bool {
        (self.sequence, &self.event_id, &self.topic, &self.source)
            == (other.sequence, &other.event_id, &other.topic, &other.source)
    }

    /// Its own topic, and those of its twins.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        let others = self.twins.topics().filter(|topic| *topic != self.topic);
        std::iter::once(self.topic.as_str()).chain(others)
    }

    pub fn is_placeholder(&self) -> bool {
        self.event_type.as_deref() == Some(DISCARDED)
    }

    /// A cursor of format 1 has a twin under the id of its row.
    pub fn has_id(&self, id: &str) -> bool {
        id == self.event_id || self.twins.row_ids().any(|row| id.parse() == Ok(row))
    }

    /// The id under which format 2 stored it if an event from another source had its own id already.
    pub fn alias(&self) -> Option<String> {
        // The NUL makes it a digest, which no id can be taken for.
        let source = self.source.as_ref()?;
        Some(sanitize::identifier(
            format!("{}\0{source}", self.event_id).as_bytes(),
        ))
    }

    /// Each topic and id under which it may have been passed, if it has no sequence.
    pub fn seen_ids(&self) -> impl Iterator<Item = (&str, String)> {
        let ids = || std::iter::once(self.event_id.clone()).chain(self.alias());
        self.topics()
            .flat_map(move |topic| ids().map(move |id| (topic, id)))
    }

    /// Whether two readings of a record agree on all that its place in the order depends on.
    pub fn same_place(&self, other: &Self) -> bool {
        self.is_copy_of(other) && self.previous == other.previous
    }
}

/// Why an event is held in the inbox's table.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    strum::Display,
    EnumString,
    IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum State {
    /// It waits for an earlier event.
    Parked,
    /// It has waited for an earlier event for longer than the gap window.
    Stalled,
    /// Its handler failed, and it will be tried again.
    Retrying,
    /// Its handler called it too early. Later arrivals of its key pass it.
    Early,
    /// It cannot be read, its handler refused it for good, or its retries ran out.
    Dead,
    /// Its aggregate went on without it, or it does not follow the events that were handled.
    Late,
    /// An operator skipped it. It leaves the table once it is next in order.
    Skipped,
}

impl State {
    /// Every state.
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    /// The name in the table, in metrics and on the command line, from which it also parses.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// On whose word a gap or an event was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum SkipReason {
    /// The gap window ran out, with [`skip_gaps`](crate::Inbox::skip_gaps) on.
    Window,
    /// The gap lay before the consumer [joined](crate::Inbox::join_mid_history).
    Join,
    /// The records lay before the offset that the consumer group already had.
    Group,
    /// An operator said so.
    Operator,
}

/// What a held event waits for, where that is neither a retry nor the event before it in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum WaitsFor {
    /// An earlier event of its aggregate, which has not arrived.
    Predecessor,
    /// The same event in the version that has the handler to run.
    Twin,
    /// Something that its handler needs, and that is down.
    Dependency,
    /// An instance that subscribes to its topic.
    Subscriber,
}

/// The part of an entry that changes while it is held.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryStatus {
    /// Its sequence, or else its number in the order of arrival.
    pub position: i64,
    pub state: State,
    /// The stream has gone on without it. Copies that arrive now are repeats: this is the only one.
    pub passed: bool,
    /// Failed attempts so far.
    pub attempts: u32,
    /// The last error, or what it waits for.
    pub reason: Option<String>,
    pub waits_for: Option<WaitsFor>,
    pub retry_at: Option<Time>,
    pub failed_at: Option<Time>,
    /// The cursor's count of passed events when the handler last called it too early.
    pub early_turn: i64,
    pub gap_skip: Option<SkipReason>,
    /// Since when it has been next, with no instance that subscribes to its topic taking it.
    pub unclaimed_at: Option<Time>,
}

impl EntryStatus {
    pub fn set_reason(&mut self, reason: String, waits_for: Option<WaitsFor>) {
        (self.reason, self.waits_for) = (Some(reason), waits_for);
    }

    /// When the dead letter of an event that has just come into this state falls due.
    pub fn dead_letter_due(&self) -> Option<Time> {
        self.failed_at.filter(|_| self.state == State::Dead)
    }

    /// Only an operator can bring it back, so workers do not load it.
    pub fn needs_operator(&self) -> bool {
        self.passed && matches!(self.state, State::Dead | State::Late)
    }
}

/// An event that has just arrived, or one from the table.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its id in the table, if it is there.
    pub row: Option<i64>,
    pub meta: Arc<EventMeta>,
    pub status: EntryStatus,
    pub received_at: Time,
    pub record: Arc<Record>,
    /// Otherwise the record's value is large, and was left in the table.
    pub is_whole: bool,
    /// Saves reading a fresh arrival twice.
    pub envelope: Option<Arc<Envelope>>,
}

impl Entry {
    pub fn arrived(meta: EventMeta, record: Arc<Record>, now: Time) -> Self {
        let status = EntryStatus {
            position: meta.sequence.unwrap_or(0),
            state: State::Parked,
            passed: false,
            attempts: 0,
            reason: None,
            waits_for: None,
            retry_at: None,
            failed_at: None,
            early_turn: 0,
            gap_skip: None,
            unclaimed_at: None,
        };
        Self {
            row: None,
            meta: Arc::new(meta),
            status,
            received_at: now,
            record,
            is_whole: true,
            envelope: None,
        }
    }

    pub fn identity(&self) -> Identity {
        Identity(self.meta.clone())
    }

    /// Gives it a fresh set of attempts, starting now.
    pub fn reset_attempts(&mut self) {
        self.status.state = State::Parked;
        self.status.attempts = 0;
        (self.status.reason, self.status.waits_for) = (None, None);
        self.status.retry_at = None;
        self.status.unclaimed_at = None;
    }

    pub fn mark_dead(&mut self, reason: String, now: Time) {
        self.status.state = State::Dead;
        self.status.set_reason(reason, None);
        self.status.retry_at = None;
        self.status.failed_at = Some(now);
    }
}
