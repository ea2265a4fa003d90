//! How much work each trial does.

use std::time::Duration;

/// So many events a second, for so long after a third as long of warming up.
#[derive(Clone, Copy)]
pub struct Load {
    pub pace: u32,
    pub window: Duration,
}

#[derive(Clone, Copy)]
pub struct Size {
    /// The backlog of a drain.
    pub events: u64,
    pub large: u64,
    /// The backlog of an inbox on four topics.
    pub orders: u64,
    /// The events a second of a latency run. It is lowered until every contender holds it.
    pub pace: u32,
    /// For how long latency and writing are watched, after their warm-up.
    pub window: Duration,
    pub event_types: usize,
}

impl Size {
    pub const FULL: Self = Self {
        events: 500_000,
        large: 5_000_000,
        orders: 1_000_000,
        pace: 1_000,
        window: Duration::from_secs(6),
        event_types: 200,
    };
    pub const QUICK: Self = Self {
        events: 100_000,
        large: 300_000,
        orders: 200_000,
        pace: 1_000,
        window: Duration::from_millis(1_500),
        event_types: 40,
    };
    pub const SMOKE: Self = Self {
        events: 2_000,
        large: 6_000,
        orders: 4_000,
        pace: 80,
        window: Duration::from_secs(1),
        event_types: 5,
    };

    pub fn blocked(self) -> u64 {
        self.events / 5
    }

    /// The backlog of a consumer with a transaction for each event.
    pub fn inbox(self) -> u64 {
        self.orders / 10
    }

    pub fn shared_rows(self) -> u64 {
        self.orders / 25
    }

    /// For the peers that take one event at a time, whose rate does not depend on the backlog.
    pub fn one_by_one(self) -> u64 {
        self.events / 100
    }

    pub fn busy(self) -> Load {
        Load {
            pace: self.pace,
            window: self.window,
        }
    }

    /// Longer, to have enough events for a median.
    pub fn quiet(self) -> Load {
        Load {
            pace: 5,
            window: self.window * 3,
        }
    }

    pub fn warm_up(self) -> Duration {
        self.window / 3
    }

    /// Longer than the others, since the kernel counts processor time in hundredths of a second.
    pub fn idle_window(self) -> Duration {
        self.window * 2
    }
}
