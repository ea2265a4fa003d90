//! An inbox's settings, and their defaults.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use outbox_contracts::EventInfo;

use super::entry::Entry;
use crate::backoff;
use crate::time::{Time, time_delta};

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
        let earlier = failures.saturating_sub(1) as usize;
        (failures <= self.times)
            .then(|| backoff::delay(self.first, self.cap, earlier, self.jitter.then_some(seed)))
    }
}

#[derive(Clone, Debug)]
pub struct Rules {
    /// The subscription.
    pub topics: BTreeSet<String>,
    /// The event types that have a handler.
    pub handled: Vec<EventInfo>,
    /// Topics on which a handler takes every type.
    pub any_on: BTreeSet<String>,
    /// Topics whose producers send no `previous` and count from 0.
    pub from_zero: BTreeSet<String>,
    /// Topics whose sequences are ignored.
    pub unsequenced: BTreeSet<String>,
    pub retry: Retry,
    pub gap_window: Duration,
    pub skip_gaps: bool,
    /// How long a gap in old history is waited for, if such gaps are skipped.
    pub join_wait: Option<Duration>,
    pub go_on_after_dead: bool,
    pub hold_unhandled: bool,
    /// Types that the user does not want, or all that have no handler.
    pub ignored_types: BTreeSet<String>,
    pub ignore_unhandled: bool,
    /// By topic. An earlier release may have forgotten the id of an event from before then.
    pub forgotten_before: HashMap<String, Time>,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            topics: BTreeSet::new(),
            handled: Vec::new(),
            any_on: BTreeSet::new(),
            from_zero: BTreeSet::new(),
            unsequenced: BTreeSet::new(),
            retry: Retry::default(),
            gap_window: Duration::from_secs(300),
            skip_gaps: false,
            join_wait: None,
            go_on_after_dead: false,
            hold_unhandled: false,
            ignored_types: BTreeSet::new(),
            ignore_unhandled: false,
            forgotten_before: HashMap::new(),
        }
    }
}

impl Rules {
    pub fn first_sequence(&self, topic: &str) -> i64 {
        i64::from(!self.from_zero.contains(topic))
    }

    /// It goes by times that a replay keeps, and that no user sets.
    pub fn may_have_forgotten(&self, entry: &Entry) -> bool {
        let times = [
            entry.record.timestamp.map(|time| time.timestamp_millis()),
            entry.meta.lineage.written_ms,
        ];
        let mut horizons = entry
            .meta
            .topics()
            .filter_map(|topic| self.forgotten_before.get(topic));
        horizons.any(|horizon| {
            times
                .iter()
                .flatten()
                .any(|time| *time < horizon.timestamp_millis())
        })
    }

    pub fn window_end(&self, start: Time) -> Time {
        start + time_delta(self.gap_window)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub concurrency: usize,
    pub batch: usize,
    pub handler_timeout: Duration,
    pub longest_outage: Duration,
    pub shutdown_timeout: Duration,
    pub remember_ids: Duration,
    pub buffer_records: usize,
    pub buffer_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            concurrency: 8,
            batch: 256,
            handler_timeout: Duration::from_secs(30),
            longest_outage: Duration::from_hours(1),
            shutdown_timeout: Duration::from_secs(10),
            remember_ids: Duration::from_hours(7 * 24),
            buffer_records: 10_000,
            buffer_bytes: 32 << 20,
        }
    }
}
