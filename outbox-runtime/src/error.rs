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
        "the {aggregate_type} is at sequence {actual}, not {expected}; read it again and decide anew"
    )]
    #[non_exhaustive]
    Conflict {
        /// The kind of aggregate.
        aggregate_type: String,
        /// Which aggregate. The message leaves it out, since it is a part of the payload.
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

    /// The connection was lost during [`Outbox::commit`](crate::Outbox::commit), so the transaction
    /// may or may not have committed. Running it again unchanged could make its changes twice.
    #[error(
        "the outcome of the commit is unknown: {0}; find out whether it took effect, or run it again with the same `Draft::id`, which refuses a repeat"
    )]
    CommitUnknown(#[source] sqlx::Error),

    /// The database could not be reached, or refused. See [`Error::is_retryable`].
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

impl From<outbox_writer::Error<sqlx::Error>> for Error {
    fn from(error: outbox_writer::Error<sqlx::Error>) -> Self {
        use outbox_writer::Error as Writing;
        match error {
            Writing::Encode(error) => Self::Encode(error),
            Writing::InvalidEvent(problem) => Self::InvalidEvent(problem),
            Writing::Duplicate { id, .. } => Self::Duplicate { id },
            Writing::Conflict {
                aggregate_type,
                aggregate_id,
                expected,
                actual,
                ..
            } => Self::Conflict {
                aggregate_type,
                aggregate_id,
                expected,
                actual,
            },
            Writing::Database(error) => Self::Database(error),
            other => Self::Config(other.to_string()),
        }
    }
}
