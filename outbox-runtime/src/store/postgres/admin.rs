//! Our own table, as an operator sees it.

use std::time::Duration;

use async_trait::async_trait;
use sqlx::postgres::PgArguments;
use sqlx::{AssertSqlSafe, Postgres, Row as _, query};
use uuid::Uuid;

use super::array::{array_literal, array_of, planned};
use crate::model::event::PublishedRow;
use crate::model::outbox_views::{EventState, Filter, StoredEvent};
use crate::model::relay::AggregateKey;
use crate::model::time::Time;
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::rows::outbox::{aggregate_sequence, published_row, stored_event};
use crate::store::traits::relay::{AdminStore, PURGE_BATCH};

/// The caller may add `AND` or `ORDER BY`. The state is spelled out, as the partial indexes need it.
fn matching(
    tables: &TableNames,
    columns: &str,
    filter: &Filter,
    rest: &str,
) -> sqlx::query::Query<'static, Postgres, PgArguments> {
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

pub struct AdminTable {
    pub connections: Connections<Postgres>,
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
            .map(|row| stored_event(row, row.try_get("id")?))
            .collect()
    }

    async fn find(&self, id: Uuid) -> sqlx::Result<Option<StoredEvent>> {
        let one = query(self.tables.sql("SELECT * FROM {table} WHERE id = $1")).bind(id);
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
                each(published_row(&row, row.try_get("id")?)?);
                Ok(true)
            })
            .await
    }

    async fn known_ids(&self, ids: &[Uuid]) -> sqlx::Result<Vec<Uuid>> {
        let (table, ids) = (self.tables.qualified(""), array_literal(ids, "uuid"));
        let rows = self
            .connections
            .fetch_all(planned(format!(
                "SELECT id FROM {table} WHERE id = ANY ({ids})"
            )))
            .await?;
        rows.iter().map(|row| row.try_get(0)).collect()
    }

    async fn sequences(
        &self,
        aggregates: &[&AggregateKey],
    ) -> sqlx::Result<Option<Vec<(AggregateKey, u64)>>> {
        let may = query("SELECT has_table_privilege($1, 'SELECT')")
            .bind(self.tables.qualified("_counters"));
        if !self.connections.fetch_one(may).await?.try_get(0)? {
            return Ok(None);
        }
        let sql = "SELECT aggregate_type, aggregate_id, sequence FROM {table_counters}
                   WHERE (aggregate_type, aggregate_id) IN (SELECT * FROM unnest($1, $2))";
        let find = query(self.tables.sql(sql))
            .bind(array_of(aggregates, |each| &*each.kind))
            .bind(array_of(aggregates, |each| &*each.id));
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
        let (table, ids) = (self.tables.qualified(""), array_literal(ids, "uuid"));
        let replay = planned(format!(
            "UPDATE {table} SET published_at = NULL, held = false
             WHERE id = ANY ({ids}) AND published_at IS NOT NULL"
        ));
        Ok(self.connections.execute(replay).await?.rows_affected())
    }

    async fn count_expired(&self, period: Duration) -> sqlx::Result<u64> {
        let sql =
            "SELECT count(*) FROM {table} WHERE published_at < now() + make_interval(secs => -$1)
                     AND NOT (SELECT keeps_history FROM {table_relay})";
        let count = query(self.tables.sql(sql)).bind(seconds(period));
        self.connections
            .fetch_one(count)
            .await?
            .try_get(0)
            .map(i64::unsigned_abs)
    }

    async fn purge_some(&self, period: Duration) -> sqlx::Result<u64> {
        let (table, relay) = (self.tables.qualified(""), self.tables.qualified("_relay"));
        let seconds = seconds(period);
        // The outer test spares a row that a replay has made pending meanwhile. It is worded so
        // that the planner cannot make a second search of it.
        let purge = planned(format!(
            "DELETE FROM {table} WHERE ctid = ANY (ARRAY(
                 SELECT ctid FROM {table} WHERE published_at < now() - make_interval(secs => {seconds})
                   AND NOT (SELECT keeps_history FROM {relay})
                 ORDER BY published_at LIMIT {PURGE_BATCH}))
               AND CASE WHEN published_at IS NULL THEN false ELSE true END"
        ));
        Ok(self.connections.execute(purge).await?.rows_affected())
    }
}
