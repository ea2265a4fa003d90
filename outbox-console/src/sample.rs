//! How an outbox or a consumer is doing, now and lately.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use outbox_runtime::admin::{self, Admin};
use outbox_runtime::inbox::{self, InboxAdmin, State};

use crate::problem::Problem;

/// The shortest time between two samples, and the period of an outbox's rate.
pub const INTERVAL: Duration = Duration::from_secs(10);
/// What the charts show.
pub const HISTORY: TimeDelta = TimeDelta::minutes(30);
/// Events that have waited for less are just on their way.
const BRIEF: Duration = Duration::from_secs(10);

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    Healthy,
    Unknown,
    Waiting,
    NeedsPerson,
    Unavailable,
}

impl Health {
    pub fn of_state(state: State) -> Self {
        match state {
            State::Dead | State::Late | State::Stalled => Self::NeedsPerson,
            State::Skipped => Self::Unknown,
            _ => Self::Waiting,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub time: DateTime<Utc>,
    /// Events that were sent or read in a second.
    pub rate: Option<f64>,
    /// Events that are pending or held.
    pub backlog: u64,
    /// Of the oldest of those.
    pub age: Duration,
}

pub enum Status {
    Outbox(admin::Status),
    /// With the sum of the offsets of each topic that it reads.
    Consumer(inbox::Status, BTreeMap<String, u64>),
}

pub struct Sample {
    pub time: DateTime<Utc>,
    pub status: Result<Status, Problem>,
    /// The last is this sample's own, unless it has failed.
    pub history: VecDeque<Point>,
}

impl Sample {
    pub async fn of_outbox(admin: &Admin, last: Option<&Self>) -> Self {
        let ask = async {
            let (status, sent) = (admin.status().await?, admin.sent_within(INTERVAL).await?);
            let point = Point {
                time: Utc::now(),
                rate: sent.map(|events| events as f64 / INTERVAL.as_secs_f64()),
                backlog: status.pending,
                age: status.oldest_pending.unwrap_or_default(),
            };
            Ok((Status::Outbox(status), point))
        };
        Self::after(last, ask.await)
    }

    pub async fn of_consumer(admin: &InboxAdmin, last: Option<&Self>) -> Self {
        let ask = async {
            let (status, topics, time) = (admin.status().await?, admin.topics().await?, Utc::now());
            let rate = last.and_then(|last| {
                let (seconds, before) = ((time - last.time).as_seconds_f64(), last.topics()?);
                let read = topics
                    .iter()
                    .filter_map(|(topic, offsets)| offsets.checked_sub(*before.get(topic)?));
                // Offsets are stored in steps, which a short time would take for a rate.
                (seconds > INTERVAL.as_secs_f64() / 2.0).then(|| read.sum::<u64>() as f64 / seconds)
            });
            let point = Point {
                time,
                rate: rate.or_else(|| last?.point()?.rate),
                backlog: status
                    .held
                    .iter()
                    .filter(|(state, _)| *state != State::Skipped)
                    .map(|(_, events)| events)
                    .sum(),
                age: status
                    .oldest_held
                    .and_then(|oldest| (time - oldest).to_std().ok())
                    .unwrap_or_default(),
            };
            Ok((Status::Consumer(status, topics), point))
        };
        Self::after(last, ask.await)
    }

    fn after(last: Option<&Self>, answer: Result<(Status, Point), Problem>) -> Self {
        let (time, mut history) = (
            Utc::now(),
            last.map(|last| last.history.clone()).unwrap_or_default(),
        );
        history.retain(|point| time - point.time < HISTORY);
        history.extend(answer.as_ref().map(|(_, point)| *point));
        Self {
            time,
            status: answer.map(|(status, _)| status),
            history,
        }
    }

    pub fn point(&self) -> Option<&Point> {
        self.history.back().filter(|_| self.status.is_ok())
    }

    pub fn outbox(&self) -> Option<&admin::Status> {
        match &self.status {
            Ok(Status::Outbox(status)) => Some(status),
            _ => None,
        }
    }

    pub fn consumer(&self) -> Option<&inbox::Status> {
        match &self.status {
            Ok(Status::Consumer(status, _)) => Some(status),
            _ => None,
        }
    }

    pub fn topics(&self) -> Option<&BTreeMap<String, u64>> {
        match &self.status {
            Ok(Status::Consumer(_, topics)) => Some(topics),
            _ => None,
        }
    }

    /// Each has its cause and its remedy.
    pub fn problems(&self) -> &[String] {
        match &self.status {
            Ok(Status::Outbox(status)) => &status.problems,
            Ok(Status::Consumer(status, _)) => &status.problems,
            Err(problem) => std::slice::from_ref(&problem.text),
        }
    }

    pub fn health(&self) -> Health {
        match self.point() {
            None => Health::Unavailable,
            Some(_) if !self.problems().is_empty() => Health::NeedsPerson,
            Some(point) if point.age > BRIEF => Health::Waiting,
            Some(_) => Health::Healthy,
        }
    }
}
