//! Keeps the workers busy with what the scheduler holds.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use chrono::Utc;
use futures_util::future::OptionFuture;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::rollback::BatchOutcome;
use super::transact::transact;
use crate::error::Error;
use crate::inbox::engine::Engine;
use crate::inbox::entry::{Entry, State, StreamId};
use crate::inbox::scheduling::grouping::{Grouping, LINGER};
use crate::inbox::scheduling::job::{Arrival, Job};
use crate::inbox::scheduling::scheduler::Scheduler;
use crate::inbox::setup::Setup;
use crate::inbox::telemetry;
use crate::kafka::consumer::offsets::AckId;
use crate::wire::record::Record;

/// For trying a database that is down.
pub const OUTAGE_BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(20))
    .with_max_delay(Duration::from_secs(2))
    .with_jitter()
    .without_max_times();

/// How soon a stream that was locked is tried again.
const LOCKED_PAUSE: Duration = Duration::from_millis(100);

/// Dropping it cancels the running transactions.
pub struct WorkerPool {
    pub engine: Arc<Engine>,
    pub scheduler: Scheduler,
    /// Each gives back its number if that can be used again.
    workers: JoinSet<(Vec<Job>, BatchOutcome, Option<i32>)>,
    idle_workers: Vec<i32>,
    concurrency: usize,
    grouping: Grouping,
    /// Until then, a transaction starts only with a whole group.
    linger_until: Instant,
    backoff: ExponentialBackoff,
    /// Set while waiting for the database to come back.
    resume_at: Option<Instant>,
    /// Set while a stream is locked.
    release_at: Option<Instant>,
    retry_warned_at: Option<std::time::Instant>,
}

impl WorkerPool {
    pub fn new(engine: Engine) -> Self {
        let inbox = &engine.inbox;
        // One is left for the periodic tasks, and for a handler that also uses the pool.
        let connections = inbox.pool.max_connections().max(2) as usize - 1;
        let concurrency = inbox.limits.concurrency.min(if engine.has_one_writer() {
            1
        } else {
            connections
        });
        Self {
            scheduler: Scheduler::new(inbox.limits.batch, concurrency),
            workers: JoinSet::new(),
            idle_workers: Vec::new(),
            concurrency,
            grouping: Grouping::new(Instant::now().into_std()),
            linger_until: Instant::now(),
            backoff: OUTAGE_BACKOFF.build(),
            resume_at: None,
            release_at: None,
            retry_warned_at: None,
            engine: Arc::new(engine),
        }
    }

    /// Deals with the records one by one, each with whatever it releases, and with no Kafka.
    pub async fn feed(inbox: &Setup, records: &[Record]) -> Result<(), Error> {
        let mut pool = Self::new(Engine::new(inbox, true).await?);
        for record in records
            .iter()
            .filter(|record| inbox.rules.topics.contains(&record.topic))
            .collect::<Vec<_>>()
        {
            if let Some((stream, entry)) = inbox.decoder.arrive(record.clone(), Utc::now()) {
                pool.arrive(stream, entry, 0);
            }
            pool.start_work(false);
            while !pool.workers.is_empty() || pool.scheduler.has_locked() {
                pool.next_event().await?;
                pool.start_work(false);
            }
        }
        Ok(pool.engine.leave().await?)
    }

    pub fn arrive(&mut self, stream: StreamId, entry: Entry, ack_id: AckId) {
        let handlers = &self.engine.inbox.handlers;
        let handler = entry
            .envelope
            .as_ref()
            .and_then(|envelope| handlers.find(&entry.meta.topic, envelope));
        let runs_alone = handler.is_some_and(|handler| handler.runs_alone);
        self.scheduler.arrive(
            stream,
            Arrival {
                entry,
                ack_id,
                runs_alone,
            },
        );
    }

    /// Works until a transaction ends. Dropping the future loses nothing.
    pub async fn work(&mut self) -> Vec<AckId> {
        if let Some(time) = self.resume_at {
            tokio::time::sleep_until(time).await;
            self.resume_at = None;
        }
        let is_lingering = self.start_work(true);
        let linger = tokio::time::sleep_until(self.linger_until);
        let finished = tokio::select! {
            finished = self.next_event() => finished,
            () = linger, if is_lingering => return Vec::new(),
        };
        if finished.is_err() {
            self.resume_at = self.backoff.next().map(|delay| Instant::now() + delay);
        }
        self.engine
            .attempt("handle events", finished)
            .unwrap_or_default()
    }

    /// A transaction has ended, or locked streams are to be tried again.
    async fn next_event(&mut self) -> sqlx::Result<Vec<AckId>> {
        if self.scheduler.has_locked() {
            self.release_at
                .get_or_insert_with(|| Instant::now() + LOCKED_PAUSE);
        }
        let release = OptionFuture::from(self.release_at.map(tokio::time::sleep_until));
        tokio::select! {
            Some(finished) = self.finish_one() => finished,
            Some(()) = release => {
                self.release_at = None;
                self.scheduler.release_locked();
                Ok(Vec::new())
            }
            else => std::future::pending().await,
        }
    }

    /// Says whether streams were left to wait for more.
    fn start_work(&mut self, may_linger: bool) -> bool {
        while self.workers.len() < self.concurrency {
            let now = Instant::now();
            let size = self.grouping.size(now.into_std());
            let groups = self.scheduler.groups(size);
            if groups == 0 && may_linger && now < self.linger_until {
                return self.scheduler.groups(1) > 0;
            }
            let idle = (self.concurrency - self.workers.len()).min(groups.max(1));
            let jobs = self
                .scheduler
                .take(idle, &self.engine.crashes.evidence(), now.into_std());
            if jobs.is_empty() {
                break;
            }
            // What this one left behind, such as events that run alone, has waited long enough.
            self.linger_until = now + LINGER * u32::from(self.scheduler.groups(1) == 0);
            let engine = self.engine.clone();
            let worker = self
                .idle_workers
                .pop()
                .unwrap_or_else(|| engine.counters.new_worker());
            self.workers.spawn(async move {
                let (outcome, is_free) = transact(&engine, worker, &jobs).await;
                (jobs, outcome, is_free.then_some(worker))
            });
        }
        false
    }

    /// Gives `None` if no transaction is running.
    pub async fn finish_one(&mut self) -> Option<sqlx::Result<Vec<AckId>>> {
        let (jobs, report, worker) = match self.workers.join_next().await? {
            Ok(finished) => finished,
            // Handlers' panics are caught, so this one is ours, and its streams would hang.
            Err(error) => std::panic::resume_unwind(error.try_into_panic().ok()?),
        };
        self.idle_workers.extend(worker);
        Some(match report {
            BatchOutcome::Committed {
                progress,
                changes,
                now,
                handling,
                new_types,
            } => {
                self.grouping
                    .committed(jobs.len(), handling, Instant::now().into_std());
                telemetry::new_types(&self.engine.inbox.name, &new_types);
                telemetry::committed(&self.engine.inbox.name, &changes, &mut self.retry_warned_at);
                let wakes = changes.cursors.iter().filter_map(|(_, _, wake)| *wake);
                if let Some(wake) = wakes.filter(|&wake| wake > now).min() {
                    self.engine.due_streams.wake_at(wake);
                }
                if changes
                    .held()
                    .any(|entry| entry.status.state == State::Dead)
                {
                    self.engine.dead_letters.wake_at(now);
                }
                for stream in &changes.woken {
                    self.scheduler.schedule(stream.clone());
                }
                self.backoff = OUTAGE_BACKOFF.build();
                Ok(self.scheduler.committed(jobs, &progress, &changes.returned))
            }
            BatchOutcome::RolledBack {
                calls,
                cause,
                db_error,
            } => {
                self.scheduler
                    .rolled_back(jobs, &calls, cause, Instant::now().into_std());
                db_error.map_or(Ok(Vec::new()), Err)
            }
        })
    }
}
