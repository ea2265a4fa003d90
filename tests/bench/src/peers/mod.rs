//! What a team would use instead of our relay.

pub mod batching;
pub mod connect;
pub mod debezium;
pub mod hand_written;
pub mod limit;
pub mod table;
