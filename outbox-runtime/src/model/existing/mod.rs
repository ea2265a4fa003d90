//! An outbox table that another service writes.

pub mod guess;
pub mod layout;
pub mod routes;
pub mod row;
pub mod spec;
