//! The shop's events: what its order service tells everyone else.

pub mod events;
