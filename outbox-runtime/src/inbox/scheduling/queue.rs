//! The streams that wait in one lane, and how many of them make a transaction.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::job::Lane;
use crate::inbox::entry::StreamId;

/// A size that was cut doubles so often, until it is whole again.
const REGROWTH: Duration = Duration::from_secs(30);
/// With enough streams for so many transactions, the first waits no longer.
const MOST_WAITING: usize = 4;

#[derive(Debug)]
pub struct Queue {
    /// Oldest first, each with the time until which it may wait for others.
    streams: VecDeque<(StreamId, Instant)>,
    linger: Duration,
    taken_at: Option<Instant>,
    /// How many of its reruns have failed since one committed.
    pub failed_reruns: u32,
    whole_size: usize,
    /// The size that it was last cut to, and when.
    cut: Option<(usize, Instant)>,
}

impl Queue {
    pub fn new(size: usize, linger: Duration) -> Self {
        Self {
            streams: VecDeque::new(),
            linger,
            taken_at: None,
            failed_reruns: 0,
            whole_size: size,
            cut: None,
        }
    }

    pub fn size(&self, now: Instant) -> usize {
        self.cut.map_or(self.whole_size, |(size, at)| {
            let doublings = (now - at).div_duration_f64(REGROWTH) as u32;
            size.saturating_mul(2_usize.saturating_pow(doublings))
                .min(self.whole_size)
        })
    }

    pub fn cut(&mut self, size: usize, now: Instant) {
        self.cut = Some((size.clamp(1, self.size(now)), now));
    }

    /// Under a steady load, a stream that is new waits for other streams and for its own next events.
    pub fn push(&mut self, stream: StreamId, is_new: bool, now: Instant) {
        let is_steady =
            !self.streams.is_empty() || self.taken_at.is_some_and(|time| now < time + self.linger);
        self.streams
            .push_back((stream, now + self.linger * u32::from(is_new && is_steady)));
    }

    pub fn due_at(&self) -> Option<Instant> {
        self.streams.front().map(|(_, time)| *time)
    }

    pub fn is_ready(&self, now: Instant) -> bool {
        self.due_at().is_some_and(|time| time <= now)
            || self.streams.len() / MOST_WAITING >= self.size(now)
    }

    pub fn take(&mut self, now: Instant) -> Vec<StreamId> {
        self.taken_at = Some(now);
        let count = self.size(now).min(self.streams.len());
        self.streams
            .drain(..count)
            .map(|(stream, _)| stream)
            .collect()
    }
}

/// The queue of each lane that has been used.
#[derive(Debug)]
pub struct Queues {
    pub by_lane: BTreeMap<Lane, Queue>,
    batch: usize,
    linger: Duration,
}

impl Queues {
    pub fn new(batch: usize, linger: Duration) -> Self {
        Self {
            by_lane: BTreeMap::new(),
            batch,
            linger,
        }
    }

    pub fn of(&mut self, lane: Lane) -> &mut Queue {
        self.by_lane
            .entry(lane)
            .or_insert_with(|| match lane.is_shared() {
                true => Queue::new(self.batch, self.linger),
                false => Queue::new(1, Duration::ZERO),
            })
    }
}

#[test]
fn a_size_that_was_cut_grows_back() {
    let (mut queue, start) = (Queue::new(256, Duration::ZERO), Instant::now());
    queue.cut(16, start);
    queue.cut(64, start);
    let sizes =
        [0, 29, 30, 60, 120, 86_400].map(|later| queue.size(start + Duration::from_secs(later)));
    assert_eq!(sizes, [16, 16, 32, 64, 256, 256]);
}
