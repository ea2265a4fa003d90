//! How much work each trial does.

use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Size {
    /// The backlog of a drain. The others are in proportion.
    pub events: u64,
    /// The events a second of a latency run.
    pub pace: u32,
    /// For how long latency, writing and idling are watched, after their warm-up.
    pub window: Duration,
    pub event_types: usize,
}

impl Size {
    pub const FULL: Self = Self {
        events: 500_000,
        pace: 1_000,
        window: Duration::from_secs(6),
        event_types: 200,
    };
    pub const QUICK: Self = Self {
        events: 100_000,
        window: Duration::from_secs(2),
        ..Self::FULL
    };
    pub const SMOKE: Self = Self {
        events: 2_000,
        pace: 80,
        window: Duration::from_secs(1),
        event_types: 5,
    };

    pub fn large(self) -> u64 {
        self.events * 10
    }

    pub fn blocked(self) -> u64 {
        self.events / 5
    }

    pub fn inbox(self) -> u64 {
        self.events / 5
    }

    /// For the peers that take one event at a time, whose rate does not depend on the backlog.
    pub fn one_by_one(self) -> u64 {
        self.events / 100
    }

    pub fn warm_up(self) -> Duration {
        self.window / 3
    }
}
