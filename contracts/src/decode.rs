//! From a payload back to an event.

use serde::de::DeserializeOwned;

use crate::{EventSet, OutboxEvent};

/// An event that can be consumed, which is any that implements `Deserialize` without borrowing,
/// or a family of such events.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be consumed; derive `OutboxEvent` and `Deserialize` for it, or for each member if it is a family",
    note = "an event that is consumed must own its data"
)]
pub trait Decode: EventSet + Sized {
    /// Reads `payload` as the member with this type, or alias, and version. Returns `None` when
    /// there is no such member.
    fn decode(
        event_type: &str,
        version: u32,
        payload: &str,
    ) -> Option<Result<Self, serde_json::Error>>;
}

#[diagnostic::do_not_recommend]
impl<T: OutboxEvent + DeserializeOwned> Decode for T {
    fn decode(
        event_type: &str,
        version: u32,
        payload: &str,
    ) -> Option<Result<Self, serde_json::Error>> {
        T::INFO
            .matches(event_type, version)
            .then(|| serde_json::from_str(payload))
    }
}
