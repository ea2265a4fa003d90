//! Whose fault a rollback was. Only an event's own failure may use up its attempts.

use std::time::Duration;

use crate::db::errors::{ErrorClass, classify};
use crate::inbox::handler::error::HandlerError;
use crate::inbox::ordering::write_set::WriteSet;
use crate::inbox::scheduling::job::{Attempt, Progress, RollbackCause};
use crate::inbox::sql::reports::TypeCount;
use crate::inbox::types::TypesMet;
use crate::time::Time;

/// Why a transaction did not commit.
pub enum Abort {
    /// A statement of ours failed.
    Store(sqlx::Error),
    /// Another transaction holds a lock that ours needs before any handler runs.
    Locked,
    /// The last handler timed out, and its connection does not answer.
    Hung(HandlerError),
    /// The last handler failed; `transaction_intact` if no statement had, so that the others played no part.
    Handler {
        error: HandlerError,
        transaction_intact: bool,
    },
    /// Some handler returned `Ok` from a transaction that had failed.
    Swallowed,
    /// Another transaction has just handled one of these events, under another key.
    Raced,
    Commit(sqlx::Error),
    /// Even the rollback failed.
    Lost(sqlx::Error),
}

impl Abort {
    /// Whether the connection should be closed, and not used again.
    pub fn spoils_connection(&self) -> bool {
        match self {
            Self::Store(error) => classify(error) != ErrorClass::Contention,
            Self::Handler { error, .. } => error.is_of_class(ErrorClass::BadSession),
            Self::Hung(_) => true,
            _ => false,
        }
    }
}

impl From<sqlx::Error> for Abort {
    fn from(error: sqlx::Error) -> Self {
        Self::Store(error)
    }
}

/// The handlers that a transaction has run.
pub struct Calls {
    /// How many, for each job.
    pub counts: Vec<usize>,
    /// The job and event of the last.
    pub last: Option<(usize, Attempt)>,
    /// One has run since the transaction was last checked.
    pub unchecked: bool,
    pub types: TypesMet,
}

pub enum BatchOutcome {
    Committed {
        progress: Vec<Progress>,
        changes: Box<WriteSet>,
        now: Time,
        /// How long its handlers took.
        handling: Duration,
        /// The types that this instance had not met.
        new_types: Vec<TypeCount>,
    },
    RolledBack {
        calls: Vec<usize>,
        cause: RollbackCause,
        db_error: Option<sqlx::Error>,
    },
}

pub fn blame(calls: Calls, abort: Abort) -> BatchOutcome {
    let alone = calls.counts.iter().sum::<usize>() == 1;
    let refused = |error: &sqlx::Error| {
        error.as_database_error().is_some() && !classify(error).is_transient()
    };
    let (cause, db_error) = match (abort, calls.last) {
        (
            Abort::Handler {
                error,
                transaction_intact,
            },
            Some((job, attempt)),
        ) => {
            if !alone && error.is_of_class(ErrorClass::Contention) {
                (RollbackCause::Contention, None)
            } else if error.is_transient() {
                // Without a pause, its free tries would be gone in milliseconds.
                let db_error = sqlx::Error::Io(std::io::Error::other(error.to_string()));
                let cause = match alone && !error.is_of_class(ErrorClass::Disk) {
                    true => RollbackCause::TransientDbError(job, attempt, error.into()),
                    false => RollbackCause::RetryAlone(job),
                };
                (cause, alone.then_some(db_error))
            } else if transaction_intact || alone {
                (
                    RollbackCause::HandlerFailed(job, attempt, error.into()),
                    None,
                )
            } else {
                (RollbackCause::RetryAlone(job), None)
            }
        }
        (Abort::Swallowed, Some((job, attempt))) if alone => {
            let error = HandlerError::transient(
                "the handler returned Ok after a statement had failed or ended its transaction; return the error",
            );
            (
                RollbackCause::HandlerFailed(job, attempt, error.into()),
                None,
            )
        }
        // A deferred constraint or trigger.
        (Abort::Commit(error), Some((job, attempt))) if alone && refused(&error) => (
            RollbackCause::HandlerFailed(job, attempt, HandlerError::from(error).into()),
            None,
        ),
        (Abort::Commit(error), Some(_)) if refused(&error) => (RollbackCause::Unknown, None),
        (Abort::Lost(error), Some((job, attempt))) if alone => {
            let failure =
                HandlerError::from(format!("the handler keeps losing its connection: {error}"));
            (
                RollbackCause::TransientDbError(job, attempt, failure.into()),
                Some(error),
            )
        }
        (Abort::Lost(error), Some((job, _))) => (RollbackCause::RetryAlone(job), Some(error)),
        (Abort::Store(error), _)
            if refused(&error) || matches!(error, sqlx::Error::ColumnDecode { .. }) =>
        {
            (RollbackCause::Unknown, Some(error))
        }
        (Abort::Store(error) | Abort::Commit(error) | Abort::Lost(error), _) => {
            (RollbackCause::DbUnavailable, Some(error))
        }
        (Abort::Locked, _) => (RollbackCause::Locked, None),
        (Abort::Handler { .. } | Abort::Hung(_) | Abort::Swallowed | Abort::Raced, _) => {
            (RollbackCause::Unknown, None)
        }
    };
    BatchOutcome::RolledBack {
        calls: calls.counts,
        cause,
        db_error,
    }
}
