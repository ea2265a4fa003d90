//! What a transaction has decided, for the store to write.

use super::{Cursor, Entry, Excuse, Facts, Stream, Time};
use std::collections::HashSet;

#[derive(Debug, Default)]
pub struct Changes {
    /// Each cursor to keep, with the time at which its stream next needs a visit.
    pub cursors: Vec<(Stream, Cursor, Option<Time>)>,
    /// Cursors of keys with nothing held, which would only pile up.
    pub spent: Vec<Stream>,
    pub inserted: Vec<(Stream, Entry)>,
    pub updated: Vec<Entry>,
    pub deleted: Vec<i64>,
    /// Streams, not locked here, to which an event was moved.
    pub woken: Vec<Stream>,
    pub skips: Vec<Skipped>,
    pub seen: Seen,
    pub counts: Counts,
}

impl Changes {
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
    pub stream: Stream,
    /// The event that was given up, or the one that followed the gap.
    pub facts: Facts,
    pub gap: bool,
    pub by: Excuse,
    pub detail: String,
}

/// Topics and ids of unsequenced events that have had their turn.
#[derive(Debug, Default)]
pub struct Seen {
    known: HashSet<(String, String)>,
    /// Those that the table does not hold yet.
    pub added: Vec<(String, String)>,
}

impl Seen {
    pub fn learn(&mut self, stored: impl IntoIterator<Item = (String, String)>) {
        self.known.extend(stored);
    }

    pub fn contains(&self, facts: &Facts) -> bool {
        self.known
            .contains(&(facts.topic.clone(), facts.event_id.clone()))
    }

    pub fn add(&mut self, facts: &Facts) {
        let id = (facts.topic.clone(), facts.event_id.clone());
        if self.known.insert(id.clone()) {
            self.added.push(id);
        }
    }
}
