//! How many streams are worth a transaction.
//!
//! A transaction costs a dozen round trips, and a quick handler one. So under a steady load of quick
//! handlers, spreading a few events over all the workers would spend most of the time on transactions.

use std::time::{Duration, Instant};

/// About the most that an event waits for others, and again for their handlers.
pub const LINGER: Duration = Duration::from_millis(20);
const MEASURE_FOR: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub struct Grouping {
    since: Instant,
    streams: usize,
    handling: Duration,
    size: usize,
}

impl Grouping {
    pub fn new(now: Instant) -> Self {
        Self {
            since: now,
            streams: 0,
            handling: Duration::ZERO,
            size: 1,
        }
    }

    pub fn committed(&mut self, streams: usize, handling: Duration, now: Instant) {
        self.streams += streams;
        self.handling += handling;
        let elapsed = now - self.since;
        if elapsed >= MEASURE_FOR {
            let share = LINGER.div_duration_f64(elapsed.max(self.handling));
            *self = Self {
                size: ((self.streams as f64 * share) as usize).max(1),
                ..Self::new(now)
            };
        }
    }

    /// As many as have lately come within [`LINGER`], or been handled within it if that is fewer.
    pub fn size(&self, now: Instant) -> usize {
        if now < self.since + MEASURE_FOR * 2 {
            self.size
        } else {
            1
        }
    }
}

#[test]
fn only_a_steady_load_of_quick_handlers_is_grouped() {
    let (start, millis) = (Instant::now(), Duration::from_millis);
    let after_a_second = |every: u64, handling: Duration| {
        let mut grouping = Grouping::new(start);
        for time in (every..=1000).step_by(every as usize) {
            grouping.committed(1, handling, start + millis(time));
        }
        [1000, 2000].map(|time| grouping.size(start + millis(time)))
    };
    assert_eq!(after_a_second(1, millis(1) / 10), [20, 1]);
    assert_eq!(after_a_second(1, millis(8)), [2, 1]);
    assert_eq!(after_a_second(1, millis(50)), [1, 1]);
    assert_eq!(after_a_second(50, millis(1) / 10), [1, 1]);
}
