//! Chooses the partition to take the next record from: that with the oldest event at its head.
//!
//! librdkafka advances partitions by equal bytes, so a topic with small events would run far ahead of
//! the others, and its events would all be parked. This is only a hint: the cursors decide the order.
//! Synchronous, and handed the time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A partition that has nothing at hand, and has not said that it is at its end, is waited for so long.
const MAX_WAIT_MS: i64 = 1000;
/// An event this young waits for no other partition. There is no backlog then, and latency counts.
const RECENT_MS: i64 = 1000;

/// An event's time in milliseconds since 1970, and then its sequence.
pub type EventTime = (i64, i64);

pub enum Polled<T> {
    Record(EventTime, T),
    /// The partition holds nothing after what was polled before.
    End,
}

/// What is known of one partition.
pub struct Head<T> {
    record: Option<(EventTime, T)>,
    /// With no record at hand, the others wait for one until then.
    awaited_until: i64,
}

impl<T> Head<T> {
    pub fn new(now_ms: i64) -> Self {
        Self {
            record: None,
            awaited_until: now_ms + MAX_WAIT_MS,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.record.is_none()
    }

    fn fill(&mut self, mut poll: impl FnMut() -> Option<Polled<T>>) -> Option<EventTime> {
        while self.record.is_none() {
            match poll()? {
                Polled::Record(time, record) => self.record = Some((time, record)),
                Polled::End => self.awaited_until = i64::MIN,
            }
        }
        self.record.as_ref().map(|(time, _)| *time)
    }
}

/// Gives records to `take`, oldest first, until it returns `false` or none may go. Both closures get
/// the index of a head.
pub fn merge<T>(
    heads: &mut [&mut Head<T>],
    now_ms: i64,
    mut poll: impl FnMut(usize) -> Option<Polled<T>>,
    mut take: impl FnMut(usize, T) -> bool,
) {
    let (mut oldest, mut is_waiting) = (BinaryHeap::new(), false);
    let mut to_fill = 0..heads.len();
    loop {
        for index in to_fill {
            match heads[index].fill(|| poll(index)) {
                Some(time) => oldest.push(Reverse((time, index))),
                None => is_waiting |= now_ms < heads[index].awaited_until,
            }
        }
        let Some(Reverse(((time, _), index))) = oldest.pop() else {
            return;
        };
        if is_waiting && time < now_ms - RECENT_MS {
            return;
        }
        let head = std::mem::replace(heads[index], Head::new(now_ms));
        if !head.record.is_some_and(|(_, record)| take(index, record)) {
            return;
        }
        to_fill = index..index + 1;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    const END: i64 = -1;

    /// Each record is its own time.
    fn merged(heads: &mut [Head<i64>; 2], now_ms: i64, fetched: [&[i64]; 2]) -> Vec<i64> {
        let mut queues = fetched.map(|times| VecDeque::from(times.to_vec()));
        let poll = |index: usize| {
            Some(match queues[index].pop_front()? {
                END => Polled::End,
                time => Polled::Record((time, 0), time),
            })
        };
        let mut taken = Vec::new();
        merge(&mut heads.each_mut(), now_ms, poll, |_, time| {
            taken.push(time);
            true
        });
        taken
    }

    #[test]
    fn a_backlog_waits_for_a_partition_until_it_ends() {
        let heads = &mut [Head::new(9000), Head::new(9000)];
        assert_eq!(merged(heads, 9000, [&[1, 4], &[2, 3]]), [1, 2, 3]);
        assert!(merged(heads, 9100, [&[], &[]]).is_empty());
        assert_eq!(merged(heads, 9200, [&[6, 7], &[5, END]]), [4, 5, 6, 7]);
    }

    #[test]
    fn a_partition_that_gives_nothing_is_waited_for_once() {
        let heads = &mut [Head::new(9000), Head::new(9000)];
        assert!(merged(heads, 9000, [&[1], &[]]).is_empty());
        assert_eq!(merged(heads, 9000 + MAX_WAIT_MS, [&[2], &[]]), [1, 2]);
        assert_eq!(merged(heads, 9001 + MAX_WAIT_MS, [&[3], &[]]), [3]);
    }

    #[test]
    fn a_recent_event_waits_for_nothing() {
        let heads = &mut [Head::new(9000), Head::new(9000)];
        assert_eq!(merged(heads, 9000, [&[8990], &[]]), [8990]);
    }
}
