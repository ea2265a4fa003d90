//! Which streams go into which transaction, and what becomes of them when it fails.
//!
//! Synchronous, like `ordering`. A stream is in at most one transaction at a time.

use std::collections::{HashMap, HashSet, VecDeque};

use super::crashes::{Evidence, work_key};
use super::handler::error::HandlerFailure;
use crate::kafka::consumer::offsets::AckId;
use crate::model::entry::{Entry, Identity, StreamId};

/// An event that is rolled back so often for others' failures gets a transaction to itself.
const MAX_ROLLBACKS: u8 = 2;
/// An event that meets so many transient errors in a row, in a database that is up, is their cause.
const MAX_TRANSIENT_ERRORS: u8 = 8;

/// Names one attempt at one event, in one state of its stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    pub event: Identity,
    pub failures: u32,
    pub turns: i64,
}

/// The work waiting for one stream.
#[derive(Debug)]
pub struct Job {
    pub stream: StreamId,
    arrivals: VecDeque<(Entry, AckId)>,
    /// How many of the arrivals go into this transaction.
    share: usize,
    /// The table holds events that are ready. They go first, so that back-pressure is felt.
    has_parked_ready: bool,
    /// For so many transactions it goes alone, one event in each.
    isolate_for: usize,
    /// Its next event has failed before, so it runs only on a worker that is open to retries.
    pub is_retry: bool,
    /// Another transaction held its stream at the last try.
    pub was_locked: bool,
    /// It may be what kills the process.
    pub is_suspect: bool,
    /// The attempt of a suspect that is to be written down and run next.
    pub announced: Option<u32>,
    rollbacks: u8,
    transient_errors: u8,
    /// A failure that was rolled back, to be recorded without running the handler again.
    pub pending_failure: Option<(Attempt, HandlerFailure)>,
}

impl Job {
    fn new(stream: StreamId) -> Self {
        let arrivals = VecDeque::new();
        Self {
            stream,
            arrivals,
            share: 0,
            has_parked_ready: false,
            isolate_for: 0,
            is_retry: false,
            was_locked: false,
            is_suspect: false,
            announced: None,
            rollbacks: 0,
            transient_errors: 0,
            pending_failure: None,
        }
    }

    pub fn arrivals(&self) -> impl Iterator<Item = &Entry> {
        self.arrivals
            .iter()
            .take(self.share)
            .map(|(entry, _)| entry)
    }

    pub fn is_isolated(&self) -> bool {
        self.isolate_for > 0
            || self.pending_failure.is_some()
            || self.is_retry
            || self.was_locked
            || self.is_suspect
    }

    /// What names its work in this transaction, for finding the cause of a crash.
    pub fn keys(&self) -> impl Iterator<Item = u32> {
        let held = (self.share == 0).then(|| work_key(&self.stream, None));
        self.arrivals()
            .map(|entry| work_key(&self.stream, Some(entry)))
            .chain(held)
    }

    /// Recording a failure runs no handler, so it need not wait for a worker that is open to retries.
    fn needs_retry_worker(&self) -> bool {
        self.is_retry && self.pending_failure.is_none()
    }

    fn isolate(&mut self, transactions: usize) {
        self.isolate_for = self.isolate_for.max(transactions);
    }
}

/// How far a committed transaction got with a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The transaction was full before it got to this job.
    Untouched,
    /// Another transaction had its stream locked.
    Busy,
    /// Its arrivals are stored, and some events are ready.
    Partial,
    /// Likewise, and the next has failed before, so it should not put others at risk.
    Risky,
    /// Likewise, and the next is a suspect's attempt with this key.
    Announce(u32),
    Finished,
}

/// Why a transaction was rolled back.
#[derive(Debug)]
pub enum RollbackCause {
    /// The database is not to be had. That is no event's fault.
    DbUnavailable,
    /// It could not get a lock in time.
    Locked,
    /// Something in it, and there is no telling what.
    Unknown,
    /// This job's handler failed, perhaps because of what shared its transaction.
    RetryAlone(usize),
    /// This job's handler failed, alone, in a deadlock or a lost connection or the like.
    TransientDbError(usize, Attempt, HandlerFailure),
    /// This job's handler failed by itself.
    HandlerFailed(usize, Attempt, HandlerFailure),
}

#[derive(Debug)]
pub struct Scheduler {
    waiting: HashMap<StreamId, Job>,
    /// The waiting streams that are not running, oldest first.
    ready: VecDeque<StreamId>,
    /// Likewise, those that are retries.
    ready_retries: VecDeque<StreamId>,
    running: HashSet<StreamId>,
    running_retries: HashSet<StreamId>,
    /// Handlers that hang must leave workers for the rest.
    max_retries: usize,
    /// The last transaction was a retry, so the next is not, if there is any other.
    took_retry: bool,
    /// Jobs whose stream is locked, until [`Self::release_locked`]. They count as running.
    locked: Vec<Job>,
    max_batch: usize,
    /// Shrinks while handlers fail, which undoes a whole batch, or are too slow to get through one.
    batch: usize,
}

impl Scheduler {
    pub fn new(max_batch: usize, workers: usize) -> Self {
        let (waiting, ready, ready_retries, running, running_retries) = Default::default();
        Self {
            waiting,
            ready,
            ready_retries,
            running,
            running_retries,
            max_retries: (workers / 2).max(1),
            took_retry: false,
            locked: Vec::new(),
            max_batch,
            batch: max_batch,
        }
    }

    pub fn has_locked(&self) -> bool {
        !self.locked.is_empty()
    }

    pub fn release_locked(&mut self) {
        for job in std::mem::take(&mut self.locked) {
            self.give_back(job, false);
        }
    }

    pub fn streams(&self) -> usize {
        self.waiting.len()
    }

    pub fn arrive(&mut self, stream: StreamId, entry: Entry, ack_id: AckId) {
        self.schedule(stream).arrivals.push_back((entry, ack_id));
    }

    /// Has the stream looked at, even if nothing arrives for it.
    pub fn schedule(&mut self, stream: StreamId) -> &mut Job {
        self.waiting.entry(stream).or_insert_with_key(|stream| {
            if !self.running.contains(stream) {
                self.ready.push_back(stream.clone());
            }
            Job::new(stream.clone())
        })
    }

    /// The jobs for one of `idle` workers, in the order in which to lock them.
    pub fn take(&mut self, idle: usize, evidence: &Evidence) -> Vec<Job> {
        let retry = !self.ready_retries.is_empty()
            && self.running_retries.len() < self.max_retries
            && (!self.took_retry || self.ready.is_empty());
        self.took_retry = retry;
        let ready = if retry {
            &mut self.ready_retries
        } else {
            &mut self.ready
        };
        let fair_share = ready.len().div_ceil(idle);
        let mut room = self.batch;
        let mut jobs = Vec::new();
        while jobs.len() < fair_share && room > 0 {
            let Some(mut job) = ready
                .pop_front()
                .and_then(|next| self.waiting.remove(&next))
            else {
                break;
            };
            // A stream's arrivals stay together, or the early ones would be parked for nothing.
            job.share = if job.has_parked_ready {
                0
            } else {
                job.arrivals.len().min(self.max_batch)
            };
            job.is_suspect = job.is_suspect || evidence.suspects_any(job.keys());
            let alone = job.is_isolated();
            if alone && !jobs.is_empty() {
                ready.push_front(job.stream.clone());
                self.waiting.insert(job.stream.clone(), job);
                break;
            }
            room = if alone {
                0
            } else {
                room.saturating_sub(job.share.max(1))
            };
            self.running.insert(job.stream.clone());
            self.running_retries
                .extend(retry.then(|| job.stream.clone()));
            jobs.push(job);
        }
        jobs.sort_by(|one, other| one.stream.cmp(&other.stream));
        jobs
    }

    /// Returns the ids of the records that are now applied or stored.
    pub fn committed(&mut self, jobs: Vec<Job>, progress: &[Progress]) -> Vec<AckId> {
        if progress.contains(&Progress::Untouched) {
            self.shrink();
        } else if !jobs.iter().any(Job::is_isolated) {
            self.batch = self
                .batch
                .saturating_add(self.batch / 4 + 1)
                .min(self.max_batch);
        }
        let mut ack_ids = Vec::new();
        for (mut job, &progress) in jobs.into_iter().zip(progress) {
            if !matches!(progress, Progress::Untouched | Progress::Busy) {
                ack_ids.extend(job.arrivals.drain(..job.share).map(|(_, ack_id)| ack_id));
                job.has_parked_ready = progress != Progress::Finished;
                job.isolate_for = job.isolate_for.saturating_sub(1);
                job.announced = match progress {
                    Progress::Announce(key) => Some(key),
                    _ => None,
                };
                job.is_retry =
                    progress == Progress::Risky || job.is_retry && job.announced.is_some();
                job.is_suspect &= progress != Progress::Finished;
                job.was_locked = false;
                (job.rollbacks, job.transient_errors) = (0, 0);
                job.pending_failure.take_if(|_| job.isolate_for == 0);
            }
            let done = progress == Progress::Finished && job.arrivals.is_empty();
            self.give_back(job, done);
        }
        ack_ids
    }

    /// `calls` says how many handlers had run for each job.
    pub fn rolled_back(&mut self, mut jobs: Vec<Job>, calls: &[usize], cause: RollbackCause) {
        if matches!(cause, RollbackCause::Locked) {
            let alone = jobs.len() == 1;
            for mut job in jobs {
                // Alone, each finds out whether it is its own stream that is locked.
                job.was_locked = true;
                self.running_retries.remove(&job.stream);
                match alone {
                    true => self.locked.push(job),
                    false => self.give_back(job, false),
                }
            }
            return;
        }
        for (job, &calls) in jobs.iter_mut().zip(calls) {
            match cause {
                RollbackCause::DbUnavailable => {
                    (job.pending_failure, job.transient_errors) = (None, 0)
                }
                RollbackCause::Unknown => job.isolate(calls.max(1)),
                _ if calls > 0 => {
                    job.rollbacks = job.rollbacks.saturating_add(1);
                    job.isolate(if job.rollbacks >= MAX_ROLLBACKS {
                        calls
                    } else {
                        0
                    });
                }
                _ => {}
            }
        }
        if jobs.len() > 1 && !matches!(cause, RollbackCause::DbUnavailable) {
            self.shrink();
        }
        match cause {
            RollbackCause::DbUnavailable | RollbackCause::Locked | RollbackCause::Unknown => {}
            RollbackCause::RetryAlone(index) => jobs[index].isolate(calls[index]),
            RollbackCause::TransientDbError(index, ..)
                if jobs[index].transient_errors < MAX_TRANSIENT_ERRORS =>
            {
                jobs[index].isolate(1);
                jobs[index].transient_errors += 1;
            }
            RollbackCause::TransientDbError(index, attempt, failure)
            | RollbackCause::HandlerFailed(index, attempt, failure) => {
                jobs[index].isolate(calls[index]);
                jobs[index].pending_failure = Some((attempt, failure));
            }
        }
        jobs.into_iter().for_each(|job| self.give_back(job, false));
    }

    fn shrink(&mut self) {
        self.batch = (self.batch / 2).max(1);
    }

    fn give_back(&mut self, mut job: Job, done: bool) {
        self.running.remove(&job.stream);
        self.running_retries.remove(&job.stream);
        match self.waiting.remove(&job.stream) {
            Some(meanwhile) => job.arrivals.extend(meanwhile.arrivals),
            None if done => return,
            None => {}
        }
        let ready = if job.needs_retry_worker() {
            &mut self.ready_retries
        } else {
            &mut self.ready
        };
        ready.push_back(job.stream.clone());
        self.waiting.insert(job.stream.clone(), job);
    }
}
