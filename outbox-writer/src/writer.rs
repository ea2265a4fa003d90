//! The handle on one service's outbox, for a program that only writes.

use std::marker::PhantomData;

use futures_util::future::{BoxFuture, FutureExt as _, ready};
use tracing::Instrument as _;

use crate::append::{Published, open_spans, published};
use crate::draft::{DEFAULT_MAX_EVENT_BYTES, Draft, rows_of};
use crate::drivers::driver::Driver;
use crate::error::Error;
use crate::names::{check_identifier, check_table, service_table};
use crate::statement::{outcome, statement};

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
    max_event_bytes: usize,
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
            max_event_bytes: DEFAULT_MAX_EVENT_BYTES,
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
        self.max_event_bytes = bytes;
        self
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
        let mut rows = match rows_of(events, self.max_event_bytes) {
            Ok(rows) if !rows.is_empty() => rows,
            nothing => return ready(nothing.map(|_| Vec::new())).boxed(),
        };
        let spans = open_spans(&mut rows);
        let (sql, parameter) = statement(&rows, |ending| self.function(ending));
        let answer = D::query(tx, sql, parameter);
        Box::pin(async move {
            let answer = answer.instrument(spans[0].clone()).await?;
            let (answer, numbers) =
                serde_json::from_str(&answer).map_err(|_| not_our_function())?;
            published(&rows, outcome(answer, numbers))
        })
    }

    fn function(&self, ending: &str) -> String {
        let schema = self.schema.as_ref().map(|schema| format!("\"{schema}\"."));
        format!("{}\"{}{ending}\"", schema.unwrap_or_default(), self.table)
    }
}

fn not_our_function<E>() -> Error<E> {
    Error::Config("the outbox's function gave an unknown answer; roll back, and check the table with `outbox doctor`".to_owned())
}
