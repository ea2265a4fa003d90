//! All SQL. Each database has a folder of whole statements behind the traits of `traits`, and the
//! suite in `tests` holds them to the same outcomes.

pub mod classify;
pub mod connections;
pub mod deadline;
pub mod dialect;
#[cfg(any(feature = "mysql", feature = "postgres"))]
mod existing;
#[cfg(any(feature = "mysql", feature = "postgres"))]
mod kept;
pub mod migrate;
#[cfg(feature = "mysql")]
mod mysql;
#[cfg(feature = "postgres")]
mod postgres;
mod rows;
pub mod schema;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(test)]
mod tests;
pub mod traits;
pub mod transaction;
