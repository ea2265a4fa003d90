//! Keeps the workers busy with what the scheduler holds.

use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use chrono::TimeDelta;
use futures_util::future::{OptionFuture, join_all};
use tokio::task::JoinSet;
use tokio::time::sleep_until;

use super::decide::lane_of;
use super::rollback::{Committed, Report};
use super::transact::{Worker, transact};
use crate::error::Error;
use crate::inbox::engine::Engine;
use crate::inbox::entry::{Entry, State, StreamId};
use crate::inbox::scheduling::job::{Arrival, Work};
use crate::inbox::scheduling::scheduler::Scheduler;
use crate::inbox::setup::Setup;
use crate::inbox::sql::transaction::WorkerSession;
use crate::inbox::telemetry;
use crate::inbox::telemetry::CommitReporter;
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
/// Under a steady load, a batch waits up to so long to fill.
const LINGER: Duration = Duration::from_millis(20);
/// A worker that has had nothing to do for so long gives its connection back.
const KEEP_IDLE: Duration = Duration::from_millis(20);

/// Dropping it cancels the running transactions.
pub struct WorkerPool {
    pub engine: Arc<Engine>,
    pub scheduler: Scheduler,
    running: JoinSet<(Work, Report, Option<Worker>)>,
    /// The one that has been idle longest is first.
    idle: Vec<Worker>,
    concurrency: usize,
    backoff: ExponentialBackoff,
    /// Set while waiting for the database to come back.
    resume_at: Option<Instant>,
    /// Set while a stream is locked.
    release_at: Option<Instant>,
    reporter: CommitReporter,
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
        let linger = if engine.is_fed {
            Duration::ZERO
        } else {
            LINGER
        };
        Self {
            scheduler: Scheduler::new(inbox.limits.batch, concurrency, linger),
            running: JoinSet::new(),
            idle: Vec::new(),
            concurrency,
            backoff: OUTAGE_BACKOFF.build(),
            resume_at: None,
            release_at: None,
            reporter: CommitReporter::new(inbox),
            engine: Arc::new(engine),
        }
    }

    /// Deals with the records one by one, each with whatever it releases, and with no Kafka.
    pub async fn feed(inbox: &Setup, records: &[Record]) -> Result<(), Error> {
        let mut pool = Self::new(Engine::new(inbox, true).await?);
        let subscribed = Vec::from_iter(
            records
                .iter()
                .filter(|record| inbox.rules.topics.contains(&record.topic)),
        );
        for record in subscribed {
            if let Some((stream, entry)) = inbox
                .decoder
                .arrive(record.clone(), pool.engine.clock.now())
            {
                pool.arrive(stream, entry, 0, Instant::now());
            }
            while pool.scheduler.streams() > 0 {
                pool.step().await?;
            }
        }
        pool.close_sessions().await;
        Ok(pool.engine.leave().await?)
    }

    pub fn arrive(&mut self, stream: StreamId, entry: Entry, ack_id: AckId, now: Instant) {
        let (handlers, envelope) = (&self.engine.inbox.handlers, entry.envelope.as_ref());
        let lane =
            lane_of(envelope.and_then(|envelope| handlers.find(&entry.meta.topic, envelope)));
        self.scheduler.arrive(
            stream,
            Arrival {
                entry,
                ack_id,
                lane,
            },
            now,
        );
    }

    /// Works until a transaction ends, or a timer does. Dropping the future loses nothing.
    pub async fn work(&mut self) -> Vec<AckId> {
        if let Some(time) = self.resume_at {
            self.release_idle(time);
            sleep_until(time.into()).await;
            self.resume_at = None;
        }
        let Some(finished) = self.step().await.transpose() else {
            return Vec::new();
        };
        if finished.is_err() {
            self.resume_at = self.backoff.next().map(|delay| Instant::now() + delay);
        }
        self.engine
            .attempt("handle events", finished)
            .unwrap_or_default()
    }

    /// Starts what can start, and waits. Gives `None` if it was for a timer.
    async fn step(&mut self) -> sqlx::Result<Option<Vec<AckId>>> {
        let now = Instant::now();
        if self.release_at.take_if(|time| *time <= now).is_some() {
            self.scheduler.release_locked();
        } else if self.scheduler.has_locked() {
            self.release_at.get_or_insert(now + LOCKED_PAUSE);
        }
        while self.running.len() < self.concurrency
            && let Some(work) = self.scheduler.take(&self.engine.crashes.evidence(), now)
        {
            let engine = self.engine.clone();
            let new = || Worker {
                number: engine.counters.new_worker(),
                session: None,
                finished_at: now,
            };
            let worker = self.idle.pop().unwrap_or_else(new);
            self.running.spawn(async move {
                let (report, worker) = transact(&engine, worker, &work).await;
                (work, report, worker)
            });
        }
        let linger = self
            .scheduler
            .lingers_until()
            .filter(|_| self.running.len() < self.concurrency);
        let timers = [linger, self.release_at, self.release_idle(now)];
        let timer = timers
            .into_iter()
            .flatten()
            .min()
            .map(|time| sleep_until(time.into()));
        tokio::select! {
            biased;
            Some(finished) = self.finish_one() => finished.map(Some),
            Some(()) = OptionFuture::from(timer) => Ok(None),
            else => std::future::pending().await,
        }
    }

    /// Gives back the connections that are idle for too long by this time. Says when the next will be.
    fn release_idle(&mut self, now: Instant) -> Option<Instant> {
        for worker in &mut self.idle {
            let until = worker.finished_at + KEEP_IDLE;
            match worker.session.take_if(|_| until <= now) {
                Some(session) => drop(tokio::spawn(session.close())),
                None if worker.session.is_some() => return Some(until),
                None => {}
            }
        }
        None
    }

    /// Gives back the idle workers' connections, which would be closed if they were dropped.
    pub async fn close_sessions(&mut self) {
        let sessions = self
            .idle
            .iter_mut()
            .filter_map(|worker| worker.session.take());
        join_all(Vec::from_iter(sessions.map(WorkerSession::close))).await;
    }

    /// Gives `None` if no transaction is running.
    pub async fn finish_one(&mut self) -> Option<sqlx::Result<Vec<AckId>>> {
        let (work, report, worker) = match self.running.join_next().await? {
            Ok(finished) => finished,
            // Handlers' panics are caught, so this one is ours, and its streams would hang.
            Err(error) => std::panic::resume_unwind(error.try_into_panic().ok()?),
        };
        self.idle.extend(worker);
        Some(match report {
            Report::Committed(committed) => Ok(self.committed(work, &committed)),
            Report::RolledBack(cause, db_error) => {
                self.scheduler.rolled_back(work, cause, Instant::now());
                db_error.map_or(Ok(Vec::new()), Err)
            }
        })
    }

    fn committed(&mut self, work: Work, committed: &Committed) -> Vec<AckId> {
        let (
            engine,
            Committed {
                progress,
                changes,
                now,
                new_types,
            },
        ) = (&self.engine, committed);
        telemetry::new_types(&engine.inbox.name, new_types);
        self.reporter.committed(&engine.inbox.name, changes);
        let wakes = changes.cursors.iter().filter_map(|row| row.wake_at);
        if let Some(wake) = wakes.filter(|wake| wake > now).min() {
            engine.due_streams.wake_in(wake - engine.clock.now());
        }
        if changes
            .held()
            .any(|entry| entry.status.state == State::Dead)
        {
            engine.dead_letters.wake_in(TimeDelta::zero());
        }
        for stream in &changes.woken {
            self.scheduler.schedule(stream.clone(), Instant::now());
        }
        self.backoff = OUTAGE_BACKOFF.build();
        self.scheduler
            .committed(work, progress, &changes.returned, Instant::now())
    }
}
