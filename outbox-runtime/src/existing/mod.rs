//! Relays an outbox table that another service writes, as it stands.

mod table;

pub use self::table::ExistingTable;
pub use crate::model::existing::{Column, Layout};
