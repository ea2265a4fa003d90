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
mod offsets;
mod outbox;
mod reader;
mod relay;
mod schema;
mod writer;
