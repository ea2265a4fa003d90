//! The handle on one service's outbox, for a program that only writes.

use std::marker::PhantomData;

use futures_util::future::{BoxFuture, FutureExt as _, ready};
use serde_json::{Value, json};
use tracing::Instrument as _;
use uuid::Uuid;

use crate::append::{Published, open_spans, published};
use crate::checks::{check_field, check_header};
use crate::context::{Defaults, Within};
use crate::draft::{Draft, rows_of};
use crate::drivers::driver::Driver;
use crate::error::Error;
use crate::names::{check_identifier, check_table, service_table};
use crate::schedule::{Due, NewSchedule, check_schedule_key};
use crate::statement::{Appended, Call, append};

/// Writes events to one service's outbox, in transactions of the driver `D`.
///
/// It numbers and stores them as `outbox_runtime::Outbox` does, so the two can write for the same
/// aggregate. `outbox migrate --service order` makes its tables.
///
/// ```
/// # #[cfg(feature = "sea-orm")] mod example {
/// use outbox_writer::{SeaOrm, Writer};
/// use sea_orm::{DatabaseConnection, TransactionTrait};
///
/// #[derive(serde::Serialize, outbox_contracts::OutboxEvent)]
/// #[topic = "order.order.placed"]
/// # #[outbox(no_contract)]
/// struct OrderPlaced {
///     #[partition_key]
///     order_id: i64,
/// }
///
/// async fn place(db: &DatabaseConnection) -> Result<(), outbox_writer::Error<sea_orm::DbErr>> {
///     let writer = Writer::<SeaOrm>::new("order")?;
///     let tx = db.begin().await?;
///     writer.publish(&tx, &OrderPlaced { order_id: 7 }).await?;
///     Ok(tx.commit().await?)
/// }
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Writer<D: Driver> {
    schema: Option<String>,
    table: String,
    defaults: Defaults,
    driver: PhantomData<D>,
}

impl<D: Driver> Writer<D> {
    /// The outbox of `service`, in the table `<service>_outbox`.
    ///
    /// The name has lower-case letters, digits, `-` and `_`. In table names, `-` becomes `_`.
    pub fn new(service: &str) -> Result<Self, Error<D::Error>> {
        Ok(Self {
            schema: None,
            table: service_table(service, "outbox").map_err(Error::Config)?,
            defaults: Defaults::default(),
            driver: PhantomData,
        })
    }

    /// The table's schema; by default, the search path decides.
    pub fn schema(mut self, schema: &str) -> Result<Self, Error<D::Error>> {
        check_identifier("schema", schema).map_err(Error::Config)?;
        self.schema = Some(schema.to_owned());
        Ok(self)
    }

    /// Names the table, in place of `<service>_outbox`.
    pub fn table(mut self, table: &str) -> Result<Self, Error<D::Error>> {
        check_table(table).map_err(Error::Config)?;
        table.clone_into(&mut self.table);
        Ok(self)
    }

    /// The most bytes that a payload may have together with its options; 900,000 by default.
    #[must_use]
    pub fn max_event_bytes(mut self, bytes: usize) -> Self {
        self.defaults.max_event_bytes = bytes;
        self
    }

    /// Gives every event this envelope field, unless its draft has one of that name.
    pub fn default_field(
        mut self,
        name: &str,
        value: impl Into<Value>,
    ) -> Result<Self, Error<D::Error>> {
        let value = value.into();
        check_field(name, &value).map_err(Error::Config)?;
        self.defaults.fields.insert(name.to_owned(), value);
        Ok(self)
    }

    /// Gives every event this header, unless its draft has one of that name.
    pub fn default_header(mut self, name: &str, value: &str) -> Result<Self, Error<D::Error>> {
        check_header(name, value).map_err(Error::Config)?;
        self.defaults
            .headers
            .insert(name.to_owned(), value.to_owned());
        Ok(self)
    }

    /// Writes an event, a member of a family or a [`Draft`] in your transaction.
    ///
    /// Unless the type is unsequenced, this locks its aggregate until the transaction ends. The
    /// transaction stays usable after every error but [`Error::Database`].
    pub fn publish<'a>(
        &self,
        tx: D::Transaction<'a>,
        event: impl Into<Draft>,
    ) -> BoxFuture<'a, Result<Published, Error<D::Error>>> {
        let written = self.publish_all(tx, [event]);
        async { written.await?.pop().ok_or_else(not_our_function) }.boxed()
    }

    /// Writes all the events in the given order, or none of them, in one statement. It locks their
    /// aggregates in sorted order, so two batches cannot deadlock.
    pub fn publish_all<'a>(
        &self,
        tx: D::Transaction<'a>,
        events: impl IntoIterator<Item: Into<Draft>>,
    ) -> BoxFuture<'a, Result<Vec<Published>, Error<D::Error>>> {
        let mut rows = match rows_of(events, &self.defaults, &Within::Service) {
            Ok(rows) if !rows.is_empty() => rows,
            nothing => return ready(nothing.map(|_| Vec::new())).boxed(),
        };
        let spans = open_spans(&mut rows);
        let answer = D::query(tx, append(&rows, |ending| self.function(ending)));
        Box::pin(async move {
            let answer = answer.instrument(spans[0].clone()).await?;
            let appended: Appended =
                serde_json::from_str(&answer).map_err(|_| not_our_function())?;
            published(&rows, appended.outcome())
        })
    }

    /// Has the relay publish an event when it falls due, and gives its id. It replaces any event that
    /// waits under this key.
    pub fn schedule<'a>(
        &self,
        tx: D::Transaction<'a>,
        key: &str,
        due: impl Into<Due>,
        event: impl Into<Draft>,
    ) -> BoxFuture<'a, Result<Uuid, Error<D::Error>>> {
        let new = match NewSchedule::new(
            key,
            due.into(),
            event.into(),
            &self.defaults,
            &Within::Service,
        ) {
            Ok(new) => new,
            Err(error) => return ready(Err(error)).boxed(),
        };
        let sql = format!(
            "SELECT {}(key, coalesce(time, clock_timestamp() + make_interval(secs => delay)), id, kind, aggregate, events)::text
             FROM json_to_record($1::json) AS given (key text, time timestamptz, delay float8, id uuid, kind text, aggregate text, events text)",
            self.function("_append_later")
        );
        let mut given = json!({"key": new.key, "id": new.id, "kind": new.aggregate_type, "aggregate": new.aggregate_id, "events": new.events});
        match new.due {
            Due::At(time) => given["time"] = json!(time),
            Due::After(delay) => given["delay"] = json!(delay.as_secs_f64()),
        }
        let parameters = vec![given.to_string()];
        let (answer, id) = (D::query(tx, Call { sql, parameters }), new.id);
        Box::pin(async move {
            (answer.await? == "true")
                .then_some(id)
                .ok_or(Error::Duplicate { id })
        })
    }

    /// Takes back the event that waits under this key. It says `false` if there is none, as when it has
    /// been published.
    pub fn cancel<'a>(
        &self,
        tx: D::Transaction<'a>,
        key: &str,
    ) -> BoxFuture<'a, Result<bool, Error<D::Error>>> {
        if let Err(error) = check_schedule_key(key) {
            return ready(Err(error)).boxed();
        }
        let answer = D::query(
            tx,
            Call::of(&self.function("_cancel"), [("text", json!(key))]),
        );
        Box::pin(async move { Ok(answer.await? == "true") })
    }

    fn function(&self, ending: &str) -> String {
        let schema = self.schema.as_ref().map(|schema| format!("\"{schema}\"."));
        format!("{}\"{}{ending}\"", schema.unwrap_or_default(), self.table)
    }
}

fn not_our_function<E>() -> Error<E> {
    Error::Config("the outbox's function gave an unknown answer; roll back, and check the table with `outbox doctor`".to_owned())
}
