//! Sends what has committed to Kafka, in order, and marks it once Kafka has it.

pub mod config;
pub mod handle;
mod leader;
mod maintenance;
mod marker;
mod state;
pub mod telemetry;
mod term;
pub mod wire;
