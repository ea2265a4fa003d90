//! What a transaction has decided, for the store to write.

use std::collections::HashMap;
use std::sync::Arc;

use super::cursor::Cursor;
use crate::inbox::entry::{Digest, Entry, EventMeta, SkipReason, StreamId};
use crate::time::Time;
use crate::wire::record::Record;

#[derive(Debug, Default)]
pub struct WriteSet {
    pub cursors: Vec<CursorRow>,
    /// The version that those get.
    pub version: i64,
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

#[derive(Debug)]
pub struct CursorRow {
    pub stream: StreamId,
    pub cursor: Cursor,
    /// The table has events of the stream that can move without an operator.
    pub holds: bool,
    /// When the stream next needs a look.
    pub wake_at: Option<Time>,
}

impl WriteSet {
    pub fn is_empty(&self) -> bool {
        self.cursors.is_empty()
            && self.idle_keys.is_empty()
            && self.held().next().is_none()
            && self.deleted.is_empty()
            && self.woken.is_empty()
            && self.skips.is_empty()
            && self.seen.added.is_empty()
    }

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
    pub meta: Arc<EventMeta>,
    pub gap: bool,
    pub by: SkipReason,
    pub detail: String,
}

impl Skipped {
    /// Records that are passed over unread.
    pub fn offsets(
        topic: &str,
        partition: i32,
        offsets: std::ops::Range<i64>,
        by: SkipReason,
    ) -> Self {
        let meta = EventMeta {
            topic: topic.to_owned(),
            event_id: format!("partition {partition} offset {}", offsets.end),
            ..EventMeta::default()
        };
        let detail = format!(
            "a seek over offsets {} to {} of {topic}",
            offsets.start,
            offsets.end - 1
        );
        Self {
            stream: StreamId::stored(""),
            meta: meta.into(),
            gap: true,
            by,
            detail,
        }
    }
}

/// A row for an unsequenced event that has been passed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SeenId {
    pub topic: String,
    pub event_id: String,
    /// `None` matches any source, and so does an empty one.
    pub source: Option<String>,
    pub key: Digest,
}

/// The unsequenced events that are known to have been passed.
#[derive(Debug, Default)]
pub struct SeenIds {
    /// The sources and keys, by topic and id.
    known: HashMap<(String, String), Vec<[Digest; 2]>>,
    /// Those that the table does not hold yet.
    pub added: Vec<SeenId>,
}

impl SeenIds {
    pub fn learn(&mut self, stored: impl IntoIterator<Item = SeenId>) {
        for row in stored {
            self.learn_digests(
                row.topic,
                row.event_id,
                [Digest::of(row.source.as_deref()), row.key],
            );
        }
    }

    pub fn learn_digests(&mut self, topic: String, event_id: String, source_and_key: [Digest; 2]) {
        self.known
            .entry((topic, event_id))
            .or_default()
            .push(source_and_key);
    }

    pub fn contains(&self, meta: &EventMeta) -> bool {
        let rows = meta
            .seen_ids()
            .filter_map(|(topic, id)| self.known.get(&(topic.to_owned(), id)));
        rows.flatten().any(|[source, key]| {
            source.matches(Digest::of(meta.source.as_deref())) && key.matches(meta.key)
        })
    }

    /// On its twins' topics too, so that two transactions which each pass one of them collide.
    pub fn add(&mut self, meta: &EventMeta) {
        if self.contains(meta) {
            return;
        }
        let rows = Vec::from_iter(meta.topics().map(|topic| SeenId {
            topic: topic.to_owned(),
            event_id: meta.event_id.clone(),
            source: meta.source.clone(),
            key: meta.key,
        }));
        self.learn(rows.clone());
        self.added.extend(rows);
    }
}
