//! The relay's decisions: what to read, what to send, what to block. All of it is synchronous and
//! is handed the time.

mod blocks;
pub mod dispatcher;
mod partition;
pub mod poll_schedule;

mod taken;
#[cfg(test)]
mod tests;
mod topic;
mod turns;
