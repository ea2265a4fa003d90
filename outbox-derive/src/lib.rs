//! The `OutboxEvent` derive.
