//! Whether a handler has an outage, from what all instances have seen. It is stored as JSON, so a
//! field's name is a stored format.

use std::collections::VecDeque;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::time::Time;

const LEAST_FAILED_STREAMS: usize = 10;
/// How many first attempts are remembered.
pub const WINDOW: usize = 100;
/// Short, so that an outage is seen under light traffic too, before any event has used its attempts.
pub const SUCCESS_COUNTS_FOR: TimeDelta = TimeDelta::seconds(10);
/// Long, since a handler that times out fails slowly.
const FAILURE_COUNTS_FOR: TimeDelta = TimeDelta::minutes(10);
/// A failure is in the table of held events only a moment after it is known here.
const STORED_WITHIN: TimeDelta = TimeDelta::seconds(5);

#[derive(Clone, Debug)]
pub enum Observation {
    /// So many events were handled that had not failed.
    Succeeded(usize),
    /// An event that had failed was handled. Only such a one is known to need the dependency.
    Recovered,
    Failed {
        /// A hash of its stream, for a first attempt. Retries are left out, or a few bad events would
        /// soon be all that is recent.
        stream: Option<u32>,
        error: String,
        is_declared: bool,
    },
    /// No event that failed is left, as when an operator has skipped them all.
    NothingToRetry,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Verdict {
    /// The time of each, with its stream's hash if it failed.
    first_attempts: VecDeque<(Time, Option<u32>)>,
    pub outage: Option<Outage>,
    /// An outage has lasted too long, and the handler has not recovered since.
    pub expired: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outage {
    pub since: Time,
    failed_at: Time,
    pub error: String,
    /// The handler said `unavailable`, so waiting longer would not make an event die.
    is_declared: bool,
}

impl Verdict {
    /// Instances report some time apart, so an observation may be older than the last.
    pub fn observe(&mut self, time: Time, observation: &Observation, longest_outage: TimeDelta) {
        let (since, failed_at) = self
            .outage
            .as_ref()
            .map(|outage| (outage.since, outage.failed_at))
            .unzip();
        match observation {
            Observation::Recovered if self.expired || since.is_some_and(|since| since <= time) => {
                *self = Self::default()
            }
            Observation::Recovered => self.succeeded(1, time),
            Observation::Succeeded(count) => self.succeeded(*count, time),
            Observation::NothingToRetry
                if failed_at.is_some_and(|last| last + STORED_WITHIN < time) =>
            {
                *self = Self::default()
            }
            Observation::NothingToRetry => {}
            Observation::Failed {
                stream,
                error,
                is_declared,
            } => {
                if stream.is_some() {
                    self.first_attempts.retain(|(_, failed)| failed != stream);
                    self.remember(*stream, time);
                }
                let may_begin = *is_declared || !self.expired && !longest_outage.is_zero();
                if since.is_some()
                    || may_begin
                        && self.failures(time) >= LEAST_FAILED_STREAMS
                        && self.mostly_fails(time)
                {
                    self.outage = Some(Outage {
                        since: since.unwrap_or(time),
                        failed_at: time,
                        error: error.clone(),
                        is_declared: *is_declared,
                    });
                }
            }
        }
    }

    /// Ends an outage that has lasted so long that failures should use attempts again.
    pub fn expire(&mut self, now: Time, longest_outage: TimeDelta) {
        let is_over =
            |outage: &mut Outage| !outage.is_declared && now - outage.since >= longest_outage;
        self.expired |= self.outage.take_if(is_over).is_some();
    }

    pub fn mostly_fails(&self, now: Time) -> bool {
        self.failures(now) > self.recent(false, SUCCESS_COUNTS_FOR, now)
    }

    /// Nothing has failed lately, so further successes would tell nobody anything.
    pub fn is_quiet(&self, now: Time) -> bool {
        self.outage.is_none() && !self.expired && self.failures(now) == 0
    }

    fn succeeded(&mut self, count: usize, time: Time) {
        (0..count.min(WINDOW)).for_each(|_| self.remember(None, time));
        self.expired = self.expired && self.failures(time) >= LEAST_FAILED_STREAMS;
    }

    fn remember(&mut self, failed: Option<u32>, time: Time) {
        if self.first_attempts.len() >= WINDOW {
            self.first_attempts.pop_front();
        }
        self.first_attempts.push_back((time, failed));
    }

    fn recent(&self, failed: bool, within: TimeDelta, now: Time) -> usize {
        let counts = |(time, stream): &&(Time, Option<u32>)| {
            stream.is_some() == failed && now - *time < within
        };
        self.first_attempts.iter().filter(counts).count()
    }

    fn failures(&self, now: Time) -> usize {
        self.recent(true, FAILURE_COUNTS_FOR, now)
    }
}
