//! The relay and its operator's commands, on real PostgreSQL, SQLite and Apache Kafka.

mod audit;
mod commands;
mod doctor;
mod existing;
mod flow;
mod formats;
mod leadership;
mod lost_commits;
mod observing;
mod outages;
mod positions;
mod refusals;
mod retention;
mod rig;
mod security;
mod sessions;
mod stalls;
