//! Times as the database stores them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};
use parking_lot::Mutex;

pub type Time = DateTime<Utc>;

/// Keeps any duration that a user gives, `Duration::MAX` too, within what databases can store.
pub fn time_delta(duration: Duration) -> TimeDelta {
    let century = TimeDelta::days(36_500);
    TimeDelta::from_std(duration).map_or(century, |delta| delta.min(century))
}

/// The database's time, by which all instances go. It is read now and then, and runs on from there
/// whatever this machine's own clock says.
#[derive(Clone, Debug)]
pub struct Clock(Arc<Mutex<(Time, Instant)>>);

impl Clock {
    pub fn new(now: Time) -> Self {
        Self(Arc::new(Mutex::new((now, Instant::now()))))
    }

    pub fn set(&self, now: Time) {
        *self.0.lock() = (now, Instant::now());
    }

    pub fn now(&self) -> Time {
        let (time, read_at) = *self.0.lock();
        time + read_at.elapsed()
    }
}
