//! Inspects and repairs an outbox: what the `outbox` command does, for a program.

mod audit;
mod doctor;
pub(crate) mod erase;
pub(crate) mod handle;
mod other_events;
mod replay;
pub(crate) mod server;
pub(crate) mod table;
pub(crate) mod views;

pub use self::erase::Erase;
pub use self::handle::{Admin, Purge};
pub use self::replay::Replay;
pub use self::views::{
    Audit, AuditFinding, Check, Erased, EventState, Fault, Filter, Recent, Status, StoredEvent,
};
pub use crate::relay::lease::Blocked;
pub use crate::relay::sending::Sending;
