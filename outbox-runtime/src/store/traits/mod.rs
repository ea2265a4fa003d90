//! What the layers above ask of a database. Each method states an outcome, so a database may use
//! as many statements for it as it needs.
//!
//! The traits are `pub` only so that `Database` can name them. They cannot be reached from outside,
//! which seals it.

pub mod database;
#[cfg(any(feature = "mysql", feature = "postgres"))]
pub mod existing;
pub mod inbox;
pub mod inbox_admin;
pub mod offsets;
pub mod outbox;
pub mod relay;
pub mod schema;
