//! Whether an inbox can work just now.

use parking_lot::{Mutex, MutexGuard};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A live view of an inbox and its clones, for a health or readiness check.
#[derive(Clone, Debug, Default)]
pub struct InboxHealth(Arc<Mutex<Conditions>>);

#[derive(Debug, Default)]
struct Conditions {
    running: usize,
    /// How many of those have joined the group and started on their partitions.
    reading: usize,
    /// By the task that has met it, so that one's success does not hide another's failure.
    database: BTreeMap<String, String>,
    kafka: Option<String>,
}

impl InboxHealth {
    /// Why the inbox cannot work just now: it is not running, it has yet to join its group and start
    /// on its partitions, or its database or Kafka is out of reach. A later rebalance is no such
    /// problem. Nor is an event that is dead or parked, or a
    /// topic that does not exist yet, since a restart would not help.
    pub fn problem(&self) -> Option<String> {
        let state = self.conditions();
        let stopped = || (state.running == 0).then(|| "the inbox is not running".to_owned());
        let starting = || {
            (state.reading < state.running).then(|| {
                "the inbox is not reading: it is joining its group, starting on its partitions or stopping".to_owned()
            })
        };
        state
            .database
            .values()
            .next()
            .cloned()
            .or_else(|| state.kafka.clone())
            .or_else(stopped)
            .or_else(starting)
    }

    pub(super) fn running(&self) -> Running {
        let mut conditions = self.conditions();
        conditions.running += 1;
        conditions.database.clear();
        Running(self.clone())
    }

    pub(super) fn reading(&self) -> Reading {
        self.conditions().reading += 1;
        Reading(self.clone())
    }

    pub(super) fn set_database(&self, task: &str, problem: Option<String>) {
        let database = &mut self.conditions().database;
        match problem {
            Some(problem) => database.insert(task.to_owned(), problem),
            None => database.remove(task),
        };
    }

    pub(super) fn set_kafka(&self, problem: Option<String>) {
        self.conditions().kafka = problem;
    }

    fn conditions(&self) -> MutexGuard<'_, Conditions> {
        self.0.lock()
    }
}

/// The inbox counts as running until this is dropped.
pub struct Running(InboxHealth);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.conditions().running -= 1;
    }
}

/// The inbox counts as reading until this is dropped.
pub struct Reading(InboxHealth);

impl Drop for Reading {
    fn drop(&mut self) {
        self.0.conditions().reading -= 1;
    }
}
