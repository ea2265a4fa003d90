//! librdkafka's callbacks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rdkafka::client::OAuthToken;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::{ClientContext, Offset, Statistics, TopicPartitionList};

use super::commit::commit_list;
use super::shared::Shared;
use crate::kafka::config::Kafka;
use crate::kafka::diagnostics::Diagnostics;

/// The id that librdkafka has for a topic before it has asked.
const NO_TOPIC_ID: &str = "from AAAAAAAAAAAAAAAAAAAAAA";

pub type Consumer = BaseConsumer<Callbacks>;

/// Is told how the consumer is doing.
pub trait Listener: Send + Sync {
    /// How many of the topic's records this member has yet to deal with.
    fn lag(&self, topic: &str, records: i64);

    /// Why no broker can be reached or the group refuses this member, or `None` once all is well.
    fn reachable(&self, problem: Option<String>);
}

pub struct Callbacks {
    pub consumer: String,
    pub shared: Arc<Shared>,
    pub kafka: Kafka,
    diagnostics: Diagnostics,
    pub listener: Box<dyn Listener>,
    served: AtomicU64,
}

impl Callbacks {
    pub fn new(
        kafka: &Kafka,
        consumer: &str,
        shared: Arc<Shared>,
        listener: Box<dyn Listener>,
    ) -> Self {
        Self {
            consumer: consumer.to_owned(),
            shared,
            kafka: kafka.clone(),
            diagnostics: Diagnostics::new(kafka),
            listener,
            served: AtomicU64::new(0),
        }
    }

    /// How many callbacks have run.
    pub fn served(&self) -> u64 {
        self.served.load(Ordering::Relaxed)
    }

    fn count(&self) {
        self.served.fetch_add(1, Ordering::Relaxed);
    }

    /// Hands librdkafka the offsets that are safe to commit.
    pub fn store_offsets(&self, consumer: &Consumer) {
        let committable = self.shared.offsets().committable();
        if committable.is_empty() {
            return;
        }
        // librdkafka passes over a partition that has just gone, whose next owner will see repeats.
        if let Err(error) =
            commit_list(&self.kafka, &committable).and_then(|list| consumer.store_offsets(&list))
        {
            tracing::debug!(consumer = self.consumer, %error, "offsets were not stored");
        }
    }
}

impl ClientContext for Callbacks {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = true;

    fn generate_oauth_token(
        &self,
        config: Option<&str>,
    ) -> Result<OAuthToken, Box<dyn std::error::Error>> {
        self.diagnostics.generate_oauth_token(config)
    }

    /// librdkafka has no other way to say that it has jumped over records, or that a topic is a new
    /// one. It says so before it hands over the next record.
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.count();
        let is_reset = facility == "OFFSET" && matches!(level, RDKafkaLogLevel::Warning);
        let is_new = message.contains(" changed id from ") && !message.contains(NO_TOPIC_ID);
        if is_reset {
            for (topic, partition) in named_partitions(message) {
                self.shared
                    .offsets()
                    .suspend_one(self.kafka.unprefixed(topic), partition);
            }
        }
        if is_new {
            self.shared.offsets().suspend(|_, each| {
                message.contains(&format!(" {} changed id", self.kafka.prefixed(&each.topic)))
            });
            self.shared.topic_replaced.cancel();
        }
        self.diagnostics.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.count();
        self.diagnostics.error(error, reason);
    }

    fn stats(&self, statistics: Statistics) {
        self.count();
        let connected = statistics
            .brokers
            .values()
            .any(|broker| broker.state == "UP" && broker.source != "internal");
        let in_group = statistics
            .cgrp
            .is_some_and(|group| group.state == "up" && group.join_state == "steady");
        // Not every change of a group ends with a call to `post_rebalance`.
        self.shared.offsets().knows_assignment |= in_group;
        let unreachable = || {
            self.diagnostics
                .explain(&KafkaError::Global(RDKafkaErrorCode::AllBrokersDown))
        };
        let problem = match self.diagnostics.last_error() {
            Some(refusal) if connected && !in_group && refusal.is_group_refusal => {
                Some(refusal.message)
            }
            _ if connected => self.diagnostics.take_error().and(None),
            _ => Some(unreachable().message),
        };
        self.listener.reachable(problem);
    }
}

impl ConsumerContext for Callbacks {
    fn pre_rebalance(&self, consumer: &Consumer, rebalance: &Rebalance<'_>) {
        self.count();
        match rebalance {
            Rebalance::Revoke(partitions) => {
                self.store_offsets(consumer);
                self.shared.offsets().knows_assignment = false;
                for partition in partitions.elements() {
                    self.shared.offsets().revoke(
                        self.kafka.unprefixed(partition.topic()),
                        partition.partition(),
                    );
                }
            }
            // Any offset will do, since a seek follows. Without one, librdkafka would look one up,
            // and could not seek until it had.
            Rebalance::Assign(partitions) => {
                for mut partition in partitions.elements() {
                    let _ = partition.set_offset(Offset::Offset(0));
                }
            }
            Rebalance::Error(_) => {}
        }
    }

    fn post_rebalance(&self, consumer: &Consumer, rebalance: &Rebalance<'_>) {
        if let Rebalance::Assign(partitions) = rebalance {
            for partition in partitions.elements() {
                self.shared.offsets().assign(
                    self.kafka.unprefixed(partition.topic()),
                    partition.partition(),
                );
            }
            self.shared.offsets().knows_assignment = true;
            self.shared.offsets().rebalances += 1;
            // Until each is told where to start.
            if let Err(error) = consumer.pause(partitions) {
                tracing::debug!(consumer = self.consumer, %error, "could not pause partitions");
            }
            self.shared.assigned.notify_one();
        }
    }

    fn commit_callback(&self, result: KafkaResult<()>, _: &TopicPartitionList) {
        self.count();
        if let Err(error) = result {
            tracing::debug!(consumer = self.consumer, %error, "offsets were not committed");
        }
    }
}

/// librdkafka writes a partition as `topic [7]`.
fn named_partitions(message: &str) -> impl Iterator<Item = (&str, i32)> {
    let words = message.split(' ');
    words
        .clone()
        .zip(words.skip(1))
        .filter_map(|(topic, next)| {
            let (number, _) = next.strip_prefix('[')?.split_once(']')?;
            Some((topic, number.parse().ok()?))
        })
}
