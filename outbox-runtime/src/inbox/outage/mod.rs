//! Tells an outage of a handler's dependency from bad events.
//!
//! Attempts exist to find bad events. When a handler fails for many aggregates, and for most of its
//! recent events, the events are not the cause. Failures then use no attempt, and only a probe now
//! and then reaches the handler.

pub mod breaker;
#[cfg(test)]
mod tests;
pub mod verdict;
