//! The lease and the list of blocked aggregates.

use std::fmt::Display;
use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde_json::json;
use sqlx::{Pool, Row as _};

use super::reader::Reader;
use super::{Db, EACH_OF_2, HORIZON, LOCK_TERM, NOW, Row, SERVER, after};
use crate::admin::Blocked;
use crate::relay::core::{BlockChanges, Horizon, StoredBlock};
use crate::relay::record::{AggregateKey, Position};
use crate::relay::source::LeaseStore;
use crate::tables::TableNames;

/// Before any real time, which tells the blocks of earlier terms from those of this one.
const ADOPTED: &str = "'1970-01-01T00:00:00+00:00'";

/// A table with our lease and blocks beside it.
pub struct Store {
    pub pool: Pool<Db>,
    pub tables: TableNames,
    pub reader: Reader,
}

/// A block as stored, with the id of its event.
pub type BlockRow = (StoredBlock, String);

/// Holds while the term, a number or a placeholder, lasts.
pub fn in_term(term: impl Display) -> String {
    format!("EXISTS (SELECT 1 FROM {{table_relay}} WHERE term = {term} AND server = {SERVER})")
}

/// As [`in_term`], and keeps the next term from beginning until the statement ends. Each statement
/// stands alone, so a relay that freezes holds no lock.
pub fn fence(term: impl Display) -> String {
    format!(
        "EXISTS (SELECT 1 FROM {{table_relay}} WHERE term = {term} AND server = {SERVER} {LOCK_TERM})"
    )
}

/// Holds when no relay can have an event in memory.
pub fn no_leader() -> String {
    format!(
        "NOT EXISTS (SELECT 1 FROM {{table_relay}} WHERE holder IS NOT NULL AND expires_at >= {NOW})"
    )
}

/// Matches the rows of the released aggregates, which are bound as `$2`.
pub fn among_released(changes: &BlockChanges) -> (String, String) {
    let pairs = changes
        .released
        .iter()
        .map(|each| json!([each.kind, each.id]));
    (
        format!(
            "(aggregate_type, aggregate_id) IN (SELECT value ->> 0, value ->> 1 FROM {EACH_OF_2})"
        ),
        pairs.collect::<serde_json::Value>().to_string(),
    )
}

impl Store {
    pub fn new(pool: Pool<Db>, tables: TableNames) -> Self {
        let reader = Reader::default();
        Self {
            pool,
            tables,
            reader,
        }
    }

    pub async fn adopt_blocks(&self, term: i64) -> sqlx::Result<Vec<BlockRow>> {
        let change = format!("trying = false, retry_at = {ADOPTED} WHERE {}", fence("$1"));
        self.update_blocks(term, &change).await
    }

    /// A block stays due for its next minute, in case its event is deleted while it is tried.
    pub async fn take_due(
        &self,
        term: i64,
        adopted_only: bool,
        limit: usize,
    ) -> sqlx::Result<Vec<BlockRow>> {
        let (again, by) = (after("60"), if adopted_only { ADOPTED } else { NOW });
        let change = format!(
            "trying = true, retry_at = {again} WHERE {} AND (aggregate_type, aggregate_id) IN (
                 SELECT aggregate_type, aggregate_id FROM {{table_blocked}}
                 WHERE retry_at <= {by} ORDER BY retry_at LIMIT {limit})",
            fence("$1")
        );
        self.update_blocks(term, &change).await
    }

    async fn update_blocks(&self, term: i64, change: &str) -> sqlx::Result<Vec<BlockRow>> {
        let sql = format!(
            "UPDATE {{table_blocked}} SET {change}
             RETURNING aggregate_type, aggregate_id, position, attempts, event_id"
        );
        let block = |(kind, id, number, attempts, event_id): (String, String, i64, _, _)| {
            let (aggregate, position) = (AggregateKey::new(&kind, &id), Position::from(number));
            (
                StoredBlock {
                    aggregate,
                    position,
                    attempts,
                },
                event_id,
            )
        };
        let query = sqlx::query_as(self.tables.sql(&sql)).bind(term);
        Ok(query
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .map(block)
            .collect())
    }

    pub async fn add_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        if changes.blocked.is_empty() {
            return Ok(());
        }
        let blocks = changes.blocked.iter().map(|(aggregate, new)| {
            let (topic, wait) = (&new.topic, new.retry_in.as_secs_f64());
            json!([
                aggregate.kind,
                aggregate.id,
                new.position.number,
                new.event_id,
                new.event_type,
                topic,
                new.error,
                new.attempts,
                wait
            ])
        });
        let sql = format!(
            "INSERT INTO {{table_blocked}} AS b (aggregate_type, aggregate_id, position, event_id,
                 event_type, topic, error, attempts, blocked_at, retry_at)
             SELECT value ->> 0, value ->> 1, CAST(value ->> 2 AS bigint), value ->> 3, value ->> 4,
                 nullif(value ->> 5, ''), value ->> 6, CAST(value ->> 7 AS bigint), {NOW}, {}
             FROM {EACH_OF_2} WHERE {}
             ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE SET
                 position = excluded.position, event_id = excluded.event_id,
                 event_type = excluded.event_type, topic = excluded.topic, error = excluded.error,
                 attempts = excluded.attempts, trying = false, retry_at = excluded.retry_at",
            after("value ->> 8"),
            fence("$1")
        );
        let blocks = blocks.collect::<serde_json::Value>().to_string();
        let query = sqlx::query(self.tables.sql(&sql)).bind(term).bind(blocks);
        query.execute(&self.pool).await.map(drop)
    }

    pub async fn remove_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        if changes.released.is_empty() {
            return Ok(());
        }
        let (released, pairs) = among_released(changes);
        let sql = format!(
            "DELETE FROM {{table_blocked}} WHERE {} AND {released}",
            fence("$1")
        );
        let query = sqlx::query(self.tables.sql(&sql)).bind(term).bind(pairs);
        query.execute(&self.pool).await.map(drop)
    }
}

#[async_trait]
impl LeaseStore for Store {
    async fn acquire(&self, holder: &str, lease: Duration) -> sqlx::Result<Option<i64>> {
        let sql = format!(
            "UPDATE {{table_relay}} SET term = term + 1, holder = $1, server = {SERVER}, expires_at = {}
             WHERE holder IS NULL OR holder = $1 OR expires_at < {NOW} RETURNING term",
            after("$2")
        );
        let query = sqlx::query_scalar(self.tables.sql(&sql))
            .bind(holder)
            .bind(lease.as_secs_f64());
        Ok(query.fetch_all(&self.pool).await?.pop())
    }

    async fn renew(
        &self,
        term: i64,
        lease: Duration,
        last_position: i64,
    ) -> sqlx::Result<Option<Horizon>> {
        let sql = format!(
            "UPDATE {{table_relay}} SET expires_at = {} WHERE term = $1 AND server = {SERVER} RETURNING {HORIZON}",
            after("$2")
        );
        let query = sqlx::query_as(self.tables.sql(&sql))
            .bind(term)
            .bind(lease.as_secs_f64());
        let horizon = |(fresh, oldest_running)| Horizon {
            last_position,
            fresh,
            oldest_running,
        };
        Ok(query.fetch_all(&self.pool).await?.pop().map(horizon))
    }

    async fn resign(&self, holder: &str) -> sqlx::Result<()> {
        let sql = "UPDATE {table_relay} SET holder = NULL WHERE holder = $1";
        let query = sqlx::query(self.tables.sql(sql)).bind(holder);
        query.execute(&self.pool).await.map(drop)
    }

    async fn leader(&self) -> sqlx::Result<Option<String>> {
        let sql = format!("SELECT max(holder) FROM {{table_relay}} WHERE expires_at >= {NOW}");
        sqlx::query_scalar(self.tables.sql(&sql))
            .fetch_one(&self.pool)
            .await
    }

    async fn keeps_history(&self) -> sqlx::Result<bool> {
        let sql = self.tables.sql("SELECT keeps_history FROM {table_relay}");
        sqlx::query_scalar(sql).fetch_one(&self.pool).await
    }

    async fn remember_retention(&self, seconds: Option<i64>) -> sqlx::Result<Option<i64>> {
        let sql = "UPDATE {table_relay} SET keep_seconds = coalesce($1, keep_seconds) RETURNING keep_seconds";
        let query = sqlx::query_scalar(self.tables.sql(sql)).bind(seconds);
        Ok(query.fetch_all(&self.pool).await?.pop().flatten())
    }

    async fn blocked(&self, limit: u32) -> sqlx::Result<(u64, Vec<Blocked>)> {
        let sql = "SELECT *, count(*) OVER () AS total FROM {table_blocked}
                   ORDER BY blocked_at, position LIMIT $1";
        let query = sqlx::query(self.tables.sql(sql)).bind(i64::from(limit));
        let rows = query.fetch_all(&self.pool).await?;
        let total: i64 = rows.first().map_or(Ok(0), |row| row.try_get("total"))?;
        let blocked: sqlx::Result<_> = rows.iter().map(blocked).collect();
        Ok((total.unsigned_abs(), blocked?))
    }

    async fn retry(&self, event_id: Option<&str>) -> sqlx::Result<u64> {
        let sql = format!(
            "UPDATE {{table_blocked}} SET retry_at = {NOW} WHERE $1 IS NULL OR event_id = $1"
        );
        let query = sqlx::query(self.tables.sql(&sql)).bind(event_id);
        Ok(query.execute(&self.pool).await?.rows_affected())
    }
}

fn blocked(row: &Row) -> sqlx::Result<Blocked> {
    Ok(Blocked {
        aggregate_type: row.try_get("aggregate_type")?,
        aggregate_id: row.try_get("aggregate_id")?,
        event_id: row.try_get("event_id")?,
        event_type: row.try_get("event_type")?,
        topic: row.try_get("topic")?,
        error: row.try_get("error")?,
        attempts: row.try_get::<i64, _>("attempts")?.unsigned_abs(),
        since: row.try_get::<DateTime<Utc>, _>("blocked_at")?,
        retry_at: row.try_get("retry_at")?,
    })
}
