//! What an operator can do. None of it needs handlers: a running instance does the rest.

pub mod erase;
mod errors;
pub mod handle;
mod problems;
pub mod rebuild;
pub mod repair;
pub mod seek;
pub mod trace;
