//! PostgreSQL.

mod admin;
mod array;
mod checks;
mod dialect;
mod existing;
mod guard;
mod inbox;
mod inbox_admin;
mod inbox_write;
mod lease;
mod listener;
mod marks;
mod offsets;
mod outbox;
pub(super) mod reader;
mod relay;
mod schema;
mod writer;
