//! PostgreSQL.

#[cfg(feature = "postgres")]
pub mod append;
pub mod checks;
#[cfg(feature = "postgres")]
pub mod listener;
pub mod read;
