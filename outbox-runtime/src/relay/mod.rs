//! Sends what has committed to Kafka, in order, and marks it once Kafka has it.

pub(crate) mod core;
mod leader;
mod producer;
pub(crate) mod record;
pub(crate) mod source;
mod telemetry;
mod term;
mod wake;
pub(crate) mod wire;

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use self::leader::Leader;
use self::source::RelayStore;
use self::telemetry::{Hook, Telemetry};
pub use self::telemetry::{RelayHealth, SendFailure};
pub(crate) use self::wake::Wake;
use self::wire::Wire;
pub use self::wire::WireFormat;
use crate::{Error, Kafka};

/// Keeps sums of times from overflowing.
const LONGEST_SETTING: Duration = Duration::from_secs(24 * 3600);

/// What becomes of a row once Kafka has its event. Pending rows and counters are never deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Retention {
    /// It is kept for this long, for replays, audits and the refusal of a duplicate id.
    For(Duration),
    /// It is kept.
    Forever,
    /// It is deleted at once, which is the fastest.
    DeleteOnAck,
}

/// Sends one table's events to Kafka. Run as many as you like: one leads, and the others stand by.
///
/// It retries through any outage of Kafka or the database. It uses up to six connections of the
/// pool at a time, and holds none while it waits for Kafka.
///
/// ```
/// # use outbox_runtime::{Kafka, Outbox, Retention, sqlx};
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let pool = sqlx::SqlitePool::connect("sqlite::memory:").await?;
/// # let outbox = Outbox::new("order", pool)?;
/// # outbox.migrate().await?;
/// # let (brokers, serve) = ("", async || ());
/// let relay = outbox.relay(Kafka::new(brokers)).retention(Retention::Forever).spawn();
/// serve().await;
/// let summary = relay.shutdown().await?;
/// assert_eq!(summary.blocked, 0);
/// # Ok(())
/// # }
/// ```
#[must_use = "a relay does nothing until it is spawned or run"]
pub struct Relay {
    source: Arc<dyn RelayStore>,
    kafka: Kafka,
    wire: Wire,
    wake: Arc<Wake>,
    poll_interval: Duration,
    batch_size: usize,
    lease: Duration,
    shutdown_timeout: Duration,
    retention: Option<Retention>,
    until_empty: bool,
    hook: Option<Hook>,
    health: RelayHealth,
}

/// What a relay did before it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RelaySummary {
    /// How many events it sent and marked.
    pub published: u64,
    /// How many aggregates it left blocked, as far as it knew.
    pub blocked: u64,
}

impl Relay {
    pub(crate) fn new(
        source: Arc<dyn RelayStore>,
        kafka: Kafka,
        service: &str,
        wake: Arc<Wake>,
    ) -> Self {
        Self {
            source,
            kafka,
            wire: Wire {
                format: WireFormat::default(),
                source: service.to_owned(),
            },
            wake,
            poll_interval: Duration::from_millis(100),
            batch_size: 4000,
            lease: Duration::from_secs(10),
            shutdown_timeout: Duration::from_secs(10),
            retention: None,
            until_empty: false,
            hook: None,
            health: RelayHealth::default(),
        }
    }

    /// The time between two looks at an idle table; 100 ms by default, and a day at most. While
    /// events keep coming it shrinks to a millisecond.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.poll_interval = interval.clamp(Duration::from_millis(1), LONGEST_SETTING);
        self
    }

    /// The most rows in one read, from 1 to 100,000; 4,000 by default. A crash repeats at most eight
    /// times as many events.
    pub fn batch_size(mut self, rows: usize) -> Self {
        self.batch_size = rows.clamp(1, 100_000);
        self
    }

    /// How long a standby waits for a leader that has gone silent, from a second to a day;
    /// 10 seconds by default.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = lease.clamp(Duration::from_secs(1), LONGEST_SETTING);
        self
    }

    /// How long a shutdown waits for Kafka to acknowledge what was sent; 10 seconds by default.
    /// What is not acknowledged by then is sent again by the next relay.
    pub fn shutdown_timeout(mut self, timeout: Duration) -> Self {
        self.shutdown_timeout = timeout;
        self
    }

    /// What becomes of published rows. By default they are kept for 7 days, or for as long as the
    /// last relay that had this setting kept them, if that is longer; in an outbox that
    /// keeps its history, and in an existing table, for ever.
    pub fn retention(mut self, retention: Retention) -> Self {
        self.retention = Some(retention);
        self
    }

    /// How events look in Kafka. An existing table's payloads are always sent as they are stored.
    pub fn format(mut self, format: WireFormat) -> Self {
        self.wire.format = format;
        self
    }

    /// The events' `source`; by default, the service's name. Consumers keep their place by it, so
    /// give every relay of a table the same one, and do not change it.
    pub fn source(mut self, source: impl Into<String>) -> Self {
        self.wire.source = source.into();
        self
    }

    /// Calls `hook` on each failure to send. It runs on the relay's task, and must not block.
    pub fn on_failure(mut self, hook: impl Fn(&SendFailure<'_>) + Send + Sync + 'static) -> Self {
        self.hook = Some(Arc::new(hook));
        self
    }

    /// Ends once nothing sendable is left. Each blocked aggregate is tried once.
    pub fn until_empty(mut self) -> Self {
        self.until_empty = true;
        self
    }

    /// A view of this relay that stays up to date while it runs.
    pub fn health(&self) -> RelayHealth {
        self.health.clone()
    }

    /// Runs as a tokio task. If it cannot start, it logs why; see [`RelayHandle::stopped`].
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn spawn(self) -> RelayHandle {
        let (stop, health) = (CancellationToken::new(), self.health());
        let run = self.run(stop.clone().cancelled_owned());
        let ended = stop.clone().drop_guard();
        let task = tokio::spawn(async {
            let _ended = ended;
            run.await
                .inspect_err(|error| tracing::error!("the relay has stopped: {error}"))
        });
        RelayHandle { stop, health, task }
    }

    /// Runs until `shutdown` completes, then marks what it has sent and hands over the lease.
    ///
    /// It fails only on a bad setting, on tables that are missing or of another version, and when
    /// the pool is closed. Dropping the future is as safe as a crash: nothing is lost, some events
    /// are sent again, and a standby waits out the lease.
    pub async fn run(self, shutdown: impl Future) -> Result<RelaySummary, Error> {
        if self.wire.source.is_empty() {
            return Err(Error::Config(
                "the source is empty; name the service".to_owned(),
            ));
        }
        let table = self.source.tables().to_string();
        let span = tracing::info_span!("relay", table);
        let telemetry = Telemetry::new(table, self.health(), self.hook.clone());
        let (leader, stop) = (Leader::new(&self, &telemetry), CancellationToken::new());
        let give_up = async {
            shutdown.await;
            stop.cancel();
            tokio::time::sleep(self.shutdown_timeout).await;
        };
        let outcome = tokio::select! {
            outcome = leader.run(&stop).instrument(span) => outcome,
            () = give_up => Ok(()),
        };
        leader.resign().await;
        outcome.map(|()| telemetry.summary())
    }

    /// Within the lease, so that a leader is back before a standby steps in.
    fn max_backoff(&self) -> Duration {
        (self.lease / 2).min(Duration::from_secs(5))
    }
}

/// A relay that runs as a task. Dropping this leaves it running.
#[derive(Debug)]
pub struct RelayHandle {
    stop: CancellationToken,
    health: RelayHealth,
    task: JoinHandle<Result<RelaySummary, Error>>,
}

impl RelayHandle {
    /// A view of the relay that stays up to date.
    pub fn health(&self) -> RelayHealth {
        self.health.clone()
    }

    /// Completes if the relay ends by itself, after which `shutdown` says why. Select on it, so that
    /// a service does not go on writing events that nothing sends.
    pub async fn stopped(&self) {
        self.stop.cancelled().await;
    }

    /// Stops the relay as [`Relay::run`] does. If this future is dropped, it still stops.
    pub async fn shutdown(self) -> Result<RelaySummary, Error> {
        self.stop.cancel();
        match self
            .task
            .await
            .map_err(tokio::task::JoinError::try_into_panic)
        {
            Ok(outcome) => outcome,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(_)) => Err(Error::Config(
                "the relay's runtime has shut down; stop the relay first".to_owned(),
            )),
        }
    }
}
