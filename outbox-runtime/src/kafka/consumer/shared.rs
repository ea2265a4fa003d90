//! What the consumer's threads share with the rest of the inbox.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Notify, watch};

use super::offsets::OffsetTracker;
use crate::model::offsets::TopicPartition;

pub struct Shared {
    offsets: Mutex<OffsetTracker>,
    changed: Condvar,
    stopped: AtomicBool,
    /// Partitions have been assigned.
    pub assigned: Notify,
    /// The group's offsets as the database last had them; `None` until that is known.
    pub stored: watch::Sender<Option<HashMap<TopicPartition, i64>>>,
}

impl Shared {
    pub fn new(most_records: usize, most_bytes: usize) -> Self {
        let offsets = Mutex::new(OffsetTracker::new(most_records, most_bytes));
        Self {
            offsets,
            changed: Condvar::new(),
            stopped: AtomicBool::new(false),
            assigned: Notify::new(),
            stored: watch::Sender::new(None),
        }
    }

    pub fn offsets(&self) -> MutexGuard<'_, OffsetTracker> {
        self.offsets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn change(&self, change: impl FnOnce(&mut OffsetTracker)) {
        change(&mut self.offsets());
        self.changed.notify_all();
    }

    pub fn stop(&self) {
        self.change(|_| self.stopped.store(true, Ordering::SeqCst));
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::SeqCst)
    }

    /// Blocks while `condition` holds, until the timeout or the stop. Returns whether it still does.
    pub fn wait_while(
        &self,
        timeout: Duration,
        condition: impl Fn(&OffsetTracker) -> bool,
    ) -> bool {
        let waiting = |offsets: &mut OffsetTracker| condition(offsets) && !self.is_stopped();
        let waited = self
            .changed
            .wait_timeout_while(self.offsets(), timeout, waiting);
        condition(&waited.unwrap_or_else(PoisonError::into_inner).0)
    }
}
