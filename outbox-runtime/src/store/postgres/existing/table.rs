//! The table, and how its rows are read and changed.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use sqlx::postgres::PgRow;
use sqlx::{Postgres, Row as _};
use tokio::sync::OnceCell;

use super::columns;
use super::shape::Shape;
use crate::error::Error;
use crate::model::existing::row::{ExistingRow, IdKind};
use crate::model::existing::spec::TableSpec;
use crate::model::outbox_views::EventState;
use crate::model::relay::AggregateKey;
use crate::store::connections::Connections;
use crate::store::existing::checks::{Trial, as_database_error};
use crate::store::existing::{rows, states};
use crate::store::postgres::array::planned;
use crate::store::postgres::lease::Lease;
use crate::store::traits::existing::Conditions as _;

/// The first and last id of the rows that were next to be sent, in a table with a serial id.
///
/// Its index of pending rows is not in id order. So a read either sorts the whole backlog, or walks
/// the primary key past all of history; with a span it does the first once for many batches. A row
/// that commits late below the span waits for the next, and its successors are above this one.
pub type Span = (i64, i64);

pub struct Table {
    pub(super) connections: Connections<Postgres>,
    pub(super) lease: Lease,
    pub(super) spec: TableSpec,
    pub(super) span: Mutex<Option<Span>>,
    pub(super) trial: Trial,
    shape: OnceCell<Shape>,
    rows_read: AtomicU64,
}

impl Table {
    pub fn new(connections: Connections<Postgres>, spec: TableSpec) -> Self {
        Self {
            lease: Lease {
                connections: connections.clone(),
                tables: spec.tables.clone(),
            },
            span: Mutex::default(),
            trial: Trial::default(),
            shape: OnceCell::new(),
            rows_read: AtomicU64::new(0),
            connections,
            spec,
        }
    }

    pub(super) async fn checked_shape(&self) -> Result<&Shape, Error> {
        self.shape.get_or_try_init(|| self.read_shape()).await
    }

    pub(super) async fn shape(&self) -> sqlx::Result<&Shape> {
        self.checked_shape().await.map_err(as_database_error)
    }

    async fn read_shape(&self) -> Result<Shape, Error> {
        let spec = &self.spec;
        if spec.time_zone.is_some() || spec.swapped_uuids {
            return Err(Error::Config(
                "a time zone and swapped UUIDs mean nothing on PostgreSQL; leave them out"
                    .to_owned(),
            ));
        }
        let shape = Shape::new(spec.clone(), columns::read(&self.connections, spec).await?);
        // Only the database can say whether the status column has the pending value.
        let trial = self.select(&shape.selection(true), &states::pending(spec), "LIMIT 0");
        match trial.await {
            Err(sqlx::Error::Database(error))
                if (error.code()).is_some_and(|code| code.starts_with("428") || code.starts_with("22")) =>
            {
                Err(spec.refusal(&format!(
                    "does not have the types of layout {}: {}; check the layout, and --pending-status",
                    spec.layout,
                    error.message()
                )))
            }
            outcome => Ok(outcome.map(|_| shape)?),
        }
    }

    /// The table as `e`.
    pub(super) fn from(&self) -> String {
        format!("{} e", self.spec.tables.qualified(""))
    }

    pub(super) fn select(
        &self,
        columns: &str,
        condition: &str,
        rest: &str,
    ) -> impl Future<Output = sqlx::Result<Vec<PgRow>>> + Send + use<'_> {
        let sql = format!(
            "SELECT {columns} FROM {} WHERE {condition} {rest}",
            self.from()
        );
        self.connections.fetch_all(planned(sql))
    }

    pub(super) async fn change(&self, statement: String) -> sqlx::Result<u64> {
        Ok(self
            .connections
            .execute(planned(statement))
            .await?
            .rows_affected())
    }

    /// The statement that takes the rows which meet the condition out of the pending ones.
    pub(super) fn finish(&self, state: EventState, condition: &str) -> String {
        let change = match self.spec.deletes_sent_rows() {
            true => format!("DELETE FROM {}", self.from()),
            false => format!(
                "UPDATE {} SET {}",
                self.from(),
                states::assignments(&self.spec, state, "now()")
            ),
        };
        format!(
            "{change} WHERE {} AND {condition}",
            states::pending(&self.spec)
        )
    }

    /// After a failover, serial ids may belong to other rows.
    pub(super) fn in_term(&self, term: i64) -> String {
        let relay = self.spec.tables.qualified("_relay");
        format!(
            "EXISTS (SELECT FROM {relay} WHERE term = {term} AND server = pg_postmaster_start_time())"
        )
    }

    /// Reads [`Shape::selection`].
    pub(super) fn row(&self, shape: &Shape, row: &PgRow) -> sqlx::Result<ExistingRow> {
        let id: String = row.try_get(1)?;
        let mut position =
            rows::position(&self.spec, shape.id_kind(), &id).map_err(as_database_error)?;
        position.number = row.try_get(0)?;
        if shape.id_kind() == IdKind::Uuid {
            position.rank = self.rows_read.fetch_add(1, Ordering::Relaxed);
        }
        Ok(ExistingRow {
            position,
            id,
            aggregate: AggregateKey::new(row.try_get(2)?, row.try_get(3)?),
            event_type: row.try_get(4)?,
            event_id: row.try_get(5)?,
            key: row.try_get(6)?,
            payload: match shape.has_binary_payload() {
                true => row.try_get(7)?,
                false => row.try_get::<Option<String>, _>(7)?.map(String::into_bytes),
            },
        })
    }
}
