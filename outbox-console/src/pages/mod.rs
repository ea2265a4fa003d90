//! One file for each page. A `_change` file has a preview, and what its button does.

pub mod held;
pub mod held_change;
pub mod held_event;
pub mod map;
pub mod outbox;
pub mod outbox_change;
pub mod outbox_event;
pub mod overview;
pub mod trace;

mod held_filter;
mod reach;
mod timeline;
