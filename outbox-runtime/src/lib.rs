//! A transactional outbox, its relay to Kafka, and an inbox that hands each aggregate's events to
//! a handler once and in order.
//!
//! | To | Start at |
//! |---|---|
//! | declare an event | [`OutboxEvent`](macro@OutboxEvent) |
//! | write it in your transaction | [`Outbox`], and [`Draft`] for options |
//! | send it to Kafka | [`Relay`] |
//! | handle it | [`Inbox`] |
//! | test either side without a broker | [`testing`] |
//! | see and mend what is stuck | [`admin`] |

// Without a database there is nothing to call the stores' traits.
#![cfg_attr(not(any(feature = "postgres", feature = "sqlite")), allow(unused))]

pub mod admin;
mod error;
#[cfg(feature = "postgres")]
pub mod existing;
pub mod history;
pub mod inbox;
mod kafka;
mod migrate;
mod outbox;
mod relay;
mod store;
mod tables;
pub mod testing;
mod trace;
mod writer;

#[doc(hidden)]
pub use outbox_contracts::__private;
pub use outbox_contracts::__private::OutboxEvent;
pub use outbox_contracts::check_contracts;
#[cfg(feature = "export")]
pub use outbox_contracts::export;
pub use outbox_contracts::{
    Decode, Encode, EncodeError, EncodedEvent, Envelope, EventInfo, EventSet, KeyPart,
    PartitionKey, Topic, TopicError,
};
pub use outbox_derive::RuntimeOutboxEvent as OutboxEvent;
pub use {chrono, sqlx, uuid};

use crate::admin::Admin;
pub use crate::error::Error;
pub use crate::inbox::{HandlerError, Inbox, Received};
pub use crate::kafka::Kafka;
pub use crate::migrate::Migration;
pub use crate::outbox::Outbox;
pub use crate::relay::{
    Relay, RelayHandle, RelayHealth, RelaySummary, Retention, SendFailure, WireFormat,
};
pub use crate::store::Database;
pub use crate::writer::{Draft, Published};
