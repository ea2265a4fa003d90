//! What a release has stored must open and drain in every later one. `tests/formats/README.md` says
//! what each dump holds.
//!
//! These tests look only at what a user sees, and never at our tables, which later formats change.

mod dump;
mod events;
mod existing;
mod format_1;
mod format_3;
mod history;
mod inbox;
mod log;
mod outbox;
