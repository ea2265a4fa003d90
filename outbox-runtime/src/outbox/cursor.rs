//! How far the relay has got in the table. Synchronous, and handed what the database has said.
//!
//! A position can become visible after a higher one, so "above the last one seen" loses events. The
//! cursor therefore keeps each such hole until its writer cannot commit.

use std::collections::VecDeque;

use range_set_blaze::RangeSetBlaze;

pub type Positions = RangeSetBlaze<i64>;

/// Lower than any position.
pub const START: i64 = i64::MIN + 1;
/// The most by which the positions of one stretch differ. The view of the events relies on it.
pub const STRETCH: i64 = 1023;

pub fn between(first: i64, last: i64) -> Positions {
    Positions::from_iter([first..=last])
}

/// The highest position that is not among these, of which the last range has no end.
pub fn last_dealt_with(open: &Positions) -> i64 {
    open.ranges()
        .next_back()
        .map_or(i64::MAX, |range| range.start().saturating_sub(1))
}

pub struct Cursor {
    /// The positions that may yet get a row, or whose rows no checkpoint has.
    open: Positions,
    /// The same as the database has them, which is more.
    stored: Positions,
    /// The highest position at which a row has been found.
    pub seen: i64,
}

/// What the database is to be told, all or nothing.
pub struct Checkpoint {
    /// The first and last position of each, and how many rows it has.
    pub stretches: Vec<[i64; 3]>,
    /// Rows that were sent after the cursor had passed them.
    pub late: Vec<i64>,
    /// The cursor's ranges that go, each by its last position.
    pub removed: Vec<i64>,
    /// Those that are new or have changed.
    pub changed: Vec<[i64; 2]>,
    dealt_with: Positions,
    stored: Positions,
}

impl Cursor {
    pub fn new(stored: Positions) -> Self {
        Self {
            open: stored.clone(),
            seen: last_dealt_with(&stored),
            stored,
        }
    }

    /// What a read must ask for, in one snapshot.
    pub fn wanted(&self, taken: &Positions) -> Positions {
        &self.open - taken
    }

    /// Takes what a read has found among the positions that it has looked at. Gives the holes that it
    /// has shown to be empty for good, if no writer of a position up to `settled` was open when it began.
    pub fn note_read(
        &mut self,
        looked_at: &Positions,
        found: &Positions,
        settled: i64,
    ) -> Positions {
        self.seen = self.seen.max(found.last().unwrap_or(i64::MIN));
        (looked_at & between(i64::MIN, settled.min(self.seen))) - found
    }

    pub fn close(&mut self, holes: &Positions) {
        self.open = &self.open - holes;
    }

    /// For rows that Kafka has, which are sorted, and for rows that wait behind a block.
    pub fn checkpoint(&self, sent: &[i64], held: &[i64]) -> Checkpoint {
        let before = last_dealt_with(&self.stored);
        let (late, mut new) = sent.split_at(sent.partition_point(|position| *position <= before));
        let mut stretches = Vec::new();
        while let Some(&first) = new.first() {
            let count = new.partition_point(|position| position - first <= STRETCH);
            stretches.push([first, new[count - 1], count as i64]);
            new = &new[count..];
        }
        let dealt_with = Positions::from_iter(sent.iter().chain(held));
        let cursor = before.max(dealt_with.last().unwrap_or(before));
        let stored = (&self.open - &dealt_with) | between(cursor + 1, i64::MAX);
        let ranges = |set: &Positions| {
            Vec::from_iter(set.ranges().map(|range| [*range.start(), *range.end()]))
        };
        let (old, mut changed) = (ranges(&self.stored), ranges(&stored));
        let is_gone = |last: &i64| {
            changed
                .binary_search_by_key(last, |range| range[1])
                .is_err()
        };
        let removed = old.iter().map(|range| range[1]).filter(is_gone).collect();
        changed.retain(|range| old.binary_search(range).is_err());
        Checkpoint {
            stretches,
            late: late.to_vec(),
            removed,
            changed,
            dealt_with,
            stored,
        }
    }

    /// The database has taken it. No other may have been made meanwhile.
    pub fn stored(&mut self, checkpoint: Checkpoint) {
        (self.open, self.stored) = (&self.open - checkpoint.dealt_with, checkpoint.stored);
    }
}

/// Three readings, taken in this order.
#[derive(Clone, Copy, Debug)]
pub struct Horizon {
    /// The last position drawn.
    pub last_position: i64,
    /// A fresh transaction number, above that of every writer of those positions.
    pub fresh: i64,
    /// Every transaction with a lower number has ended.
    pub oldest_running: i64,
}

/// The position up to which no writer is still at work.
pub struct LowWatermark {
    pub value: i64,
    waiting: VecDeque<Horizon>,
}

impl LowWatermark {
    pub fn new() -> Self {
        Self {
            value: i64::MIN,
            waiting: VecDeque::new(),
        }
    }

    pub fn observe(&mut self, horizon: Horizon) -> i64 {
        // Behind a transaction that stays open for days, the first few and the latest will do.
        self.waiting.truncate(63);
        self.waiting.push_back(horizon);
        let ended = |earlier: &mut Horizon| earlier.fresh <= horizon.oldest_running;
        while let Some(earlier) = self.waiting.pop_front_if(ended) {
            self.value = earlier.last_position;
        }
        self.value
    }
}

#[cfg(test)]
mod tests;
