//! The inbox as a user sets it up.

use std::collections::BTreeSet;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use outbox_contracts::{Decode, Envelope};
use sqlx::{Pool, Transaction};

use super::admin::handle::InboxAdmin;
use super::config::{Limits, Retry, Rules};
use super::decoder::RecordDecoder;
use super::handler::error::{BoxError, HandlerError};
use super::handler::received::Received;
use super::handler::registry::{BatchHandlerFn, HandlerFn, Handlers};
use super::health::InboxHealth;
use super::setup::{DLQ, Setup};
use super::sql::steps;
use crate::db::database::Database;
use crate::db::migrate::Migration;
use crate::db::names::TableNames;
use crate::error::Error;
use crate::wire::record::Record;

/// One consumer: its handlers, its settings, and its tables.
///
/// A handler's writes in the given transaction happen once per event, in the order in which the
/// aggregate's events were committed. The handler itself may run more than once.
///
/// ```no_run
/// # use outbox_runtime::{Inbox, Kafka, OutboxEvent, Received, sqlx};
/// #[derive(serde::Deserialize, OutboxEvent)]
/// #[topic = "order.order.placed"]
/// #[outbox(no_contract)]
/// struct OrderPlaced {
///     #[partition_key]
///     order_id: i64,
/// }
///
/// # async fn consume(pool: sqlx::PgPool, shutdown: impl Future) -> Result<(), outbox_runtime::Error> {
/// let inbox = Inbox::new("billing", pool)?.on(async |tx, event: Received<OrderPlaced>| {
///     sqlx::query("INSERT INTO invoices (order_id) VALUES ($1)")
///         .bind(event.order_id)
///         .execute(&mut **tx)
///         .await?;
///     Ok(())
/// });
/// inbox.migrate().await?;
/// inbox.run(Kafka::new("localhost:9092"), shutdown).await
/// # }
/// ```
pub struct Inbox<DB: Database> {
    pub(crate) setup: Setup,
    database: PhantomData<fn() -> DB>,
}

impl<DB: Database> Inbox<DB> {
    /// The inbox of the consumer `name`, in the table `<name>_inbox` and those named after it.
    /// Instances with the same name and database share the work.
    ///
    /// The name has lower-case letters, digits, `-` and `_`. In table names, `-` becomes `_`.
    pub fn new(name: &str, pool: Pool<DB>) -> Result<Self, Error> {
        let setup = Setup {
            name: name.to_owned(),
            group: name.to_owned(),
            pool: Arc::new(pool),
            tables: TableNames::of_service(DB::DIALECT, name, "inbox")?,
            handlers: Handlers::default(),
            decoder: RecordDecoder::default(),
            rules: Rules::default(),
            limits: Limits::default(),
            dead_letter_topic: Some(DLQ.to_owned()),
            health: InboxHealth::default(),
        };
        Ok(Self {
            setup,
            database: PhantomData,
        })
    }

    /// Subscribes to the topics of an event type or a family, and handles each of its events in a
    /// transaction of its own.
    ///
    /// The handler is cloned for each call, so keep what it captures cheap to clone. It may publish
    /// in turn, in the transaction that it is given:
    ///
    /// ```
    /// # use outbox_runtime::{Inbox, Outbox, OutboxEvent, Received, sqlx, testing::Feed};
    /// # #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema, OutboxEvent)]
    /// # #[topic = "order.order.placed"]
    /// # struct OrderPlaced { #[partition_key] order_id: i64 }
    /// # #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema, OutboxEvent)]
    /// # #[topic = "billing.invoice.opened"]
    /// # struct InvoiceOpened { #[partition_key] order_id: i64 }
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let pool = sqlx::SqlitePool::connect("sqlite::memory:").await?;
    /// let outbox = Outbox::new("billing", pool.clone())?;
    /// # outbox.migrate().await?;
    /// let admin = outbox.admin();
    /// let inbox = Inbox::new("billing", pool)?.on(async move |tx, event: Received<OrderPlaced>| {
    ///     outbox.publish(tx, &InvoiceOpened { order_id: event.order_id }).await?;
    ///     Ok(())
    /// });
    /// inbox.migrate().await?;
    ///
    /// let feed = Feed::new("order").event(&OrderPlaced { order_id: 7 })?;
    /// feed.deliver(&inbox).await?;
    /// feed.deliver(&inbox).await?; // a repeat
    /// assert_eq!(admin.status().await?.pending, 1);
    /// # Ok(())
    /// # }
    /// ```
    #[must_use]
    pub fn on<T, F>(mut self, handler: F) -> Self
    where
        T: Decode + Send + 'static,
        F: AsyncFnOnce(&mut Transaction<'static, DB>, Received<T>) -> Result<(), HandlerError>,
        F: for<'t> HandlerFn<'t, DB, T> + Clone + Send + Sync + 'static,
    {
        self.setup.handlers.add_single::<DB, T, F>(handler);
        self.take_events_of::<T>()
    }

    /// As [`on`](Self::on), for a handler that takes many events at once, so that it can write them
    /// with one statement. That gets through a backlog many times faster.
    ///
    /// A call has from one to [`batch`](Self::batch) events, and at most one of each aggregate. They
    /// share a transaction, as may several calls. If a call fails, nothing of it is committed, and its
    /// events come again in smaller batches. Only an event that fails alone uses up an attempt.
    ///
    /// ```no_run
    /// # use outbox_runtime::{Inbox, OutboxEvent, Received, sqlx};
    /// # #[derive(serde::Deserialize, OutboxEvent)]
    /// # #[topic = "order.order.placed"]
    /// # #[outbox(no_contract)]
    /// # struct OrderPlaced { #[partition_key] order_id: i64 }
    /// # fn build(inbox: Inbox<sqlx::Postgres>) -> Inbox<sqlx::Postgres> {
    /// inbox.on_batch(async |tx, events: Vec<Received<OrderPlaced>>| {
    ///     let orders: Vec<i64> = events.iter().map(|event| event.order_id).collect();
    ///     sqlx::query("INSERT INTO invoices (order_id) SELECT unnest($1)")
    ///         .bind(orders)
    ///         .execute(&mut **tx)
    ///         .await?;
    ///     Ok(())
    /// })
    /// # }
    /// ```
    #[must_use]
    pub fn on_batch<T, F>(mut self, handler: F) -> Self
    where
        T: Decode + Send + 'static,
        F: AsyncFnOnce(&mut Transaction<'static, DB>, Vec<Received<T>>) -> Result<(), HandlerError>,
        F: for<'t> BatchHandlerFn<'t, DB, T> + Clone + Send + Sync + 'static,
    {
        self.setup.handlers.add_batch::<DB, T, F>(handler);
        self.take_events_of::<T>()
    }

    /// Subscribes to these topics, and handles each of their events whose type has no handler of its own.
    /// The payload is JSON text in the [envelope](Received::envelope).
    #[must_use]
    pub fn on_any<F>(mut self, topics: impl IntoIterator<Item: Into<String>>, handler: F) -> Self
    where
        F: AsyncFnOnce(&mut Transaction<'static, DB>, Received<()>) -> Result<(), HandlerError>,
        F: for<'t> HandlerFn<'t, DB, ()> + Clone + Send + Sync + 'static,
    {
        let (setup, topics) = (
            &mut self.setup,
            BTreeSet::from_iter(topics.into_iter().map(Into::into)),
        );
        for known in [
            &mut setup.rules.topics,
            &mut setup.rules.any_on,
            &mut setup.decoder.any_on,
        ] {
            known.extend(topics.clone());
        }
        setup
            .handlers
            .add_any::<DB>(topics.into_iter().collect(), handler);
        self
    }

    /// Runs before every handler, in its transaction, as to set the tenant. If it fails, the event has failed.
    /// An inbox with such a hook cannot have a batch handler, whose events may be of several tenants.
    ///
    /// ```no_run
    /// # use outbox_runtime::{HandlerError, Inbox, sqlx};
    /// # fn build(inbox: Inbox<sqlx::Postgres>) -> Inbox<sqlx::Postgres> {
    /// inbox.before_each(async |tx, event| {
    ///     let tenant = event.envelope().extra.get("tenantId").and_then(|id| id.as_str());
    ///     let tenant = tenant.ok_or_else(|| HandlerError::permanent("the event has no tenant"))?;
    ///     let set = sqlx::query("SELECT set_config('app.tenant', $1, true)").bind(tenant);
    ///     set.execute(&mut **tx).await?;
    ///     Ok(())
    /// })
    /// # }
    /// ```
    #[must_use]
    pub fn before_each<F>(mut self, hook: F) -> Self
    where
        F: AsyncFnOnce(&mut Transaction<'static, DB>, Received<()>) -> Result<(), HandlerError>,
        F: for<'t> HandlerFn<'t, DB, ()> + Clone + Send + Sync + 'static,
    {
        self.setup.handlers.add_hook::<DB>(hook);
        self
    }

    fn take_events_of<T: Decode>(mut self) -> Self {
        self.setup.rules.topics.extend(
            T::MEMBERS
                .iter()
                .map(|info| info.topic().as_str().to_owned()),
        );
        self.setup.rules.handled.extend(T::MEMBERS);
        self.setup.decoder.handled.extend(T::MEMBERS);

        self
    }

    /// Subscribes to a topic without handling its events. A producer that sends a sequence and
    /// no `previous` needs this for each of its other topics, or their numbers would be gaps.
    #[must_use]
    pub fn subscribe(mut self, topic: &str) -> Self {
        self.setup.rules.topics.insert(topic.to_owned());
        self
    }

    /// Reads a topic's records in a format of your own. Where the decoder returns `None`, the
    /// record is read as usual; where it fails, the record is dead.
    ///
    /// A record may be decoded more than once, and must give the same event id each time.
    #[must_use]
    pub fn decoder(
        mut self,
        topic: &str,
        decoder: impl Fn(&Record) -> Result<Option<Envelope>, BoxError> + Send + Sync + 'static,
    ) -> Self {
        self.setup
            .decoder
            .decoders
            .insert(topic.to_owned(), Arc::new(decoder));
        self.subscribe(topic)
    }

    /// Says that this topic's producer, which sends no `previous`, gives an aggregate's first
    /// event sequence 0. By default it is 1.
    #[must_use]
    pub fn counts_from_zero(mut self, topic: &str) -> Self {
        self.setup.rules.from_zero.insert(topic.to_owned());
        self.subscribe(topic)
    }

    /// Treats this topic's events as unsequenced. It is for a producer whose sequence does not count
    /// within each aggregate, as `ce_sequence` counts within the whole source.
    #[must_use]
    pub fn ignore_sequence(mut self, topic: &str) -> Self {
        self.setup.rules.unsequenced.insert(topic.to_owned());
        self.setup.decoder.unsequenced.insert(topic.to_owned());
        self.subscribe(topic)
    }

    /// Says that every record of this topic has the one type that its handler takes. Records that name no
    /// type, as Debezium's do by default, are then taken for that. Otherwise they are dead. With
    /// [`on_any`](Self::on_any), their type is the topic's name.
    #[must_use]
    pub fn one_type(mut self, topic: &str) -> Self {
        self.setup.decoder.of_one_type.insert(topic.to_owned());
        self
    }

    /// Says that this topic's records may have no id, as Spring's do by default. Such a record is then known by its log and
    /// offset: it is handled once however often it is read, but twice if its producer sends it twice. Otherwise it is dead.
    #[must_use]
    pub fn without_ids(mut self, topic: &str) -> Self {
        self.setup.decoder.without_ids.insert(topic.to_owned());
        self
    }

    /// Passes over the events of this type, as their records spell it, where no handler takes them.
    ///
    /// By default such an event is kept as late and reported, since its producer may have renamed a type.
    #[must_use]
    pub fn ignore_type(mut self, event_type: &str) -> Self {
        self.setup.rules.ignored_types.insert(event_type.to_owned());
        self
    }

    /// As [`ignore_type`](Self::ignore_type), for every type that has no handler.
    #[must_use]
    pub fn ignore_unhandled(mut self) -> Self {
        self.setup.rules.ignore_unhandled = true;
        self
    }

    /// Where a copy of each dead event goes; `"{topic}.dlq"` by default. `{topic}` stands for the
    /// event's topic.
    #[must_use]
    pub fn dead_letter_topic(mut self, pattern: &str) -> Self {
        self.setup.dead_letter_topic = Some(pattern.to_owned());
        self
    }

    /// Sends no copy of a dead event. It is still held in the table.
    #[must_use]
    pub fn no_dead_letters(mut self) -> Self {
        self.setup.dead_letter_topic = None;
        self
    }

    /// The Kafka consumer group; by default, the inbox's name.
    #[must_use]
    pub fn group(mut self, group: impl Into<String>) -> Self {
        self.setup.group = group.into();
        self
    }

    /// Keeps the tables in this PostgreSQL schema; by default, the search path decides.
    pub fn schema(mut self, schema: &str) -> Result<Self, Error> {
        self.setup.tables.set_schema(schema)?;
        Ok(self)
    }

    /// Names the table, in place of `<name>_inbox`. No two consumers may share one.
    pub fn table(mut self, table: &str) -> Result<Self, Error> {
        self.setup.tables.set_table(table)?;
        Ok(self)
    }

    /// How many handlers run at once, each on a connection of the pool; 8 by default, and
    /// at most one less than the pool's size. On SQLite it is 1.
    #[must_use]
    pub fn concurrency(mut self, handlers: usize) -> Self {
        self.setup.limits.concurrency = handlers;
        self
    }

    /// The most events in one call of a handler given to [`on_batch`](Self::on_batch); 256 by default.
    #[must_use]
    pub fn batch(mut self, events: usize) -> Self {
        self.setup.limits.batch = events;
        self
    }

    /// Reading stops while this many records, or bytes of them, wait in memory; by default
    /// 10,000 and 32 MiB.
    #[must_use]
    pub fn buffer(mut self, records: usize, bytes: usize) -> Self {
        self.setup.limits.buffer_records = records;
        self.setup.limits.buffer_bytes = bytes;
        self
    }

    /// A handler that takes longer is cancelled, and has failed; 30 seconds by default.
    #[must_use]
    pub fn handler_timeout(mut self, timeout: Duration) -> Self {
        // The database's own timeouts are set from this one, and end at 24 days.
        self.setup.limits.handler_timeout = timeout.min(Duration::from_hours(7 * 24));
        self
    }

    /// How long [`run`](Self::run) may take to return once told to stop; 10 seconds by default.
    #[must_use]
    pub fn shutdown_timeout(mut self, timeout: Duration) -> Self {
        self.setup.limits.shutdown_timeout = timeout;
        self
    }

    /// When failed events are tried again.
    #[must_use]
    pub fn retry(mut self, retry: Retry) -> Self {
        self.setup.rules.retry = retry;
        self
    }

    /// How long a handler that fails for most events is taken to have lost a dependency, so that its
    /// failures use no attempt; an hour by default. With zero, every failure uses one.
    #[must_use]
    pub fn longest_outage(mut self, period: Duration) -> Self {
        self.setup.limits.longest_outage = period;
        self
    }

    /// Lets an aggregate's later events pass a dead one. By default they wait for an operator.
    #[must_use]
    pub fn go_on_after_dead(mut self) -> Self {
        self.setup.rules.go_on_after_dead = true;
        self
    }

    /// Makes an event dead if its topic has handlers and none takes its type, so that its
    /// aggregate waits. By default it is kept as late, and its aggregate goes on.
    #[must_use]
    pub fn hold_unhandled(mut self) -> Self {
        self.setup.rules.hold_unhandled = true;
        self
    }

    /// How long an event waits for its predecessor before it is reported as stalled; 5 minutes
    /// by default, and until the group has read all that its topics held by then. It goes on waiting.
    #[must_use]
    pub fn gap_window(mut self, window: Duration) -> Self {
        self.setup.rules.gap_window = window;
        self
    }

    /// Gives up on a predecessor after the gap window, once the group has read all that its
    /// topics held by then. The skip is recorded; if the predecessor comes after all, it is late.
    #[must_use]
    pub fn skip_gaps(mut self) -> Self {
        self.setup.rules.skip_gaps = true;
        self
    }

    /// Gives up on history from before this consumer first ran with this setting: history that
    /// has expired, or that the group's earlier members consumed.
    ///
    /// Such a gap is skipped, and recorded, once the group has read all that its topics held
    /// `wait` after the gap was seen. A new aggregate whose first event is slow in coming looks
    /// the same, so make `wait` longer than the producer's usual delay.
    #[must_use]
    pub fn join_mid_history(mut self, wait: Duration) -> Self {
        self.setup.rules.join_wait = Some(wait);
        self
    }

    /// How long the ids of events without a sequence are kept in full; 7 days by default. After that a
    /// digest of each is kept for good, so a repeat is dropped however late it comes.
    #[must_use]
    pub fn remember_ids(mut self, period: Duration) -> Self {
        self.setup.limits.remember_ids = period;
        self
    }

    /// Creates or upgrades the tables, in one transaction. It is safe to run from several
    /// processes at once, and leaves alone a table of the same name that is not ours.
    pub async fn migrate(&self) -> Result<(), Error> {
        steps::line().migrate(&self.setup.store()).await
    }

    /// The SQL that [`migrate`](Self::migrate) runs on an empty database, for your own migration
    /// tool. A schema that you set must exist first.
    pub fn migrations(&self) -> Vec<Migration> {
        steps::line().migrations(&self.setup.tables)
    }

    /// What an operator needs to see and fix what this inbox holds.
    pub fn admin(&self) -> InboxAdmin {
        InboxAdmin::new(&self.setup)
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.setup.name
    }

    /// Checks the settings and handlers, without connecting. [`run`](Self::run) does so first.
    pub fn validate(&self) -> Result<(), Error> {
        self.setup.validate()
    }

    /// A view of this inbox that stays up to date while it, or a clone of it, runs.
    pub fn health(&self) -> InboxHealth {
        self.setup.health.clone()
    }
}

impl<DB: Database> fmt::Debug for Inbox<DB> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inbox")
            .field("name", &self.setup.name)
            .field("group", &self.setup.group)
            .field("rules", &self.setup.rules)
            .field("limits", &self.setup.limits)
            .finish_non_exhaustive()
    }
}

impl<DB: Database> Clone for Inbox<DB> {
    fn clone(&self) -> Self {
        Self {
            setup: self.setup.clone(),
            database: PhantomData,
        }
    }
}
