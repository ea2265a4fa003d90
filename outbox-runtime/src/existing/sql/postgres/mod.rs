//! PostgreSQL.

mod checks;
mod columns;
mod read;
pub mod shape;
