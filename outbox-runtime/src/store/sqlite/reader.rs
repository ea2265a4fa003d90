//! Reads pending rows for the relay.

use chrono::{DateTime, Utc};
use futures_util::TryStreamExt;

use super::control::{Store, in_term};
use super::source::{COLUMNS, PENDING, record};
use crate::relay::core::ReadRequest;
use crate::relay::record::Position;
use crate::relay::source::ReadBatch;
use crate::relay::wire::Wire;

/// A rollback takes its positions back, and no reader sees them.
pub const LAST_POSITION: &str = "SELECT coalesce(max(position), 0) FROM {table}";

pub const BEFORE_MARK: &str = "";

pub fn position_among(positions: &[Position]) -> String {
    let numbers: Vec<_> = positions
        .iter()
        .map(|each| each.number.to_string())
        .collect();
    format!("position IN ({})", numbers.join(","))
}

pub fn time(text: &str) -> Option<DateTime<Utc>> {
    text.parse().ok()
}

/// Nothing is worth keeping from one read to the next.
#[derive(Default)]
pub struct Reader {}

impl Reader {
    /// Writers take turns, so no position appears below one that has been seen, and the ranges need no
    /// common snapshot.
    pub async fn read(
        &self,
        store: &Store,
        term: i64,
        request: &ReadRequest,
        wire: &Wire,
    ) -> sqlx::Result<ReadBatch> {
        let in_term = in_term("$3");
        let sql = store.tables.sql(&format!(
            "SELECT {COLUMNS} FROM {{table}} INDEXED BY {{name_pending}}
         WHERE {PENDING} AND position BETWEEN $1 AND $2 AND {in_term}
         ORDER BY position LIMIT $4"
        ));
        let mut connection = store.pool.acquire().await?;
        let mut batch = ReadBatch::default();
        for (first, last) in &request.ranges {
            let room = i64::try_from(request.limit - batch.records.len()).unwrap_or(i64::MAX);
            let query = sqlx::query(sql.clone())
                .bind(first)
                .bind(last)
                .bind(term)
                .bind(room);
            let mut rows = query.fetch(&mut *connection);
            while let Some(row) = rows.try_next().await? {
                if !batch.push(record(&row, wire)?, request.limit) {
                    return Ok(batch);
                }
            }
        }
        Ok(batch)
    }
}
