//! Finds out that the database has gone back in time under a running inbox. A pool reconnects to a
//! promoted replica without a sign, and a dump can be restored without a restart.
//!
//! Each transaction adds one to a counter in its worker's row, so a row that has less than this
//! instance has committed shows the loss.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicI32, Ordering};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub struct Counters {
    /// Names this process's run in the workers' table.
    pub instance: String,
    /// The database has lost a commit, so all that was read must be read again.
    pub went_back: CancellationToken,
    next_worker: AtomicI32,
    committed: Mutex<HashMap<i32, i64>>,
}

impl Counters {
    pub fn new(instance: String) -> Self {
        Self {
            instance,
            went_back: CancellationToken::new(),
            next_worker: AtomicI32::new(1),
            committed: Mutex::default(),
        }
    }

    pub fn new_worker(&self) -> i32 {
        self.next_worker.fetch_add(1, Ordering::Relaxed)
    }

    /// For the counter that a transaction has just advanced.
    pub fn check_own(&self, worker: i32, advanced: i64) -> sqlx::Result<()> {
        let committed = self.committed.lock().get(&worker).copied();
        self.require(Some(advanced) > committed)
    }

    /// `read` is first polled once it is settled what the counters must be.
    pub async fn check_all(
        &self,
        read: impl Future<Output = sqlx::Result<HashMap<i32, i64>>>,
    ) -> sqlx::Result<()> {
        let expected = self.committed.lock().clone();
        let stored = read.await?;
        self.require(
            expected
                .iter()
                .all(|(worker, value)| stored.get(worker) >= Some(value)),
        )
    }

    pub fn committed(&self, worker: i32, counter: i64) {
        self.committed.lock().insert(worker, counter);
    }

    fn require(&self, is_intact: bool) -> sqlx::Result<()> {
        if !is_intact {
            self.went_back.cancel();
        }
        match self.went_back.is_cancelled() {
            true => Err(io::Error::other("the database has gone back in time").into()),
            false => Ok(()),
        }
    }
}
