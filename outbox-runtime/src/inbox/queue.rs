//! Which streams go into which transaction, and what becomes of them when it fails.
//!
//! Synchronous, like `order`. A stream is in at most one transaction at a time.

use super::failure::Failure;
use super::order::{Entry, Stream};
use std::collections::{HashMap, HashSet, VecDeque};

/// An event that is rolled back so often for others' failures gets a transaction to itself.
const MAX_ROLLBACKS: u8 = 2;
/// An event that meets so many mishaps in a row, in a database that is up, is their cause.
const MAX_MISHAPS: u8 = 8;

/// Tells the broker's side that a record is dealt with.
pub type Receipt = u64;

/// Names one attempt at one event, in one state of its stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    pub event: (String, String, Option<i64>),
    pub failures: u32,
    pub turns: i64,
}

/// The work waiting for one stream.
#[derive(Debug)]
pub struct Job {
    pub stream: Stream,
    arrivals: VecDeque<(Entry, Receipt)>,
    /// How many of the arrivals go into this transaction.
    share: usize,
    /// The table holds events that are ready. They go first, so that back-pressure is felt.
    behind: bool,
    /// For so many transactions it goes alone, one event in each.
    careful: usize,
    rollbacks: u8,
    mishaps: u8,
    /// A failure that was rolled back, to be recorded without running the handler again.
    pub verdict: Option<(Attempt, Failure)>,
}

impl Job {
    fn new(stream: Stream) -> Self {
        let arrivals = VecDeque::new();
        Self {
            stream,
            arrivals,
            share: 0,
            behind: false,
            careful: 0,
            rollbacks: 0,
            mishaps: 0,
            verdict: None,
        }
    }

    pub fn arrivals(&self) -> impl Iterator<Item = &Entry> {
        self.arrivals
            .iter()
            .take(self.share)
            .map(|(entry, _)| entry)
    }

    pub fn is_careful(&self) -> bool {
        self.careful > 0 || self.verdict.is_some()
    }

    fn be_careful(&mut self, transactions: usize) {
        self.careful = self.careful.max(transactions);
    }
}

/// How far a committed transaction got with a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The transaction was full before its turn.
    Untouched,
    /// Another transaction had its stream locked.
    Busy,
    /// Its arrivals are stored, and some events are ready.
    Partial,
    /// Likewise, and the next has failed before, so it should not put others at risk.
    Risky,
    Finished,
}

/// Why a transaction was rolled back.
#[derive(Debug)]
pub enum Blame {
    /// The database is not to be had. That is no event's fault.
    Outage,
    /// Something in it, and there is no telling what.
    Unknown,
    /// This job's handler failed, perhaps because of what shared its transaction.
    Suspect(usize),
    /// This job's handler failed, alone, in a deadlock or a lost connection or the like.
    Mishap(usize, Attempt, Failure),
    /// This job's handler failed by itself.
    Culprit(usize, Attempt, Failure),
}

#[derive(Debug)]
pub struct Queue {
    waiting: HashMap<Stream, Job>,
    /// The waiting streams that are not running, oldest first.
    ready: VecDeque<Stream>,
    running: HashSet<Stream>,
    max_batch: usize,
    /// Shrinks while handlers fail, which undoes a whole batch, or are too slow to get through one.
    batch: usize,
}

impl Queue {
    pub fn new(max_batch: usize) -> Self {
        let (waiting, ready, running) = Default::default();
        Self {
            waiting,
            ready,
            running,
            max_batch,
            batch: max_batch,
        }
    }

    pub fn streams(&self) -> usize {
        self.waiting.len()
    }

    pub fn arrive(&mut self, stream: Stream, entry: Entry, receipt: Receipt) {
        self.visit(stream).arrivals.push_back((entry, receipt));
    }

    /// Has the stream looked at, even if nothing arrives for it.
    pub fn visit(&mut self, stream: Stream) -> &mut Job {
        self.waiting.entry(stream).or_insert_with_key(|stream| {
            if !self.running.contains(stream) {
                self.ready.push_back(stream.clone());
            }
            Job::new(stream.clone())
        })
    }

    /// The jobs for one of `idle` workers, in the order in which to lock them.
    pub fn take(&mut self, idle: usize) -> Vec<Job> {
        let fair_share = self.ready.len().div_ceil(idle);
        let mut room = self.batch;
        let mut jobs = Vec::new();
        while jobs.len() < fair_share && room > 0 {
            let Some(mut job) = self
                .ready
                .pop_front()
                .and_then(|next| self.waiting.remove(&next))
            else {
                break;
            };
            let alone = job.is_careful();
            if alone && !jobs.is_empty() {
                self.ready.push_front(job.stream.clone());
                self.waiting.insert(job.stream.clone(), job);
                break;
            }
            // A stream's arrivals stay together, or the early ones would be parked for nothing.
            job.share = if job.behind {
                0
            } else {
                job.arrivals.len().min(self.max_batch)
            };
            room = if alone {
                0
            } else {
                room.saturating_sub(job.share.max(1))
            };
            self.running.insert(job.stream.clone());
            jobs.push(job);
        }
        jobs.sort_by(|one, other| one.stream.cmp(&other.stream));
        jobs
    }

    /// Returns the receipts of the records that are now applied or stored.
    pub fn committed(&mut self, jobs: Vec<Job>, progress: &[Progress]) -> Vec<Receipt> {
        if progress.contains(&Progress::Untouched) {
            self.shrink();
        } else if !jobs.iter().any(Job::is_careful) {
            self.batch = self
                .batch
                .saturating_add(self.batch / 4 + 1)
                .min(self.max_batch);
        }
        let mut receipts = Vec::new();
        for (mut job, &progress) in jobs.into_iter().zip(progress) {
            if !matches!(progress, Progress::Untouched | Progress::Busy) {
                receipts.extend(job.arrivals.drain(..job.share).map(|(_, receipt)| receipt));
                job.behind = progress != Progress::Finished;
                job.careful = job
                    .careful
                    .saturating_sub(1)
                    .max((progress == Progress::Risky).into());
                (job.rollbacks, job.mishaps) = (0, 0);
                job.verdict.take_if(|_| job.careful == 0);
            }
            let done = progress == Progress::Finished && job.arrivals.is_empty();
            self.give_back(job, done);
        }
        receipts
    }

    /// `calls` says how many handlers had run for each job.
    pub fn rolled_back(&mut self, mut jobs: Vec<Job>, calls: &[usize], blame: Blame) {
        for (job, &calls) in jobs.iter_mut().zip(calls) {
            match blame {
                Blame::Outage => (job.verdict, job.mishaps) = (None, 0),
                Blame::Unknown => job.be_careful(calls.max(1)),
                _ if calls > 0 => {
                    job.rollbacks = job.rollbacks.saturating_add(1);
                    job.be_careful(if job.rollbacks >= MAX_ROLLBACKS {
                        calls
                    } else {
                        0
                    });
                }
                _ => {}
            }
        }
        if jobs.len() > 1 && !matches!(blame, Blame::Outage) {
            self.shrink();
        }
        match blame {
            Blame::Outage | Blame::Unknown => {}
            Blame::Suspect(index) => jobs[index].be_careful(calls[index]),
            Blame::Mishap(index, ..) if jobs[index].mishaps < MAX_MISHAPS => {
                jobs[index].be_careful(1);
                jobs[index].mishaps += 1;
            }
            Blame::Mishap(index, attempt, failure) | Blame::Culprit(index, attempt, failure) => {
                jobs[index].be_careful(calls[index]);
                jobs[index].verdict = Some((attempt, failure));
            }
        }
        jobs.into_iter().for_each(|job| self.give_back(job, false));
    }

    fn shrink(&mut self) {
        self.batch = (self.batch / 2).max(1);
    }

    fn give_back(&mut self, mut job: Job, done: bool) {
        self.running.remove(&job.stream);
        match self.waiting.remove(&job.stream) {
            Some(meanwhile) => job.arrivals.extend(meanwhile.arrivals),
            None if done => return,
            None => {}
        }
        self.ready.push_back(job.stream.clone());
        self.waiting.insert(job.stream.clone(), job);
    }
}
