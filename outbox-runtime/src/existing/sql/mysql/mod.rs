//! MySQL and MariaDB.

mod checks;
mod columns;
pub mod shape;
