//! Our own table, as an operator sees it.

use std::time::Duration;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use sqlx::query::Query;
use sqlx::{Row as _, SqlStr};
use uuid::Uuid;

use super::control::Store;
use super::source::PENDING;
use super::{Db, Row, StoredId, after, among_rows};
use crate::admin::{AdminStore, EventState, Filter, PURGE_BATCH, PublishedRow, StoredEvent};

/// Takes its arguments from [`filtered`].
const MATCHES: &str = "($1 IS NULL OR aggregate_type = $1 AND aggregate_id = $2)
    AND ($3 IS NULL OR created_at >= $3) AND ($4 IS NULL OR created_at < $4)";

/// Published longer ago than `$1` seconds, in a table that does not keep its history.
fn expired() -> String {
    format!(
        "published_at < {} AND NOT (SELECT keeps_history FROM {{table_relay}})",
        after("-$1")
    )
}

/// A thousand years is as good as any more, which the database's calendar may not hold.
fn seconds(period: Duration) -> f64 {
    period.as_secs_f64().min(3.2e10)
}

fn filtered(sql: SqlStr, filter: &Filter) -> Query<'static, Db, <Db as sqlx::Database>::Arguments> {
    let (kind, id) = filter.aggregate.clone().unzip();
    sqlx::query(sql)
        .bind(kind)
        .bind(id)
        .bind(filter.since)
        .bind(filter.until)
}

fn in_state(state: Option<EventState>) -> &'static str {
    match state {
        None => "true",
        Some(EventState::Pending) => PENDING,
        Some(EventState::Blocked) => "held AND published_at IS NULL",
        Some(EventState::Published) => "published_at IS NOT NULL AND NOT discarded",
        Some(EventState::Discarded) => "published_at IS NOT NULL AND discarded",
    }
}

#[async_trait]
impl AdminStore for Store {
    async fn list(&self, filter: &Filter, limit: u32) -> sqlx::Result<Vec<StoredEvent>> {
        let state = in_state(filter.state);
        let sql = format!(
            "SELECT * FROM {{table}} WHERE {state} AND {MATCHES} ORDER BY position LIMIT {limit}"
        );
        let rows = filtered(self.tables.sql(&sql), filter)
            .fetch_all(&self.pool)
            .await?;
        rows.iter().map(stored_event).collect()
    }

    async fn find(&self, id: Uuid) -> sqlx::Result<Option<StoredEvent>> {
        let query = sqlx::query(self.tables.sql("SELECT * FROM {table} WHERE id = $1"));
        let row = query
            .bind(StoredId::from(id))
            .fetch_optional(&self.pool)
            .await?;
        row.as_ref().map(stored_event).transpose()
    }

    async fn published(
        &self,
        filter: &Filter,
        each: &mut (dyn FnMut(PublishedRow) + Send),
    ) -> sqlx::Result<()> {
        let sql = format!(
            "SELECT id, topic, partition_key, aggregate_type, aggregate_id, sequence, published_at, discarded
             FROM {{table}} WHERE published_at IS NOT NULL AND {} AND {MATCHES} ORDER BY position",
            in_state(filter.state)
        );
        let mut rows = filtered(self.tables.sql(&sql), filter).fetch(&self.pool);
        while let Some(row) = rows.try_next().await? {
            each(PublishedRow {
                id: id_of(&row)?,
                topic: row.try_get("topic")?,
                key: row.try_get("partition_key")?,
                aggregate_type: row.try_get("aggregate_type")?,
                aggregate_id: row.try_get("aggregate_id")?,
                sequenced: row.try_get::<Option<i64>, _>("sequence")?.is_some(),
                published_at: row.try_get("published_at")?,
                discarded: row.try_get("discarded")?,
            });
        }
        Ok(())
    }

    async fn unpublish(&self, ids: &[Uuid]) -> sqlx::Result<u64> {
        let ids: String = ids.iter().map(|id| format!("'{id}', ")).collect();
        let sql = format!(
            "UPDATE {{table}} SET published_at = NULL, held = false
             WHERE id IN ({ids} NULL) AND published_at IS NOT NULL"
        );
        let done = sqlx::raw_sql(self.tables.sql(&sql))
            .execute(&self.pool)
            .await?;
        Ok(done.rows_affected())
    }

    async fn count_expired(&self, period: Duration) -> sqlx::Result<u64> {
        let sql = format!("SELECT count(*) FROM {{table}} WHERE {}", expired());
        let query = sqlx::query_scalar(self.tables.sql(&sql)).bind(seconds(period));
        Ok(i64::unsigned_abs(query.fetch_one(&self.pool).await?))
    }

    async fn purge_some(&self, period: Duration) -> sqlx::Result<u64> {
        // The outer test spares a row that a replay has made pending meanwhile. It is worded so
        // that the planner cannot make a second search of it.
        let sql = format!(
            "DELETE FROM {{table}} WHERE {} AND CASE WHEN published_at IS NULL THEN false ELSE true END",
            among_rows(&format!(
                "FROM {{table}} WHERE {} ORDER BY published_at LIMIT {PURGE_BATCH}",
                expired()
            ))
        );
        let sql = sql.replace("$1", &format!("({})", seconds(period)));
        let done = sqlx::raw_sql(self.tables.sql(&sql))
            .execute(&self.pool)
            .await?;
        Ok(done.rows_affected())
    }
}

fn id_of(row: &Row) -> sqlx::Result<Uuid> {
    let id: StoredId = row.try_get("id")?;
    Ok(*AsRef::<Uuid>::as_ref(&id))
}

fn stored_event(row: &Row) -> sqlx::Result<StoredEvent> {
    let published_at: Option<_> = row.try_get("published_at")?;
    let state = match (
        published_at,
        row.try_get("held")?,
        row.try_get("discarded")?,
    ) {
        (None, false, _) => EventState::Pending,
        (None, true, _) => EventState::Blocked,
        (Some(_), _, false) => EventState::Published,
        (Some(_), _, true) => EventState::Discarded,
    };
    Ok(StoredEvent {
        id: id_of(row)?,
        state,
        topic: row.try_get("topic")?,
        partition_key: row.try_get("partition_key")?,
        aggregate_type: row.try_get("aggregate_type")?,
        aggregate_id: row.try_get("aggregate_id")?,
        sequence: row
            .try_get::<Option<i64>, _>("sequence")?
            .map(i64::unsigned_abs),
        event_type: row.try_get("event_type")?,
        event_version: row
            .try_get::<i64, _>("event_version")?
            .try_into()
            .unwrap_or(u32::MAX),
        created_at: row.try_get("created_at")?,
        published_at,
        actor_id: row.try_get("actor_id")?,
        traceparent: row.try_get("traceparent")?,
        headers: row.try_get("headers")?,
        extra: row.try_get("extra")?,
        payload: row.try_get("payload")?,
    })
}
