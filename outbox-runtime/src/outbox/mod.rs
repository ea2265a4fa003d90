//! Our own table of events: how it is made, written, read by a relay, and loaded as history.

mod cursor;
pub mod handle;
pub mod history;
pub mod sql;
pub mod steps;
