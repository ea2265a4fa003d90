//! Our own table, as an operator sees it.

use std::time::Duration;

use async_trait::async_trait;
use sqlx::sqlite::{SqliteArguments, SqliteRow};
use sqlx::{AssertSqlSafe, Row as _, Sqlite, query};
use uuid::Uuid;

use crate::model::event::PublishedRow;
use crate::model::outbox_views::{EventState, Filter, StoredEvent};
use crate::model::relay::AggregateKey;
use crate::model::time::Time;
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::rows::column::to_json;
use crate::store::rows::outbox::{aggregate_sequence, published_row, stored_event};
use crate::store::traits::relay::{AdminStore, PURGE_BATCH};

/// The caller may add `AND` or `ORDER BY`. The state is spelled out, as the partial indexes need it.
fn matching(
    tables: &TableNames,
    columns: &str,
    filter: &Filter,
    rest: &str,
) -> sqlx::query::Query<'static, Sqlite, SqliteArguments> {
    let state = match filter.state {
        None => "true",
        Some(EventState::Pending) => "published_at IS NULL AND NOT held",
        Some(EventState::Blocked) => "held AND published_at IS NULL",
        Some(EventState::Published) => "published_at IS NOT NULL AND NOT discarded",
        Some(EventState::Discarded) => "published_at IS NOT NULL AND discarded",
    };
    let table = tables.qualified("");
    let sql = format!(
        "SELECT {columns} FROM {table}
         WHERE {state} AND ($1 IS NULL OR aggregate_type = $1 AND aggregate_id = $2)
           AND ($3 IS NULL OR created_at >= $3) AND ($4 IS NULL OR created_at < $4) {rest}"
    );
    let (kind, id) = filter.aggregate.clone().unzip();
    query(AssertSqlSafe(sql))
        .bind(kind)
        .bind(id)
        .bind(filter.since)
        .bind(filter.until)
}

/// A thousand years is as good as any more, which the database's calendar may not hold.
fn seconds(period: Duration) -> f64 {
    period.as_secs_f64().min(3.2e10)
}

/// Ids are stored as text, since sqlx would store a `Uuid` as a blob that nobody can read.
pub fn id_of(row: &SqliteRow) -> sqlx::Result<Uuid> {
    row.try_get("id").map(uuid::fmt::Hyphenated::into_uuid)
}

pub struct AdminTable {
    pub connections: Connections<Sqlite>,
    pub tables: TableNames,
}

#[async_trait]
impl AdminStore for AdminTable {
    async fn list(&self, filter: &Filter, limit: u32) -> sqlx::Result<Vec<StoredEvent>> {
        let first = matching(
            &self.tables,
            "*",
            filter,
            &format!("ORDER BY position LIMIT {limit}"),
        );
        let rows = self.connections.fetch_all(first).await?;
        rows.iter()
            .map(|row| stored_event(row, id_of(row)?))
            .collect()
    }

    async fn find(&self, id: Uuid) -> sqlx::Result<Option<StoredEvent>> {
        let one =
            query(self.tables.sql("SELECT * FROM {table} WHERE id = $1")).bind(id.hyphenated());
        self.connections
            .fetch_all(one)
            .await?
            .first()
            .map(|row| stored_event(row, id))
            .transpose()
    }

    async fn published(
        &self,
        filter: &Filter,
        each: &mut (dyn FnMut(PublishedRow) + Send),
    ) -> sqlx::Result<()> {
        let columns = "id, topic, partition_key, aggregate_type, aggregate_id, sequence, published_at, discarded, headers";
        let all = matching(
            &self.tables,
            columns,
            filter,
            "AND published_at IS NOT NULL ORDER BY position",
        );
        self.connections
            .for_each(all, |row| {
                each(published_row(&row, id_of(&row)?)?);
                Ok(true)
            })
            .await
    }

    async fn known_ids(&self, ids: &[Uuid]) -> sqlx::Result<Vec<Uuid>> {
        let sql = "SELECT id FROM {table} WHERE id IN (SELECT value FROM json_each($1))";
        self.connections
            .fetch_all(query(self.tables.sql(sql)).bind(to_json(&ids)))
            .await?
            .iter()
            .map(id_of)
            .collect()
    }

    async fn sequences(
        &self,
        aggregates: &[&AggregateKey],
    ) -> sqlx::Result<Option<Vec<(AggregateKey, u64)>>> {
        let sql = "SELECT aggregate_type, aggregate_id, sequence FROM {table_counters}
                   WHERE (aggregate_type, aggregate_id) IN (SELECT value ->> 0, value ->> 1 FROM json_each($1))";
        let pairs: Vec<_> = aggregates
            .iter()
            .map(|each| (&each.kind, &each.id))
            .collect();
        let find = query(self.tables.sql(sql)).bind(to_json(&pairs));
        self.connections
            .fetch_all(find)
            .await?
            .iter()
            .map(aggregate_sequence)
            .collect::<Result<_, _>>()
            .map(Some)
    }

    async fn kept_since(&self) -> sqlx::Result<(Option<Time>, Option<i64>)> {
        let sql = "SELECT (SELECT min(published_at) FROM {table} WHERE published_at IS NOT NULL), keep_seconds
                   FROM {table_relay}";
        let row = self
            .connections
            .fetch_one(query(self.tables.sql(sql)))
            .await?;
        Ok((row.try_get(0)?, row.try_get(1)?))
    }

    async fn unpublish(&self, ids: &[Uuid]) -> sqlx::Result<u64> {
        let sql = "UPDATE {table} SET published_at = NULL, held = false
                   WHERE id IN (SELECT value FROM json_each($1)) AND +published_at IS NOT NULL";
        let replay = query(self.tables.sql(sql)).bind(to_json(&ids));
        Ok(self.connections.execute(replay).await?.rows_affected())
    }

    async fn count_expired(&self, period: Duration) -> sqlx::Result<u64> {
        let sql = "SELECT count(*) FROM {table} WHERE published_at < strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now', -$1 || ' seconds')
                     AND NOT (SELECT keeps_history FROM {table_relay})";
        let count = query(self.tables.sql(sql)).bind(seconds(period));
        self.connections
            .fetch_one(count)
            .await?
            .try_get(0)
            .map(i64::unsigned_abs)
    }

    async fn purge_some(&self, period: Duration) -> sqlx::Result<u64> {
        let sql = "DELETE FROM {table} WHERE position IN (
                       SELECT position FROM {table}
                       WHERE published_at < strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now', -$1 || ' seconds')
                         AND NOT (SELECT keeps_history FROM {table_relay})
                       ORDER BY published_at LIMIT $2)";
        let purge = query(self.tables.sql(sql))
            .bind(seconds(period))
            .bind(PURGE_BATCH);
        Ok(self.connections.execute(purge).await?.rows_affected())
    }
}
