//! The lease and the list of blocked aggregates.
//!
//! A term lasts only on the server where it began, which its start time tells from the one that
//! replaces it. `FOR KEY SHARE` on the term keeps the next from beginning until the statement ends.
//! Each statement stands alone, so a relay that freezes holds no lock.

use std::time::Duration;

use async_trait::async_trait;
use sqlx::{Postgres, Row as _, query};

use super::array::array_of;
use crate::model::outbox_views::Blocked;
use crate::model::relay::{BlockChanges, StoredBlock};
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::rows::outbox::{blocked_views, stored_block};
use crate::store::traits::relay::LeaseStore;

pub struct Lease {
    pub connections: Connections<Postgres>,
    pub tables: TableNames,
}

impl Lease {
    /// The start of 1970 tells the blocks of earlier terms from those of this one.
    pub async fn adopt_blocks(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        let sql = "UPDATE {table_blocked} SET trying = false, retry_at = 'epoch'
                   WHERE EXISTS (SELECT FROM {table_relay} WHERE term = $1 AND server = pg_postmaster_start_time() FOR KEY SHARE)
                   RETURNING aggregate_type, aggregate_id, position, attempts, event_id";
        let rows = self
            .connections
            .fetch_all(query(self.tables.sql(sql)).bind(term))
            .await?;
        rows.iter().map(stored_block).collect()
    }

    /// A block is due again after a minute, in case its event is deleted while it is tried.
    pub async fn take_due(
        &self,
        term: i64,
        adopted_only: bool,
        limit: usize,
    ) -> sqlx::Result<Vec<StoredBlock>> {
        let sql = "UPDATE {table_blocked}
                   SET trying = true, retry_at = now() + interval '1 minute'
                   WHERE EXISTS (SELECT FROM {table_relay} WHERE term = $1 AND server = pg_postmaster_start_time() FOR KEY SHARE)
                     AND (aggregate_type, aggregate_id) IN (
                         SELECT aggregate_type, aggregate_id FROM {table_blocked}
                         WHERE retry_at <= CASE WHEN $2 THEN 'epoch' ELSE now() END
                         ORDER BY retry_at LIMIT $3)
                   RETURNING aggregate_type, aggregate_id, position, attempts, event_id";
        let due = query(self.tables.sql(sql))
            .bind(term)
            .bind(adopted_only)
            .bind(limit as i64);
        self.connections
            .fetch_all(due)
            .await?
            .iter()
            .map(stored_block)
            .collect()
    }

    pub async fn add_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        if changes.blocked.is_empty() {
            return Ok(());
        }
        let sql = "INSERT INTO {table_blocked} (aggregate_type, aggregate_id, position, event_id, event_type,
                       topic, error, attempts, blocked_at, retry_at)
                   SELECT kind, id, position, event_id, event_type, nullif(topic, ''), error, attempts, now(),
                       now() + make_interval(secs => wait)
                   FROM unnest($2, $3, $4, $5, $6, $7, $8, $9, $10)
                       AS new (kind, id, position, event_id, event_type, topic, error, attempts, wait)
                   WHERE EXISTS (SELECT FROM {table_relay} WHERE term = $1 AND server = pg_postmaster_start_time() FOR KEY SHARE)
                   ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE SET
                       position = excluded.position, event_id = excluded.event_id,
                       event_type = excluded.event_type, topic = excluded.topic, error = excluded.error,
                       attempts = excluded.attempts, trying = false, retry_at = excluded.retry_at";
        let (aggregates, blocks): (Vec<_>, Vec<_>) = changes.blocked.iter().unzip();
        let add = query(self.tables.sql(sql))
            .bind(term)
            .bind(array_of(&aggregates, |each| &*each.kind))
            .bind(array_of(&aggregates, |each| &*each.id))
            .bind(array_of(&blocks, |new| new.position.number))
            .bind(array_of(&blocks, |new| &*new.event_id))
            .bind(array_of(&blocks, |new| &*new.event_type))
            .bind(array_of(&blocks, |new| &*new.topic))
            .bind(array_of(&blocks, |new| &*new.error))
            .bind(array_of(&blocks, |new| new.attempts))
            .bind(array_of(&blocks, |new| new.retry_in.as_secs_f64()));
        self.connections.execute(add).await.map(drop)
    }

    pub async fn remove_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        let sql = "DELETE FROM {table_blocked}
                   WHERE EXISTS (SELECT FROM {table_relay} WHERE term = $1 AND server = pg_postmaster_start_time() FOR KEY SHARE)
                     AND (aggregate_type, aggregate_id) IN (SELECT * FROM unnest($2, $3))";
        self.for_released(sql, term, changes).await
    }

    /// Runs a statement that takes the term and the types and ids of the released aggregates.
    pub async fn for_released(
        &self,
        sql: &'static str,
        term: i64,
        changes: &BlockChanges,
    ) -> sqlx::Result<()> {
        if changes.released.is_empty() {
            return Ok(());
        }
        let release = query(self.tables.sql(sql))
            .bind(term)
            .bind(array_of(&changes.released, |each| &*each.kind))
            .bind(array_of(&changes.released, |each| &*each.id));
        self.connections.execute(release).await.map(drop)
    }
}

#[async_trait]
impl LeaseStore for Lease {
    async fn acquire(&self, holder: &str, lease: Duration) -> sqlx::Result<Option<i64>> {
        let sql = "UPDATE {table_relay} SET term = term + 1, holder = $1, server = pg_postmaster_start_time(),
                       expires_at = now() + make_interval(secs => $2)
                   WHERE holder IS NULL OR holder = $1 OR expires_at < now()
                   RETURNING term";
        let acquire = query(self.tables.sql(sql))
            .bind(holder)
            .bind(lease.as_secs_f64());
        self.connections
            .fetch_all(acquire)
            .await?
            .first()
            .map(|row| row.try_get(0))
            .transpose()
    }

    async fn renew(&self, term: i64, lease: Duration) -> sqlx::Result<bool> {
        let sql = "UPDATE {table_relay} SET expires_at = now() + make_interval(secs => $2)
                   WHERE term = $1 AND server = pg_postmaster_start_time()";
        let renew = query(self.tables.sql(sql))
            .bind(term)
            .bind(lease.as_secs_f64());
        Ok(self.connections.execute(renew).await?.rows_affected() > 0)
    }

    async fn resign(&self, holder: &str) -> sqlx::Result<()> {
        let sql = "UPDATE {table_relay} SET holder = NULL WHERE holder = $1";
        self.connections
            .execute(query(self.tables.sql(sql)).bind(holder))
            .await
            .map(drop)
    }

    async fn leader(&self) -> sqlx::Result<Option<String>> {
        let sql = "SELECT max(holder) FROM {table_relay} WHERE expires_at >= now()";
        self.connections
            .fetch_one(query(self.tables.sql(sql)))
            .await?
            .try_get(0)
    }

    async fn keeps_history(&self) -> sqlx::Result<bool> {
        let sql = "SELECT keeps_history FROM {table_relay}";
        self.connections
            .fetch_one(query(self.tables.sql(sql)))
            .await?
            .try_get(0)
    }

    async fn remember_retention(&self, seconds: Option<i64>) -> sqlx::Result<Option<i64>> {
        let sql = "UPDATE {table_relay} SET keep_seconds = coalesce($1, keep_seconds) RETURNING keep_seconds";
        let rows = self
            .connections
            .fetch_all(query(self.tables.sql(sql)).bind(seconds))
            .await?;
        rows.first().map_or(Ok(None), |row| row.try_get(0))
    }

    async fn blocked(&self, limit: u32) -> sqlx::Result<(u64, Vec<Blocked>)> {
        let sql = "SELECT *, count(*) OVER () AS total FROM {table_blocked} ORDER BY blocked_at, position LIMIT $1";
        blocked_views(
            &self
                .connections
                .fetch_all(query(self.tables.sql(sql)).bind(i64::from(limit)))
                .await?,
        )
    }

    async fn retry(&self, event_id: Option<&str>) -> sqlx::Result<u64> {
        let sql = "UPDATE {table_blocked} SET retry_at = now()
                   WHERE $1 IS NULL OR event_id = $1";
        Ok(self
            .connections
            .execute(query(self.tables.sql(sql)).bind(event_id))
            .await?
            .rows_affected())
    }
}
