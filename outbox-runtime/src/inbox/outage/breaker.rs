//! One instance's circuit breaker for one handler. Synchronous, and handed the time.
//!
//! It goes by the stored verdict, together with what it has seen and not stored yet.

use std::collections::HashSet;
use std::time::Duration;

use chrono::TimeDelta;

use super::verdict::{Observation, Outage, SUCCESS_COUNTS_FOR, Verdict, WINDOW};
use crate::inbox::entry::{EntryStatus, StreamId};
use crate::inbox::handler::error::{FailureKind, HandlerFailure};
use crate::inbox::liveness::crashes::work_key;
use crate::time::{Time, time_delta};

pub const PROBE_INTERVAL: TimeDelta = TimeDelta::seconds(1);
/// An event that was deferred asks again well within this time, if it is still there.
const ASKS_AGAIN_WITHIN: TimeDelta = TimeDelta::minutes(1);
/// Older observations are dropped while the verdict cannot be stored.
const MAX_UNSTORED: usize = 10 * WINDOW;

#[derive(Debug, PartialEq, Eq)]
pub enum Admission {
    Run,
    /// It may run, in a transaction of its own.
    Probe,
    /// It waits, because of this error.
    Defer(String),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Change {
    Opened(String),
    Closed,
    /// The outage has lasted so long that failures use attempts again.
    Expired,
}

#[derive(Debug)]
pub struct CircuitBreaker {
    longest_outage: TimeDelta,
    handler_timeout: TimeDelta,
    verdict: Verdict,
    unstored: Vec<(Time, Observation)>,
    /// For events that have not failed yet, and for those that have. With one for both, a flood of
    /// bad events would keep out the good ones.
    probes: [Probe; 2],
    /// As [`Self::take_change`] last found it.
    was_open: bool,
}

#[derive(Clone, Debug, Default)]
struct Probe {
    running: Option<StreamId>,
    next_at: Time,
    /// These have had a turn, and wait for the others. Or else a bad event that always asks first
    /// would take every probe, and the outage would never be seen to end.
    tried: HashSet<StreamId>,
    /// When one that has had no turn was last deferred, if that was since the last probe began.
    untried_asked_at: Option<Time>,
}

impl Probe {
    /// Says whether it is this stream's turn.
    fn begin(&mut self, stream: &StreamId, outage: &Outage, now: Time) -> bool {
        let is_tried = self.tried.contains(stream);
        let others_wait = self
            .untried_asked_at
            .is_some_and(|time| now - time < ASKS_AGAIN_WITHIN);
        if now < self.next_at.max(outage.since + PROBE_INTERVAL) || is_tried && others_wait {
            self.untried_asked_at = (!is_tried).then_some(now).or(self.untried_asked_at);
            return false;
        }
        if is_tried || self.tried.len() >= WINDOW {
            self.tried.clear();
        }
        self.tried.insert(stream.clone());
        (self.running, self.untried_asked_at) = (Some(stream.clone()), None);
        true
    }
}

impl CircuitBreaker {
    pub fn new(longest_outage: Duration, handler_timeout: Duration) -> Self {
        Self {
            longest_outage: time_delta(longest_outage),
            handler_timeout: time_delta(handler_timeout),
            verdict: Verdict::default(),
            unstored: Vec::new(),
            probes: Default::default(),
            was_open: false,
        }
    }

    pub fn open_since(&self) -> Option<Time> {
        self.verdict.outage.as_ref().map(|outage| outage.since)
    }

    pub fn admit(&mut self, stream: &StreamId, event: &EntryStatus, now: Time) -> Admission {
        let (verdict, has_failed) = (&self.verdict, event.failed_at.is_some());
        let Some(outage) = verdict
            .outage
            .as_ref()
            .filter(|_| has_failed || verdict.mostly_fails(now))
        else {
            return Admission::Run;
        };
        let probe = &mut self.probes[usize::from(has_failed)];
        if probe.running.as_ref() != Some(stream) {
            if !probe.begin(stream, outage, now) {
                return Admission::Defer(outage.error.clone());
            }
            // In case its outcome is never heard of.
            probe.next_at = now + self.handler_timeout + PROBE_INTERVAL;
        }
        Admission::Probe
    }

    pub fn succeeded<'e>(
        &mut self,
        events: impl IntoIterator<Item = (&'e StreamId, &'e EntryStatus)>,
        now: Time,
    ) {
        let mut count = 0;
        for (stream, event) in events {
            self.end_probe(stream, now);
            match event.failed_at {
                Some(_) => self.observe(Observation::Recovered, now),
                None => count += 1,
            }
        }
        self.observe(Observation::Succeeded(count), now);
    }

    /// Gives the failure as it is to be recorded.
    pub fn failed(
        &mut self,
        stream: &StreamId,
        event: &EntryStatus,
        failure: &HandlerFailure,
        now: Time,
    ) -> HandlerFailure {
        let delay = match failure.kind {
            FailureKind::Permanent | FailureKind::TooEarly => {
                self.end_probe(stream, now);
                return failure.clone();
            }
            FailureKind::After(delay) | FailureKind::Unavailable(delay) => delay,
            FailureKind::Transient => Duration::ZERO,
        };
        self.end_probe(stream, now + PROBE_INTERVAL);
        let observation = Observation::Failed {
            stream: (event.attempts == 0).then(|| work_key(stream, None)),
            error: failure.message.clone(),
            is_declared: matches!(failure.kind, FailureKind::Unavailable(_)),
        };
        self.observe(observation, now);
        HandlerFailure {
            kind: self
                .open_since()
                .map_or(failure.kind, |_| FailureKind::Unavailable(delay)),
            message: failure.message.clone(),
        }
    }

    pub fn nothing_to_retry(&mut self, counted_at: Time) {
        if self.open_since().is_some() {
            self.observe(Observation::NothingToRetry, counted_at);
        }
    }

    /// The verdict to store in the place of `stored`, if it differs, and how many observations it has taken in.
    pub fn proposal(&self, stored: &Verdict, now: Time) -> Option<(Verdict, usize)> {
        let is_success =
            |(_, seen): &(Time, Observation)| matches!(seen, Observation::Succeeded(_));
        if stored.is_quiet(now) && self.unstored.iter().all(is_success) {
            return None;
        }
        let verdict = self.replayed_on(stored.clone(), now);
        (verdict != *stored || !self.unstored.is_empty()).then_some((verdict, self.unstored.len()))
    }

    /// Goes on from the stored verdict, which has taken in so many of the observations.
    pub fn adopt(&mut self, stored: Verdict, taken_in: usize, now: Time) {
        self.unstored
            .drain(..taken_in.max(self.unstored.len().saturating_sub(MAX_UNSTORED)));
        self.unstored.retain(|(time, seen)| {
            !matches!(seen, Observation::Succeeded(_)) || now - *time < SUCCESS_COUNTS_FOR
        });
        self.verdict = self.replayed_on(stored, now);
    }

    /// What has happened since the last call.
    pub fn take_change(&mut self) -> Option<Change> {
        let Verdict {
            outage, expired, ..
        } = &self.verdict;
        match (
            std::mem::replace(&mut self.was_open, outage.is_some()),
            outage,
        ) {
            (false, Some(outage)) => Some(Change::Opened(outage.error.clone())),
            (true, None) => {
                self.probes = Default::default();
                Some(if *expired {
                    Change::Expired
                } else {
                    Change::Closed
                })
            }
            _ => None,
        }
    }

    fn replayed_on(&self, mut verdict: Verdict, now: Time) -> Verdict {
        for (time, observation) in &self.unstored {
            verdict.observe(*time, observation, self.longest_outage);
        }
        verdict.expire(now, self.longest_outage);
        verdict
    }

    fn observe(&mut self, observation: Observation, now: Time) {
        self.verdict.observe(now, &observation, self.longest_outage);
        match (self.unstored.last_mut(), observation) {
            (_, Observation::Succeeded(0)) => {}
            (Some((time, Observation::Succeeded(count))), Observation::Succeeded(more))
                if now - *time < PROBE_INTERVAL =>
            {
                *count += more
            }
            (_, observation) => self.unstored.push((now, observation)),
        }
    }

    fn end_probe(&mut self, stream: &StreamId, next_at: Time) {
        for probe in &mut self.probes {
            if probe.running.take_if(|running| running == stream).is_some() {
                probe.next_at = next_at;
            }
        }
    }
}
