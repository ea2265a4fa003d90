//! All SQL. Each database has a folder of whole statements behind the traits of `traits`, and the
//! suite in `tests` holds them to the same outcomes.

pub mod classify;
pub mod connections;
pub mod deadline;
pub mod dialect;
pub mod migrate;
#[cfg(feature = "postgres")]
pub mod postgres;
mod rows;
pub mod schema;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(test)]
mod tests;
pub mod traits;
pub mod transaction;
