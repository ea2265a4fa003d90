//! How a transaction ended, and whose fault a rollback was.

use crate::db::errors::{ErrorClass, classify};
use crate::inbox::handler::error::HandlerError;
use crate::inbox::ordering::write_set::WriteSet;
use crate::inbox::scheduling::job::{Attempt, CallCause, FailedCall, Progress, RollbackCause};
use crate::inbox::sql::reports::TypeCount;
use crate::inbox::sql::transaction::is_guard_refusal;
use crate::time::Time;

/// Why a transaction did not commit.
pub enum Abort {
    /// A statement of ours failed.
    Store(sqlx::Error),
    /// Another transaction holds a lock that ours needs before any handler runs.
    Locked,
    Handler(HandlerError),
    TimedOut(HandlerError),
    /// The handler timed out, and its connection does not answer.
    Hung(HandlerError),
    /// Another transaction has just handled one of these events, under another key.
    Raced,
    /// The commit failed, or a check that it is still possible.
    Commit(sqlx::Error),
    /// Even the rollback failed.
    Lost(sqlx::Error),
}

impl Abort {
    /// Whether the connection should be closed, and not used again.
    pub fn spoils_connection(&self) -> bool {
        match self {
            Self::Store(error) => classify(error) != ErrorClass::Contention,
            Self::Handler(error) => error.is_of_class(ErrorClass::BadSession),
            // The driver may be left within a savepoint of the handler's.
            Self::Hung(_) | Self::TimedOut(_) => true,
            _ => false,
        }
    }
}

impl From<sqlx::Error> for Abort {
    fn from(error: sqlx::Error) -> Self {
        Self::Store(error)
    }
}

pub struct Committed {
    /// For each job.
    pub progress: Vec<Progress>,
    pub changes: WriteSet,
    pub now: Time,
    /// The types that this instance had not met.
    pub new_types: Vec<TypeCount>,
}

pub enum Report {
    Committed(Box<Committed>),
    /// With an error, the database needs a pause.
    RolledBack(RollbackCause, Option<sqlx::Error>),
}

/// The events of a transaction's last call, each with the index of its job.
pub struct LastCall {
    pub events: Vec<(usize, Attempt)>,
    pub was_first: bool,
}

pub fn blame(call: Option<LastCall>, abort: Abort) -> Report {
    let refused = |error: &sqlx::Error| {
        error.as_database_error().is_some() && !classify(error).is_transient()
    };
    let (call, error, cause) = match (call, abort) {
        (Some(call), Abort::TimedOut(error)) => (call, error, CallCause::Timeout),
        (Some(call), Abort::Handler(error)) => {
            let cause = cause_of(&error);
            (call, error, cause)
        }
        (Some(call), Abort::Commit(error)) if is_guard_refusal(&error) => {
            let problem = "the handler returned Ok after a statement had failed or ended its transaction; return the error";
            (call, problem.into(), CallCause::Handler)
        }
        // A deferred constraint or trigger.
        (Some(call), Abort::Commit(error)) if refused(&error) => {
            (call, error.into(), CallCause::Handler)
        }
        (Some(call), Abort::Lost(error)) => {
            let problem = format!("the handler keeps losing its connection: {error}");
            (call, problem.into(), CallCause::Database)
        }
        (_, Abort::Store(error))
            if refused(&error) || matches!(error, sqlx::Error::ColumnDecode { .. }) =>
        {
            return Report::RolledBack(RollbackCause::Unknown, Some(error));
        }
        (_, Abort::Store(error) | Abort::Commit(error) | Abort::Lost(error)) => {
            return Report::RolledBack(RollbackCause::DbUnavailable, Some(error));
        }
        (_, Abort::Locked) => return Report::RolledBack(RollbackCause::Locked, None),
        (_, Abort::Raced | Abort::Handler(_) | Abort::TimedOut(_) | Abort::Hung(_)) => {
            return Report::RolledBack(RollbackCause::Unknown, None);
        }
    };
    // Without a pause, an event's free tries would be gone in milliseconds.
    let needs_pause = match cause {
        CallCause::Handler | CallCause::Timeout => false,
        CallCause::Contention => call.was_first && call.events.len() == 1,
        CallCause::Database | CallCause::Disk => true,
    };
    // Not in the handler's words, which may quote a payload.
    let problem = match cause {
        CallCause::Contention => "a handler met a deadlock, or waited too long for a lock",
        CallCause::Disk => "a handler's database is out of disk or memory",
        _ => "a handler lost its connection, or its session is read-only",
    };
    let db_error = needs_pause.then(|| std::io::Error::other(problem).into());
    let failed = FailedCall {
        events: call.events,
        was_first: call.was_first,
        failure: error.into(),
        cause,
    };
    Report::RolledBack(RollbackCause::Call(failed), db_error)
}

fn cause_of(error: &HandlerError) -> CallCause {
    if error.is_of_class(ErrorClass::Contention) {
        CallCause::Contention
    } else if error.is_of_class(ErrorClass::Disk) {
        CallCause::Disk
    } else if error.is_transient() {
        CallCause::Database
    } else {
        CallCause::Handler
    }
}
