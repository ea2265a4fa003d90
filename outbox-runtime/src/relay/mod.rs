//! Sends what has committed to Kafka, in order, and records that Kafka has it.

pub mod config;
pub mod handle;
mod leader;
pub mod lease;
pub mod maintenance;
mod marker;
pub mod rows;
pub mod sending;
pub mod source;
mod state;
pub mod telemetry;
mod term;
pub mod wake;
