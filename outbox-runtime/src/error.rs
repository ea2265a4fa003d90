use outbox_contracts::EncodeError;
use uuid::Uuid;

/// Why a call failed. Each message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A name or a setting cannot be used.
    #[error("{0}")]
    Config(String),

    /// The event could not be serialized. No SQL was run.
    #[error(transparent)]
    Encode(#[from] EncodeError),

    /// The event or one of its options cannot be stored or sent. No SQL was run.
    #[error("{0}")]
    InvalidEvent(String),

    /// An event with this id is in the outbox already. Nothing was written, and the transaction
    /// can go on.
    #[error("event {id} was published before; treat the request as a repeat, or give a new id")]
    #[non_exhaustive]
    Duplicate {
        /// The id that was given.
        id: Uuid,
    },

    /// The aggregate is not at the expected sequence. Nothing was written, and the transaction
    /// can go on.
    #[error(
        "{aggregate_type} {aggregate_id:?} is at sequence {actual}, not {expected}; read it again and decide anew"
    )]
    #[non_exhaustive]
    Conflict {
        /// The kind of aggregate.
        aggregate_type: String,
        /// Which aggregate.
        aggregate_id: String,
        /// The sequence that the caller expected.
        expected: u64,
        /// The sequence of the aggregate's last event, or 0.
        actual: u64,
    },

    /// An operator's request does not fit the state that things are in. Nothing was changed.
    #[error("{0}")]
    Refused(String),

    /// Our tables are missing, of another version, or someone else's.
    #[error("{0}")]
    Schema(String),

    /// Kafka could not be reached, or refused.
    #[error("{0}")]
    Kafka(String),

    /// The database could not be reached, or refused. See [`Error::is_retryable`].
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

impl Error {
    /// Whether running the whole transaction again, unchanged, may succeed: after a deadlock, a
    /// serialization failure, a lock timeout, a busy SQLite file or a lost connection.
    pub fn is_retryable(&self) -> bool {
        match self {
            Self::Database(sqlx::Error::Database(error)) => {
                error.code().is_some_and(|code| is_retryable_code(&code))
            }
            Self::Database(sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut) => true,
            _ => false,
        }
    }
}

pub(crate) fn is_retryable_code(code: &str) -> bool {
    // PostgreSQL's SQLSTATE has five characters; SQLite's result code is a shorter number whose
    // low byte is 5 for busy and 6 for locked.
    if code.len() == 5 {
        matches!(code, "40001" | "40P01" | "55P03" | "53300")
            || code.starts_with("08")
            || code.starts_with("57P")
    } else {
        code.parse::<u32>()
            .is_ok_and(|code| matches!(code & 0xff, 5 | 6))
    }
}
