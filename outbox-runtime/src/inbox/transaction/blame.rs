//! Whose fault a rollback was. Only an event's own failure may use up its attempts.

use super::{Batch, Report};
use crate::Database;
use crate::inbox::failure::{HandlerError, is_mishap};
use crate::inbox::queue::Blame;

/// Why a transaction did not commit.
pub enum Abort {
    /// A statement of ours failed.
    Store(sqlx::Error),
    /// The last handler failed; `unprovoked` if no statement had, so that the others played no part.
    Handler {
        error: HandlerError,
        unprovoked: bool,
    },
    /// Some handler returned `Ok` from a transaction that had failed.
    Swallowed,
    /// Another transaction has just handled one of these events, under another key.
    Raced,
    Commit(sqlx::Error),
    /// Even the rollback failed.
    Lost(sqlx::Error),
}

impl From<sqlx::Error> for Abort {
    fn from(error: sqlx::Error) -> Self {
        Self::Store(error)
    }
}

impl<DB: Database> Batch<'_, DB> {
    pub(super) fn blame(mut self, abort: Abort) -> Report {
        let alone = self.calls.iter().sum::<usize>() == 1;
        let refused =
            |error: &sqlx::Error| error.as_database_error().is_some() && !is_mishap(error);
        let (blame, trouble) = match (abort, self.last_call.take()) {
            (Abort::Handler { error, unprovoked }, Some((job, attempt))) => {
                if error.is_mishap() {
                    // Without a pause, its free tries would be gone in milliseconds.
                    let trouble = sqlx::Error::Io(std::io::Error::other(error.to_string()));
                    let blame = match alone && !error.is_disk_failure() {
                        true => Blame::Mishap(job, attempt, error.into()),
                        false => Blame::Suspect(job),
                    };
                    (blame, alone.then_some(trouble))
                } else if unprovoked || alone {
                    (Blame::Culprit(job, attempt, error.into()), None)
                } else {
                    (Blame::Suspect(job), None)
                }
            }
            (Abort::Swallowed, Some((job, attempt))) if alone => {
                let error = HandlerError::transient(
                    "the handler returned Ok after a statement had failed or ended its transaction; return the error",
                );
                (Blame::Culprit(job, attempt, error.into()), None)
            }
            // A deferred constraint or trigger.
            (Abort::Commit(error), Some((job, attempt))) if alone && refused(&error) => (
                Blame::Culprit(job, attempt, HandlerError::from(error).into()),
                None,
            ),
            (Abort::Commit(error), Some(_)) if refused(&error) => (Blame::Unknown, None),
            (Abort::Lost(error), Some((job, attempt))) if alone => {
                let failure =
                    HandlerError::from(format!("the handler keeps losing its connection: {error}"));
                (Blame::Mishap(job, attempt, failure.into()), Some(error))
            }
            (Abort::Lost(error), Some((job, _))) => (Blame::Suspect(job), Some(error)),
            (Abort::Store(error), _)
                if refused(&error) || matches!(error, sqlx::Error::ColumnDecode { .. }) =>
            {
                (Blame::Unknown, Some(error))
            }
            (Abort::Store(error) | Abort::Commit(error) | Abort::Lost(error), _) => {
                (Blame::Outage, Some(error))
            }
            (Abort::Handler { .. } | Abort::Swallowed | Abort::Raced, _) => (Blame::Unknown, None),
        };
        Report::RolledBack {
            calls: self.calls,
            blame,
            trouble,
        }
    }
}
