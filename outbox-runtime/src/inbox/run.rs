//! The life of a running inbox: start, the main loop, shutdown.

use std::pin::pin;

use backon::Retryable;
use chrono::Utc;
use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::builder::Inbox;
use super::health::InboxHealth;
use super::shared::Engine;
use super::telemetry::ConsumerTelemetry;
use super::worker::pool::{OUTAGE_BACKOFF, WorkerPool};
use super::{maintenance, telemetry};
use crate::error::Error;
use crate::kafka::config::Kafka;
use crate::kafka::consumer::subscription::{Subscription, SubscriptionConfig};
use crate::model::entry::{Entry, StreamId};
use crate::store::traits::database::Database;
use crate::task::Task;

/// Streams that only need a look are queued up to this many beyond the buffered records.
const MAX_DUE_STREAMS: usize = 2000;

/// An inbox that runs as a task. Dropping this leaves it running.
#[derive(Debug)]
pub struct InboxHandle {
    health: InboxHealth,
    task: Task<()>,
}

impl InboxHandle {
    /// A view of the inbox that stays up to date.
    pub fn health(&self) -> InboxHealth {
        self.health.clone()
    }

    /// Completes if the inbox ends by itself, after which `shutdown` says why.
    pub async fn stopped(&self) {
        self.task.stopped().await;
    }

    /// Stops the inbox as [`Inbox::run`] does. If this future is dropped, it still stops.
    pub async fn shutdown(self) -> Result<(), Error> {
        self.task.shutdown().await
    }
}

impl<DB: Database> Inbox<DB> {
    /// Runs as a tokio task. If it cannot start, it logs why; see [`InboxHandle::stopped`].
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn spawn(self, kafka: Kafka) -> InboxHandle {
        InboxHandle {
            health: self.health(),
            task: Task::spawn("inbox", |stop| self.run(kafka, stop)),
        }
    }

    /// Consumes until `shutdown` completes. It then lets running handlers finish, commits its
    /// offsets and leaves the group, all within the [shutdown timeout](Self::shutdown_timeout).
    ///
    /// It waits out any outage of the database or the broker, and fails only for bad settings,
    /// missing tables, or an error that Kafka calls fatal. Dropping the future is as safe as a
    /// crash: open transactions roll back, and their events come again.
    pub async fn run(self, kafka: Kafka, shutdown: impl Future) -> Result<(), Error> {
        let mut shutdown = pin!(shutdown.map(drop));
        let start = (|| WorkerPool::new(&self))
            .retry(OUTAGE_BACKOFF)
            .when(Error::is_retryable)
            .notify(|error, _| {
                tracing::warn!(consumer = self.name, %error, "the inbox waits for its database");
                self.health.set_database(Some(error.to_string()));
            });
        let mut workers = tokio::select! {
            started = start => started?,
            () = &mut shutdown => return Ok(()),
        };
        let engine = workers.engine.clone();
        let mut subscription = subscribe(&kafka, &engine)?;
        let _running = self.health.running();
        let (send_due, mut due) = mpsc::channel(1);
        let mut timers = JoinSet::new();
        timers.spawn(maintenance::schedule_all_held(
            engine.clone(),
            send_due.clone(),
        ));
        timers.spawn(maintenance::schedule_when_due(engine.clone(), send_due));
        timers.spawn(maintenance::send_dead_letters(engine.clone(), kafka));
        timers.spawn(maintenance::update_gauges(engine.clone()));
        timers.spawn(maintenance::prune_seen_ids(engine.clone()));

        let most_streams = self.limits.buffer_records.saturating_add(MAX_DUE_STREAMS);
        loop {
            let has_room = workers.scheduler.streams() < most_streams;
            tokio::select! {
                biased;
                () = &mut shutdown => break,
                Some(streams) = due.recv(), if has_room => {
                    for stream in streams {
                        workers.scheduler.schedule(stream);
                    }
                }
                arrivals = subscription.receive() => {
                    let Some(arrivals) = arrivals else { break };
                    for ((stream, entry), ack_id) in arrivals {
                        workers.scheduler.arrive(stream, entry, ack_id);
                    }
                }
                ack_ids = workers.work() => subscription.ack(&ack_ids),
            }
        }

        drop(timers);
        engine.stopping.cancel();
        // Time is kept back for committing the offsets of what did finish.
        let for_kafka = self.limits.shutdown_timeout / 4;
        let finish = async {
            while let Some(finished) = workers.finish_one().await {
                subscription.ack(&finished.unwrap_or_default());
            }
        };
        if tokio::time::timeout(self.limits.shutdown_timeout - for_kafka, finish)
            .await
            .is_err()
        {
            tracing::warn!(
                consumer = self.name,
                "handlers were cancelled at shutdown; their events will come again"
            );
        }
        drop(workers);
        subscription.close(for_kafka).await
    }
}

fn subscribe<DB: Database>(
    kafka: &Kafka,
    engine: &Engine<DB>,
) -> Result<Subscription<(StreamId, Entry)>, Error> {
    let Inbox {
        name,
        rules,
        limits,
        ..
    } = &engine.inbox;
    let skips = rules.skip_gaps || rules.join_wait.is_some();
    let config = SubscriptionConfig {
        consumer: name.clone(),
        group: engine.inbox.group.clone(),
        topics: rules.topics.iter().cloned().collect(),
        buffer_records: limits.buffer_records,
        buffer_bytes: limits.buffer_bytes,
        caught_up: skips.then(|| engine.caught_up.clone()),
        listener: Box::new(ConsumerTelemetry {
            consumer: name.clone(),
            health: engine.inbox.health(),
        }),
    };
    let (consumer, decoder) = (name.clone(), engine.inbox.decoder.clone());
    Subscription::start(kafka, config, move |record| {
        let arrival = decoder.arrive(record, Utc::now());
        if arrival.is_none() {
            telemetry::tombstone(&consumer);
        }
        arrival
    })
}
