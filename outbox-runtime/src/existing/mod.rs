//! Relays an outbox table that another service writes, as it stands.

mod admin;
mod checks;
pub(crate) mod guess;
mod ids;
mod layout;
mod read;
mod record;
mod routes;
mod source;
mod spec;
mod sql;
mod survey;
mod table;

pub use self::layout::{Column, Layout};
pub use self::survey::Survey;
pub use self::table::ExistingTable;
