//! The scheduler against a model of workers whose transactions end in every way, by a seed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use fastrand::Rng;

use super::job::{Arrival, Attempt, Job, Progress, RollbackCause};
use super::scheduler::Scheduler;
use crate::inbox::entry::{Entry, EventMeta, StreamId};
use crate::inbox::handler::error::HandlerError;
use crate::inbox::liveness::crashes::Evidence;
use crate::time::Time;
use crate::wire::record::Record;

const EVENTS: u64 = 200;

struct Model {
    random: Rng,
    scheduler: Scheduler,
    workers: usize,
    running: Vec<Vec<Job>>,
    arrived: u64,
    /// The offsets that committed transactions have dealt with, in order.
    settled: HashMap<StreamId, Vec<i64>>,
    acked: HashSet<u64>,
    is_contended: bool,
}

impl Model {
    fn arrive(&mut self) {
        let record = Record {
            offset: self.arrived as i64,
            ..Record::default()
        };
        let entry = Entry::arrived(EventMeta::default(), Arc::new(record), Time::UNIX_EPOCH);
        let arrival = Arrival {
            entry,
            ack_id: self.arrived,
            runs_alone: self.random.u8(..10) == 0,
        };
        self.scheduler
            .arrive(StreamId::key(&[self.random.u8(b'a'..b'm')]), arrival);
        self.arrived += 1;
    }

    fn start_work(&mut self) {
        while self.running.len() < self.workers {
            let jobs = self.scheduler.take(
                self.workers - self.running.len(),
                &Evidence::default(),
                Instant::now(),
            );
            if jobs.is_empty() {
                break;
            }
            assert!(
                jobs.is_sorted_by_key(|job| &job.stream),
                "locks are taken in one order"
            );
            assert!(jobs.len() == 1 || !jobs.iter().any(Job::is_isolated));
            assert!(
                jobs.iter()
                    .all(|job| job.is_isolated() || job.is_exclusive == self.is_contended)
            );
            self.running.push(jobs);
        }
        let jobs = || self.running.iter().flatten();
        let streams: HashSet<_> = jobs().map(|job| &job.stream).collect();
        assert_eq!(streams.len(), jobs().count(), "a stream runs twice");
        let retries = jobs().filter(|job| job.is_retry && job.pending_failure.is_none());
        assert!(retries.count() <= (self.workers / 2).max(1));
        assert!(
            self.running
                .iter()
                .filter(|jobs| jobs[0].is_exclusive)
                .count()
                <= 1
        );
    }

    fn commit(&mut self, jobs: Vec<Job>) {
        use Progress::{Alone, Announce, Busy, Finished, Partial, Risky, Untouched};
        let (mut progress, mut returned, mut expected) = (Vec::new(), Vec::new(), Vec::new());
        for job in &jobs {
            let ends = [
                Finished,
                Finished,
                Finished,
                Partial,
                Alone,
                Risky,
                Announce(1),
                Busy,
                Untouched,
            ];
            let end = ends[self.random.usize(..ends.len())];
            let records: Vec<_> = job.arrivals().map(|entry| entry.record.clone()).collect();
            let done = match end {
                Finished | Risky => records.len(),
                Busy | Untouched => 0,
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
        let mut acked = self.scheduler.committed(jobs, &progress, &returned);
        acked.sort_unstable();
        expected.sort_unstable();
        assert_eq!(acked, expected, "only what was dealt with is acknowledged");
        assert!(acked.into_iter().all(|id| self.acked.insert(id)));
    }

    fn roll_back(&mut self, jobs: Vec<Job>) {
        let index = self.random.usize(..jobs.len());
        let attempt = Attempt {
            event: EventMeta::default().identity(),
            failures: 0,
            turns: 0,
        };
        let failure = HandlerError::from("refused").into();
        let cause = match self.random.u8(..25) {
            0..4 => RollbackCause::DbUnavailable,
            4..8 => RollbackCause::Locked,
            8..12 => RollbackCause::Unknown,
            12..16 => RollbackCause::RetryAlone(index),
            16..20 => RollbackCause::TransientDbError(index, attempt, failure),
            20..24 => RollbackCause::HandlerFailed(index, attempt, failure),
            _ => RollbackCause::Contention,
        };
        self.is_contended |= matches!(cause, RollbackCause::Contention);
        let calls: Vec<usize> = jobs.iter().map(|_| self.random.usize(1..3)).collect();
        self.scheduler
            .rolled_back(jobs, &calls, cause, Instant::now());
    }
}

#[test]
fn every_arrival_is_dealt_with_once_and_in_its_streams_order_however_transactions_end() {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let workers = random.usize(1..6);
        let mut model = Model {
            scheduler: Scheduler::new(random.usize(1..20), workers),
            random,
            workers,
            running: Vec::new(),
            arrived: 0,
            settled: HashMap::new(),
            acked: HashSet::new(),
            is_contended: false,
        };
        for step in 0.. {
            assert!(step < 20_000, "seed {seed} makes no progress");
            for _ in 0..model.random.u64(..4).min(EVENTS - model.arrived) {
                model.arrive();
            }
            if model.running.is_empty() || model.random.bool() {
                model.scheduler.release_locked();
            }
            model.start_work();
            if model.running.is_empty() && model.arrived == EVENTS && !model.scheduler.has_locked()
            {
                break;
            }
            if let Some(index) = model.random.choice(0..model.running.len()) {
                let jobs = model.running.swap_remove(index);
                match model.random.u8(..4) {
                    0 => model.roll_back(jobs),
                    _ => model.commit(jobs),
                }
            }
        }
        assert_eq!(
            (model.acked.len() as u64, model.scheduler.streams()),
            (EVENTS, 0),
            "seed {seed}"
        );
        assert!(
            model.settled.values().all(|offsets| offsets.is_sorted()),
            "seed {seed}"
        );
    }
}
