//! Which streams go into which transaction, and what becomes of them when it fails.
//!
//! Synchronous and handed the time, like `ordering`.

pub mod job;
mod queue;
pub mod scheduler;
#[cfg(test)]
mod tests;
