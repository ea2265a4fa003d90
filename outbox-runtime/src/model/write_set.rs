//! What a transaction has decided, for the store to write.

use std::collections::HashMap;
use std::sync::Arc;

use super::cursor::Cursor;
use super::entry::{Entry, EventMeta, SkipReason, StreamId};
use super::record::Record;
use super::time::Time;

#[derive(Debug, Default)]
pub struct WriteSet {
    /// Each cursor to keep, with the time at which its stream next needs a look.
    pub cursors: Vec<(StreamId, Cursor, Option<Time>)>,
    /// Cursors of keys with nothing held, which would only pile up.
    pub idle_keys: Vec<StreamId>,
    pub inserted: Vec<(StreamId, Entry)>,
    pub updated: Vec<Entry>,
    pub deleted: Vec<i64>,
    /// Arrivals for which the transaction had no room. They are not written, and go into the next.
    pub returned: Vec<Arc<Record>>,
    /// Streams, not locked here, to which an event was moved.
    pub woken: Vec<StreamId>,
    pub skips: Vec<Skipped>,
    pub seen: SeenIds,
    pub counts: Counts,
}

impl WriteSet {
    /// The events that were put into the table, or changed there.
    pub fn held(&self) -> impl Iterator<Item = &Entry> {
        self.inserted
            .iter()
            .map(|(_, entry)| entry)
            .chain(&self.updated)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub applied: u64,
    pub repeats: u64,
    pub unhandled: u64,
    pub failures: u64,
}

/// A gap or an event that was given up.
#[derive(Clone, Debug)]
pub struct Skipped {
    pub stream: StreamId,
    /// The event that was given up, or the one that followed the gap.
    pub meta: EventMeta,
    pub gap: bool,
    pub by: SkipReason,
    pub detail: String,
}

/// How one type of event has fared on one topic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TypeCount {
    pub topic: String,
    pub event_type: String,
    pub topic_has_handlers: bool,
    pub handled: bool,
    pub unhandled: u64,
}

/// A row for an unsequenced event that has been passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeenId {
    pub topic: String,
    pub event_id: String,
    /// `None` matches any source.
    pub source: Option<String>,
}

/// The first event with an id has a row under that id, which the first release also recognises. One
/// from another source has a row under [`EventMeta::id_with_source`].
#[derive(Debug, Default)]
pub struct SeenIds {
    known: HashMap<(String, String), Option<String>>,
    /// Those that the table does not hold yet.
    pub added: Vec<SeenId>,
}

impl SeenIds {
    pub fn learn(&mut self, stored: impl IntoIterator<Item = SeenId>) {
        self.known.extend(
            stored
                .into_iter()
                .map(|row| ((row.topic, row.event_id), row.source)),
        );
    }

    pub fn contains(&self, meta: &EventMeta) -> bool {
        meta.topics().any(|topic| self.contains_on(topic, meta))
    }

    fn contains_on(&self, topic: &str, meta: &EventMeta) -> bool {
        let source_of = |id| self.known.get(&(topic.to_owned(), id));
        source_of(meta.event_id.clone()).is_some_and(|source| {
            source.is_none() || meta.source.is_none() || *source == meta.source
        }) || meta.id_with_source().and_then(source_of).is_some()
    }

    /// On its twins' topics too, so that the first release also takes those for repeats.
    pub fn add(&mut self, meta: &EventMeta) {
        for topic in meta.topics() {
            if self.contains_on(topic, meta) {
                continue;
            }
            let taken = self
                .known
                .contains_key(&(topic.to_owned(), meta.event_id.clone()));
            let event_id = taken
                .then(|| meta.id_with_source())
                .flatten()
                .unwrap_or_else(|| meta.event_id.clone());
            let row = SeenId {
                topic: topic.to_owned(),
                event_id,
                source: meta.source.clone(),
            };
            self.learn([row.clone()]);
            self.added.push(row);
        }
    }
}
