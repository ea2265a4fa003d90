//! An HTTP order service, and a billing consumer that publishes in turn.

pub mod billing;
pub mod events;
pub mod orders;
