//! When to put marks off, and when to catch up with them.
//!
//! Marking a row costs the database more than reading it. So during a backlog a batch gets a receipt,
//! which is settled later by marking its rows. Until then they are pending in the table, and no read
//! may reach down to them.

use std::time::{Duration, Instant};

use crate::wire::outgoing::Position;

/// Settling takes about as long again, and after a crash the next leader does that before it sends.
const LONGEST_PUT_OFF: Duration = Duration::from_secs(10);
/// Below this a receipt saves next to nothing.
const LEAST_ROWS: usize = 100;

/// What the next reads need.
#[derive(Clone, Copy)]
pub struct Reads {
    pub backlog: bool,
    /// The lowest position that one may ask for.
    pub from: i64,
}

#[derive(Default)]
pub struct Receipts {
    /// When the first of those not settled yet was written, and the highest position in any.
    unsettled: Option<(Instant, i64)>,
    writing: usize,
    /// No more are written until all are settled.
    closed: bool,
    settling: bool,
}

impl Receipts {
    pub fn is_empty(&self) -> bool {
        self.unsettled.is_none()
    }

    /// Whether a read from this position would find rows that have a receipt.
    pub fn reach(&self, from: i64) -> bool {
        self.unsettled.is_some_and(|(_, highest)| from <= highest)
    }

    /// Whether these acknowledged rows get a receipt. If so, it is taken as being written.
    pub fn begin_write(&mut self, sorted: &[Position], reads: Reads, now: Instant) -> bool {
        let last = sorted.last().map_or(i64::MAX, |last| last.number);
        if self.closed || !reads.backlog || sorted.len() < LEAST_ROWS || reads.from <= last {
            return false;
        }
        let (_, highest) = self.unsettled.get_or_insert((now, last));
        *highest = last.max(*highest);
        self.writing += 1;
        true
    }

    pub fn end_write(&mut self) {
        self.writing -= 1;
    }

    /// Whether to settle them all now. If so, that is taken as begun.
    pub fn begin_settling(&mut self, reads: Reads, now: Instant) -> bool {
        let Some((since, _)) = self.unsettled else {
            return false;
        };
        self.closed |= !reads.backlog || self.reach(reads.from) || since + LONGEST_PUT_OFF <= now;
        let begins = self.closed && self.writing == 0 && !self.settling;
        self.settling |= begins;
        begins
    }

    pub fn end_settling(&mut self) {
        *self = Self::default();
    }
}
