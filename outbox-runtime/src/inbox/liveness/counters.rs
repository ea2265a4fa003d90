//! Finds out that the database has gone back in time under a running inbox. A pool reconnects to a
//! promoted replica without a sign, and a dump can be restored without a restart.
//!
//! Each transaction advances a counter in its worker's row, and first checks that every worker's
//! row still has what this instance has committed.

use parking_lot::{Mutex, MutexGuard};
use std::collections::HashMap;

use tokio_util::sync::CancellationToken;

pub struct Counters {
    /// Names this process's run in the workers' table.
    pub instance: String,
    /// The database has lost a commit, so all that was read must be read again.
    pub went_back: CancellationToken,
    values: Mutex<CounterValues>,
}

#[derive(Default)]
struct CounterValues {
    last_worker: i32,
    last_value: i64,
    committed: HashMap<i32, i64>,
}

/// A counter's next value, and what the counters must be by now.
pub struct Advance {
    pub worker: i32,
    pub value: i64,
    expected: HashMap<i32, i64>,
}

impl Counters {
    pub fn new(instance: String) -> Self {
        Self {
            instance,
            went_back: CancellationToken::new(),
            values: Mutex::default(),
        }
    }

    pub fn new_worker(&self) -> i32 {
        let mut values = self.values();
        values.last_worker += 1;
        values.last_worker
    }

    pub fn next(&self, worker: i32) -> Advance {
        let mut values = self.values();
        values.last_value += 1;
        Advance {
            worker,
            value: values.last_value,
            expected: values.committed.clone(),
        }
    }

    /// `stored` must have been read after `advance` was taken.
    pub fn are_intact(&self, advance: &Advance, stored: &[(i32, i64)]) -> bool {
        let is_kept = |(worker, value): (&i32, &i64)| {
            stored.iter().any(|row| row.0 == *worker && row.1 >= *value)
        };
        if !advance.expected.iter().all(is_kept) {
            self.went_back.cancel();
        }
        !self.went_back.is_cancelled()
    }

    pub fn committed(&self, advance: Advance) {
        self.values()
            .committed
            .insert(advance.worker, advance.value);
    }

    fn values(&self) -> MutexGuard<'_, CounterValues> {
        self.values.lock()
    }
}
