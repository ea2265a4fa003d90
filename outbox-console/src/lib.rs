//! Shows outboxes and their consumers in a browser, and repairs what is stuck. Start at [`Console`].
//!
//! Pages are drawn on the server from the public admin APIs of `outbox-runtime`. Every asset is inside the
//! binary, and no page makes a request to another host.

mod actions;
mod cache;
mod console;
mod fleet;
mod guard;
mod pages;
mod problem;
mod query;
mod sample;
mod view;
mod visit;

pub use crate::console::Console;
pub use crate::query::parse_time;
pub use crate::visit::Operator;
