//! The decisions: apply, park, retry or skip.
//!
//! Everything here is synchronous and is handed the time. It knows neither SQL nor Kafka.

pub mod context;
pub mod cursor;
pub mod reorder_buffer;
pub mod sequencer;
#[cfg(test)]
mod tests;
mod waits;

pub mod write_set;
