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
//! | see and fix what is stuck | [`admin`] |

// Without a database there is nothing that could run a statement.
#![cfg_attr(
    not(any(feature = "mysql", feature = "postgres", feature = "sqlite")),
    allow(unused)
)]

pub mod admin;
mod backoff;
mod db;
mod error;
#[cfg(feature = "existing")]
pub mod existing;
mod handling;
pub mod inbox;
mod kafka;
mod outbox;
mod relay;
mod signal;
mod task;
pub mod testing;
mod time;
mod wire;

#[doc(hidden)]
pub use outbox_contracts::__private;
pub use outbox_contracts::__private::{KeyPart, OutboxEvent};
#[cfg(feature = "export")]
pub use outbox_contracts::export;
pub use outbox_contracts::{
    Decode, Encode, EncodeError, EncodedEvent, Envelope, EventInfo, EventSet, PartitionKey, Topic,
    TopicError,
};
pub use outbox_contracts::{check_consumer, check_contracts};
pub use outbox_derive::{RuntimeKeyPart as KeyPart, RuntimeOutboxEvent as OutboxEvent};
pub use outbox_writer::{Cause, Draft, Due, Published};
pub use {chrono, sqlx, uuid};

pub use crate::db::database::Database;
pub use crate::db::migrate::Migration;
pub use crate::error::Error;
pub use crate::inbox::{HandlerError, Inbox, Received};
pub use crate::kafka::config::Kafka;
pub use crate::outbox::handle::Outbox;
pub use crate::outbox::history;
pub use crate::relay::config::{Relay, Retention};
pub use crate::relay::handle::RelayHandle;
pub use crate::relay::telemetry::{RelayHealth, RelaySummary, SendFailure};
pub use crate::signal::shutdown_signal;
pub use crate::wire::writing::WireFormat;
