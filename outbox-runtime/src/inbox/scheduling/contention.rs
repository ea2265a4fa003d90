//! How long a deadlock between batches counts.
//!
//! Batches whose handlers update the same rows deadlock. While that counts, one batch runs at a time and
//! the other workers take single events, which is several times slower. So it counts briefly at first, and
//! longer each time that it comes straight back.

use std::time::{Duration, Instant};

const SHORTEST: Duration = Duration::from_secs(30);
const LONGEST: Duration = Duration::from_mins(10);

#[derive(Debug, Default)]
pub struct Contention {
    /// When it was last met, and for how long it counts from then.
    last: Option<(Instant, Duration)>,
}

impl Contention {
    pub fn counts(&self, now: Instant) -> bool {
        self.last.is_some_and(|(at, period)| now < at + period)
    }

    pub fn met(&mut self, now: Instant) {
        let period = match self.last {
            // Other batches were already running.
            Some((_, period)) if self.counts(now) => period,
            Some((at, period)) if now < at + period * 2 => (period * 2).min(LONGEST),
            _ => SHORTEST,
        };
        self.last = Some((now, period));
    }
}

#[test]
fn it_counts_longer_only_while_it_comes_straight_back() {
    let (mut contention, mut now) = (Contention::default(), Instant::now());
    assert!(!contention.counts(now));
    let mut counts_for = |pause: u64| {
        now += Duration::from_secs(pause);
        for _batch in 0..8 {
            contention.met(now);
        }
        let began = now;
        while contention.counts(now) {
            now += Duration::from_secs(1);
        }
        (now - began).as_secs()
    };
    let periods = [0, 1, 59, 1, 1, 1, 599, 600, 30].map(&mut counts_for);
    assert_eq!(periods, [30, 60, 120, 240, 480, 600, 600, 30, 30]);
}
