//! Times as the database stores them.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

pub type Time = DateTime<Utc>;

/// Keeps any duration that a user gives, `Duration::MAX` too, within what databases can store.
pub fn time_delta(duration: Duration) -> TimeDelta {
    let century = TimeDelta::days(36_500);
    TimeDelta::from_std(duration).map_or(century, |delta| delta.min(century))
}
