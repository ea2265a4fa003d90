//! SQLite.

mod admin;
mod checks;
mod dialect;
mod guard;
mod inbox;
mod inbox_admin;
mod inbox_write;
mod lease;
mod offsets;
mod outbox;
mod relay;
mod schema;
mod writer;
