//! `outbox contracts`, through the binary.

mod diff;
mod folder;
mod reading;
