//! The inbox's side of Kafka. librdkafka's calls block, so the consumer lives on its own thread.

mod catch_up;
mod context;
mod dlq;
mod offsets;
mod poll;

pub use dlq::DlqProducer;

use self::context::Shared;
use super::Inbox;
use super::order::{Entry, StreamId, Time};
use super::queue::AckId;
use crate::{Database, Error, Kafka};
use rdkafka::consumer::{BaseConsumer, Consumer as _};
use std::sync::Arc;
use std::thread;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot, watch};

type Consumer = BaseConsumer<context::Callbacks>;
type Arrivals = Vec<(StreamId, Entry, AckId)>;

/// A user's properties override these.
const DEFAULTS: &[(&str, &str)] = &[
    ("auto.commit.interval.ms", "500"),
    // For the lag gauge.
    ("statistics.interval.ms", "5000"),
    // A topic that does not exist yet is otherwise found only after five minutes.
    ("topic.metadata.refresh.interval.ms", "5000"),
    // By default librdkafka fetches 64 MiB ahead, and then rests for a second.
    ("queued.max.messages.kbytes", "16384"),
    ("fetch.queue.backoff.ms", "20"),
];

/// Dropping it has the consumer leave its group in the background.
pub struct Subscription {
    shared: Arc<Shared>,
    /// Bounded by the ledger.
    arrivals: mpsc::UnboundedReceiver<Arrivals>,
    closed: oneshot::Receiver<Result<(), Error>>,
}

impl Subscription {
    pub fn start<DB: Database>(
        kafka: &Kafka,
        inbox: &Inbox<DB>,
        caught_up: watch::Sender<Option<Time>>,
    ) -> Result<Self, Error> {
        let mut config = kafka.consumer_config(&inbox.group);
        for (name, value) in DEFAULTS
            .iter()
            .filter(|(name, _)| kafka.get(name).is_none())
        {
            config.set(*name, *value);
        }
        // This commits only the offsets that we store, and also on a rebalance and on closing.
        config.set("enable.auto.commit", "true");
        let shared = Arc::new(Shared::new(&inbox.limits));
        let context = context::Callbacks::new(kafka, &inbox.name, shared.clone());
        let consumer: Consumer = config
            .create_with_context(context)
            .map_err(|error| kafka.config_error(&error))?;
        let topics: Vec<String> = inbox.rules.topics.iter().cloned().collect();
        consumer
            .subscribe(&topics.iter().map(String::as_str).collect::<Vec<_>>())
            .map_err(|error| {
                Error::Kafka(format!(
                    "cannot subscribe to {topics:?}: {error}; check the names"
                ))
            })?;

        let (send_arrivals, arrivals) = mpsc::unbounded_channel();
        let (send_closed, closed) = oneshot::channel();
        let reader = inbox.reader.clone();
        let skips = inbox.rules.skip_gaps || inbox.rules.join_wait.is_some();
        let consume = move || {
            let result = thread::scope(|scope| {
                if skips {
                    scope.spawn(|| catch_up::watch(&consumer, &topics, &caught_up));
                }
                poll::run(&consumer, &reader, send_arrivals)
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
    pub async fn receive(&mut self) -> Option<Arrivals> {
        self.arrivals.recv().await
    }

    /// Lets the committed offsets pass these records.
    pub fn ack(&self, ack_ids: &[AckId]) {
        self.shared
            .change(|offsets| ack_ids.iter().for_each(|&ack_id| offsets.ack(ack_id)));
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

impl Drop for Subscription {
    fn drop(&mut self) {
        self.shared.stop();
    }
}
