//! Our own table, as the relay sees it.

use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;
use sqlx::sqlite::SqliteRow;
use sqlx::{Row as _, Sqlite, query};
use uuid::Uuid;

use super::admin::AdminTable;
use super::checks;
use super::lease::Lease;
use crate::error::Error;
use crate::model::outbox_views::Check;
use crate::model::relay::{
    Backlog, BlockChanges, Discard, DueBlock, Horizon, Position, ReadBatch, ReadRequest,
    StoredBlock,
};
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::rows::column::to_json;
use crate::store::rows::outbox::{backlog_view, stored_row, topic_size};
use crate::store::traits::relay::{AdminStore, Encoder, LeaseStore, RelayStore};
use crate::store::{migrate, schema};

pub struct OutboxTable {
    connections: Connections<Sqlite>,
    tables: TableNames,
    lease: Lease,
    admin: AdminTable,
}

impl OutboxTable {
    pub fn new(connections: Connections<Sqlite>, tables: TableNames) -> Self {
        Self {
            admin: AdminTable {
                connections: connections.clone(),
                tables: tables.clone(),
            },
            lease: Lease {
                connections: connections.clone(),
                tables: tables.clone(),
            },
            connections,
            tables,
        }
    }
}

#[async_trait]
impl RelayStore for OutboxTable {
    fn tables(&self) -> &TableNames {
        &self.tables
    }

    fn set_deadline(&self, limit: Duration) {
        self.connections.set_deadline(limit);
    }

    fn lease_store(&self) -> &dyn LeaseStore {
        &self.lease
    }

    fn admin_store(&self) -> &dyn AdminStore {
        &self.admin
    }

    async fn check(&self) -> Result<(), Error> {
        let remedy = "run `outbox migrate`, or call `Outbox::migrate`";
        migrate::check(
            &self.connections,
            &self.tables,
            &schema::outbox_tables::<Sqlite>(),
            remedy,
        )
        .await
    }

    /// A rollback takes its positions back, so no writer is at work below the last that is seen.
    async fn horizon(&self) -> sqlx::Result<Option<Horizon>> {
        let sql = "SELECT coalesce(max(position), 0) FROM {table}";
        let last_position = self
            .connections
            .fetch_one(query(self.tables.sql(sql)))
            .await?
            .try_get(0)?;
        Ok(Some(Horizon {
            last_position,
            fresh: 0,
            oldest_running: 0,
        }))
    }

    async fn adopt_blocks(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        // Releases the rows whose block was deleted by hand.
        let sql = "UPDATE {table} AS e SET held = false
                   WHERE held AND EXISTS (SELECT 1 FROM {table_relay} WHERE term = $1)
                     AND NOT EXISTS (SELECT 1 FROM {table_blocked} b
                         WHERE b.aggregate_type = e.aggregate_type AND b.aggregate_id = e.aggregate_id)";
        self.connections
            .execute(query(self.tables.sql(sql)).bind(term))
            .await?;
        self.lease.adopt_blocks(term).await
    }

    /// There is one writer at a time, so no position appears below one that has been seen, and the
    /// ranges need no common snapshot.
    async fn read(
        &self,
        term: i64,
        request: ReadRequest,
        encode: Encoder<'_>,
    ) -> sqlx::Result<ReadBatch> {
        let sql = "SELECT position, id, topic, aggregate_type, aggregate_id, partition_key, event_type,
                       event_version, CAST(occurred_at AS text), sequence, previous, actor_id, traceparent,
                       tracestate, headers, extra, discarded, payload
                   FROM {table} INDEXED BY {name_pending}
                   WHERE published_at IS NULL AND NOT held AND position BETWEEN $2 AND $3
                     AND EXISTS (SELECT 1 FROM {table_relay} WHERE term = $1)
                   ORDER BY position LIMIT $4";
        let mut batch = ReadBatch::default();
        for (first, last) in &request.ranges {
            let room = (request.limit - batch.records.len()) as i64;
            let range = query(self.tables.sql(sql))
                .bind(term)
                .bind(first)
                .bind(last)
                .bind(room);
            let add = |row: SqliteRow| {
                Ok(batch.push(
                    encode(stored_row(&row, |text| text.parse().ok())?),
                    request.limit,
                ))
            };
            self.connections.for_each(range, add).await?;
            if batch.truncated {
                break;
            }
        }
        let sql =
            "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = $1 COLLATE NOCASE";
        batch.last_position = self
            .connections
            .fetch_one(query(sql).bind(self.tables.name("")))
            .await?
            .try_get(0)?;
        Ok(batch)
    }

    async fn mark(&self, term: i64, positions: &[Position], delete: bool) -> sqlx::Result<()> {
        let positions = pairs(positions);
        if delete {
            // History may have been turned on since this relay started.
            let sql = "DELETE FROM {table}
                       WHERE position IN (SELECT e.position FROM json_each($2), {table} e
                               WHERE e.position = value ->> 0 AND coalesce(lower(e.id) = value ->> 1, true))
                         AND +published_at IS NULL AND NOT held
                         AND EXISTS (SELECT 1 FROM {table_relay} WHERE term = $1 AND NOT keeps_history)";
            let delete = query(self.tables.sql(sql)).bind(term).bind(&positions);
            if self.connections.execute(delete).await?.rows_affected() > 0 {
                return Ok(());
            }
        }
        let sql = "UPDATE {table} SET published_at = strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')
                   WHERE position IN (SELECT e.position FROM json_each($2), {table} e
                           WHERE e.position = value ->> 0 AND coalesce(lower(e.id) = value ->> 1, true))
                     AND +published_at IS NULL AND NOT held
                     AND EXISTS (SELECT 1 FROM {table_relay} WHERE term = $1)";
        self.connections
            .execute(query(self.tables.sql(sql)).bind(term).bind(positions))
            .await
            .map(drop)
    }

    async fn write_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        self.lease.add_blocks(term, changes).await?;
        if !changes.held.is_empty() {
            let sql = "UPDATE {table} SET held = true
                       WHERE position IN (SELECT e.position FROM json_each($2), {table} e
                               WHERE e.position = value ->> 0 AND coalesce(lower(e.id) = value ->> 1, true))
                         AND +published_at IS NULL
                         AND EXISTS (SELECT 1 FROM {table_relay} WHERE term = $1)";
            self.connections
                .execute(
                    query(self.tables.sql(sql))
                        .bind(term)
                        .bind(pairs(&changes.held)),
                )
                .await?;
        }
        let sql = "UPDATE {table} SET held = false
                   WHERE held AND EXISTS (SELECT 1 FROM {table_relay} WHERE term = $1)
                     AND (aggregate_type, aggregate_id) IN (SELECT value ->> 0, value ->> 1 FROM json_each($2))";
        self.lease.for_released(sql, term, changes).await?;
        self.lease.remove_blocks(term, changes).await
    }

    async fn due(
        &self,
        term: i64,
        adopted_only: bool,
        limit: usize,
    ) -> sqlx::Result<Vec<DueBlock>> {
        let blocks = self.lease.take_due(term, adopted_only, limit).await?;
        if blocks.is_empty() {
            return Ok(Vec::new());
        }
        let ids = blocks.iter().map(|block| block.position.tie);
        let sql = "UPDATE {table} SET held = false
                   WHERE id IN (SELECT value FROM json_each($2)) AND published_at IS NULL
                     AND EXISTS (SELECT 1 FROM {table_relay} WHERE term = $1)
                   RETURNING position";
        let let_through = query(self.tables.sql(sql))
            .bind(term)
            .bind(to_json(&ids.collect::<Vec<_>>()));
        let rows = self.connections.fetch_all(let_through).await?;
        let pending: HashSet<i64> = rows
            .iter()
            .map(|row| row.try_get(0))
            .collect::<Result<_, _>>()?;
        let due = |block: StoredBlock| DueBlock {
            pending: pending.contains(&block.position.number),
            block,
        };
        Ok(blocks.into_iter().map(due).collect())
    }

    async fn backlog(&self) -> sqlx::Result<Backlog> {
        let sql = "SELECT *, strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now') AS now
                   FROM (SELECT count(*) AS sendable, min(created_at) AS oldest_sendable FROM {table}
                         WHERE published_at IS NULL AND NOT held) pending,
                        (SELECT count(*) AS held, min(created_at) AS oldest_held FROM {table}
                         WHERE held AND published_at IS NULL) waiting";
        backlog_view(
            &self
                .connections
                .fetch_one(query(self.tables.sql(sql)))
                .await?,
        )
    }

    async fn discard(&self, id: &str, placeholder: bool) -> sqlx::Result<Discard> {
        let Ok(id) = Uuid::parse_str(id).map(Uuid::hyphenated) else {
            return Ok(Discard::Absent);
        };
        let sql = "UPDATE {table} SET discarded = true, held = held AND $2,
                       published_at = CASE WHEN NOT $2 THEN strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now') END
                   WHERE id = $1 AND published_at IS NULL AND (held OR NOT EXISTS (
                       SELECT 1 FROM {table_relay}
                       WHERE holder IS NOT NULL AND expires_at >= strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')))";
        let discard = query(self.tables.sql(sql)).bind(id).bind(placeholder);
        if self.connections.execute(discard).await?.rows_affected() > 0 {
            return Ok(Discard::Done);
        }
        let sql = "SELECT 1 FROM {table} WHERE id = $1 AND published_at IS NULL";
        let found = self
            .connections
            .fetch_all(query(self.tables.sql(sql)).bind(id))
            .await?;
        Ok(if found.is_empty() {
            Discard::Absent
        } else {
            Discard::InFlight
        })
    }

    async fn topics(&self) -> sqlx::Result<Vec<(String, u64)>> {
        let sql = "SELECT topic, max(bytes) AS bytes FROM (
                       SELECT topic, length(CAST(payload AS blob)) AS bytes FROM {table}
                       WHERE published_at IS NULL AND NOT held AND NOT discarded
                       UNION ALL SELECT topic, length(CAST(payload AS blob)) FROM {table} WHERE held AND NOT discarded
                       UNION ALL SELECT * FROM (
                           SELECT topic, 0 FROM {table} WHERE published_at IS NOT NULL AND NOT discarded
                           ORDER BY published_at DESC LIMIT 10000) recent
                   ) events GROUP BY topic ORDER BY topic";
        self.connections
            .fetch_all(query(self.tables.sql(sql)))
            .await?
            .iter()
            .map(topic_size)
            .collect()
    }

    async fn checks(&self, _: Duration) -> sqlx::Result<Vec<Check>> {
        checks::run(&self.connections, &self.tables).await
    }
}

/// Each row's position and id, as JSON. A row whose id is damaged goes by its position alone.
fn pairs(positions: &[Position]) -> String {
    let pair = |each: &Position| (each.number, Some(each.tie).filter(|id| !id.is_nil()));
    to_json(&positions.iter().map(pair).collect::<Vec<_>>())
}
