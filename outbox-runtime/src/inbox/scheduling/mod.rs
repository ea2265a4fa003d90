//! Which streams go into which transaction, and what becomes of them when it fails.
//!
//! Synchronous and handed the time, like `ordering`.

mod contention;
pub mod grouping;
pub mod job;
pub mod scheduler;
#[cfg(test)]
mod tests;
