//! The relay and its operator's commands, on real PostgreSQL, SQLite and Apache Kafka.

mod audit;
mod clusters;
mod commands;
mod connecting;
mod deploy;
mod doctor;
mod existing;
mod flow;
mod formats;
mod leadership;
mod lost_commits;
mod oauth;
mod observing;
mod outages;
mod positions;
mod receipts;
mod refusals;
mod retention;
mod rig;
mod security;
mod sessions;
mod settings;
mod stalls;
mod topics;
mod truth;
mod waking;
