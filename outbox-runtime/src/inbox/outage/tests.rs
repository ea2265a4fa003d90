//! Breakers on a clock that moves only when told.

use std::time::Duration;

use super::breaker::{Admission, Change, CircuitBreaker, PROBE_INTERVAL};
use super::verdict::Verdict;
use crate::db::value::to_json;
use crate::inbox::entry::{Entry, EntryStatus, EventMeta, StreamId};
use crate::inbox::handler::error::{FailureKind, HandlerFailure};
use crate::time::Time;

const HOUR: Duration = Duration::from_hours(1);

struct Handler {
    breaker: CircuitBreaker,
    now: Time,
}

fn stream(number: u32) -> StreamId {
    StreamId::key(number.to_string().as_bytes())
}

fn event(has_failed: bool) -> EntryStatus {
    let status = Entry::arrived(EventMeta::default(), Default::default(), Time::UNIX_EPOCH).status;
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
            now: Time::UNIX_EPOCH,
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
        let recorded = self
            .breaker
            .failed(&stream(number), &event(has_failed), &failure, self.now);
        !matches!(recorded.kind, FailureKind::Unavailable(_))
    }

    fn succeed(&mut self, number: u32, has_failed: bool) {
        self.breaker
            .succeeded([(&stream(number), &event(has_failed))], self.now);
    }

    fn share(&mut self, stored: &mut Verdict) {
        let (verdict, taken_in) = self
            .breaker
            .proposal(stored, self.now)
            .unwrap_or((stored.clone(), 0));
        *stored = serde_json::from_str(&to_json(&verdict)).unwrap();
        self.breaker.adopt(stored.clone(), taken_in, self.now);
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
    assert_eq!(
        handler.breaker.take_change(),
        Some(Change::Opened("down".to_owned()))
    );
    handler.succeed(1, true);
    assert_eq!(handler.breaker.take_change(), Some(Change::Closed));
}

#[test]
fn after_the_longest_outage_a_flood_of_bad_events_uses_its_attempts() {
    let mut handler = Handler::after_failing(10);
    handler.breaker.take_change().unwrap();
    handler.now += HOUR;
    handler.share(&mut Verdict::default());
    assert_eq!(handler.breaker.take_change(), Some(Change::Expired));
    assert!((0..200).all(|number| handler.fail(number, false, FailureKind::Transient)));
    assert_eq!(handler.admit(0, true), Admission::Run);
}

#[test]
fn instances_find_an_outage_together_and_any_of_them_ends_it() {
    let (mut stored, mut instances) = (Verdict::default(), [0; 4].map(Handler::after_failing));
    instances[0].succeed(99, false);
    instances[0].share(&mut stored);
    assert_eq!(
        stored,
        Verdict::default(),
        "nothing is written while all is well"
    );
    for number in 0..12 {
        assert!(instances[number as usize % 4].fail(number, false, FailureKind::Transient));
    }
    instances
        .iter_mut()
        .for_each(|instance| instance.share(&mut stored));

    let mut redeployed = Handler::after_failing(0);
    redeployed.share(&mut stored);
    assert!(!redeployed.fail(0, true, FailureKind::Transient));
    redeployed.succeed(1, true);
    redeployed.share(&mut stored);
    instances[3].share(&mut stored);
    assert!(instances[3].fail(0, true, FailureKind::Transient));
}
