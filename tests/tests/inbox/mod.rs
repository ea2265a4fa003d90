//! The inbox, on real databases and a real broker.

#[macro_use]
mod one_topic;

mod backlogs;
mod batches;
mod child;
mod clocks;
mod commands;
mod context;
mod erasing;
pub mod events;
mod failures;
mod foreign;
mod forwarding;
mod gaps;
mod group;
mod guard;
mod guesses;
mod handles;
mod header_names;
mod identity;
mod kit;
mod leaks;
mod losses;
mod ordering;
mod other_formats;
mod outages;
mod partitions;
mod recipes;
mod redeploying;
mod repairs;
mod repeats;
pub mod rig;
mod seeing;
mod sessions;
mod setup;
mod stalls;
mod time_travel;
mod tracing_events;
mod transactions;
mod truth;
mod twins;
mod unread;
mod workers;
