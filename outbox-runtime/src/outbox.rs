//! The handle on one service's outbox, and its tables.

use std::sync::Arc;

use sqlx::{Pool, Transaction};

use crate::migrate::{self, Component, Migration};
use crate::relay::Wake;
use crate::tables::TableNames;
use crate::{Admin, Database, Error, Kafka, Relay};

/// Leaves room for the key and the envelope within Kafka's default limit of about 1,000,000.
const DEFAULT_MAX_EVENT_BYTES: usize = 900_000;

/// One service's outbox: it writes events in your transactions, and starts the relay that sends
/// them on. Clones share the pool and wake the same relay.
///
/// ```
/// use outbox_runtime::{Outbox, OutboxEvent, sqlx};
///
/// #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema, OutboxEvent)]
/// #[topic = "order.order.placed"]
/// struct OrderPlaced {
///     #[partition_key]
///     order_id: i64,
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let pool = sqlx::SqlitePool::connect("sqlite::memory:").await?;
/// let outbox = Outbox::new("order", pool.clone())?;
/// outbox.migrate().await?;
///
/// let mut tx = pool.begin().await?;
/// let published = outbox.publish(&mut tx, &OrderPlaced { order_id: 7 }).await?;
/// tx.commit().await?;
///
/// assert_eq!(published.sequence, Some(1));
/// assert_eq!(outbox.admin().status().await?.pending, 1);
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct Outbox<DB: Database> {
    pub(crate) service: String,
    pub(crate) pool: Pool<DB>,
    pub(crate) tables: TableNames,
    pub(crate) max_event_bytes: usize,
    pub(crate) keeps_history: bool,
    pub(crate) wake: Arc<Wake>,
}

impl<DB: Database> Clone for Outbox<DB> {
    fn clone(&self) -> Self {
        Self {
            service: self.service.clone(),
            pool: self.pool.clone(),
            tables: self.tables.clone(),
            wake: self.wake.clone(),
            ..*self
        }
    }
}

impl<DB: Database> Outbox<DB> {
    /// The outbox of `service`, in the table `<service>_outbox` and those named after it.
    ///
    /// The name has lower-case letters, digits, `-` and `_`. In table names, `-` becomes `_`.
    pub fn new(service: &str, pool: Pool<DB>) -> Result<Self, Error> {
        Ok(Self {
            service: service.to_owned(),
            pool,
            tables: TableNames::of_service(service, "outbox")?,
            max_event_bytes: DEFAULT_MAX_EVENT_BYTES,
            keeps_history: false,
            wake: Arc::default(),
        })
    }

    /// Keeps the tables in this PostgreSQL schema; by default, the search path decides.
    pub fn schema(mut self, schema: &str) -> Result<Self, Error> {
        self.tables.set_schema::<DB>(schema)?;
        Ok(self)
    }

    /// Names the table, in place of `<service>_outbox`.
    pub fn table(mut self, table: &str) -> Result<Self, Error> {
        self.tables.set_table(table)?;
        Ok(self)
    }

    /// The most bytes that a payload may have together with its options; 900,000 by default.
    /// To go higher, also raise the topic's `max.message.bytes` and the relay's `message.max.bytes`.
    #[must_use]
    pub fn max_event_bytes(mut self, bytes: usize) -> Self {
        self.max_event_bytes = bytes;
        self
    }

    /// Keeps every event for ever, so that aggregates can be loaded from their events.
    ///
    /// [`migrate`](Self::migrate) then adds an index and records the choice in the database, where
    /// every relay and `outbox purge` honour it.
    #[must_use]
    pub fn keep_history(mut self) -> Self {
        self.keeps_history = true;
        self
    }

    /// Creates or upgrades the tables, in one transaction. It is safe to run from several
    /// processes at once, and leaves alone a table of the same name that is not ours.
    pub async fn migrate(&self) -> Result<(), Error> {
        migrate::migrate(&self.pool, &self.tables, &self.components()).await
    }

    /// The SQL that [`migrate`](Self::migrate) runs on an empty database, for your own migration
    /// tool. A schema that you set must exist first.
    pub fn migrations(&self) -> Vec<Migration> {
        migrate::steps(&self.tables, &self.components())
    }

    /// Commits, and has a relay in this process send at once.
    ///
    /// A plain `tx.commit()` is as safe, and slower by a few milliseconds: `publish` has told the
    /// relay to look more often.
    pub async fn commit(&self, tx: Transaction<'_, DB>) -> Result<(), Error> {
        tx.commit().await?;
        self.wake.committed();
        Ok(())
    }

    /// A relay for this outbox, which `publish` and `commit` wake.
    pub fn relay(&self, kafka: Kafka) -> Relay {
        let source = DB::source(self.pool.clone(), self.tables.clone());
        Relay::new(source, kafka, &self.service, self.wake.clone())
    }

    /// What an operator needs to see and mend this outbox.
    pub fn admin(&self) -> Admin {
        let source = DB::source(self.pool.clone(), self.tables.clone());
        Admin::new(source, Some(self.max_event_bytes))
    }

    fn components(&self) -> Vec<Component> {
        let mut components = components::<DB>().to_vec();
        components.extend(self.keeps_history.then_some(HISTORY));
        components
    }
}

/// What every outbox has.
pub(crate) fn components<DB: Database>() -> [Component; 2] {
    [outbox_component::<DB>(), relay_component::<DB>()]
}

#[rustfmt::skip]
fn outbox_component<DB: Database>() -> Component {
    Component {
        name: "outbox",
        steps: DB::OUTBOX_STEPS,
        tables: &[
            ("", &[
                "position", "sequence", "created_at", "occurred_at", "published_at", "id",
                "event_version", "held", "discarded", "topic", "aggregate_type", "aggregate_id",
                "partition_key", "event_type", "previous", "actor_id", "traceparent", "tracestate",
                "headers", "extra", "payload",
            ]),
            ("_counters", &["sequence", "aggregate_type", "aggregate_id", "latest", "previous"]),
        ],
    }
}

/// Apart from the outbox, since a relay of an existing table needs these alone.
#[rustfmt::skip]
pub(crate) fn relay_component<DB: Database>() -> Component {
    Component {
        name: "relay",
        steps: DB::RELAY_STEPS,
        tables: &[
            ("_relay", &["term", "holder", "expires_at", "server", "keep_seconds", "keeps_history"]),
            ("_blocked", &[
                "aggregate_type", "aggregate_id", "position", "event_id", "event_type", "topic",
                "error", "attempts", "blocked_at", "trying", "retry_at",
            ]),
        ],
    }
}

const HISTORY: Component = Component {
    name: "history",
    steps: &[include_str!("../migrations/history_1.sql")],
    tables: &[],
};
