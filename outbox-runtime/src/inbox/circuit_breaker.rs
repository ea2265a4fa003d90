//! Tells an outage of a handler's dependency from bad events. Synchronous, and handed the time.
//!
//! Attempts exist to find bad events. When a handler fails for many aggregates, and for most of its
//! recent events, the events are not the cause. The breaker then opens: failures use no attempt, and
//! only a probe now and then reaches the handler.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use super::entry::{EntryStatus, StreamId};
use super::handler::error::{FailureKind, HandlerFailure};

const LEAST_FAILED_STREAMS: usize = 10;
/// How many first attempts are remembered.
const WINDOW: usize = 100;
/// Short, so that an outage is seen under light traffic too, before any event has used its attempts.
const SUCCESS_COUNTS_FOR: Duration = Duration::from_secs(10);
/// Long, since a handler that times out fails slowly.
const FAILURE_COUNTS_FOR: Duration = Duration::from_mins(10);
const PROBE_INTERVAL: Duration = Duration::from_secs(1);
/// An event that was deferred asks again well within this time, if it is still there.
const ASKS_AGAIN_WITHIN: Duration = Duration::from_mins(1);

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
    longest_outage: Duration,
    handler_timeout: Duration,
    /// The time of each, with its stream if it failed.
    first_attempts: VecDeque<(Instant, Option<StreamId>)>,
    outage: Option<Outage>,
    /// An outage has expired, and the handler has not recovered since.
    expired: bool,
    changes: Vec<Change>,
}

#[derive(Debug)]
struct Outage {
    since: Instant,
    failed_at: Instant,
    error: String,
    /// The handler said `unavailable`, so waiting longer would not make an event die.
    is_declared: bool,
    /// For events that have not failed yet, and for those that have. With one for both, a flood of
    /// bad events would keep out the good ones.
    probes: [Probe; 2],
}

#[derive(Clone, Debug)]
struct Probe {
    running: Option<StreamId>,
    next_at: Instant,
    /// These have had a turn, and wait for the others. Or else a bad event that always asks first
    /// would take every probe, and the outage would never be seen to end.
    tried: HashSet<StreamId>,
    /// When one that has had no turn was last deferred, if that was since the last probe began.
    untried_asked_at: Option<Instant>,
}

impl Probe {
    /// Says whether it is this stream's turn.
    fn begin(&mut self, stream: &StreamId, now: Instant) -> bool {
        let is_tried = self.tried.contains(stream);
        let others_wait =
            (self.untried_asked_at).is_some_and(|time| now - time < ASKS_AGAIN_WITHIN);
        if now < self.next_at || is_tried && others_wait {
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
            longest_outage,
            handler_timeout,
            first_attempts: VecDeque::new(),
            outage: None,
            expired: false,
            changes: Vec::new(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.outage.is_some()
    }

    pub fn admit(&mut self, stream: &StreamId, event: &EntryStatus, now: Instant) -> Admission {
        let has_failed = event.failed_at.is_some();
        let may_run = self.outage.is_none() || !has_failed && !self.mostly_fails(now);
        let Some(outage) = self.outage.as_mut().filter(|_| !may_run) else {
            return Admission::Run;
        };
        let probe = &mut outage.probes[usize::from(has_failed)];
        if probe.running.as_ref() != Some(stream) {
            if !probe.begin(stream, now) {
                return Admission::Defer(outage.error.clone());
            }
            // In case its outcome is never heard of.
            probe.next_at = now + self.handler_timeout + PROBE_INTERVAL;
        }
        Admission::Probe
    }

    pub fn succeeded(&mut self, stream: &StreamId, event: &EntryStatus, now: Instant) {
        // Only an event that has failed is known to need the dependency.
        if event.failed_at.is_some() && (self.is_open() || self.expired) {
            return self.close();
        }
        self.end_probe(stream, now);
        self.remember(None, now);
        self.expired = self.expired && self.failures(now) >= LEAST_FAILED_STREAMS;
    }

    /// Gives the failure as it is to be recorded.
    pub fn failed(
        &mut self,
        stream: &StreamId,
        event: &EntryStatus,
        failure: &HandlerFailure,
        now: Instant,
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
        // Retries are left out, or a few bad events would soon be all that is recent.
        if event.attempts == 0 {
            self.first_attempts
                .retain(|(_, failed)| failed.as_ref() != Some(stream));
            self.remember(Some(stream.clone()), now);
        }
        let is_declared = matches!(failure.kind, FailureKind::Unavailable(_));
        let may_open = is_declared || !self.expired && !self.longest_outage.is_zero();
        if !self.is_open()
            && may_open
            && self.failures(now) >= LEAST_FAILED_STREAMS
            && self.mostly_fails(now)
        {
            let probe = Probe {
                running: None,
                next_at: now + PROBE_INTERVAL,
                tried: HashSet::new(),
                untried_asked_at: None,
            };
            self.outage = Some(Outage {
                since: now,
                failed_at: now,
                error: String::new(),
                is_declared,
                probes: [probe.clone(), probe],
            });
            self.changes.push(Change::Opened(failure.message.clone()));
        }
        let Some(outage) = &mut self.outage else {
            return failure.clone();
        };
        (outage.failed_at, outage.is_declared) = (now, is_declared);
        outage.error.clone_from(&failure.message);
        HandlerFailure {
            kind: FailureKind::Unavailable(delay),
            message: failure.message.clone(),
        }
    }

    /// No event that failed is left, as when other instances have handled them all.
    pub fn nothing_to_retry(&mut self, counted_at: Instant) {
        // A failure is in the table only a moment after it is known here.
        if self
            .outage
            .as_ref()
            .is_some_and(|outage| outage.failed_at + PROBE_INTERVAL * 5 < counted_at)
        {
            self.close();
        }
    }

    /// What has happened since the last call.
    pub fn take_changes(&mut self, now: Instant) -> Vec<Change> {
        let is_over =
            |outage: &mut Outage| !outage.is_declared && now - outage.since >= self.longest_outage;
        if self.outage.take_if(is_over).is_some() {
            self.expired = true;
            self.changes.push(Change::Expired);
        }
        std::mem::take(&mut self.changes)
    }

    fn close(&mut self) {
        self.changes
            .extend(self.outage.take().map(|_| Change::Closed));
        self.first_attempts.clear();
        self.expired = false;
    }

    fn end_probe(&mut self, stream: &StreamId, next_at: Instant) {
        let probes = self.outage.iter_mut().flat_map(|outage| &mut outage.probes);
        for probe in probes.filter(|probe| probe.running.as_ref() == Some(stream)) {
            (probe.running, probe.next_at) = (None, next_at);
        }
    }

    fn remember(&mut self, failed: Option<StreamId>, now: Instant) {
        if self.first_attempts.len() == WINDOW {
            self.first_attempts.pop_front();
        }
        self.first_attempts.push_back((now, failed));
    }

    fn recent(&self, failed: bool, within: Duration, now: Instant) -> usize {
        let counts = |(time, stream): &&(Instant, Option<StreamId>)| {
            stream.is_some() == failed && now - *time < within
        };
        self.first_attempts.iter().filter(counts).count()
    }

    fn failures(&self, now: Instant) -> usize {
        self.recent(true, FAILURE_COUNTS_FOR, now)
    }

    fn mostly_fails(&self, now: Instant) -> bool {
        self.failures(now) > self.recent(false, SUCCESS_COUNTS_FOR, now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inbox::entry::{Entry, EventMeta};
    use crate::time::Time;

    const HOUR: Duration = Duration::from_hours(1);

    struct Handler {
        breaker: CircuitBreaker,
        now: Instant,
    }

    fn stream(number: u32) -> StreamId {
        StreamId::key(number.to_string().as_bytes())
    }

    fn event(has_failed: bool) -> EntryStatus {
        let status =
            Entry::arrived(EventMeta::default(), Default::default(), Time::UNIX_EPOCH).status;
        EntryStatus {
            attempts: has_failed.into(),
            failed_at: has_failed.then_some(Time::UNIX_EPOCH),
            ..status
        }
    }

    impl Handler {
        fn after_failing(streams: u32) -> Self {
            let mut handler = Self {
                breaker: CircuitBreaker::new(HOUR, HOUR),
                now: Instant::now(),
            };
            (0..streams).for_each(|number| _ = handler.fail(number, false, FailureKind::Transient));
            handler
        }

        /// Says whether that uses an attempt.
        fn fail(&mut self, number: u32, has_failed: bool, kind: FailureKind) -> bool {
            let failure = HandlerFailure {
                kind,
                message: "down".to_owned(),
            };
            let recorded =
                self.breaker
                    .failed(&stream(number), &event(has_failed), &failure, self.now);
            !matches!(recorded.kind, FailureKind::Unavailable(_))
        }

        fn succeed(&mut self, number: u32, has_failed: bool) {
            self.breaker
                .succeeded(&stream(number), &event(has_failed), self.now);
        }

        fn admit(&mut self, number: u32, has_failed: bool) -> Admission {
            self.breaker
                .admit(&stream(number), &event(has_failed), self.now)
        }
    }

    #[test]
    fn it_opens_for_ten_streams_and_most_events_but_not_for_retries_or_permanent_errors() {
        let mut handler = Handler::after_failing(9);
        for number in 0..100 {
            assert!(handler.fail(number % 9, false, FailureKind::Transient));
            assert!(handler.fail(number, true, FailureKind::Transient));
            assert!(handler.fail(number, false, FailureKind::Permanent));
        }
        assert!(!handler.fail(9, false, FailureKind::Transient));
        assert!(handler.fail(10, false, FailureKind::Permanent));

        let mut handler = Handler::after_failing(0);
        for number in 0..1000 {
            handler.succeed(number, false);
            handler.succeed(number, false);
            assert!(handler.fail(number, false, FailureKind::Transient));
        }
    }

    #[test]
    fn bad_events_that_always_ask_first_do_not_take_every_probe() {
        let mut handler = Handler::after_failing(10);
        let mut probed = Vec::new();
        for _ in 0..6 {
            // Events that were deferred together come back together, in the same order.
            handler.now += Duration::from_secs(30);
            let asking = (0..3).filter(|number| handler.admit(*number, true) == Admission::Probe);
            let [probe] = Vec::from_iter(asking)[..] else {
                panic!("not one probe after {probed:?}");
            };
            handler.fail(probe, true, FailureKind::Transient);
            probed.push(probe);
        }
        assert_eq!(probed, [0, 1, 2, 0, 1, 2]);

        // It does not wait for ever for events that another instance has taken.
        handler.now += Duration::from_secs(30);
        assert_eq!(handler.admit(0, true), Admission::Probe);
        assert_ne!(handler.admit(1, true), Admission::Probe);
        handler.fail(0, true, FailureKind::Transient);
        handler.now += Duration::from_secs(61);
        assert_eq!(handler.admit(0, true), Admission::Probe);
    }

    #[test]
    fn one_probe_runs_at_a_time_and_only_an_event_that_had_failed_closes_it() {
        let mut handler = Handler::after_failing(10);
        let deferred = Admission::Defer("down".to_owned());
        assert_eq!(handler.admit(0, true), deferred);
        handler.now += PROBE_INTERVAL;
        assert_eq!(handler.admit(0, true), Admission::Probe);
        handler.now += PROBE_INTERVAL * 20;
        assert_eq!(handler.admit(1, true), deferred);
        for number in 100..300 {
            assert_ne!(handler.admit(number, false), deferred);
            handler.succeed(number, false);
        }
        assert_eq!(handler.admit(300, false), Admission::Run);
        assert!(!handler.fail(0, true, FailureKind::Transient));
        handler.succeed(1, true);
        assert_eq!(
            handler.breaker.take_changes(handler.now),
            [Change::Opened("down".to_owned()), Change::Closed]
        );
    }

    #[test]
    fn after_the_longest_outage_a_flood_of_bad_events_uses_its_attempts() {
        let mut handler = Handler::after_failing(10);
        handler.now += HOUR;
        assert_eq!(
            handler.breaker.take_changes(handler.now).pop(),
            Some(Change::Expired)
        );
        assert!((0..200).all(|number| handler.fail(number, false, FailureKind::Transient)));
        assert_eq!(handler.admit(0, true), Admission::Run);
    }
}
