//! What the tasks of a running inbox share.

use std::time::Duration;

use chrono::TimeDelta;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{RwLock, RwLockWriteGuard, watch};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::forecast::KnownCursors;
use super::handler::registry::Handler;
use super::liveness::counters::Counters;
use super::liveness::crashes::{Crashes, SILENT_AFTER};
use super::ordering::context::DecisionContext;
use super::outage::breaker::CircuitBreaker;
use super::setup::{Setup, check_encoding, check_tables};
use super::sql::consumer::{consumer_row, forgetful_topics};
use super::sql::cursors::joined_at;
use super::sql::reports::count_types;
use super::sql::transaction::SessionDefaults;
use super::sql::workers::{WorkerId, other_workers, read_counters, remove_workers};
use super::types::TypeTally;
use crate::db::dialect::Dialect;
use crate::db::store::{Session, Store};
use crate::error::Error;
use crate::time::{Clock, Time, time_delta};

/// How soon work is noticed that another instance, or an operator, has left.
pub const POLL: Duration = Duration::from_secs(1);
const SHORTEST_DEADLINE: Duration = Duration::from_secs(3);
const LONGEST_DEADLINE: Duration = Duration::from_secs(10);
const MIN_PAUSE: Duration = Duration::from_millis(10);

/// When a periodic task is to run next.
pub struct Wakeup(watch::Sender<Instant>);

impl Default for Wakeup {
    fn default() -> Self {
        Self(watch::Sender::new(Instant::now() + POLL))
    }
}

impl Wakeup {
    /// Brings the next run forward to this long from now.
    pub fn wake_in(&self, delay: TimeDelta) {
        let asked = Instant::now() + delay.to_std().unwrap_or_default().min(POLL);
        self.0
            .send_if_modified(|planned| std::mem::replace(planned, asked.min(*planned)) > asked);
    }

    pub async fn pause(&self) {
        sleep(MIN_PAUSE).await;
        let mut planned = self.0.subscribe();
        loop {
            let time = *planned.borrow_and_update();
            tokio::select! {
                () = sleep_until(time) => break,
                _ = planned.changed() => {}
            }
        }
        self.0.send_replace(Instant::now() + POLL);
    }
}

pub struct Engine {
    pub inbox: Setup,
    pub store: Store,
    /// The id of the consumer's tables.
    pub database: String,
    pub clock: Clock,
    pub session_defaults: SessionDefaults,
    pub known_cursors: KnownCursors,
    pub joined: Option<Time>,
    /// The group has dealt with every record that its topics held at this time.
    pub caught_up: watch::Sender<Option<Time>>,
    /// Events come from a test, so none can be waiting in Kafka.
    pub is_fed: bool,
    pub stopping: CancellationToken,
    /// For streams that will need a look, and for dead letters to send.
    pub due_streams: Wakeup,
    pub dead_letters: Wakeup,
    pub counters: Counters,
    pub crashes: Crashes,
    pub types: TypeTally,
    /// One for each handler.
    breakers: Vec<Mutex<CircuitBreaker>>,
    /// Transactions share it, unless one must run alone.
    pub turns: RwLock<()>,
}

impl Engine {
    /// Fails unless the settings are valid and the tables are there.
    pub async fn new(inbox: &Setup, is_fed: bool) -> Result<Self, Error> {
        inbox.validate()?;
        let store = inbox.store();
        // A connection that has gone silent holds up its worker for this long.
        store.set_deadline(
            inbox
                .limits
                .handler_timeout
                .clamp(SHORTEST_DEADLINE, LONGEST_DEADLINE),
        );
        check_tables(&store, &inbox.name).await?;
        let clock = Clock::new(store.acquire().await?.now().await?);
        check_encoding(&store).await?;
        let (mut own, database) = (
            inbox.clone(),
            consumer_row(&mut store.acquire().await?).await?.id,
        );
        for (topic, forgot_at) in forgetful_topics(&mut store.acquire().await?).await? {
            own.rules
                .forgotten_before
                .insert(topic, forgot_at - time_delta(inbox.limits.remember_ids));
        }
        let mut joined = None;
        if inbox.rules.join_wait.is_some() {
            joined = Some(joined_at(&mut store.acquire().await?, clock.now()).await?);
        }
        // A test that feeds failures expects each to count.
        let longest_outage = if is_fed {
            Duration::ZERO
        } else {
            inbox.limits.longest_outage
        };
        let breaker = |_| {
            Mutex::new(CircuitBreaker::new(
                longest_outage,
                inbox.limits.handler_timeout,
            ))
        };
        Ok(Self {
            breakers: inbox.handlers.all().iter().map(breaker).collect(),
            inbox: own,
            database,
            session_defaults: SessionDefaults::read(&store).await?,
            store,
            clock,
            known_cursors: KnownCursors::default(),
            joined,
            caught_up: watch::Sender::new(None),
            is_fed,
            stopping: CancellationToken::new(),
            due_streams: Wakeup::default(),
            dead_letters: Wakeup::default(),
            counters: Counters::new(Uuid::new_v4().to_string()),
            crashes: Crashes::default(),
            types: TypeTally::default(),
            turns: RwLock::default(),
        })
    }

    pub fn breaker(&self, handler: &Handler) -> MutexGuard<'_, CircuitBreaker> {
        self.breakers[handler.number].lock()
    }

    pub fn context(&self) -> DecisionContext<'_> {
        let caught_up = *self.caught_up.borrow();
        DecisionContext {
            rules: &self.inbox.rules,
            now: self.clock.now(),
            caught_up,
            read_until: if self.is_fed {
                Some(Time::MAX_UTC)
            } else {
                caught_up
            },
            joined: self.joined,
            seed: fastrand::u64(..),
        }
    }

    pub fn has_one_writer(&self) -> bool {
        self.store.dialect() == Dialect::Sqlite
    }

    /// Where one transaction writes at a time, the database's own lock would let a busy worker keep
    /// everyone else out. This one is fair.
    pub async fn turn_to_write(&self) -> Option<RwLockWriteGuard<'_, ()>> {
        match self.has_one_writer() {
            true => Some(self.turns.write().await),
            false => None,
        }
    }

    pub fn worker(&self, worker: i32) -> WorkerId<'_> {
        WorkerId {
            instance: &self.counters.instance,
            worker,
        }
    }

    /// Fails if the database has lost a commit of any worker of this instance.
    pub async fn check_counters(&self, session: &mut Session) -> sqlx::Result<()> {
        self.counters
            .check_all(read_counters(session, &self.counters.instance))
            .await
    }

    /// Finds out whether other instances have crashed, before anything is handled.
    pub async fn look_for_crashes(&self) -> sqlx::Result<()> {
        let others = || async {
            other_workers(&mut self.store.acquire().await?, &self.counters.instance).await
        };
        if self.crashes.learn_at_start(&others().await?) {
            sleep(SILENT_AFTER).await;
            self.crashes.learn(&others().await?);
        }
        Ok(())
    }

    /// Stores the last counts, and removes this instance's rows, which would look like a crash.
    pub async fn leave(&self) -> sqlx::Result<()> {
        let mut session = self.store.acquire().await?;
        count_types(&mut session, &self.types.uncounted()).await?;
        remove_workers(&mut session, &self.counters.instance).await
    }

    /// Reports the failure of a task that will try again.
    pub fn attempt<T>(&self, what: &str, outcome: sqlx::Result<T>) -> Option<T> {
        let consumer = &self.inbox.name;
        let problem = outcome
            .as_ref()
            .err()
            .map(|error| format!("could not {what}: {error}"));
        if let Some(problem) = problem
            .as_ref()
            .filter(|_| !self.counters.went_back.is_cancelled())
        {
            tracing::warn!(consumer, "{problem}; trying again");
        }
        self.inbox.health.set_database(what, problem);
        outcome.ok()
    }
}
