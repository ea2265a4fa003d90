//! Every call to librdkafka. No other module names rdkafka, and none of its types is public.

pub mod admin;
pub mod config;
pub mod consumer;
pub mod delivery;
mod diagnostics;
pub mod dlq;
pub mod inspector;
mod java;
pub mod log;
mod message;
pub mod metadata;
pub mod producer;
mod properties_file;
mod survey;
