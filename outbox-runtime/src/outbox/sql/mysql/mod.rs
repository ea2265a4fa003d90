//! MySQL and MariaDB.

#[cfg(feature = "mysql")]
pub mod append;
pub mod read;
