//! The transactions in which handlers run. An event's way starts in `transact`.

mod decide;
mod gathered;
mod invoke;
mod lock;
pub mod pool;
mod rollback;
mod rounds;
mod transact;
