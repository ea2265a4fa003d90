//! The handle on one service's outbox.

use std::sync::Arc;

use outbox_writer::__private::{
    Defaults, NewEvent, NewSchedule, check_field, check_header, check_schedule_key, open_spans,
    published, rows_of,
};
use outbox_writer::{Draft, Due, Published};
use serde_json::Value;
use sqlx::{Pool, Transaction};
use tracing::Instrument as _;
use uuid::Uuid;

use super::sql::append::append;
use super::sql::commit::check_open;
use super::sql::schedule;
use super::sql::table::OutboxTable;
use super::steps;
use super::steps::lacks_procedures;
use crate::admin::handle::Admin;
use crate::db::database::Database;
use crate::db::errors::commit_error;
use crate::db::migrate::{Line, Migration};
use crate::db::names::TableNames;
use crate::db::store::Store;
use crate::error::Error;
use crate::handling::within;
use crate::kafka::config::Kafka;
use crate::relay::config::Relay;
use crate::relay::wake::{Cause, Wake};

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
    defaults: Arc<Defaults>,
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
            defaults: self.defaults.clone(),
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
            tables: TableNames::of_service(DB::DIALECT, service, "outbox")?,
            defaults: Arc::default(),
            keeps_history: false,
            wake: Arc::default(),
        })
    }

    /// Keeps the tables in this PostgreSQL schema; by default, the search path decides.
    pub fn schema(mut self, schema: &str) -> Result<Self, Error> {
        self.tables.set_schema(schema)?;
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
        Arc::make_mut(&mut self.defaults).max_event_bytes = bytes;
        self
    }

    /// Gives every event this envelope field, unless it has one of that name from its draft or its cause.
    pub fn default_field(mut self, name: &str, value: impl Into<Value>) -> Result<Self, Error> {
        let value = value.into();
        check_field(name, &value).map_err(Error::Config)?;
        Arc::make_mut(&mut self.defaults)
            .fields
            .insert(name.to_owned(), value);
        Ok(self)
    }

    /// As [`default_field`](Self::default_field), for a header.
    pub fn default_header(mut self, name: &str, value: &str) -> Result<Self, Error> {
        check_header(name, value).map_err(Error::Config)?;
        Arc::make_mut(&mut self.defaults)
            .headers
            .insert(name.to_owned(), value.to_owned());
        Ok(self)
    }

    /// Has an event that is published or scheduled in a handler take this envelope field, such as
    /// `tenantId`, from the handled event. Its draft can still set another value.
    pub fn pass_on_field(mut self, name: &str) -> Result<Self, Error> {
        check_field(name, &Value::Null).map_err(Error::Config)?;
        Arc::make_mut(&mut self.defaults)
            .passed_fields
            .push(name.to_owned());
        Ok(self)
    }

    /// As [`pass_on_field`](Self::pass_on_field), for a header.
    pub fn pass_on_header(mut self, name: &str) -> Result<Self, Error> {
        check_header(name, "").map_err(Error::Config)?;
        Arc::make_mut(&mut self.defaults)
            .passed_headers
            .push(name.to_owned());
        Ok(self)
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

    /// Creates or upgrades the tables. It is safe to run from several
    /// processes at once, and leaves alone a table of the same name that is not ours. On MySQL it also
    /// restores the procedures, which a default dump leaves out.
    pub async fn migrate(&self) -> Result<(), Error> {
        let (line, store) = (self.line(), self.store());
        line.migrate(&store).await?;
        if lacks_procedures(&store).await? {
            line.repeat_last_step(&store).await?;
        }
        Ok(())
    }

    /// The SQL that [`migrate`](Self::migrate) runs on an empty database, for your own migration
    /// tool. A schema that you set must exist first.
    pub fn migrations(&self) -> Vec<Migration> {
        self.line().migrations(&self.tables)
    }

    /// Writes an event, a member of a family or a [`Draft`] in your transaction.
    ///
    /// Unless the type is unsequenced, this locks its aggregate until the transaction ends. Two
    /// transactions that publish for two aggregates in opposite order can deadlock: use
    /// [`publish_all`](Self::publish_all), or run again when [`Error::is_retryable`] says so.
    ///
    /// The transaction stays usable after every error but [`Error::Database`]. If the future is
    /// dropped, the event is either wholly written or not at all.
    pub async fn publish(
        &self,
        tx: &mut Transaction<'_, DB>,
        event: impl Into<Draft>,
    ) -> Result<Published, Error> {
        let rows = rows_of([event], &self.defaults, &within())?;
        let written = self.write(tx, rows).await?.pop();
        Ok(written.ok_or(sqlx::Error::RowNotFound)?)
    }

    /// Writes all the events in the given order, or none of them, in one round trip on
    /// PostgreSQL. It locks their aggregates in sorted order, so two batches cannot deadlock.
    pub fn publish_all<'a, 'c, I>(
        &'a self,
        tx: &'a mut Transaction<'c, DB>,
        events: I,
    ) -> impl Future<Output = Result<Vec<Published>, Error>> + Send + use<'a, 'c, I, DB>
    where
        I: IntoIterator<Item: Into<Draft>>,
    {
        // Outside the future, which is then `Send` whatever the iterator is.
        let rows = rows_of(events, &self.defaults, &within());
        async move { self.write(tx, rows?).await }
    }

    /// Has the relay publish an event at a time or after a delay, if your transaction commits. It gives
    /// the event's id, and replaces any event that waits under this key.
    ///
    /// The event is checked now, as [`publish`](Self::publish) checks it. It takes its sequence only
    /// when it falls due, so it holds up nothing meanwhile.
    ///
    /// ```no_run
    /// # use outbox_runtime::{Draft, Error, Outbox, sqlx};
    /// # use std::time::Duration;
    /// # async fn place(outbox: Outbox<sqlx::Postgres>, mut tx: sqlx::PgTransaction<'_>, timed_out: Draft) -> Result<(), Error> {
    /// outbox.schedule(&mut tx, "payment-timeout/7", Duration::from_secs(900), timed_out).await?;
    /// // Later, when the payment has come:
    /// let is_in_time = outbox.cancel(&mut tx, "payment-timeout/7").await?;
    /// # Ok(())
    /// # }
    /// ```
    pub async fn schedule(
        &self,
        tx: &mut Transaction<'_, DB>,
        key: &str,
        due: impl Into<Due>,
        event: impl Into<Draft>,
    ) -> Result<Uuid, Error> {
        let new = NewSchedule::new(key, due.into(), event.into(), &self.defaults, &within())?;
        let is_stored = schedule::store(DB::erase(tx), &self.tables, &new).await?;
        is_stored
            .then_some(new.id)
            .ok_or(Error::Duplicate { id: new.id })
    }

    /// Takes back the event that waits under this key, and says whether it came in time. After `true`,
    /// the event is never sent if your transaction commits. `false` means that none waits: it has
    /// been published, or was never scheduled.
    pub async fn cancel(&self, tx: &mut Transaction<'_, DB>, key: &str) -> Result<bool, Error> {
        check_schedule_key(key)?;
        Ok(schedule::cancel(DB::erase(tx), &self.tables, key).await?)
    }

    /// Commits, and has a relay in this process send at once. `Ok` means that the events are committed.
    ///
    /// A plain `tx.commit()` also says `Ok` for a transaction that the database has rolled back after an
    /// error which you ignored. This fails then. If the reply is lost, it gives [`Error::CommitUnknown`],
    /// which is not retryable.
    pub async fn commit(&self, mut tx: Transaction<'_, DB>) -> Result<(), Error> {
        check_open(&mut DB::erase(&mut tx), &self.tables).await?;
        let committed = tx.commit().await;
        self.wake.tell(Cause::Committed);
        committed.map_err(commit_error)
    }

    /// A relay for this outbox, which `publish` and `commit` wake.
    pub fn relay(&self, kafka: Kafka) -> Relay {
        Relay::new(self.source(), kafka, &self.service, self.wake.clone())
    }

    /// What an operator needs to see and fix this outbox.
    pub fn admin(&self) -> Admin {
        Admin::new(
            self.source(),
            &self.service,
            Some(self.defaults.max_event_bytes),
        )
    }

    async fn write(
        &self,
        tx: &mut Transaction<'_, DB>,
        mut rows: Vec<NewEvent>,
    ) -> Result<Vec<Published>, Error> {
        let spans = open_spans(&mut rows);
        let Some(span) = spans.first() else {
            return Ok(Vec::new());
        };
        let appended = append(DB::erase(tx), &self.tables, &rows).instrument(span.clone());
        let published = published(&rows, appended.await?)?;
        self.wake.tell(Cause::Written);
        Ok(published)
    }

    pub(crate) fn store(&self) -> Store {
        Store::new(Arc::new(self.pool.clone()), &self.tables)
    }

    fn source(&self) -> Arc<OutboxTable> {
        Arc::new(OutboxTable::new(self.store()))
    }

    fn line(&self) -> Line {
        steps::line(DB::DIALECT, self.keeps_history)
    }
}
