//! A relay as a user sets it up.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::sending::Sending;
use super::source::Source;
use super::telemetry::{Hook, RelayHealth, SendFailure};
use super::wake::Wake;
use crate::error::Error;
use crate::kafka::config::Kafka;
use crate::wire::writing::WireFormat;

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
    /// It is deleted at once.
    DeleteOnAck,
}

/// Sends one table's events to Kafka. Run as many as you like: one leads, and the others stand by.
///
/// It retries through any outage of Kafka or the database. It takes one connection of the pool, or two for an
/// existing table, and a few more while statements are slow. It has no transaction open while it waits for Kafka. The leader
/// also keeps one connection for reading and, on PostgreSQL, one for listening, which the pool does not count or retire.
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
    pub(super) source: Arc<dyn Source>,
    pub(super) kafka: Kafka,
    pub(super) service: String,
    /// What the user has set, which is not yet compared with what is stored.
    pub(super) sending: Sending,
    pub(super) wake: Arc<Wake>,
    pub(super) poll_interval: Duration,
    pub(super) batch_size: usize,
    pub(super) lease: Duration,
    pub(super) shutdown_timeout: Duration,
    pub(super) retention: Option<Retention>,
    pub(super) until_empty: bool,
    pub(super) waits_for_table: bool,
    pub(super) database_label: Option<String>,
    pub(super) hook: Option<Hook>,
    pub(super) health: RelayHealth,
    /// What to say of each setting that was out of range, by its name.
    pub(super) clamped: BTreeMap<&'static str, String>,
}

impl Relay {
    pub(crate) fn new(
        source: Arc<dyn Source>,
        kafka: Kafka,
        service: &str,
        wake: Arc<Wake>,
    ) -> Self {
        let mut sending = Sending::default();
        sending.topic_prefix = kafka.given_prefix();
        Self {
            source,
            kafka,
            service: service.to_owned(),
            sending,
            wake,
            poll_interval: Duration::from_millis(100),
            batch_size: 4000,
            lease: Duration::from_secs(10),
            shutdown_timeout: Duration::from_secs(10),
            retention: None,
            until_empty: false,
            waits_for_table: false,
            database_label: None,
            hook: None,
            health: RelayHealth::default(),
            clamped: BTreeMap::new(),
        }
    }

    /// The time between two looks at an idle table; 100 ms by default, and a day at most. While
    /// events keep coming it shrinks to a millisecond, or up to 20 if the database is busy.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.poll_interval = self.clamp(
            "poll_interval",
            interval,
            Duration::from_millis(1),
            LONGEST_SETTING,
        );
        self
    }

    /// The most rows in one read, from 1 to 100,000; 4,000 by default. A crash repeats at most eight
    /// times as many events.
    pub fn batch_size(mut self, rows: usize) -> Self {
        self.batch_size = self.clamp("batch_size", rows, 1, 100_000);
        self
    }

    /// How long a standby waits for a leader that has gone silent, from a second to a day;
    /// 10 seconds by default.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = self.clamp("lease", lease, Duration::from_secs(1), LONGEST_SETTING);
        self
    }

    /// How long a shutdown waits for Kafka to acknowledge what was sent; 10 seconds by default.
    /// What is not acknowledged by then is sent again by the next relay.
    pub fn shutdown_timeout(mut self, timeout: Duration) -> Self {
        self.shutdown_timeout = timeout;
        self
    }

    /// What becomes of published rows. By default they are kept for 14 days, or for as long as the
    /// last relay that had this setting kept them, if that is longer; in an outbox that
    /// keeps its history, and in an existing table, for ever.
    pub fn retention(mut self, retention: Retention) -> Self {
        self.retention = Some(retention);
        self
    }

    /// How events look in Kafka, which is stored as the [source](Self::source) is.
    /// An existing table's payloads are always sent as they are stored.
    pub fn format(mut self, format: WireFormat) -> Self {
        self.sending.wire_format = Some(format);
        self
    }

    /// The events' `source`. By default it is the service's name, after that of the schema if one is named.
    ///
    /// The table stores its first relay's source, format and topic prefix. A later relay takes those, and
    /// is refused if it is given others; [`Admin::configure`](crate::admin::Admin::configure) changes them.
    pub fn source(mut self, source: impl Into<String>) -> Self {
        self.sending.source = Some(source.into());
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

    /// Has it report a table that is missing or unfit through its health, and try again, where it would
    /// end with an error. That suits a process whose other relays must go on.
    pub fn wait_for_table(mut self) -> Self {
        self.waits_for_table = true;
        self
    }

    /// The label `database` of its metrics, for databases that have one name on different servers.
    pub fn database_label(mut self, label: impl Into<String>) -> Self {
        self.database_label = Some(label.into());
        self
    }

    /// The table, with its schema if one is named.
    pub fn table(&self) -> String {
        self.source.store().tables.to_string()
    }

    /// A view of this relay that stays up to date while it runs.
    pub fn health(&self) -> RelayHealth {
        self.health.clone()
    }

    /// Checks the settings, without connecting. This also fails for a value that is out of range,
    /// for which [`run`](Self::run) only logs a warning and takes the nearest.
    pub fn validate(&self) -> Result<(), Error> {
        self.sending.check()?;
        self.clamped
            .values()
            .next()
            .map_or(Ok(()), |problem| Err(Error::Config(problem.clone())))
    }

    fn clamp<T: Ord + Copy + fmt::Debug>(
        &mut self,
        name: &'static str,
        value: T,
        least: T,
        most: T,
    ) -> T {
        self.clamped.remove(name);
        if !(least..=most).contains(&value) {
            self.clamped.insert(
                name,
                format!(
                    "the relay's {name} of {value:?} is out of range; give {least:?} to {most:?}"
                ),
            );
        }
        value.clamp(least, most)
    }

    /// Within the lease, so that a leader is back before a standby steps in.
    pub(super) fn max_backoff(&self) -> Duration {
        (self.lease / 2).min(Duration::from_secs(5))
    }
}

impl fmt::Debug for Relay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Relay")
            .field("tables", &self.source.store().tables)
            .field("kafka", &self.kafka)
            .field("sending", &self.sending)
            .field("poll_interval", &self.poll_interval)
            .field("batch_size", &self.batch_size)
            .field("lease", &self.lease)
            .field("retention", &self.retention)
            .finish_non_exhaustive()
    }
}
