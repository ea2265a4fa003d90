//! Samples: payloads that are run through an event's real type, since serde can do what the
//! schema does not say.

pub(crate) mod codec;
pub(super) mod fresh;
pub(super) mod keys;
pub(super) mod make;
mod meaning;
pub(super) mod open;
mod scalars;
pub(super) mod stored;
pub(super) mod values;
