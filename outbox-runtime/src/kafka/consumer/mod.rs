//! The inbox's side of Kafka. librdkafka's calls block, so the consumer lives on its own thread.

pub mod batch;
pub mod callbacks;
mod commit;
mod merge;
pub mod offsets;
pub mod poll;
pub mod probe;
pub mod shared;
pub mod subscription;
mod watermark;
