//! Keeps the workers busy with what the scheduler holds.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use chrono::Utc;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::batch;
use super::rollback::BatchOutcome;
use crate::error::Error;
use crate::inbox::builder::Inbox;
use crate::inbox::scheduler::{Job, Scheduler};
use crate::inbox::shared::{Engine, Wakeup};
use crate::inbox::telemetry;
use crate::kafka::consumer::offsets::AckId;
use crate::model::entry::State;
use crate::model::record::Record;
use crate::store::traits::database::Database;

/// For trying a database that is down.
pub const OUTAGE_BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(20))
    .with_max_delay(Duration::from_secs(2))
    .with_jitter()
    .without_max_times();

/// Dropping it cancels the running transactions.
pub struct WorkerPool<DB: Database> {
    pub engine: Arc<Engine<DB>>,
    pub scheduler: Scheduler,
    workers: JoinSet<(Vec<Job>, BatchOutcome)>,
    concurrency: usize,
    backoff: ExponentialBackoff,
    /// Set while waiting for the database to come back.
    resume_at: Option<Instant>,
}

impl<DB: Database> WorkerPool<DB> {
    pub async fn new(inbox: &Inbox<DB>) -> Result<Self, Error> {
        inbox.validate()?;
        inbox.admin().check_tables().await?;
        let mut joined = None;
        if inbox.rules.join_wait.is_some() {
            joined = Some(
                DB::joined_at(&mut *inbox.pool.acquire().await?, &inbox.tables, Utc::now()).await?,
            );
        }
        // One is left for the periodic tasks, and for a handler that also uses the pool.
        let connections = inbox.pool.options().get_max_connections().max(2) as usize - 1;
        Ok(Self {
            scheduler: Scheduler::new(inbox.limits.batch),
            workers: JoinSet::new(),
            concurrency: inbox
                .limits
                .concurrency
                .min(connections)
                .min(DB::MAX_WRITERS),
            backoff: OUTAGE_BACKOFF.build(),
            resume_at: None,
            engine: Arc::new(Engine {
                inbox: inbox.clone(),
                joined,
                caught_up: watch::Sender::new(None),
                stopping: CancellationToken::new(),
                due_streams: Wakeup::default(),
                dead_letters: Wakeup::default(),
            }),
        })
    }

    /// Deals with one record, and with whatever that releases.
    pub async fn deliver(&mut self, record: Record) -> Result<(), Error> {
        let inbox = &self.engine.inbox;
        if inbox.rules.topics.contains(&record.topic)
            && let Some((stream, entry)) = inbox.decoder.arrive(record, Utc::now())
        {
            self.scheduler.arrive(stream, entry, 0);
        }
        self.start_work();
        while let Some(finished) = self.finish_one().await {
            finished?;
            self.start_work();
        }
        Ok(())
    }

    /// Works until a transaction ends. Dropping the future loses nothing.
    pub async fn work(&mut self) -> Vec<AckId> {
        if let Some(time) = self.resume_at {
            tokio::time::sleep_until(time).await;
            self.resume_at = None;
        }
        self.start_work();
        let Some(finished) = self.finish_one().await else {
            return std::future::pending().await;
        };
        finished.unwrap_or_else(|error| {
            let consumer = &self.engine.inbox.name;
            tracing::warn!(consumer, %error, "the inbox's database failed; trying again");
            self.engine
                .inbox
                .health
                .set_database(Some(error.to_string()));
            self.resume_at = self.backoff.next().map(|delay| Instant::now() + delay);
            Vec::new()
        })
    }

    fn start_work(&mut self) {
        while self.workers.len() < self.concurrency {
            let jobs = self.scheduler.take(self.concurrency - self.workers.len());
            if jobs.is_empty() {
                break;
            }
            let engine = self.engine.clone();
            self.workers.spawn(async move {
                let report = batch::run(&engine, &jobs).await;
                (jobs, report)
            });
        }
    }

    /// Gives `None` if no transaction is running.
    pub async fn finish_one(&mut self) -> Option<sqlx::Result<Vec<AckId>>> {
        let (jobs, report) = match self.workers.join_next().await? {
            Ok(finished) => finished,
            // Handlers' panics are caught, so this one is ours, and its streams would hang.
            Err(error) => std::panic::resume_unwind(error.try_into_panic().ok()?),
        };
        Some(match report {
            BatchOutcome::Committed {
                progress,
                changes,
                now,
            } => {
                telemetry::committed(&self.engine.inbox.name, &changes);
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
                for stream in changes.woken {
                    self.scheduler.schedule(stream);
                }
                self.backoff = OUTAGE_BACKOFF.build();
                Ok(self.scheduler.committed(jobs, &progress))
            }
            BatchOutcome::RolledBack {
                calls,
                cause,
                db_error,
            } => {
                self.scheduler.rolled_back(jobs, &calls, cause);
                db_error.map_or(Ok(Vec::new()), Err)
            }
        })
    }
}
