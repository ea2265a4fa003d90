//! The inbox, on real databases and a real broker.

mod batches;
mod commands;
mod events;
mod failures;
mod foreign;
mod gaps;
mod group;
mod guard;
mod handles;
mod header_names;
mod kit;
mod ordering;
mod redeploying;
mod rig;
mod seeing;
mod setup;
