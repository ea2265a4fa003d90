//! librdkafka's callbacks, and the state that they share with the rest of the inbox.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::{ClientContext, Offset, Statistics, TopicPartitionList};

use super::offsets::OffsetTracker;
use crate::kafka::config::Kafka;
use crate::kafka::diagnostics::Diagnostics;

pub type Consumer = BaseConsumer<Callbacks>;

/// Is told how the consumer is doing.
pub trait Listener: Send + Sync {
    /// How many of the topic's records this member has yet to deal with.
    fn lag(&self, topic: &str, records: i64);

    /// Why no broker can be reached, or `None` once one can.
    fn reachable(&self, problem: Option<String>);
}

pub struct Shared {
    offsets: Mutex<OffsetTracker>,
    changed: Condvar,
    stopped: AtomicBool,
}

impl Shared {
    pub fn new(most_records: usize, most_bytes: usize) -> Self {
        let offsets = Mutex::new(OffsetTracker::new(most_records, most_bytes));
        Self {
            offsets,
            changed: Condvar::new(),
            stopped: AtomicBool::new(false),
        }
    }

    pub fn offsets(&self) -> MutexGuard<'_, OffsetTracker> {
        self.offsets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn change(&self, change: impl FnOnce(&mut OffsetTracker)) {
        change(&mut self.offsets());
        self.changed.notify_all();
    }

    pub fn stop(&self) {
        self.change(|_| self.stopped.store(true, Ordering::SeqCst));
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::SeqCst)
    }

    /// Blocks while `condition` holds, until the timeout or the stop. Returns whether it still does.
    pub fn wait_while(
        &self,
        timeout: Duration,
        condition: impl Fn(&OffsetTracker) -> bool,
    ) -> bool {
        let waiting = |offsets: &mut OffsetTracker| condition(offsets) && !self.is_stopped();
        let waited = self
            .changed
            .wait_timeout_while(self.offsets(), timeout, waiting);
        condition(&waited.unwrap_or_else(PoisonError::into_inner).0)
    }
}

pub struct Callbacks {
    pub consumer: String,
    pub shared: Arc<Shared>,
    pub kafka: Kafka,
    diagnostics: Diagnostics,
    listener: Box<dyn Listener>,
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
        }
    }

    /// Hands librdkafka the offsets that are safe to commit.
    pub fn store_offsets(&self, consumer: &Consumer) {
        let committable = self.shared.offsets().committable();
        for (topic, partition, offset) in committable {
            let mut list = TopicPartitionList::new();
            let listed = list.add_partition_offset(&topic, partition, Offset::Offset(offset));
            // This fails for a partition that has just gone, whose next owner will see repeats.
            if let Err(error) = listed.and_then(|()| consumer.store_offsets(&list)) {
                tracing::debug!(topic, partition, %error, "an offset was not stored");
            }
        }
    }
}

impl ClientContext for Callbacks {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        // librdkafka has no other way to say that records expired before they were read.
        if facility == "OFFSET" && matches!(level, RDKafkaLogLevel::Warning) {
            tracing::warn!(
                consumer = self.consumer,
                "{message}; events may have expired unread"
            );
        } else {
            self.diagnostics.log(level, facility, message);
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        use RDKafkaErrorCode::{
            GroupAuthorizationFailed, TopicAuthorizationFailed, UnknownTopicOrPartition,
        };
        let remedy = match error.rdkafka_error_code() {
            Some(UnknownTopicOrPartition) => "it will be read once it exists",
            Some(TopicAuthorizationFailed | GroupAuthorizationFailed) => "grant read access to it",
            _ => return self.diagnostics.error(error, reason),
        };
        tracing::warn!(
            consumer = self.consumer,
            "{}; {remedy}",
            self.kafka.redact(reason)
        );
    }

    fn stats(&self, statistics: Statistics) {
        let connected = statistics
            .brokers
            .values()
            .any(|broker| broker.state == "UP" && broker.source != "internal");
        let error = KafkaError::Global(RDKafkaErrorCode::AllBrokersDown);
        self.listener
            .reachable((!connected).then(|| self.diagnostics.explain(&error).message));
        for (name, topic) in &statistics.topics {
            let ours = topic
                .partitions
                .values()
                .filter(|partition| partition.desired);
            let lag = ours.map(|partition| {
                let done = partition.stored_offset.max(partition.committed_offset);
                (partition.ls_offset.max(0) - done.max(partition.lo_offset).max(0)).max(0)
            });
            self.listener.lag(name, lag.sum());
        }
    }
}

impl ConsumerContext for Callbacks {
    fn pre_rebalance(&self, consumer: &Consumer, rebalance: &Rebalance<'_>) {
        if let Rebalance::Revoke(partitions) = rebalance {
            self.store_offsets(consumer);
            for partition in partitions.elements() {
                self.shared
                    .offsets()
                    .revoke(partition.topic(), partition.partition());
            }
        }
    }

    fn post_rebalance(&self, consumer: &Consumer, rebalance: &Rebalance<'_>) {
        if let Rebalance::Assign(partitions) = rebalance {
            for partition in partitions.elements() {
                self.shared
                    .offsets()
                    .assign(partition.topic(), partition.partition());
            }
            // A partition that was paused when it went is still paused when it comes back.
            if let Err(error) = consumer.resume(partitions) {
                tracing::warn!(consumer = self.consumer, %error, "could not resume partitions");
            }
        }
    }

    fn commit_callback(&self, result: KafkaResult<()>, _: &TopicPartitionList) {
        if let Err(error) = result {
            tracing::debug!(consumer = self.consumer, %error, "offsets were not committed");
        }
    }
}
