//! What a transaction has decided, for the store to write.

use std::collections::HashSet;

use super::cursor::Cursor;
use super::entry::{Entry, EventMeta, SkipReason, StreamId};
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

/// Topics and ids of unsequenced events that have been passed.
#[derive(Debug, Default)]
pub struct SeenIds {
    known: HashSet<(String, String)>,
    /// Those that the table does not hold yet.
    pub added: Vec<(String, String)>,
}

impl SeenIds {
    pub fn learn(&mut self, stored: impl IntoIterator<Item = (String, String)>) {
        self.known.extend(stored);
    }

    pub fn contains(&self, meta: &EventMeta) -> bool {
        self.known
            .contains(&(meta.topic.clone(), meta.event_id.clone()))
    }

    pub fn add(&mut self, meta: &EventMeta) {
        let id = (meta.topic.clone(), meta.event_id.clone());
        if self.known.insert(id.clone()) {
            self.added.push(id);
        }
    }
}
