//! Which positions may still hold a row to send.
//!
//! A position can become visible after a higher one, so "above the last one seen" loses events.
//! Reading from the head is right, but slow behind an old snapshot. So each read asks, in one
//! snapshot, for every position that has not been seen and may yet appear. That gives what the
//! head would, without walking past what is in flight or done.

use std::collections::VecDeque;

use super::poll_schedule::ReadPlan;
use crate::relay::rows::{Horizon, Range, ReadRequest};
use crate::wire::outgoing::Position;

/// Beyond this, the oldest ranges are read as one.
const MAX_RANGES: usize = 128;

pub struct Scan {
    /// Read, and neither marked nor held yet. Sorted.
    taken: Vec<Position>,
    open: Vec<Range>,
}

impl Scan {
    pub fn new() -> Self {
        Self {
            taken: Vec::new(),
            open: vec![(i64::MIN, i64::MAX)],
        }
    }

    pub fn taken(&self) -> usize {
        self.taken.len()
    }

    /// The lowest position that the next read would ask for.
    pub fn lowest_open(&self) -> i64 {
        let firsts = self.open.iter().map(|range| range.0);
        firsts.min().unwrap_or(i64::MAX)
    }

    /// Rows in the range may have become pending again. Never call this while a read is running.
    pub fn reopen(&mut self, range: Range) {
        self.open.push(range);
    }

    /// The rows are no longer pending in the table.
    pub fn finish(&mut self, mut positions: Vec<Position>) {
        positions.sort_unstable();
        let mut finished = positions.iter().peekable();
        self.taken.retain(|taken| {
            while finished.next_if(|position| *position < taken).is_some() {}
            finished.peek() != Some(&taken)
        });
    }

    /// The rows are still pending, and are to be read again.
    pub fn give_back(&mut self, positions: Vec<Position>) {
        let ranges = positions.iter().map(|each| (each.number, each.number));
        self.open.extend(ranges);
        self.finish(positions);
    }

    pub fn begin_read(&mut self, read: ReadPlan) -> ReadRequest {
        if read.from_head {
            self.reopen((i64::MIN, i64::MAX));
        }
        self.open.sort_unstable();
        self.open.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        if let Some(excess) = self.open.len().checked_sub(MAX_RANGES) {
            self.open[excess].0 = self.open[0].0;
            self.open.drain(..excess);
        }
        self.open = without(&self.open, &self.taken);
        ReadRequest {
            ranges: self.open.clone(),
            taken: self.taken.clone(),
            limit: read.limit,
            backlog: read.backlog,
            from_head: read.from_head,
        }
    }

    /// `found` is sorted, and `complete` says that nothing more was there. No position up to
    /// `low_watermark` could still appear when the read began.
    pub fn end_read(&mut self, found: &[Position], complete: bool, low_watermark: i64) {
        self.taken.extend(found);
        // Two sorted runs, which this sort merges in one pass.
        self.taken.sort();
        self.open = without(&self.open, found);
        let looked_at = match found.last() {
            _ if complete => i64::MAX,
            Some(last) => last.number,
            None => return,
        };
        let closed = low_watermark.min(looked_at);
        self.open.retain_mut(|range| {
            range.0 = range.0.max(closed.saturating_add(1));
            range.1 > closed
        });
    }
}

fn without(ranges: &[Range], sorted: &[Position]) -> Vec<Range> {
    let mut numbers = sorted.iter().map(|position| position.number).peekable();
    let mut rest = Vec::new();
    for &(first, last) in ranges {
        let mut next = Some(first);
        while let Some(number) = numbers.next_if(|number| *number <= last) {
            if let Some(first) = next.filter(|first| *first <= number) {
                rest.extend((first < number).then(|| (first, number - 1)));
                next = number.checked_add(1);
            }
        }
        rest.extend(
            next.filter(|first| *first <= last)
                .map(|first| (first, last)),
        );
    }
    rest
}

/// The position up to which no writer is still at work.
#[derive(Default)]
pub struct LowWatermark {
    value: i64,
    waiting: VecDeque<Horizon>,
}

impl LowWatermark {
    pub fn observe(&mut self, horizon: Horizon) -> i64 {
        // Behind a transaction that stays open for days, the first few and the latest will do.
        self.waiting.truncate(15);
        self.waiting.push_back(horizon);
        let ended = |earlier: &mut Horizon| earlier.fresh <= horizon.oldest_running;
        while let Some(earlier) = self.waiting.pop_front_if(ended) {
            self.value = earlier.last_position;
        }
        self.value
    }
}
