//! MySQL and MariaDB, with one set of statements for both.
//!
//! Neither has arrays or `UPDATE … RETURNING`, so most work is a script: several statements in one
//! message, with their values written out by `literal`.

mod admin;
mod checks;
mod dialect;
mod existing;
mod guard;
mod inbox;
mod inbox_admin;
mod inbox_write;
mod lease;
mod literal;
mod offsets;
mod outbox;
mod reader;
mod relay;
mod schema;
mod script;
mod writer;
