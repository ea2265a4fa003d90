//! A user's handlers: what they are given, what they return, and which one takes an event.

pub mod error;
pub mod received;
pub mod registry;
pub mod version_guard;
