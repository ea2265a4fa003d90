//! Consumes events, and hands each aggregate's to a handler once and in order.
//!
//! Start at [`Inbox`].

mod broker;
mod chores;
mod dispatch;
mod failure;
mod guard;
mod handler;
mod held;
mod observe;
mod operate;
pub(crate) mod order;
mod queue;
mod reader;
mod record;
mod run;
mod settings;
pub(crate) mod store;
mod text;
mod transaction;

pub(crate) use dispatch::WorkerPool;
pub use failure::HandlerError;
pub use guard::{Guarded, VersionGuard};
pub use handler::{HandlerFn, Received};
pub use held::{Filter, Held, Skip};
pub use order::{Retry, State};
pub use record::Record;
pub use settings::Inbox;
