//! Twins: the versions of one event that are published together, each on a topic of its own.
//!
//! Each has a row, and all have one sequence and the same header, which lists them.

use std::collections::{BTreeMap, BTreeSet};

use outbox_contracts::{EventInfo, EventSet, Topic};
use outbox_writer::__private::{MOST_TWINS, TWINS_HEADER, Twin};
use uuid::Uuid;

use super::record::Record;

/// From the lowest version, whose row has the event's id. Empty for an event with one version.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Twins(pub Vec<Twin>);

impl Twins {
    /// Ignores a header that does not list this record, as when a handler has copied it to a new event.
    /// A record of format 1 has the id of its row.
    fn read(header: Option<&str>, topic: &str, id: &str) -> Option<Self> {
        let twins: Vec<Twin> = serde_json::from_str(header?).ok()?;
        let (id, event_id) = (Uuid::try_parse(id).ok()?, twins.first()?.row_id);
        let is_this = |twin: &Twin| twin.topic == topic && [twin.row_id, event_id].contains(&id);
        let is_listed = twins.len() <= MOST_TWINS && twins.iter().any(is_this);
        (is_listed && twins.iter().all(|twin| Topic::check(&twin.topic).is_ok()))
            .then_some(Self(twins))
    }

    pub fn of_record(record: &Record, id: &str) -> Self {
        Self::read(record.header(TWINS_HEADER), &record.topic, id).unwrap_or_default()
    }

    /// `headers` is the row's column.
    pub fn of_row(headers: Option<&str>, topic: &str, id: &str) -> Self {
        let read = |headers: &str| {
            let headers: BTreeMap<String, String> = serde_json::from_str(headers).ok()?;
            Self::read(headers.get(TWINS_HEADER).map(String::as_str), topic, id)
        };
        let headers = headers.filter(|headers| headers.contains(TWINS_HEADER));
        headers.and_then(read).unwrap_or_default()
    }

    pub fn header(&self) -> String {
        // Text and numbers always serialize.
        serde_json::to_string(&self.0).unwrap_or_default()
    }

    pub fn event_id(&self) -> Option<Uuid> {
        self.row_ids().next()
    }

    pub fn row_ids(&self) -> impl DoubleEndedIterator<Item = Uuid> {
        self.0.iter().map(|twin| twin.row_id)
    }

    pub fn row_id_on(&self, topic: &str) -> Option<Uuid> {
        let twin = self.0.iter().find(|twin| twin.topic == topic);
        twin.map(|twin| twin.row_id)
    }

    /// The versions that one of these event types takes, or that are on one of those topics, from the highest.
    pub fn taken(
        &self,
        by: &[EventInfo],
        topics: &BTreeSet<String>,
    ) -> impl Iterator<Item = &Twin> {
        let takes = |info: &EventInfo, twin: &Twin| {
            info.topic().as_str() == twin.topic
                && info.matches(&twin.event_type, twin.event_version)
        };
        self.0.iter().rev().filter(move |twin| {
            topics.contains(&twin.topic) || by.iter().any(|info| takes(info, twin))
        })
    }

    pub fn topics(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|twin| twin.topic.as_str())
    }
}

/// Of the rows of one event, the greatest is the one to read as a `T`.
pub fn rank<T: EventSet>(event_type: &str, version: i64) -> (bool, i64) {
    let takes = |info: &EventInfo| {
        u32::try_from(version).is_ok_and(|version| info.matches(event_type, version))
    };
    (T::MEMBERS.iter().any(takes), version)
}

/// Splits `order.order.placed.v2` into `order.order.placed` and 2.
pub fn topic_version(topic: &str) -> (&str, Option<u32>) {
    let split = topic.rsplit_once(".v");
    let split = split.and_then(|(stem, version)| Some((stem, Some(version.parse().ok()?))));
    split.unwrap_or((topic, None))
}
