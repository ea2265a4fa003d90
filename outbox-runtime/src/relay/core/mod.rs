//! The relay's decisions: what to read, what to send, what to block. All of it is synchronous and
//! is handed the time.

mod blocks;
mod dispatcher;
mod partition;
mod poll_schedule;
mod scan;
#[cfg(test)]
mod tests;
mod topic;

pub use blocks::{BlockChanges, DueBlock, StoredBlock};
pub use dispatcher::{Delivery, DeliveryError, Dispatcher};
pub use partition::SendMode;
pub use poll_schedule::{PollSchedule, backoff};
pub use scan::{Horizon, LowWatermark, ReadRequest};
pub use topic::TopicLookup;
