//! Event types and their contracts.

#[cfg(feature = "compare")]
pub mod compare;
