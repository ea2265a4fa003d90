//! The lease and the list of blocked aggregates.
//!
//! A statement that writes has the whole file to itself, so no term can begin while it runs. Times
//! are RFC 3339 text in UTC, as sqlx stores them, which sorts as the times do.

use std::time::Duration;

use async_trait::async_trait;
use sqlx::{Row as _, Sqlite, query};

use crate::model::outbox_views::Blocked;
use crate::model::relay::{BlockChanges, StoredBlock};
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::rows::column::to_json;
use crate::store::rows::outbox::{blocked_views, stored_block};
use crate::store::traits::relay::LeaseStore;

pub struct Lease {
    pub connections: Connections<Sqlite>,
    pub tables: TableNames,
}

impl Lease {
    /// The start of 1970 tells the blocks of earlier terms from those of this one.
    pub async fn adopt_blocks(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        let sql =
            "UPDATE {table_blocked} SET trying = false, retry_at = '1970-01-01T00:00:00+00:00'
                   WHERE EXISTS (SELECT 1 FROM {table_relay} WHERE term = $1)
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
                   SET trying = true, retry_at = strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now', '1 minute')
                   WHERE EXISTS (SELECT 1 FROM {table_relay} WHERE term = $1)
                     AND (aggregate_type, aggregate_id) IN (
                         SELECT aggregate_type, aggregate_id FROM {table_blocked}
                         WHERE retry_at <= CASE WHEN $2 THEN '1970-01-01T00:00:00+00:00'
                                                ELSE strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now') END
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
                   SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4, nullif(value ->> 5, ''),
                       value ->> 6, value ->> 7, strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now'),
                       strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now', (value ->> 8) || ' seconds')
                   FROM json_each($2)
                   WHERE EXISTS (SELECT 1 FROM {table_relay} WHERE term = $1)
                   ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE SET
                       position = excluded.position, event_id = excluded.event_id,
                       event_type = excluded.event_type, topic = excluded.topic, error = excluded.error,
                       attempts = excluded.attempts, trying = false, retry_at = excluded.retry_at";
        let blocks = changes.blocked.iter().map(|(aggregate, new)| {
            let (kind, id, wait) = (&aggregate.kind, &aggregate.id, new.retry_in.as_secs_f64());
            (
                kind,
                id,
                new.position.number,
                &new.event_id,
                &new.event_type,
                &new.topic,
                &new.error,
                new.attempts,
                wait,
            )
        });
        let add = query(self.tables.sql(sql))
            .bind(term)
            .bind(to_json(&blocks.collect::<Vec<_>>()));
        self.connections.execute(add).await.map(drop)
    }

    pub async fn remove_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        let sql = "DELETE FROM {table_blocked}
                   WHERE EXISTS (SELECT 1 FROM {table_relay} WHERE term = $1)
                     AND (aggregate_type, aggregate_id) IN (SELECT value ->> 0, value ->> 1 FROM json_each($2))";
        self.for_released(sql, term, changes).await
    }

    /// Runs a statement that takes the term and the released aggregates, as a JSON array of pairs.
    pub async fn for_released(
        &self,
        sql: &'static str,
        term: i64,
        changes: &BlockChanges,
    ) -> sqlx::Result<()> {
        if changes.released.is_empty() {
            return Ok(());
        }
        let pairs: Vec<_> = changes
            .released
            .iter()
            .map(|each| (&each.kind, &each.id))
            .collect();
        let release = query(self.tables.sql(sql)).bind(term).bind(to_json(&pairs));
        self.connections.execute(release).await.map(drop)
    }
}

#[async_trait]
impl LeaseStore for Lease {
    async fn acquire(&self, holder: &str, lease: Duration) -> sqlx::Result<Option<i64>> {
        let sql = "UPDATE {table_relay} SET term = term + 1, holder = $1, server = '',
                       expires_at = strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now', $2 || ' seconds')
                   WHERE holder IS NULL OR holder = $1 OR expires_at < strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')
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
        let sql = "UPDATE {table_relay} SET expires_at = strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now', $2 || ' seconds')
                   WHERE term = $1";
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
        let sql = "SELECT max(holder) FROM {table_relay} WHERE expires_at >= strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')";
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
        let sql = "UPDATE {table_blocked} SET retry_at = strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')
                   WHERE $1 IS NULL OR event_id = $1";
        Ok(self
            .connections
            .execute(query(self.tables.sql(sql)).bind(event_id))
            .await?
            .rows_affected())
    }
}
