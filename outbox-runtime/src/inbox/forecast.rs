//! Where a cursor will stand after a transaction, if all goes as usual. The statement that locks a
//! stream writes that, so that the usual event needs no statement after its handler.
//!
//! A wrong forecast costs only time. The sequencer decides, and what it decides otherwise is written.

use hashlink::LruCache;
use parking_lot::Mutex;

use crate::db::value::to_json;
use crate::inbox::config::Rules;
use crate::inbox::entry::StreamId;
use crate::inbox::ordering::cursor::{Cursor, SequenceCheck};
use crate::inbox::scheduling::job::Job;

/// With a cursor of the usual size, they take about 8 MB.
const KNOWN_CURSORS: usize = 16_000;
const LONGEST_KNOWN: usize = 2048;

/// The JSON and version of the cursors that this instance has last committed.
pub struct KnownCursors(Mutex<LruCache<StreamId, (Box<str>, i64)>>);

impl Default for KnownCursors {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(KNOWN_CURSORS)))
    }
}

pub struct Forecast {
    /// The version of `before`, or `None` if the stream is taken to be new.
    pub version: Option<i64>,
    pub before: Cursor,
    pub after: Cursor,
    pub after_json: String,
}

impl KnownCursors {
    /// For a transaction that makes up to so many calls.
    pub fn forecast(&self, job: &Job, calls: usize, rules: &Rules) -> Forecast {
        let known = self.0.lock().remove(&job.stream);
        let known = known
            .and_then(|(json, version)| Some((serde_json::from_str(&json).ok()?, Some(version))));
        let (before, version): (Cursor, _) = known.unwrap_or_default();
        let mut after = before.clone();
        let mut calls_left = calls;
        for meta in job.entries().map(|entry| &entry.meta) {
            let Some(sequence) = meta.sequence.filter(|_| calls_left > 0) else {
                break;
            };
            if after.check_sequence(meta, sequence, rules) == SequenceCheck::Next {
                after.pass(meta, sequence, rules);
                calls_left -= 1;
            }
        }
        Forecast {
            version,
            before,
            after_json: to_json(&after),
            after,
        }
    }

    pub fn learn(&self, cursors: impl IntoIterator<Item = (StreamId, String, i64)>) {
        let mut known = self.0.lock();
        for (stream, json, version) in cursors {
            if json.len() <= LONGEST_KNOWN {
                known.insert(stream, (json.into(), version));
            }
        }
    }
}
