//! From an event to what the outbox stores.

mod inspect;
pub(crate) mod readable;

use serde::Serialize;

use crate::{EventInfo, EventSet, OutboxEvent, PartitionKey};

/// An event that can be published, which is any that implements `Serialize`, or a family of such
/// events.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be published; derive `OutboxEvent` and `Serialize` for it, or for each member if it is a family"
)]
pub trait Encode: EventSet {
    /// Serializes the event and works out its keys.
    ///
    /// # Errors
    ///
    /// When serialization fails; when the event holds a NaN or an infinity, which serde_json would
    /// turn into `null`; or when the JSON could not be read back, as past 127 levels of nesting.
    fn encode(&self) -> Result<EncodedEvent, EncodeError>;
}

#[diagnostic::do_not_recommend]
impl<T: OutboxEvent + Serialize> Encode for T {
    fn encode(&self) -> Result<EncodedEvent, EncodeError> {
        let info = self.info();
        let refuse = |cause| EncodeError {
            event_type: info.event_type,
            cause,
        };
        let not_finite = || {
            let (path, value) = inspect::first_non_finite(self)?;
            Some(Cause::NotFinite { path, value })
        };
        let payload = serde_json::to_string(self)
            .map_err(|error| refuse(not_finite().unwrap_or(Cause::Serialize(error))))?;
        // A float that is not finite leaves a `null`, so a payload without one needs no second look.
        if payload.contains("null")
            && let Some(cause) = not_finite()
        {
            return Err(refuse(cause));
        }
        readable::check_readable(&payload).map_err(|error| refuse(Cause::Unreadable(error)))?;
        Ok(EncodedEvent {
            info,
            partition_key: self.partition_key(),
            aggregate_id: self.aggregate_id(),
            payload,
        })
    }
}

/// An event with its Rust type erased.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EncodedEvent {
    /// The event's type; for a family, the member's.
    pub info: &'static EventInfo,
    /// The key of the Kafka record.
    pub partition_key: PartitionKey,
    /// The aggregate within which the event is numbered.
    pub aggregate_id: String,
    /// The JSON text that serde wrote.
    pub payload: String,
}

/// Why an event could not be turned into JSON.
#[derive(Debug, thiserror::Error)]
#[error("event `{event_type}` {cause}")]
pub struct EncodeError {
    event_type: &'static str,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("cannot be serialized: {0}; fix the value or its `Serialize` implementation")]
    Serialize(serde_json::Error),
    #[error("holds {value} at `{path}`, which JSON cannot carry; use a finite number")]
    NotFinite { path: String, value: f64 },
    #[error(
        "gives JSON that no consumer could read back: {0}; nest at most 127 levels, use each key once, and keep raw JSON to valid text and numbers"
    )]
    Unreadable(serde_json::Error),
}
