//! Keeps the relay's connection out of the pool from one read to the next. In the pool a read would
//! queue behind the service's own work, and be followed by a ping.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A connection that was idle for longer may have been dropped on the way, without a word.
const TRUSTED_FOR: Duration = Duration::from_secs(30);

pub struct KeptConnection<DB: sqlx::Database>(Mutex<Option<(DB::Connection, i64, Instant)>>);

impl<DB: sqlx::Database> Default for KeptConnection<DB> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<DB: sqlx::Database> KeptConnection<DB> {
    /// Only one that was used lately, in this term.
    pub fn take(&self, term: i64) -> Option<DB::Connection> {
        let kept = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        let (connection, kept_in, since) = kept?;
        (kept_in == term && since.elapsed() < TRUSTED_FOR).then_some(connection)
    }

    pub fn put(&self, term: i64, connection: DB::Connection) {
        let mut place = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *place = Some((connection, term, Instant::now()));
    }
}
