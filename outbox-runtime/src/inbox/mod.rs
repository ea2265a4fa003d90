//! Consumes events, and hands each aggregate's to a handler once and in order.
//!
//! Start at [`Inbox`].

mod admin;
pub(crate) mod builder;
mod circuit_breaker;
mod config;
mod counters;
mod crashes;
mod decoder;
mod handler;
mod health;
mod maintenance;
mod offsets;
mod ordering;
mod outages;
mod run;
mod scheduling;
mod shared;
mod shorthands;
mod telemetry;
mod types;
pub(crate) mod worker;

pub use self::admin::handle::InboxAdmin;
pub use self::admin::rebuild::{Rebuild, RebuildTopic};
pub use self::admin::repair::Repair;
pub use self::admin::seek::{Move, Seek, SeekTo};
pub use self::admin::trace::Trace;
pub use self::builder::Inbox;
pub use self::config::Retry;
pub use self::handler::error::HandlerError;
pub use self::handler::received::Received;
pub use self::handler::registry::HandlerFn;
pub use self::handler::version_guard::{Guarded, VersionGuard};
pub use self::health::InboxHealth;
pub use self::run::InboxHandle;
pub use crate::model::entry::{SkipReason, State};
pub use crate::model::inbox_filter::Filter;
pub use crate::model::inbox_views::{
    ErrorGroup, Held, Skip, Status, UnhandledType, Unread, UnreadCause,
};
pub use crate::model::record::Record;
