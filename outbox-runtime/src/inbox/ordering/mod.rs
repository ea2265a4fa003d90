//! The decisions: apply, park, retry or skip.
//!
//! Everything here is synchronous and is handed the time. It knows neither SQL nor Kafka.

pub mod context;
mod cursor;
pub mod reorder_buffer;
pub mod sequencer;
#[cfg(test)]
mod tests;
mod waits;
