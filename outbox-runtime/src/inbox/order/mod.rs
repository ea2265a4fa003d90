//! The decisions: apply, park, retry or set aside.
//!
//! Everything here is synchronous and is handed the time. It knows neither SQL nor Kafka.

mod changes;
mod cursor;
mod entry;
mod line;
mod rules;
mod turn;
mod wait;

#[cfg(test)]
mod tests;

pub use changes::{Skipped, WriteSet};
pub use cursor::Cursor;
pub use entry::{Entry, EntryStatus, EventMeta, SkipReason, State, StreamId};
pub use rules::{DecisionContext, Retry, Rules};
pub use turn::{Outcome, Sequencer, Step};

use chrono::{DateTime, TimeDelta, Utc};
use std::time::Duration;

pub type Time = DateTime<Utc>;

/// Keeps any duration that a user gives, `Duration::MAX` too, within what databases can store.
pub fn span(duration: Duration) -> TimeDelta {
    let century = TimeDelta::days(36_500);
    TimeDelta::from_std(duration).map_or(century, |delta| delta.min(century))
}
