//! The scheduler against a model of workers whose transactions end in every way, by a seed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::job::{Arrival, Attempt, CallCause, FailedCall, Lane, Progress, RollbackCause, Work};
use super::scheduler::Scheduler;
use crate::inbox::entry::{Entry, EventMeta, StreamId};
use crate::inbox::handler::error::HandlerError;
use crate::inbox::liveness::crashes::Evidence;
use crate::time::Time;
use crate::wire::record::Record;

const EVENTS: u64 = 200;
const LANES: [Lane; 4] = [Lane::Survey, Lane::Single, Lane::Batch(0), Lane::Batch(1)];

fn arrival(number: u64, lane: Lane) -> Arrival {
    let record = Record {
        offset: number as i64,
        ..Record::default()
    };
    let meta = EventMeta {
        event_id: number.to_string(),
        ..EventMeta::default()
    };
    Arrival {
        entry: Entry::arrived(meta, Arc::new(record), Time::UNIX_EPOCH),
        ack_id: number,
        lane,
    }
}

/// A call with the first event of each of these jobs has failed.
fn failed(work: &Work, jobs: impl Iterator<Item = usize>, error: HandlerError) -> FailedCall {
    let attempt = |index: usize| Some((index, Attempt::at(work.jobs[index].entries().next()?, 0)));
    FailedCall {
        events: jobs.filter_map(attempt).collect(),
        was_first: true,
        failure: error.into(),
        cause: CallCause::Handler,
    }
}

struct Model {
    random: Rng,
    scheduler: Scheduler,
    batch: usize,
    workers: usize,
    now: Instant,
    running: Vec<Work>,
    arrived: u64,
    /// The offsets that committed transactions have dealt with, in order.
    settled: HashMap<StreamId, Vec<i64>>,
    acked: HashSet<u64>,
}

impl Model {
    fn arrive(&mut self) {
        let arrival = arrival(self.arrived, LANES[self.random.usize(..LANES.len())]);
        self.scheduler.arrive(
            StreamId::key(&[self.random.u8(b'a'..b'm')]),
            arrival,
            self.now,
        );
        self.arrived += 1;
    }

    fn start_work(&mut self) {
        while self.running.len() < self.workers
            && let Some(work) = self.scheduler.take(&Evidence::default(), self.now)
        {
            assert!(
                work.jobs.is_sorted_by_key(|job| &job.stream),
                "locks are taken in one order"
            );
            assert!((1..=self.batch).contains(&work.jobs.len()));
            assert!(work.lane.is_shared() || (work.jobs.len(), work.most_calls) == (1, 1));
            assert_eq!(work.lane == Lane::Survey, work.most_calls == 0);
            self.running.push(work);
        }
        let jobs = || self.running.iter().flat_map(|work| &work.jobs);
        let streams: HashSet<_> = jobs().map(|job| &job.stream).collect();
        assert_eq!(streams.len(), jobs().count(), "a stream runs twice");
        let retries = self.running.iter().filter(|work| work.lane == Lane::Retry);
        assert!(retries.count() <= (self.workers / 2).max(1));
    }

    fn commit(&mut self, work: Work) {
        use Progress::{Announce, Busy, Handled, Idle, Ready};
        let (mut progress, mut returned, mut expected) = (Vec::new(), Vec::new(), Vec::new());
        for job in &work.jobs {
            let lane = LANES[self.random.usize(..LANES.len())];
            let ends = [
                Handled,
                Handled,
                Idle,
                Idle,
                Ready(lane),
                Ready(Lane::Retry),
                Announce(1),
                Busy,
            ];
            let end = ends[self.random.usize(..ends.len())];
            let records: Vec<_> = job.entries().map(|entry| entry.record.clone()).collect();
            let done = match end {
                Handled | Idle | Ready(Lane::Retry) => records.len(),
                Busy => 0,
                _ => self.random.usize(..=records.len()),
            };
            let offsets = records[..done].iter().map(|record| record.offset);
            self.settled
                .entry(job.stream.clone())
                .or_default()
                .extend(offsets.clone());
            expected.extend(offsets.map(i64::unsigned_abs));
            returned.extend_from_slice(&records[done..]);
            progress.push(end);
        }
        let mut acked = self
            .scheduler
            .committed(work, &progress, &returned, self.now);
        acked.sort_unstable();
        expected.sort_unstable();
        assert_eq!(acked, expected, "only what was dealt with is acknowledged");
        assert!(acked.into_iter().all(|id| self.acked.insert(id)));
    }

    fn roll_back(&mut self, work: Work) {
        use CallCause::{Contention, Database, Disk, Handler, Timeout};
        let error =
            [HandlerError::transient, HandlerError::unavailable][self.random.usize(..2)]("refused");
        let call = FailedCall {
            was_first: work.most_calls == 1 || self.random.bool(),
            cause: [Handler, Handler, Timeout, Contention, Database, Disk][self.random.usize(..6)],
            ..failed(
                &work,
                (0..work.jobs.len()).filter(|_| self.random.u8(..4) > 0),
                error,
            )
        };
        let cause = match self.random.u8(..6) {
            0 => RollbackCause::DbUnavailable,
            1 => RollbackCause::Locked,
            3.. if work.most_calls > 0 && !call.events.is_empty() => RollbackCause::Call(call),
            _ => RollbackCause::Unknown,
        };
        self.scheduler.rolled_back(work, cause, self.now);
    }
}

#[test]
fn every_arrival_is_dealt_with_once_and_in_its_streams_order_however_transactions_end() {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let (batch, workers) = (random.usize(1..20), random.usize(1..6));
        let mut model = Model {
            scheduler: Scheduler::new(batch, workers, Duration::from_millis(20)),
            random,
            batch,
            workers,
            now: Instant::now(),
            running: Vec::new(),
            arrived: 0,
            settled: HashMap::new(),
            acked: HashSet::new(),
        };
        for step in 0.. {
            assert!(step < 20_000, "seed {seed} makes no progress");
            model.now += Duration::from_millis(model.random.u64(..10));
            for _ in 0..model.random.u64(..4).min(EVENTS - model.arrived) {
                model.arrive();
            }
            if model.running.is_empty() || model.random.bool() {
                model.scheduler.release_locked();
            }
            model.start_work();
            if model.arrived == EVENTS && model.scheduler.streams() == 0 {
                break;
            }
            if let Some(index) = model.random.choice(0..model.running.len()) {
                let work = model.running.swap_remove(index);
                match model.random.u8(..4) {
                    0 => model.roll_back(work),
                    _ => model.commit(work),
                }
            }
        }
        assert_eq!(model.acked.len() as u64, EVENTS, "seed {seed}");
        assert!(
            model.settled.values().all(|offsets| offsets.is_sorted()),
            "seed {seed}"
        );
    }
}

/// Works through one event for each of 256 streams. Gives those whose failure was recorded, and how
/// many calls that took.
fn blamed(
    lane: Lane,
    is_bad: impl Fn(u64) -> bool,
    error: fn(&'static str) -> HandlerError,
) -> (Vec<u64>, usize) {
    let mut scheduler = Scheduler::new(256, 1, Duration::ZERO);
    for number in 0..256_u64 {
        scheduler.arrive(
            StreamId::key(format!("{number:03}").as_bytes()),
            arrival(number, lane),
            Instant::now(),
        );
    }
    let (mut recorded, mut calls) = (Vec::new(), 0);
    while let Some(work) = scheduler.take(&Evidence::default(), Instant::now()) {
        calls += usize::from(work.lane != Lane::Survey);
        let events = Vec::from_iter(work.jobs.iter().map(|job| job.arrivals[0].ack_id));
        if work.lane != Lane::Survey && events.iter().any(|number| is_bad(*number)) {
            let call = failed(&work, 0..events.len(), error("refused"));
            scheduler.rolled_back(work, RollbackCause::Call(call), Instant::now());
            continue;
        }
        let failures = work.jobs.iter().filter(|job| job.pending_failure.is_some());
        recorded.extend(failures.map(|job| job.arrivals[0].ack_id));
        scheduler.committed(
            work,
            &vec![Progress::Handled; events.len()],
            &[],
            Instant::now(),
        );
    }
    assert_eq!(scheduler.streams(), 0);
    recorded.sort_unstable();
    (recorded, calls)
}

#[test]
fn only_the_bad_events_use_an_attempt_with_either_kind_of_handler() {
    for seed in 0..100 {
        let mut random = Rng::with_seed(seed);
        let one_in = 1 << random.u32(..9);
        let bad = Vec::from_iter((0..256).filter(|_| random.u32(..one_in) == 0));
        for lane in [Lane::Single, Lane::Batch(0)] {
            let (recorded, _) = blamed(
                lane,
                |number| bad.contains(&number),
                HandlerError::transient,
            );
            assert_eq!(recorded, bad, "seed {seed} in {lane:?}");
        }
    }
}

#[test]
fn a_batch_is_halved_for_a_bad_event_but_not_for_long_if_all_are_bad_nor_if_it_is_unavailable() {
    for culprit in 0..256 {
        let (_, calls) = blamed(
            Lane::Batch(0),
            |number| number == culprit,
            HandlerError::permanent,
        );
        assert!(calls <= 20, "{calls} calls for {culprit}");
    }
    let (_, calls) = blamed(Lane::Batch(0), |_| true, HandlerError::permanent);
    assert!(calls < 280, "{calls} calls");
    let (recorded, calls) = blamed(Lane::Batch(0), |_| true, HandlerError::unavailable);
    assert_eq!((recorded.len(), calls), (256, 1));
}

#[test]
fn a_batch_waits_to_fill_only_under_a_steady_load() {
    let (mut scheduler, start) = (
        Scheduler::new(3, 8, Duration::from_millis(20)),
        Instant::now(),
    );
    let mut sizes = Vec::new();
    for (number, millis) in (0..).zip([0, 1, 20, 21, 100].into_iter().chain([101; 12])) {
        let (stream, now) = (
            StreamId::key(&[b'a' + number as u8]),
            start + Duration::from_millis(millis),
        );
        scheduler.arrive(stream, arrival(number, Lane::Batch(0)), now);
        sizes.extend(
            scheduler
                .take(&Evidence::default(), now)
                .map(|work| (number, work.jobs.len())),
        );
    }
    assert_eq!(sizes, [(0, 1), (3, 3), (4, 1), (16, 3)]);
}
