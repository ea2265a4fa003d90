//! The work that waits for one stream, and what a transaction reports of it.

use std::collections::VecDeque;

use crate::inbox::entry::{Entry, Identity, StreamId};
use crate::inbox::handler::error::HandlerFailure;
use crate::inbox::liveness::crashes::work_key;
use crate::kafka::consumer::offsets::AckId;

/// Names one attempt at one event, in one state of its stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    pub event: Identity,
    pub failures: u32,
    pub turns: i64,
}

#[derive(Debug)]
pub struct Arrival {
    pub entry: Entry,
    pub ack_id: AckId,
    /// Its handler shares no transaction.
    pub runs_alone: bool,
}

#[derive(Debug)]
pub struct Job {
    pub stream: StreamId,
    pub(super) arrivals: VecDeque<Arrival>,
    /// How many of the arrivals go into this transaction.
    pub(super) share: usize,
    /// For so many transactions it goes alone, one event in each.
    pub(super) isolate_for: usize,
    pub(super) transient_errors: u8,
    /// Its next event has failed before, so it runs only on a worker that is open to retries.
    pub is_retry: bool,
    /// Another transaction held its stream at the last try.
    pub was_locked: bool,
    /// It may be what kills the process.
    pub is_suspect: bool,
    /// It is in a batch that must be the only one among all instances.
    pub is_exclusive: bool,
    /// The attempt of a suspect that is to be written down and run next.
    pub announced: Option<u32>,
    /// A failure that was rolled back, to be recorded without running the handler again.
    pub pending_failure: Option<(Attempt, HandlerFailure)>,
}

impl Job {
    pub(super) fn new(stream: StreamId) -> Self {
        Self {
            stream,
            arrivals: VecDeque::new(),
            share: 0,
            isolate_for: 0,
            transient_errors: 0,
            is_retry: false,
            was_locked: false,
            is_suspect: false,
            is_exclusive: false,
            announced: None,
            pending_failure: None,
        }
    }

    pub fn arrivals(&self) -> impl Iterator<Item = &Entry> {
        self.arrivals
            .iter()
            .take(self.share)
            .map(|arrival| &arrival.entry)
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

    pub(super) fn isolate(&mut self, transactions: usize) {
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
    /// The transaction was full while some of its events were ready.
    Partial,
    /// Its next event needs a transaction to itself.
    Alone,
    /// Likewise, because it has failed before or is likely to.
    Risky,
    /// Likewise, because it is a suspect's attempt with this key.
    Announce(u32),
    Finished,
}

/// Why a transaction was rolled back. A number is the index of a job.
#[derive(Debug)]
pub enum RollbackCause {
    /// The database is not to be had. That is no event's fault.
    DbUnavailable,
    /// It could not lock a stream in time.
    Locked,
    /// Its handlers' locks got in the way of another transaction's, as in a deadlock.
    Contention,
    /// Something in it, and there is no telling what.
    Unknown,
    /// This job's handler failed, perhaps because of what shared its transaction.
    RetryAlone(usize),
    /// This job's handler failed, alone, in a deadlock or a lost connection or the like.
    TransientDbError(usize, Attempt, HandlerFailure),
    /// This job's handler failed by itself.
    HandlerFailed(usize, Attempt, HandlerFailure),
}
