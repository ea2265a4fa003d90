//! The shop's events: what its order service tells everyone else.

pub mod events;

outbox_runtime::check_contracts!("../../specs/contracts/events");
