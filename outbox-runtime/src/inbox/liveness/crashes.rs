//! Finds an event that kills the process, as by an abort or by using up its memory, and so never
//! gets to record a failure.
//!
//! An instance that has gone silent without shutting down has crashed. After a crash, workers write
//! down what they are about to handle. An event that was in flight in two crashes is a suspect, and
//! runs while no other handler does. If the process then crashes again, that event is dead.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use parking_lot::{RwLock, RwLockReadGuard};

use crate::inbox::entry::{Entry, StreamId};
use crate::inbox::sql::workers::OtherWorker;

/// An instance writes at least once a second.
pub const SILENT_AFTER: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Crashes(RwLock<Evidence>);

#[derive(Default)]
pub struct Evidence {
    any_crash: bool,
    /// Until then, another instance that looked alive at our start may turn out to have crashed.
    unsure_until: Option<Instant>,
    suspects: HashSet<u32>,
    fatal: HashSet<u32>,
}

impl Crashes {
    /// Says whether to wait for [`SILENT_AFTER`] and look again, before anything is handled.
    pub fn learn_at_start(&self, others: &[OtherWorker]) -> bool {
        self.learn(others);
        let unsure_until = (!others.is_empty()).then(|| Instant::now() + SILENT_AFTER * 2);
        self.0.write().unsure_until = unsure_until;
        others
            .iter()
            .any(|other| !has_crashed(other) && other.running.is_some())
    }

    pub fn learn(&self, others: &[OtherWorker]) {
        let crashed = || others.iter().filter(|other| has_crashed(other));
        let (mut first_crash, mut suspects) = (HashMap::new(), HashSet::new());
        for OtherWorker {
            instance, running, ..
        } in crashed()
        {
            let keys = running.iter().flat_map(|running| &running.keys);
            suspects.extend(
                keys.filter(|key| *first_crash.entry(**key).or_insert(instance) != instance),
            );
        }
        let mut evidence = self.0.write();
        evidence.fatal = crashed()
            .filter_map(|other| other.running.as_ref()?.alone)
            .collect();
        (evidence.any_crash, evidence.suspects) = (crashed().next().is_some(), suspects);
    }

    pub fn evidence(&self) -> RwLockReadGuard<'_, Evidence> {
        self.0.read()
    }
}

pub fn has_crashed(other: &OtherWorker) -> bool {
    other.silent_for.unsigned_abs() >= SILENT_AFTER.as_secs()
}

impl Evidence {
    pub fn must_write_down(&self) -> bool {
        self.any_crash || self.unsure_until.is_some_and(|time| Instant::now() < time)
    }

    pub fn suspects_any(&self, keys: impl IntoIterator<Item = u32>) -> bool {
        !self.suspects.is_empty() && keys.into_iter().any(|key| self.suspects.contains(&key))
    }

    pub fn is_fatal(&self, attempt_key: u32) -> bool {
        self.fatal.contains(&attempt_key)
    }
}

/// Names an arrival or, with none, whatever the stream has in the table.
pub fn work_key(stream: &StreamId, arrival: Option<&Entry>) -> u32 {
    let id = arrival.map_or("", |entry| &entry.meta.event_id);
    murmur2::murmur2(
        id.as_bytes(),
        murmur2::murmur2(stream.as_str().as_bytes(), 0),
    )
}

/// It changes with each recorded failure, so that an operator's retry is tried.
pub fn attempt_key(stream: &StreamId, entry: &Entry) -> u32 {
    let failed_at = entry
        .status
        .failed_at
        .map_or(0, |time| time.timestamp_millis());
    murmur2::murmur2(&failed_at.to_le_bytes(), work_key(stream, Some(entry)))
}
