//! One suite for every database. A new one needs a fixture, and a line in `on_each_database`.

#[macro_use]
mod fixture;
mod inbox;
mod migrations;
mod offsets;
mod outbox;
mod relay;
