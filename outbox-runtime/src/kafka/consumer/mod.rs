//! The inbox's side of Kafka. librdkafka's calls block, so the consumer lives on its own thread.

pub mod callbacks;
pub mod offsets;
mod poll;
pub mod subscription;
mod watermark;
