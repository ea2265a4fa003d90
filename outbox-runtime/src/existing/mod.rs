//! Relays an outbox table that another service writes, as it stands.

mod survey;
mod table;

pub use self::survey::Survey;
pub use self::table::ExistingTable;
pub use crate::model::existing::layout::{Column, Layout};
