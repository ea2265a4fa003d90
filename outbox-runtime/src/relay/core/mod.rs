//! The relay's decisions: what to read, what to send, what to block. All of it is synchronous and
//! is handed the time.

mod blocks;
mod dispatcher;
mod lane;
mod pace;
mod scan;
#[cfg(test)]
mod tests;
mod topic;

pub use blocks::{Changes, Due, StoredBlock};
pub use dispatcher::{Dispatcher, Failure, Outgoing};
pub use lane::Mode;
pub use pace::{Pace, backoff};
pub use scan::{Floor, Horizon, Wanted};
pub use topic::Lookup;
