//! The transactions in which handlers run.

mod batch;

mod invoke;
pub mod pool;
mod rollback;
mod transact;
