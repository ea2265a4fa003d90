//! Inspects and repairs an outbox: what the `outbox` command does, for a program.

mod audit;
mod doctor;
pub(crate) mod handle;
mod other_events;

pub use self::handle::{Admin, Purge, Replay};
pub use crate::model::outbox_views::{
    Audit, AuditFinding, Blocked, Check, EventState, Fault, Filter, Status, StoredEvent,
};
