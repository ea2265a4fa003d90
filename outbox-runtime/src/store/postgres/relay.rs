//! Our own table, as the relay sees it.

use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;
use sqlx::{AssertSqlSafe, Postgres, Row as _, query};
use tokio::sync::watch;
use uuid::Uuid;

use super::admin::AdminTable;
use super::array::{array_literal, planned};
use super::lease::Lease;
use super::marks::{Marks, position_among};
use super::reader::{LAST_POSITION, Reader};
use super::{checks, listener};
use crate::error::Error;
use crate::model::outbox_views::Check;
use crate::model::relay::{
    Backlog, BlockChanges, Discard, DueBlock, Horizon, Position, ReadBatch, ReadRequest,
    StoredBlock,
};
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::rows::outbox::{backlog_view, topic_size};
use crate::store::traits::relay::{AdminStore, Encoder, LeaseStore, RelayStore};
use crate::store::{migrate, schema};
use crate::wake::Wake;

pub struct OutboxTable {
    connections: Connections<Postgres>,
    tables: TableNames,
    lease: Lease,
    admin: AdminTable,
    marks: Marks,
    reader: Reader,
}

impl OutboxTable {
    pub fn new(connections: Connections<Postgres>, tables: TableNames) -> Self {
        Self {
            admin: AdminTable {
                connections: connections.clone(),
                tables: tables.clone(),
            },
            lease: Lease {
                connections: connections.clone(),
                tables: tables.clone(),
            },
            marks: Marks {
                connections: connections.clone(),
                tables: tables.clone(),
            },
            reader: Reader::default(),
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
            &schema::outbox_tables::<Postgres>(),
            remedy,
        )
        .await
    }

    async fn horizon(&self) -> sqlx::Result<Option<Horizon>> {
        let sequence = self.tables.qualified("_position");
        let last = query(AssertSqlSafe(format!(
            "SELECT {LAST_POSITION} FROM {sequence}"
        )));
        let last_position = self.connections.fetch_one(last).await?.try_get(0)?;
        let sql = "SELECT pg_current_xact_id()::text::bigint, pg_snapshot_xmin(pg_current_snapshot())::text::bigint";
        let ids = self.connections.fetch_one(query(sql)).await?;
        Ok(Some(Horizon {
            last_position,
            fresh: ids.try_get(0)?,
            oldest_running: ids.try_get(1)?,
        }))
    }

    async fn adopt_blocks(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        // Releases the rows whose block was deleted by hand.
        let sql = "UPDATE {table} AS e SET held = false
                   WHERE held AND EXISTS (SELECT FROM {table_relay} WHERE term = $1 AND server = pg_postmaster_start_time() FOR KEY SHARE)
                     AND NOT EXISTS (SELECT 1 FROM {table_blocked} b
                         WHERE b.aggregate_type = e.aggregate_type AND b.aggregate_id = e.aggregate_id)";
        self.connections
            .execute(query(self.tables.sql(sql)).bind(term))
            .await?;
        self.lease.adopt_blocks(term).await
    }

    async fn read(
        &self,
        term: i64,
        request: ReadRequest,
        encode: Encoder<'_>,
    ) -> sqlx::Result<ReadBatch> {
        self.reader
            .read(&self.connections, &self.tables, term, &request, encode)
            .await
    }

    async fn listen(&self, quiet_at: &mut watch::Receiver<i64>, wake: &Wake) -> sqlx::Result<()> {
        listener::listen(&self.connections, &self.tables, quiet_at, wake).await
    }

    async fn mark(&self, term: i64, positions: &[Position], delete: bool) -> sqlx::Result<()> {
        self.marks.mark(term, positions, delete).await
    }

    async fn adopt_receipts(&self, term: i64) -> sqlx::Result<bool> {
        self.marks.adopt_receipts(term).await
    }

    async fn write_receipt(&self, term: i64, positions: &[Position]) -> sqlx::Result<()> {
        self.marks.write_receipt(term, positions).await
    }

    async fn settle_receipts(&self) -> sqlx::Result<()> {
        self.marks.settle_receipts().await
    }

    async fn write_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        self.lease.add_blocks(term, changes).await?;
        if !changes.held.is_empty() {
            let (table, relay) = (self.tables.qualified(""), self.tables.qualified("_relay"));
            let among = position_among(&changes.held);
            let hold = planned(format!(
                "UPDATE {table} SET held = true WHERE published_at IS NULL AND NOT held AND {among}
                   AND EXISTS (SELECT FROM {relay}
                       WHERE term = {term} AND server = pg_postmaster_start_time() FOR KEY SHARE)"
            ));
            self.connections.execute(hold).await?;
        }
        let sql = "UPDATE {table} SET held = false
                   WHERE held AND EXISTS (SELECT FROM {table_relay} WHERE term = $1 AND server = pg_postmaster_start_time() FOR KEY SHARE)
                     AND (aggregate_type, aggregate_id) IN (SELECT * FROM unnest($2, $3))";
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
        let ids = array_literal(ids, "uuid");
        let (table, relay) = (self.tables.qualified(""), self.tables.qualified("_relay"));
        let let_through = planned(format!(
            "UPDATE {table} SET held = false WHERE id = ANY ({ids}) AND published_at IS NULL
               AND EXISTS (SELECT FROM {relay}
                   WHERE term = {term} AND server = pg_postmaster_start_time() FOR KEY SHARE)
             RETURNING position"
        ));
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
        let table = self.tables.qualified("");
        let receipts = self.tables.render(match self.marks.has_receipts().await? {
            true => {
                "SELECT coalesce(sum(cardinality(ids)), 0), max(last_position)
                 FROM {table_receipts} JOIN {table_relay} USING (term)"
            }
            false => "SELECT 0, NULL::bigint",
        });
        // The few unsent rows that lie between those with receipts are about as old as these.
        let count = planned(format!(
            "WITH receipts (sent, highest) AS MATERIALIZED ({receipts})
             SELECT greatest(unmarked - sent, 0) AS sendable, held, oldest_held, now() AS now,
                 CASE WHEN unmarked > sent THEN coalesce(oldest_above, oldest) END AS oldest_sendable
             FROM receipts,
                  (SELECT count(*) AS unmarked, min(created_at) AS oldest,
                       min(created_at) FILTER (WHERE position > (SELECT highest FROM receipts)) AS oldest_above
                   FROM {table} WHERE published_at IS NULL AND NOT held) pending,
                  (SELECT count(*) AS held, min(created_at) AS oldest_held FROM {table}
                   WHERE held AND published_at IS NULL) waiting"
        ));
        backlog_view(&self.connections.fetch_one(count).await?)
    }

    async fn discard(&self, id: &str, placeholder: bool) -> sqlx::Result<Discard> {
        let Ok(id) = Uuid::parse_str(id) else {
            return Ok(Discard::Absent);
        };
        let sql = "UPDATE {table} SET discarded = true, held = held AND $2,
                       published_at = CASE WHEN NOT $2 THEN now() END
                   WHERE id = $1 AND published_at IS NULL AND (held OR NOT EXISTS (
                       SELECT 1 FROM {table_relay}
                       WHERE holder IS NOT NULL AND expires_at >= now()))";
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
        let sql = "SELECT topic, max(bytes)::bigint AS bytes FROM (
                       SELECT topic, octet_length(payload) AS bytes FROM {table}
                       WHERE published_at IS NULL AND NOT held AND NOT discarded
                       UNION ALL SELECT topic, octet_length(payload) FROM {table} WHERE held AND NOT discarded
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

    async fn unrelayed_copies(&self) -> sqlx::Result<Vec<String>> {
        checks::unrelayed_copies(&self.connections, &self.tables).await
    }

    async fn checks(&self, long_transaction: Duration) -> sqlx::Result<Vec<Check>> {
        checks::run(&self.connections, &self.tables, long_transaction).await
    }
}
