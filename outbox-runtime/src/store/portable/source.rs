//! Our own table, as the relay sees it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use sqlx::{Pool, Row as _};
use uuid::Uuid;

use super::control::{Store, among_released, fence, in_term, no_leader};
use super::reader::{self, BEFORE_MARK, position_among};
use super::{Db, NOW, PAYLOAD_BYTES, Row, checks};
use crate::admin::{AdminStore, Check};
use crate::relay::core::{BlockChanges, DueBlock, ReadRequest, StoredBlock};
use crate::relay::record::{OutgoingRecord, Position};
use crate::relay::source::{Backlog, Discard, LeaseStore, OpenRelayStore, ReadBatch, RelayStore};
use crate::relay::wire::{StoredRow, Wire};
use crate::tables::TableNames;
use crate::{Error, migrate, outbox};

/// What the index of pending rows holds. A query uses it only if it says the same.
pub const PENDING: &str = "published_at IS NULL AND NOT held";

/// What [`record`] reads.
pub const COLUMNS: &str = "position, CAST(id AS text), topic, aggregate_type, aggregate_id, \
    partition_key, event_type, event_version, CAST(occurred_at AS text), sequence, previous, \
    actor_id, traceparent, tracestate, headers, extra, discarded, payload";

/// Checking each column's type would cost as much as reading it, and the columns were checked at
/// the start of the term.
pub fn record(row: &Row, wire: &Wire) -> sqlx::Result<OutgoingRecord> {
    Ok(wire.record(StoredRow {
        position: row.try_get_unchecked(0)?,
        id: row.try_get_unchecked(1)?,
        topic: row.try_get_unchecked(2)?,
        aggregate_type: row.try_get_unchecked(3)?,
        aggregate_id: row.try_get_unchecked(4)?,
        partition_key: row.try_get_unchecked(5)?,
        event_type: row.try_get_unchecked(6)?,
        event_version: row.try_get_unchecked(7)?,
        occurred_at: row.try_get_unchecked(8).ok().and_then(reader::time),
        sequence: row.try_get_unchecked(9)?,
        previous: row.try_get_unchecked(10)?,
        actor_id: row.try_get_unchecked(11)?,
        traceparent: row.try_get_unchecked(12)?,
        tracestate: row.try_get_unchecked(13)?,
        headers: row.try_get_unchecked(14)?,
        extra: row.try_get_unchecked(15)?,
        discarded: row.try_get_unchecked(16)?,
        payload: row.try_get_unchecked(17)?,
    }))
}

impl OpenRelayStore for Db {
    fn source(pool: Pool<Db>, tables: TableNames) -> Arc<dyn RelayStore> {
        Arc::new(Store::new(pool, tables))
    }
}

impl Store {
    /// Runs a statement that names positions. It is planned each time: a plan that was cached while
    /// the table was small would scan all of a backlog for each batch.
    async fn run_planned(&self, sql: &str) -> sqlx::Result<Vec<Row>> {
        sqlx::raw_sql(self.tables.sql(sql))
            .fetch_all(&self.pool)
            .await
    }
}

#[async_trait]
impl RelayStore for Store {
    fn tables(&self) -> &TableNames {
        &self.tables
    }

    fn lease_store(&self) -> &dyn LeaseStore {
        self
    }

    fn ledger(&self) -> Option<&dyn AdminStore> {
        Some(self)
    }

    async fn check(&self) -> Result<(), Error> {
        let remedy = "run `outbox migrate`, or call `Outbox::migrate`";
        migrate::check(
            &self.pool,
            &self.tables,
            &outbox::components::<Db>(),
            remedy,
        )
        .await
    }

    async fn last_position(&self) -> sqlx::Result<i64> {
        let sql = self.tables.sql(reader::LAST_POSITION);
        sqlx::query_scalar(sql).fetch_one(&self.pool).await
    }

    async fn adopt_blocks(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        // Mends what deleting a block by hand would leave.
        let orphans = format!(
            "UPDATE {{table}} AS e SET held = false WHERE held AND {} AND NOT EXISTS (
                 SELECT 1 FROM {{table_blocked}} b
                 WHERE b.aggregate_type = e.aggregate_type AND b.aggregate_id = e.aggregate_id)",
            fence(term)
        );
        self.run_planned(&orphans).await?;
        let rows = Store::adopt_blocks(self, term).await?;
        Ok(rows.into_iter().map(|(block, _)| block).collect())
    }

    async fn read(&self, term: i64, request: ReadRequest, wire: &Wire) -> sqlx::Result<ReadBatch> {
        self.reader.read(self, term, &request, wire).await
    }

    async fn mark(&self, term: i64, positions: &[Position], delete: bool) -> sqlx::Result<()> {
        // After a failover, these positions may belong to other rows.
        let among = format!("{} AND {}", position_among(positions), in_term(term));
        if delete {
            // History may have been turned on since this relay started.
            let sql = format!(
                "{BEFORE_MARK} DELETE FROM {{table}} WHERE {PENDING} AND {among} AND NOT (SELECT keeps_history FROM {{table_relay}})"
            );
            let deleted = sqlx::raw_sql(self.tables.sql(&sql))
                .execute(&self.pool)
                .await?;
            if deleted.rows_affected() > 0 {
                return Ok(());
            }
        }
        let sql = format!(
            "{BEFORE_MARK} UPDATE {{table}} SET published_at = {NOW} WHERE {PENDING} AND {among}"
        );
        self.run_planned(&sql).await.map(drop)
    }

    /// In an order that leaves no row held without a block, wherever it stops.
    async fn store(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        self.add_blocks(term, changes).await?;
        if !changes.held.is_empty() {
            let (among, fence) = (position_among(&changes.held), fence(term));
            let hold =
                format!("UPDATE {{table}} SET held = true WHERE {PENDING} AND {among} AND {fence}");
            self.run_planned(&hold).await?;
        }
        if !changes.released.is_empty() {
            let (released, pairs) = among_released(changes);
            let sql = format!(
                "UPDATE {{table}} SET held = false WHERE held AND {} AND {released}",
                fence("$1")
            );
            let query = sqlx::query(self.tables.sql(&sql)).bind(term).bind(pairs);
            query.execute(&self.pool).await?;
        }
        self.remove_blocks(term, changes).await
    }

    async fn due(
        &self,
        term: i64,
        adopted_only: bool,
        limit: usize,
    ) -> sqlx::Result<Vec<DueBlock>> {
        let blocks = self.take_due(term, adopted_only, limit).await?;
        if blocks.is_empty() {
            return Ok(Vec::new());
        }
        let ids = blocks.iter().filter_map(|(_, id)| Uuid::parse_str(id).ok());
        let ids: String = ids.map(|id| format!("'{id}', ")).collect();
        let let_through = format!(
            "UPDATE {{table}} SET held = false
             WHERE id IN ({ids} NULL) AND published_at IS NULL AND {} RETURNING position",
            fence(term)
        );
        let rows = self.run_planned(&let_through).await?;
        let pending: sqlx::Result<HashSet<i64>> = rows.iter().map(|row| row.try_get(0)).collect();
        let pending = pending?;
        let due = |(block, _): (StoredBlock, String)| DueBlock {
            pending: pending.contains(&block.position.number),
            block,
        };
        Ok(blocks.into_iter().map(due).collect())
    }

    async fn backlog(&self) -> sqlx::Result<Backlog> {
        let sql = format!(
            "SELECT sendable.count, waiting.count, sendable.oldest, waiting.oldest, {NOW}
             FROM (SELECT count(*) AS count, min(created_at) AS oldest FROM {{table}} WHERE {PENDING}) sendable,
                  (SELECT count(*) AS count, min(created_at) AS oldest FROM {{table}}
                   WHERE held AND published_at IS NULL) waiting"
        );
        let query = sqlx::raw_sql(self.tables.sql(&sql));
        let row = query
            .fetch_all(&self.pool)
            .await?
            .pop()
            .ok_or(sqlx::Error::RowNotFound)?;
        let (sendable, held): (i64, i64) = (row.try_get(0)?, row.try_get(1)?);
        let times: [Option<DateTime<Utc>>; 2] = [row.try_get(2)?, row.try_get(3)?];
        let now: DateTime<Utc> = row.try_get(4)?;
        let age = |time: DateTime<Utc>| (now - time).to_std().unwrap_or(Duration::ZERO);
        Ok(Backlog {
            pending: (sendable + held).unsigned_abs(),
            held: held.unsigned_abs(),
            oldest: times.into_iter().flatten().min().map(age),
        })
    }

    async fn discard(&self, id: &str, placeholder: bool) -> sqlx::Result<Discard> {
        let Ok(id) = Uuid::parse_str(id) else {
            return Ok(Discard::Absent);
        };
        let row = format!("id = '{id}' AND published_at IS NULL");
        let unsent = format!(", held = false, published_at = {NOW}");
        let discard = format!(
            "UPDATE {{table}} SET discarded = true {} WHERE {row} AND (held OR {}) RETURNING 1",
            if placeholder { "" } else { &unsent },
            no_leader()
        );
        if !self.run_planned(&discard).await?.is_empty() {
            return Ok(Discard::Done);
        }
        let found = self
            .run_planned(&format!("SELECT 1 FROM {{table}} WHERE {row}"))
            .await?;
        Ok(if found.is_empty() {
            Discard::Absent
        } else {
            Discard::InFlight
        })
    }

    async fn topics(&self) -> sqlx::Result<Vec<(String, u64)>> {
        let size = PAYLOAD_BYTES;
        let sql = format!(
            "SELECT topic, CAST(max(bytes) AS bigint) FROM (
                 SELECT topic, {size} AS bytes FROM {{table}} WHERE {PENDING} AND NOT discarded
                 UNION ALL SELECT topic, {size} FROM {{table}} WHERE held AND NOT discarded
                 UNION ALL SELECT * FROM (
                     SELECT topic, 0 FROM {{table}} WHERE published_at IS NOT NULL AND NOT discarded
                     ORDER BY published_at DESC LIMIT 10000) recent
             ) events GROUP BY topic ORDER BY topic"
        );
        let rows: Vec<(String, i64)> = sqlx::query_as(self.tables.sql(&sql))
            .fetch_all(&self.pool)
            .await?;
        Ok(rows
            .into_iter()
            .map(|(topic, bytes)| (topic, bytes.unsigned_abs()))
            .collect())
    }

    async fn checks(&self, long_transaction: Duration) -> sqlx::Result<Vec<Check>> {
        checks::run(self, long_transaction).await
    }
}
