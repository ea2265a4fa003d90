//! Runs a program's relays and inboxes as one service. It serves `/live`, `/ready`, `/health` and `/metrics`,
//! and stops all its parts together. Start at [`Host`].

mod error;
mod host;
mod probe;
mod routes;

pub use crate::error::Error;
pub use crate::host::{Host, Stopping};
pub use crate::probe::Probe;
