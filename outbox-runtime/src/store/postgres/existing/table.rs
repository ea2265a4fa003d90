//! The table, and how its rows become records.

use std::sync::Mutex;

use sqlx::postgres::PgRow;
use sqlx::{Postgres, RawSql, Row as _};

use super::fragments::Fragments;
use crate::model::existing::{ExistingRow, Layout, TableSpec};
use crate::model::relay::{AggregateKey, OutgoingRecord, Position};
use crate::store::connections::Connections;
use crate::store::postgres::array::{array_literal, planned};
use crate::store::postgres::lease::Lease;

/// The first and last id of the rows that were next to be sent, in a table of layout v1.
///
/// Its index of pending rows is not in id order. So a read either sorts the whole backlog, or walks
/// the primary key past all of history; with a span it does the first once for many batches. A row
/// that commits late below the span waits for the next, and its successors are above this one.
pub type Span = (i64, i64);

pub struct ExistingStore {
    pub(super) connections: Connections<Postgres>,
    pub(super) lease: Lease,
    pub(super) table: TableSpec,
    pub(super) sql: Fragments,
    pub(super) span: Mutex<Option<Span>>,
}

impl ExistingStore {
    pub fn new(connections: Connections<Postgres>, table: TableSpec) -> Self {
        Self {
            lease: Lease {
                connections: connections.clone(),
                tables: table.tables.clone(),
            },
            sql: Fragments::new(&table),
            span: Mutex::default(),
            connections,
            table,
        }
    }

    /// A statement in which `{table}` and the like stand for the tables' names.
    pub(super) fn statement(&self, template: &str) -> RawSql {
        planned(self.table.tables.render(template))
    }

    /// The rows' ids as an SQL array. They are numbers or UUIDs, so nothing needs quoting.
    pub(super) fn ids<'a>(&self, positions: impl IntoIterator<Item = &'a Position>) -> String {
        let id = |position: &Position| match self.table.layout {
            Layout::V1 => position.number.to_string(),
            Layout::V2 => position.tie.to_string(),
        };
        array_literal(positions.into_iter().map(id), self.sql.id_type)
    }

    pub(super) fn record(&self, row: &PgRow) -> sqlx::Result<OutgoingRecord> {
        let id: String = row.try_get(1)?;
        Ok(self.table.record(ExistingRow {
            position: Position::new(row.try_get(0)?, &id),
            id,
            event_id: row.try_get(2)?,
            aggregate: AggregateKey::new(row.try_get(3)?, row.try_get(4)?),
            event_type: row.try_get(5)?,
            key: row.try_get(6)?,
            payload: row.try_get::<Option<String>, _>(7)?.map(String::into_bytes),
        }))
    }
}
