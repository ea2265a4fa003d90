//! An event that is to be published later.

use std::time::{Duration, SystemTime};

use chrono::{DateTime, TimeDelta, Utc};
use uuid::Uuid;

use crate::append::open_spans;
use crate::checks::{check_key, check_time};
use crate::context::{Defaults, Within};
use crate::draft::{Draft, rows_of};
use crate::error::Error;

const LONGEST_DELAY: Duration = Duration::from_hours(100 * 366 * 24);

/// When a scheduled event is published, by the database's clock. It is made from a time or a delay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    /// At this time, or at once if it has passed.
    At(DateTime<Utc>),
    /// So long after it is scheduled, up to 100 years.
    After(Duration),
}

impl<Zone: chrono::TimeZone> From<DateTime<Zone>> for Due {
    fn from(time: DateTime<Zone>) -> Self {
        Self::At(time.to_utc())
    }
}

impl From<SystemTime> for Due {
    fn from(time: SystemTime) -> Self {
        // chrono's own conversion panics on a time that it cannot hold.
        let since = time
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default();
        let time = TimeDelta::from_std(since)
            .ok()
            .and_then(|since| DateTime::UNIX_EPOCH.checked_add_signed(since));
        Self::At(time.unwrap_or(DateTime::<Utc>::MAX_UTC))
    }
}

impl From<Duration> for Due {
    fn from(delay: Duration) -> Self {
        Self::After(delay)
    }
}

/// The row of a scheduled event that has passed every check.
pub struct NewSchedule {
    pub key: String,
    pub due: Due,
    pub id: Uuid,
    pub aggregate_type: String,
    pub aggregate_id: String,
    /// A JSON array with the event's row, or with one for each twin.
    pub events: String,
}

impl NewSchedule {
    pub fn new<E>(
        key: &str,
        due: Due,
        event: Draft,
        defaults: &Defaults,
        within: &Within,
    ) -> Result<Self, Error<E>> {
        let invalid = |problem| Error::InvalidEvent(format!("cannot schedule an event: {problem}"));
        let (has_time, due) = (event.has_time(), checked(due).map_err(invalid)?);
        let mut rows = rows_of([event], defaults, within)?;
        check_schedule_key(key)?;
        if rows[0].expected.is_some() {
            return Err(invalid("it takes its number when it falls due, so no sequence can be expected; leave that out".to_owned()));
        }
        open_spans(&mut rows);
        for row in &mut rows {
            row.occurred_at = row.occurred_at.filter(|_| has_time);
        }
        Ok(Self {
            key: key.to_owned(),
            due,
            id: rows[0].id,
            aggregate_type: rows[0].aggregate_type.to_string(),
            aggregate_id: rows[0].aggregate_id.clone(),
            // Text, numbers and times always serialize.
            events: serde_json::to_string(&rows).unwrap_or_default(),
        })
    }
}

pub fn check_schedule_key<E>(key: &str) -> Result<(), Error<E>> {
    match key {
        "" => Err("the schedule's key is empty; give one such as `payment-timeout/7`".to_owned()),
        key => check_key("the schedule's key", key),
    }
    .map_err(Error::InvalidEvent)
}

fn checked(due: Due) -> Result<Due, String> {
    match due {
        Due::At(time) => {
            // Up to the microsecond that a database keeps, so that it is never early.
            let micros =
                time.timestamp_micros() + i64::from(time.timestamp_subsec_nanos() % 1000 > 0);
            let time = DateTime::from_timestamp_micros(micros).unwrap_or(time);
            check_time(time).map(|()| Due::At(time))
        }
        Due::After(delay) if delay > LONGEST_DELAY => Err(format!(
            "a delay of {delay:?} is out of range; give at most 100 years"
        )),
        after => Ok(after),
    }
}
