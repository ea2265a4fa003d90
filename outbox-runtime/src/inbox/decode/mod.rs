//! From a record to an event and the stream that it belongs to.

pub mod decoder;
