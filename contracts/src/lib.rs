//! Event types and their contracts.
//!
//! This crate knows nothing of databases or Kafka clients, so a crate of shared event types can
//! depend on it alone.
//!
//! ```
//! use outbox_contracts::OutboxEvent;
//! use schemars::JsonSchema;
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Serialize, Deserialize, JsonSchema, OutboxEvent)]
//! #[topic = "order.order.placed"]
//! struct OrderPlaced {
//!     #[partition_key]
//!     order_id: u64,
//!     total_cents: u64,
//! }
//!
//! let event = OrderPlaced { order_id: 7, total_cents: 1999 };
//! assert_eq!(OrderPlaced::TOPIC.as_str(), "order.order.placed");
//! assert_eq!(event.partition_key().as_str(), "7");
//! ```

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod check_consumer;
mod check_contracts;
#[cfg(feature = "compare")]
pub mod compare;
mod decode;
mod encode;
mod envelope;
mod event;
#[cfg(feature = "export")]
pub mod export;
mod key;
mod registry;
mod topic;

pub use decode::Decode;
pub use encode::{Encode, EncodeError, EncodedEvent};
pub use envelope::Envelope;
pub use event::{EventInfo, EventSet, OutboxEvent};
pub use key::{KeyPart, PartitionKey};
pub use outbox_derive::{KeyPart, OutboxEvent};
pub use topic::{Topic, TopicError};
