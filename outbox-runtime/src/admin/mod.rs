//! Inspects and repairs an outbox: what the `outbox` command does, for a program.

mod audit;
mod doctor;
pub(crate) mod handle;
mod other_events;
pub(crate) mod server;
pub(crate) mod table;
pub(crate) mod views;

pub use self::handle::{Admin, Purge, Replay};
pub use self::views::{Audit, AuditFinding, Check, EventState, Fault, Filter, Status, StoredEvent};
pub use crate::relay::lease::Blocked;
