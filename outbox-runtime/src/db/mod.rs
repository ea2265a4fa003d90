//! How a statement gets to any of the three databases: names, values, connections and deadlines.
//! The statements themselves stand with their features.

pub mod by_key;
pub mod catalog;
pub mod connection;
pub mod database;
pub mod deadline;
pub mod dialect;
pub mod errors;
pub mod migrate;
pub mod mysql;
pub mod names;
pub mod pool;
mod render;
pub mod row;
pub mod statement;
pub mod store;
#[cfg(test)]
pub mod tests;
pub mod value;
