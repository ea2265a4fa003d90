//! Event types and their contracts.
