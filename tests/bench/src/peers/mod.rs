//! What a team would use instead of our relay and inbox.

pub mod connect;
pub mod consumer;
pub mod debezium;
pub mod hand_written;
pub mod limit;
pub mod table;
