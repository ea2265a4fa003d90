//! The work that a transaction is given, and what it reports.

use std::time::Instant;

use crate::inbox::entry::{Entry, Identity, StreamId};
use crate::inbox::handler::error::HandlerFailure;
use crate::inbox::liveness::crashes::work_key;
use crate::kafka::consumer::offsets::AckId;

/// The kind of transaction that a stream needs next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    /// Many streams and no handler. It parks events, drops repeats and records failures.
    Survey,
    /// One event.
    Single,
    /// One event that has failed before, or is likely to. These get at most half of the workers.
    Retry,
    /// Many streams, and only the batch handler with this number.
    Batch(usize),
}

impl Lane {
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Survey | Self::Batch(_))
    }
}

/// Names one attempt at one event, in one state of its stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    pub event: Identity,
    pub failures: u32,
    pub turns: i64,
}

impl Attempt {
    pub fn at(entry: &Entry, turns: i64) -> Self {
        Self {
            event: entry.identity(),
            failures: entry.status.attempts,
            turns,
        }
    }
}

#[derive(Debug)]
pub struct Arrival {
    pub entry: Entry,
    pub ack_id: AckId,
    /// That of its handler.
    pub lane: Lane,
}

/// One stream's part in a transaction.
#[derive(Debug)]
pub struct Job {
    pub stream: StreamId,
    pub arrivals: Vec<Arrival>,
    pub(super) transient_errors: u8,
    /// It may be what kills the process.
    pub is_suspect: bool,
    /// The attempt of a suspect that is to be written down and run next.
    pub announced: Option<u32>,
    /// A failure that was rolled back, to be recorded without running the handler again.
    pub pending_failure: Option<Box<(Attempt, HandlerFailure)>>,
}

impl Job {
    pub(super) fn new(stream: StreamId) -> Self {
        Self {
            stream,
            arrivals: Vec::new(),
            transient_errors: 0,
            is_suspect: false,
            announced: None,
            pending_failure: None,
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.arrivals.iter().map(|arrival| &arrival.entry)
    }

    /// What names its work in this transaction, for finding the cause of a crash.
    pub fn keys(&self) -> impl Iterator<Item = u32> {
        let held = self
            .arrivals
            .is_empty()
            .then(|| work_key(&self.stream, None));
        self.entries()
            .map(|entry| work_key(&self.stream, Some(entry)))
            .chain(held)
    }
}

/// What one transaction is to do.
#[derive(Debug)]
pub struct Work {
    pub lane: Lane,
    /// In the order in which to lock their streams.
    pub jobs: Vec<Job>,
    /// How often it may call a handler.
    pub most_calls: usize,
    /// By then its events had arrived, and those before them had been committed.
    pub ready_at: Instant,
    /// It is what is left of a transaction that failed.
    pub is_rerun: bool,
    /// Another transaction held one of its streams at the last try.
    pub was_locked: bool,
}

/// How far a committed transaction got with a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Another transaction had its stream locked.
    Busy,
    /// It has an event that is ready for a transaction of this kind.
    Ready(Lane),
    /// Its next event is a suspect's attempt with this key.
    Announce(u32),
    /// Nothing is ready, now that a handler has taken its last event.
    Handled,
    /// Nothing is ready, and nothing was.
    Idle,
}

/// Why a transaction was rolled back.
#[derive(Debug)]
pub enum RollbackCause {
    /// The database is not to be had. That is no event's fault.
    DbUnavailable,
    /// It could not lock a stream in time.
    Locked,
    /// Something in it, and there is no telling what.
    Unknown,
    Call(FailedCall),
}

/// The last call of a handler failed, or the commit that followed it did.
#[derive(Debug)]
pub struct FailedCall {
    /// Its events, each with the index of its job.
    pub events: Vec<(usize, Attempt)>,
    /// No call came before it in its transaction.
    pub was_first: bool,
    pub failure: HandlerFailure,
    pub cause: CallCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallCause {
    Handler,
    Timeout,
    /// A deadlock, or the like.
    Contention,
    /// A lost connection, or the like.
    Database,
    /// A full disk, which no event causes however often it meets one.
    Disk,
}
