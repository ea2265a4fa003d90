//! Checks events, and writes them in the caller's transaction.

pub mod append;
pub mod draft;
