//! Inspects and repairs an outbox: what the `outbox` command does, for a program.

mod audit;
mod doctor;
pub(crate) mod handle;

pub use self::audit::{Audit, AuditFinding, Fault};
pub use self::handle::{Admin, Purge, Replay};
pub use crate::model::outbox_views::{Blocked, Check, EventState, Filter, Status, StoredEvent};
