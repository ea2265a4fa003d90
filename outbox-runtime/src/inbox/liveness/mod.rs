//! Finds out that the database has gone back in time, and that other instances have crashed.

pub mod counters;
pub mod crashes;
