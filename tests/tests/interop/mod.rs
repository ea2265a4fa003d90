//! Our records and our inbox, against programs in Java and Node that share no code with us.

mod cloud_events;
mod flyway;
mod java_client;
mod node_consumer;
mod node_endpoint;
mod node_producer;
pub mod tools;
