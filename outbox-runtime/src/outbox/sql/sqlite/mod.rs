//! SQLite.

#[cfg(feature = "sqlite")]
pub mod append;
pub mod checks;
pub mod read;
