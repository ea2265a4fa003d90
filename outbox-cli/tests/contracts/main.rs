//! `outbox contracts`, through the binary.

mod asyncapi;
mod diff;
mod folder;
mod generate;
mod generated_code;
mod producer;
mod reading;

/// What the command wrote. `generate` checks that it still would, and `generated_code` uses it.
mod generated {
    pub mod awkward;
    pub mod parcels;
    pub mod warehouse;
}
