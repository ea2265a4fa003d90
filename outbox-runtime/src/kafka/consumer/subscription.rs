//! Starts the consumer, hands over what it reads, and stops it.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rdkafka::consumer::Consumer as _;
use tokio::sync::{mpsc, oneshot, watch};

use super::callbacks::{Callbacks, Consumer, Listener};
use super::offsets::AckId;
use super::poll;
use super::poll::{Arrivals, Decode};
use super::shared::Shared;
use super::watermark;
use crate::error::Error;
use crate::kafka::config::Kafka;
use crate::time::{Clock, Time};

/// A user's properties override these.
const DEFAULTS: &[(&str, &str)] = &[
    ("auto.commit.interval.ms", "500"),
    // For the health check.
    ("statistics.interval.ms", "5000"),
    // A topic that does not exist yet is otherwise found only after five minutes.
    ("topic.metadata.refresh.interval.ms", "5000"),
    // By default librdkafka fetches 64 MiB ahead for each partition, and then rests for a second.
    ("queued.max.messages.kbytes", "512"),
    ("max.partition.fetch.bytes", "262144"),
    ("fetch.queue.backoff.ms", "20"),
    // A broker serves one fetch at a time, so an idle partition holds up a busy one for this long.
    ("fetch.wait.max.ms", "50"),
];

/// In a member's client id, the id of its database follows this.
pub const DATABASE_MARK: &str = "-database-";
const FETCH_BYTES: u64 = 16 << 20;

/// What to read, and how much of it may wait in memory.
pub struct SubscriptionConfig {
    /// The inbox's name, for logs.
    pub consumer: String,
    pub group: String,
    /// The id of the consumer's database, which the other members see.
    pub database: String,
    pub topics: Vec<String>,
    pub buffer_records: usize,
    pub buffer_bytes: usize,
    /// Is told up to what time the whole group has dealt with its topics.
    pub caught_up: watch::Sender<Option<Time>>,
    pub clock: Clock,
    /// How often that, and the lag, are measured.
    pub measure_every: Duration,
    pub listener: Box<dyn Listener>,
}

/// Dropping it has the consumer leave its group in the background.
pub struct Subscription<T> {
    shared: Arc<Shared>,
    /// Bounded by the offset tracker.
    arrivals: mpsc::UnboundedReceiver<Arrivals<T>>,
    closed: oneshot::Receiver<Result<(), Error>>,
}

impl<T: Send + 'static> Subscription<T> {
    /// `decode` runs on the consumer's thread.
    pub fn start(
        kafka: &Kafka,
        subscription: SubscriptionConfig,
        decode: Box<Decode<T>>,
    ) -> Result<Self, Error> {
        let SubscriptionConfig {
            topics,
            caught_up,
            clock,
            measure_every,
            ..
        } = subscription;
        let mut config = kafka.consumer_config(&subscription.group);
        for (name, value) in DEFAULTS
            .iter()
            .filter(|(name, _)| kafka.get(name).is_none())
        {
            config.set(*name, *value);
        }
        // librdkafka would derive it from the small queues, and refuses one below `message.max.bytes`.
        if kafka.get("fetch.max.bytes").is_none() {
            let largest = kafka
                .get("message.max.bytes")
                .and_then(|bytes| bytes.parse().ok());
            config.set(
                "fetch.max.bytes",
                FETCH_BYTES.max(largest.unwrap_or(0)).to_string(),
            );
        }
        // This commits only the offsets that we store, and also on a rebalance and on closing.
        config.set("enable.auto.commit", "true");
        config.set("enable.partition.eof", "true");
        kafka.log_topic_ids(&mut config);
        let client = format!(
            "{}{DATABASE_MARK}{}",
            kafka.get("client.id").unwrap_or("outbox"),
            subscription.database
        );
        config.set("client.id", client);
        let shared = Arc::new(Shared::new(
            subscription.buffer_records,
            subscription.buffer_bytes,
        ));
        let context = Callbacks::new(
            kafka,
            &subscription.consumer,
            shared.clone(),
            subscription.listener,
        );
        let mut consumer: Consumer = kafka.create(&config, context)?;
        let for_waking = shared.clone();
        consumer.set_nonempty_callback(move || for_waking.wake_reader());
        let names: Vec<_> = topics.iter().map(|topic| kafka.prefixed(topic)).collect();
        consumer
            .subscribe(&names.iter().map(|name| &**name).collect::<Vec<_>>())
            .map_err(|error| {
                Error::Kafka(format!(
                    "cannot subscribe to {names:?}: {error}; check the names"
                ))
            })?;

        let (send_arrivals, arrivals) = mpsc::unbounded_channel();
        let (send_closed, closed) = oneshot::channel();
        let consume = move || {
            let consumer = Arc::new(consumer);
            consumer
                .context()
                .shared
                .reader
                .get_or_init(thread::current);
            let result = thread::scope(|scope| {
                let (_running, running) = std::sync::mpsc::channel();
                scope.spawn(|| {
                    watermark::watch(
                        &consumer,
                        &topics,
                        &caught_up,
                        &clock,
                        measure_every,
                        running,
                    )
                });
                poll::run(&consumer, &decode, send_arrivals)
            });
            drop(consumer);
            // Nobody listens if the deadline has passed.
            let _ = send_closed.send(result);
        };
        thread::Builder::new()
            .name("outbox-inbox".to_owned())
            .spawn(consume)
            .map_err(|error| {
                Error::Kafka(format!(
                    "cannot start the consumer's thread: {error}; raise the process's limits"
                ))
            })?;
        Ok(Self {
            shared,
            arrivals,
            closed,
        })
    }

    /// Gives `None` once the consumer has failed. Dropping the future loses nothing.
    pub async fn receive(&mut self) -> Option<Arrivals<T>> {
        self.arrivals.recv().await
    }

    pub fn shared(&self) -> Arc<Shared> {
        self.shared.clone()
    }

    /// Lets the committed offsets pass these records.
    pub fn ack(&self, ack_ids: &[AckId]) {
        let mut offsets = self.shared.offsets();
        let was_nearly_full = offsets.is_nearly_full();
        ack_ids.iter().for_each(|&ack_id| offsets.ack(ack_id));
        // Waking the reader for each record would cost more than reading it.
        if was_nearly_full && !offsets.is_nearly_full() {
            self.shared.wake_reader();
        }
    }

    pub async fn close(mut self, timeout: Duration) -> Result<(), Error> {
        self.shared.stop();
        let Ok(closed) = tokio::time::timeout(timeout, &mut self.closed).await else {
            tracing::warn!(
                "Kafka did not confirm the last offsets in time; some events may come again, as repeats"
            );
            return Ok(());
        };
        closed.unwrap_or_else(|_| {
            Err(Error::Kafka(
                "the consumer's thread panicked; start the inbox again".to_owned(),
            ))
        })
    }
}

impl<T> Drop for Subscription<T> {
    fn drop(&mut self) {
        self.shared.stop();
    }
}
