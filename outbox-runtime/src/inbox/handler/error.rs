//! How a handler says that it failed, and what should happen next.

use std::any::Any;
use std::error::Error as StdError;
use std::fmt;
use std::time::Duration;

use crate::db::errors::{ErrorClass, classify};
use crate::error::Error;
use crate::inbox::sanitize;

pub type BoxError = Box<dyn StdError + Send + Sync>;

/// Why a handler did not apply an event. Everything that it wrote is rolled back.
///
/// `?` turns any error into a transient one, which is retried on the inbox's
/// [`Retry`](crate::inbox::Retry) schedule.
#[derive(Debug)]
pub struct HandlerError {
    kind: FailureKind,
    cause: BoxError,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    Transient,
    Permanent,
    After(Duration),
    TooEarly,
    /// Uses no attempt, and waits at least so long.
    Unavailable(Duration),
}

impl HandlerError {
    /// Trying again may help. This is what `?` gives.
    pub fn transient(cause: impl Into<BoxError>) -> Self {
        Self::new(FailureKind::Transient, cause)
    }

    /// Trying again cannot help, so the event is dead at once.
    pub fn permanent(cause: impl Into<BoxError>) -> Self {
        Self::new(FailureKind::Permanent, cause)
    }

    /// Try again after `delay` rather than the schedule's. It still uses up an attempt.
    pub fn retry_after(delay: Duration, cause: impl Into<BoxError>) -> Self {
        Self::new(FailureKind::After(delay), cause)
    }

    /// The event needs another that has not been handled yet.
    ///
    /// Later arrivals of its key pass it, and it is tried again after each, as well as on the
    /// schedule. For an event with a sequence, whose place is known, this is a transient error.
    pub fn too_early(cause: impl Into<BoxError>) -> Self {
        Self::new(FailureKind::TooEarly, cause)
    }

    /// Something that the handler needs is down, so the event is not the cause. It is tried again
    /// for as long as it takes, and uses up no attempt.
    pub fn unavailable(cause: impl Into<BoxError>) -> Self {
        Self::new(FailureKind::Unavailable(Duration::ZERO), cause)
    }

    /// As [`unavailable`](Self::unavailable), and the event is not tried again before `delay` has passed.
    pub fn unavailable_for(delay: Duration, cause: impl Into<BoxError>) -> Self {
        Self::new(FailureKind::Unavailable(delay), cause)
    }

    fn new(kind: FailureKind, cause: impl Into<BoxError>) -> Self {
        Self {
            kind,
            cause: cause.into(),
        }
    }

    fn causes(&self) -> impl Iterator<Item = &(dyn StdError + 'static)> {
        let first: &(dyn StdError + 'static) = &*self.cause;
        std::iter::successors(Some(first), |&cause| cause.source())
    }

    /// Whether a statement failed for a reason that is no fault of the event.
    pub(crate) fn is_transient(&self) -> bool {
        self.database_errors()
            .any(|error| classify(error).is_transient())
    }

    pub(crate) fn is_of_class(&self, class: ErrorClass) -> bool {
        self.database_errors().any(|error| classify(error) == class)
    }

    fn database_errors(&self) -> impl Iterator<Item = &sqlx::Error> {
        self.causes()
            .filter_map(|cause| match cause.downcast_ref() {
                Some(Error::Database(error)) => Some(error),
                _ => cause.downcast_ref(),
            })
    }
}

impl<E: Into<BoxError>> From<E> for HandlerError {
    fn from(cause: E) -> Self {
        Self::transient(cause)
    }
}

/// The error and its sources, on one line.
impl fmt::Display for HandlerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = String::new();
        for cause in self.causes().map(ToString::to_string) {
            // Many errors already quote their source.
            if !line.contains(&cause) {
                line += if line.is_empty() { "" } else { ": " };
                line += &cause;
            }
        }
        f.write_str(&line)
    }
}

/// A failure as it is recorded.
#[derive(Clone, Debug)]
pub struct HandlerFailure {
    pub kind: FailureKind,
    pub message: String,
}

impl From<HandlerError> for HandlerFailure {
    fn from(error: HandlerError) -> Self {
        Self {
            kind: error.kind,
            message: sanitize::message(&error.to_string()),
        }
    }
}

pub fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let literal = panic.downcast_ref::<&str>().copied();
    literal
        .or_else(|| Some(panic.downcast_ref::<String>()?))
        .unwrap_or("no message")
}
