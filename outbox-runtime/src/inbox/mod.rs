//! Consumes events, and hands each aggregate's to a handler once and in order.
//!
//! Start at [`Inbox`].

pub(crate) mod admin;
pub(crate) mod builder;

mod config;
mod dead_letters;
mod decoder;
mod engine;
mod entry;
pub(crate) mod filter;
mod forecast;
pub(crate) mod handler;
mod health;
mod liveness;
mod maintenance;
mod ordering;
mod outage;
mod outage_watch;
mod progress;
mod run;
mod sanitize;
mod scheduling;
pub(crate) mod setup;
mod sql;
mod telemetry;
mod types;
pub(crate) mod views;
pub(crate) mod worker;

pub use self::admin::erase::{Erase, Erased};
pub use self::admin::handle::InboxAdmin;
pub use self::admin::rebuild::{Rebuild, RebuildTopic};
pub use self::admin::repair::Repair;
pub use self::admin::seek::{Move, Seek, SeekTo};
pub use self::admin::trace::Trace;
pub use self::builder::Inbox;
pub use self::config::Retry;
pub use self::entry::{SkipReason, State, WaitsFor};
pub use self::filter::Filter;
pub use self::handler::error::HandlerError;
pub use self::handler::received::Received;
pub use self::handler::registry::{BatchHandlerFn, HandlerFn};
pub use self::handler::version_guard::{Guarded, VersionGuard};
pub use self::health::InboxHealth;
pub use self::run::InboxHandle;
pub use self::views::{ErrorGroup, Held, Skip, Status, Tally, UnhandledType, Unread, UnreadCause};
pub use crate::wire::record::Record;
