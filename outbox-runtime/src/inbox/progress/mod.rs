//! Keeps the inbox's place in each partition in its database, so that the two go back in time together.

pub mod checkpoint;
pub mod claim;
pub mod left_behind;
mod logs;
mod membership;
mod start;
mod verify;
