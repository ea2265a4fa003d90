//! Relays an outbox table that another service writes, as it stands.

mod admin;
mod checks;
pub(crate) mod guess;
mod layout;
mod routes;
mod row;
mod source;
mod spec;
mod sql;
mod survey;
mod table;

pub use self::layout::{Column, Layout};
pub use self::survey::Survey;
pub use self::table::ExistingTable;
