//! The statements on an inbox's tables.

pub mod admin;
pub mod advance;
pub mod consumer;
pub mod cursors;
pub mod erase;
pub mod held;
pub mod offsets;
pub mod outages;
pub mod reports;
pub mod rows;
pub mod seen;
pub mod steps;
#[cfg(test)]
mod tests;
pub mod transaction;
pub mod workers;
pub mod write;
