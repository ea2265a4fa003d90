//! The life of a running inbox: start, the main loop, shutdown.

use std::panic::resume_unwind;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::Retryable;
use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::builder::Inbox;
use super::dead_letters;
use super::engine::Engine;
use super::entry::{Entry, StreamId};
use super::health::InboxHealth;
use super::maintenance;
use super::outage_watch::{share_verdicts, watch};
use super::progress::checkpoint::{Checkpoints, Missed};
use super::progress::claim::Claims;
use super::progress::left_behind;
use super::setup::Setup;
use super::telemetry;
use super::telemetry::ConsumerTelemetry;
use super::worker::pool::{OUTAGE_BACKOFF, WorkerPool};
use crate::db::database::Database;
use crate::db::errors::classify;
use crate::error::Error;
use crate::kafka::config::Kafka;
use crate::kafka::consumer::poll::Decoded;
use crate::kafka::consumer::probe::LogProbe;
use crate::kafka::consumer::subscription::{Subscription, SubscriptionConfig};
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
    /// It waits out any outage of the database or the broker, and reads again whatever a restore or a
    /// failover has taken from the database. It fails only for bad settings, a group that another database's inbox is using,
    /// missing tables, or an error that Kafka calls fatal. Dropping the future is as safe as a
    /// crash: open transactions roll back, and their events come again.
    pub async fn run(self, kafka: Kafka, shutdown: impl Future) -> Result<(), Error> {
        let (setup, stop) = (self.setup, CancellationToken::new());
        let stopped = stop.clone().cancelled_owned();
        // As a task, it shares a thread with the worker that has just finished. Under `block_on`,
        // each transaction would wake two threads.
        let mut task = JoinSet::new();
        task.spawn(
            async move {
                let stopped = pin!(stopped);
                tokio::select! {
                    ended = run(&setup, kafka, stopped) => ended,
                    never = maintenance::report_health(&setup) => match never {},
                }
            }
            .in_current_span(),
        );
        let ended = tokio::select! {
            ended = task.join_next() => ended,
            () = shutdown.map(drop) => {
                stop.cancel();
                task.join_next().await }
        };
        match ended {
            Some(Ok(ended)) => ended,
            Some(Err(error)) if error.is_panic() => resume_unwind(error.into_panic()),
            // The runtime is shutting down.
            _ => Ok(()),
        }
    }
}

async fn run(
    inbox: &Setup,
    kafka: Kafka,
    mut shutdown: impl Future<Output = ()> + Unpin,
) -> Result<(), Error> {
    let mut has_run = false;
    loop {
        let start = || async {
            let engine = Engine::new(inbox, false).await?;
            engine.look_for_crashes().await?;
            share_verdicts(&engine).await?;
            Ok(engine)
        };
        let has_run = std::mem::replace(&mut has_run, true);
        // A restore drops the tables for a while.
        let passes = |error: &Error| match error {
            Error::Database(error) => {
                has_run && !matches!(error, sqlx::Error::PoolClosed)
                    || classify(error).is_transient()
            }
            error => has_run && matches!(error, Error::Schema(_)),
        };
        let start = start.retry(OUTAGE_BACKOFF).when(passes).notify(|error, _| {
            tracing::warn!(consumer = inbox.name, %error, "the inbox waits for its database");
            inbox.health.set_database("start", Some(error.to_string()));
        });
        let engine = tokio::select! {
            started = start => started?,
            () = &mut shutdown => return Ok(()),
        };
        match consume(WorkerPool::new(engine), &kafka, &mut shutdown).await? {
            Stop::Shutdown => return Ok(()),
            Stop::WentBack => telemetry::went_back(inbox),
            Stop::TopicReplaced => {}
            Stop::Refused => {
                return Err(Error::Config(format!(
                    "group {:?} has running members with other tables than `{}`, and each side would get only some of the events; give this inbox a group of its own with `Inbox::group`, or stop those",
                    inbox.group, inbox.tables
                )));
            }
        }
    }
}

#[derive(PartialEq)]
enum Stop {
    Shutdown,
    /// The database has lost commits. All that is in memory is dropped, and read again.
    WentBack,
    /// The group belongs to another database.
    Refused,
    /// A topic was made anew, which takes a new Kafka client.
    TopicReplaced,
}

/// One spell as a member of the group.
async fn consume(
    mut workers: WorkerPool,
    kafka: &Kafka,
    mut shutdown: impl Future<Output = ()> + Unpin,
) -> Result<Stop, Error> {
    let engine = workers.engine.clone();
    let inbox = &engine.inbox;
    let mut subscription = subscribe(kafka, &engine)?;
    let consumer = subscription.shared();
    let checkpoints = Arc::new(Checkpoints::new(engine.clone(), consumer.clone()));
    let _running = inbox.health.running();
    let (send_due, mut due) = mpsc::channel(1);
    let mut timers = JoinSet::new();
    let is_refused = CancellationToken::new();
    timers.spawn(
        Claims::new(checkpoints.clone(), LogProbe::new(kafka, &inbox.group)?)
            .run(is_refused.clone()),
    );
    timers.spawn(checkpoints.clone().run());
    timers.spawn(left_behind::watch(engine.clone(), kafka.clone()));
    timers.spawn(maintenance::schedule_all_held(
        engine.clone(),
        send_due.clone(),
    ));
    timers.spawn(watch(engine.clone(), consumer.clone(), send_due.clone()));
    timers.spawn(maintenance::schedule_when_due(engine.clone(), send_due));
    timers.spawn(maintenance::keep_time(engine.clone()));
    timers.spawn(dead_letters::send(engine.clone(), kafka.clone()));
    timers.spawn(maintenance::update_gauges(engine.clone()));
    timers.spawn(maintenance::archive_seen_ids(engine.clone()));
    timers.spawn(maintenance::remove_crashed_workers(engine.clone()));

    let most_streams = inbox.limits.buffer_records.saturating_add(MAX_DUE_STREAMS);
    let stop = loop {
        let has_room = workers.scheduler.streams() < most_streams;
        tokio::select! {
                   biased;
                   () = &mut shutdown => break Stop::Shutdown,
                   () = engine.counters.went_back.cancelled() => break Stop::WentBack,
                   () = is_refused.cancelled() => break Stop::Refused,
        () = consumer.topic_replaced.cancelled() => break Stop::TopicReplaced,
                   Some(streams) = due.recv(), if has_room => {
                       for stream in streams {
                           workers.scheduler.schedule(stream, Instant::now());
                       }
                   }
                   arrivals = subscription.receive() => {
                       let Some(arrivals) = arrivals else { break Stop::Shutdown };
                       let now = Instant::now();
                       for ((stream, entry), ack_id) in arrivals {
                           workers.arrive(stream, entry, ack_id, now);
                       }
                   }
                   ack_ids = workers.work() => subscription.ack(&ack_ids),
               }
    };

    timers.shutdown().await;
    engine.stopping.cancel();
    // Time is kept back for storing and committing the offsets of what did finish.
    let for_offsets = inbox.limits.shutdown_timeout / 4;
    let finish = async {
        while stop != Stop::WentBack
            && let Some(finished) = workers.finish_one().await
        {
            subscription.ack(&finished.unwrap_or_default());
        }
        if stop != Stop::WentBack {
            workers.close_sessions().await;
        }
    };
    if timeout(inbox.limits.shutdown_timeout - for_offsets, finish)
        .await
        .is_err()
    {
        tracing::warn!(
            consumer = inbox.name,
            "handlers were cancelled at shutdown; their events will come again"
        );
    }
    drop(workers);
    let leave = async {
        if stop != Stop::WentBack {
            checkpoints
                .store(
                    &mut *checkpoints.places().await,
                    Vec::new(),
                    &Missed::default(),
                )
                .await?;
        }
        engine.leave().await?;
        share_verdicts(&engine).await
    };
    // Before the partitions pass to another instance, which starts from what is stored.
    if !matches!(timeout(for_offsets / 2, leave).await, Ok(Ok(()))) && stop != Stop::WentBack {
        tracing::warn!(
            consumer = inbox.name,
            "the last offsets were not stored; some events will come again, as repeats"
        );
    }
    subscription.close(for_offsets / 2).await.map(|()| stop)
}

fn subscribe(kafka: &Kafka, engine: &Engine) -> Result<Subscription<(StreamId, Entry)>, Error> {
    let Setup {
        name,
        rules,
        limits,
        ..
    } = &engine.inbox;
    let skips = rules.skip_gaps || rules.join_wait.is_some();
    let config = SubscriptionConfig {
        consumer: name.clone(),
        group: engine.inbox.group.clone(),
        database: engine.database.clone(),
        topics: rules.topics.iter().cloned().collect(),
        buffer_records: limits.buffer_records,
        buffer_bytes: limits.buffer_bytes,
        caught_up: engine.caught_up.clone(),
        clock: engine.clock.clone(),
        measure_every: Duration::from_millis(if skips { 500 } else { 2000 }),
        listener: Box::new(ConsumerTelemetry {
            labels: engine.inbox.labels(),
            health: engine.inbox.health.clone(),
        }),
    };
    let (inbox, clock) = (engine.inbox.clone(), engine.clock.clone());
    Subscription::start(
        kafka,
        config,
        Box::new(move |record| {
            let arrival = inbox.decoder.arrive(record, clock.now());
            if arrival.is_none() {
                telemetry::tombstone(&inbox);
            }
            arrival.map(|(stream, entry)| Decoded {
                occurred_ms: entry.meta.occurred_ms,
                sequence: entry.meta.sequence,
                event: (stream, entry),
            })
        }),
    )
}
