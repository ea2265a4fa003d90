use outbox_contracts::EncodeError;
use uuid::Uuid;

/// Why an event was not written. `E` is the driver's own error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error<E> {
    /// A name or a setting cannot be used.
    #[error("{0}")]
    Config(String),

    /// The event could not be serialized. No SQL was run.
    #[error(transparent)]
    Encode(EncodeError),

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

    /// The connection has no open transaction, so the event would have committed without its
    /// change. No SQL was run.
    #[error(
        "the connection is outside a transaction; publish within the one that makes the change"
    )]
    NoTransaction,

    /// The database could not be reached, or refused. The transaction cannot go on.
    #[error(transparent)]
    Database(#[from] E),
}
