//! The settings that decisions depend on, and what is known at the moment of deciding.

use super::{Time, span};
use backon::{BackoffBuilder, ExponentialBuilder};
use std::collections::BTreeSet;
use std::time::Duration;

/// When a failed event is tried again: by default after 1, 2, 4, 8 and 16 seconds, with jitter.
///
/// ```
/// # use outbox_runtime::inbox::Retry;
/// # use std::time::Duration;
/// let patient = Retry::default().times(20).cap(Duration::from_secs(600));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Retry {
    times: u32,
    first: Duration,
    cap: Duration,
    jitter: bool,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            times: 5,
            first: Duration::from_secs(1),
            cap: Duration::from_secs(30),
            jitter: true,
        }
    }
}

impl Retry {
    /// How many retries follow the first attempt before the event is dead. Default: 5.
    #[must_use]
    pub fn times(self, times: u32) -> Self {
        Self { times, ..self }
    }

    /// The first delay. Each later one is twice the one before. Default: 1 second.
    #[must_use]
    pub fn first(self, first: Duration) -> Self {
        Self { first, ..self }
    }

    /// The longest delay, jitter included. Default: 30 seconds.
    #[must_use]
    pub fn cap(self, cap: Duration) -> Self {
        Self { cap, ..self }
    }

    /// Whether each delay is stretched at random to at most twice its length, so that events
    /// that failed together do not return together. Default: on.
    #[must_use]
    pub fn jitter(self, jitter: bool) -> Self {
        Self { jitter, ..self }
    }

    /// The wait after so many failed attempts, or `None` if they were the last.
    pub(crate) fn delay(&self, failures: u32, seed: u64) -> Option<Duration> {
        let plain = ExponentialBuilder::new()
            .with_min_delay(self.first)
            .with_max_delay(self.cap)
            .with_jitter_seed(seed)
            .without_max_times();
        let backoff = if self.jitter {
            plain.with_jitter()
        } else {
            plain
        };
        // Any delay has reached the cap after so many doublings.
        let doublings = failures.saturating_sub(1).min(100) as usize;
        let delay = backoff
            .build()
            .nth(doublings)
            .filter(|_| failures <= self.times)?;
        Some(delay.min(self.cap))
    }
}

#[derive(Clone, Debug)]
pub struct Rules {
    /// The subscription.
    pub topics: BTreeSet<String>,
    /// Topics whose producers send no `previous` and count from 0.
    pub from_zero: BTreeSet<String>,
    pub retry: Retry,
    pub gap_window: Duration,
    pub skip_gaps: bool,
    /// How long a gap in old history is waited for, if such gaps are skipped.
    pub join_wait: Option<Duration>,
    pub go_on_after_dead: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            topics: BTreeSet::new(),
            from_zero: BTreeSet::new(),
            retry: Retry::default(),
            gap_window: Duration::from_secs(300),
            skip_gaps: false,
            join_wait: None,
            go_on_after_dead: false,
        }
    }
}

impl Rules {
    pub fn first_sequence(&self, topic: &str) -> i64 {
        i64::from(!self.from_zero.contains(topic))
    }

    pub fn window_end(&self, start: Time) -> Time {
        start + span(self.gap_window)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct DecisionContext<'a> {
    pub rules: &'a Rules,
    pub now: Time,
    /// The group has dealt with every record that its topics held at this time.
    pub caught_up: Option<Time>,
    /// When the consumer first ran with leave to join mid-history.
    pub joined: Option<Time>,
    /// For jitter.
    pub seed: u64,
}
