//! Queues the streams that have work. A stream is in at most one transaction at a time.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use super::contention::Contention;
use super::job::{Arrival, Job, Progress, RollbackCause};
use crate::inbox::entry::StreamId;
use crate::inbox::liveness::crashes::Evidence;
use crate::kafka::consumer::offsets::AckId;
use crate::wire::record::Record;

/// An event that meets so many transient errors in a row, in a database that is up, is their cause.
const MAX_TRANSIENT_ERRORS: u8 = 8;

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
    contention: Contention,
    exclusive_is_running: bool,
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
            contention: Contention::default(),
            exclusive_is_running: false,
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

    /// How many transactions of so many streams could start now, with a retry as one.
    pub fn groups(&self, size: usize) -> usize {
        self.ready.len() / size.min(self.batch) + self.ready_retries.len()
    }

    pub fn arrive(&mut self, stream: StreamId, arrival: Arrival) {
        self.schedule(stream).arrivals.push_back(arrival);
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
    pub fn take(&mut self, idle: usize, evidence: &Evidence, now: Instant) -> Vec<Job> {
        let retry = !self.ready_retries.is_empty()
            && self.running_retries.len() < self.max_retries
            && (!self.took_retry || self.ready.is_empty());
        self.took_retry = retry;
        let ready = if retry {
            &mut self.ready_retries
        } else {
            &mut self.ready
        };
        let is_contended = self.contention.counts(now);
        let fair_share = ready.len().div_ceil(if is_contended { 1 } else { idle });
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
            job.share = job.arrivals.len().min(self.max_batch);
            job.is_suspect = job.is_suspect || evidence.suspects_any(job.keys());
            let runs_alone = job.arrivals.front().is_some_and(|first| first.runs_alone);
            if !job.is_isolated() && (runs_alone || self.exclusive_is_running) {
                (job.share, job.isolate_for) = (job.share.min(1), 1);
            }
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
            job.is_exclusive = is_contended && !alone;
            self.running.insert(job.stream.clone());
            self.running_retries
                .extend(retry.then(|| job.stream.clone()));
            jobs.push(job);
        }
        self.exclusive_is_running |= jobs.iter().any(|job| job.is_exclusive);
        jobs.sort_by(|one, other| one.stream.cmp(&other.stream));
        jobs
    }

    /// `returned` has the arrivals that were neither applied nor stored. Gives the ids of the others.
    pub fn committed(
        &mut self,
        jobs: Vec<Job>,
        progress: &[Progress],
        returned: &[Arc<Record>],
    ) -> Vec<AckId> {
        if progress.contains(&Progress::Untouched) {
            self.shrink();
        } else if !jobs.iter().any(Job::is_isolated) {
            self.batch = self
                .batch
                .saturating_add(self.batch / 4 + 1)
                .min(self.max_batch);
        }
        let returned: HashSet<_> = returned.iter().map(Arc::as_ptr).collect();
        let mut ack_ids = Vec::new();
        for (mut job, &progress) in jobs.into_iter().zip(progress) {
            if !matches!(progress, Progress::Untouched | Progress::Busy) {
                let taken: Vec<Arrival> = job.arrivals.drain(..job.share).collect();
                for arrival in taken.into_iter().rev() {
                    match returned.contains(&Arc::as_ptr(&arrival.entry.record)) {
                        true => job.arrivals.push_front(arrival),
                        false => ack_ids.push(arrival.ack_id),
                    }
                }
                job.isolate_for = job.isolate_for.saturating_sub(1);
                job.pending_failure.take_if(|_| job.isolate_for == 0);
                job.isolate(usize::from(progress == Progress::Alone));
                job.announced = match progress {
                    Progress::Announce(key) => Some(key),
                    _ => None,
                };
                job.is_retry =
                    progress == Progress::Risky || job.is_retry && job.announced.is_some();
                job.is_suspect &= progress != Progress::Finished;
                (job.was_locked, job.transient_errors) = (false, 0);
            }
            let done = progress == Progress::Finished && job.arrivals.is_empty();
            self.give_back(job, done);
        }
        ack_ids
    }

    /// `calls` says how many handlers had run for each job.
    pub fn rolled_back(
        &mut self,
        mut jobs: Vec<Job>,
        calls: &[usize],
        cause: RollbackCause,
        now: Instant,
    ) {
        if jobs.len() > 1 && !matches!(cause, RollbackCause::DbUnavailable | RollbackCause::Locked)
        {
            self.shrink();
        }
        match cause {
            RollbackCause::DbUnavailable => {
                for job in &mut jobs {
                    (job.pending_failure, job.transient_errors) = (None, 0);
                }
            }
            // Alone, each finds out whether it is its own stream that is locked.
            RollbackCause::Locked => {
                jobs.iter_mut().for_each(|job| job.was_locked = true);
                if let [job] = &mut jobs[..] {
                    self.stop_running(job);
                    return self.locked.append(&mut jobs);
                }
            }
            RollbackCause::Contention if !jobs.iter().any(|job| job.is_exclusive) => {
                self.contention.met(now)
            }
            RollbackCause::Contention | RollbackCause::Unknown => {
                for (job, &calls) in jobs.iter_mut().zip(calls) {
                    job.isolate(calls.max(1));
                }
            }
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

    fn stop_running(&mut self, job: &mut Job) {
        self.running_retries.remove(&job.stream);
        self.exclusive_is_running &= !std::mem::take(&mut job.is_exclusive);
    }

    fn give_back(&mut self, mut job: Job, done: bool) {
        self.stop_running(&mut job);
        self.running.remove(&job.stream);
        match self.waiting.remove(&job.stream) {
            Some(meanwhile) => job.arrivals.extend(meanwhile.arrivals),
            None if done => return,
            None => {}
        }
        let stream = job.stream.clone();
        match job.pending_failure {
            // Recording a failure runs no handler. It goes first, so that an outage is soon seen.
            Some(_) => self.ready.push_front(stream.clone()),
            None if job.is_retry => self.ready_retries.push_back(stream.clone()),
            None => self.ready.push_back(stream.clone()),
        }
        self.waiting.insert(stream, job);
    }
}
