//! The streams that wait in one lane, and how many of them make a transaction.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::inbox::entry::StreamId;

/// A size that was cut doubles so often, until it is whole again.
const REGROWTH: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub struct Queue {
    /// Oldest first.
    pub streams: VecDeque<StreamId>,
    /// Until then, a transaction starts only if it is full.
    pub linger_until: Option<Instant>,
    /// How many of its reruns have failed since one committed.
    pub failed_reruns: u32,
    whole_size: usize,
    /// The size that it was last cut to, and when.
    cut: Option<(usize, Instant)>,
}

impl Queue {
    pub fn new(size: usize) -> Self {
        Self {
            streams: VecDeque::new(),
            linger_until: None,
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

    pub fn is_ready(&self, now: Instant) -> bool {
        let lingers = self.linger_until.is_some_and(|time| now < time);
        self.streams.len() >= if lingers { self.size(now) } else { 1 }
    }
}

#[test]
fn a_size_that_was_cut_grows_back() {
    let (mut queue, start) = (Queue::new(256), Instant::now());
    queue.cut(16, start);
    queue.cut(64, start);
    let sizes =
        [0, 29, 30, 60, 120, 86_400].map(|later| queue.size(start + Duration::from_secs(later)));
    assert_eq!(sizes, [16, 16, 32, 64, 256, 256]);
}
