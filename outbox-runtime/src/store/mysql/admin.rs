//! Our own table, as an operator sees it.

use std::time::Duration;

use async_trait::async_trait;
use sqlx::{AssertSqlSafe, MySql};
use uuid::Uuid;

use super::dialect::is_denied;
use super::lease::{interval, rows_by_aggregate};
use super::literal::{Literal as _, rows_by_key};
use super::script::{KEYS_AT_ONCE, Row};
use crate::model::event::PublishedRow;
use crate::model::outbox_views::{EventState, Filter, StoredEvent};
use crate::model::relay::AggregateKey;
use crate::model::time::Time;
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::rows::column::{get, unsigned};
use crate::store::rows::outbox::{aggregate_sequence, published_row, stored_event};
use crate::store::traits::relay::{AdminStore, PURGE_BATCH};

/// So many ids fit in a message.
pub const IDS_AT_ONCE: usize = 10_000;

/// Those events, as `e`.
pub fn rows_by_id(tables: &TableNames, ids: impl Iterator<Item = Uuid>) -> String {
    rows_by_key(&tables.qualified(""), ["id"], ids.map(|id| [id]))
}

pub struct AdminTable {
    pub connections: Connections<MySql>,
    pub tables: TableNames,
}

impl AdminTable {
    /// In the order of an index, since sorting rows with large payloads runs out of memory.
    fn matching(&self, columns: &str, filter: &Filter, condition: &str) -> String {
        let (index, state) = match filter.state {
            None => ("by_position", "true"),
            Some(EventState::Pending) => ("by_state", "published_at IS NULL AND held = 0"),
            Some(EventState::Blocked) => ("by_state", "published_at IS NULL AND held = 1"),
            Some(EventState::Published) => {
                ("by_position", "published_at IS NOT NULL AND NOT discarded")
            }
            Some(EventState::Discarded) => {
                ("by_position", "published_at IS NOT NULL AND discarded")
            }
        };
        let (kind, id) = filter.aggregate.clone().unzip();
        let (kind, id) = (kind.sql(), id.sql());
        let (since, until) = (filter.since.sql(), filter.until.sql());
        format!(
            "SELECT {columns} FROM {} FORCE INDEX ({index})
             WHERE {state} AND {condition} AND ({kind} IS NULL OR aggregate_type = {kind} AND aggregate_id = {id})
               AND ({since} IS NULL OR created_at >= {since}) AND ({until} IS NULL OR created_at < {until})
             ORDER BY position",
            self.tables.qualified("")
        )
    }

    fn expired(&self, period: Duration) -> String {
        let (table, relay) = (self.tables.qualified(""), self.tables.qualified("_relay"));
        format!(
            "FROM {table} FORCE INDEX (by_state)
             WHERE published_at < UTC_TIMESTAMP(6) - {} AND NOT (SELECT keeps_history FROM {relay} WHERE id = 1)",
            interval(period)
        )
    }
}

#[async_trait]
impl AdminStore for AdminTable {
    async fn list(&self, filter: &Filter, limit: u32) -> sqlx::Result<Vec<StoredEvent>> {
        let sql = format!("{} LIMIT {limit}", self.matching("*", filter, "true"));
        let answer = self.connections.select(sql).await?;
        answer.map(|row| stored_event(row, get(row, "id")?))
    }

    async fn find(&self, id: Uuid) -> sqlx::Result<Option<StoredEvent>> {
        let table = self.tables.qualified("");
        let sql = format!("SELECT * FROM {table} WHERE id = {}", id.sql());
        let rows = self.connections.select(sql).await?.rows;
        rows.first().map(|row| stored_event(row, id)).transpose()
    }

    async fn published(
        &self,
        filter: &Filter,
        each: &mut (dyn FnMut(PublishedRow) + Send),
    ) -> sqlx::Result<()> {
        let columns = "id, topic, partition_key, aggregate_type, aggregate_id, sequence, published_at, discarded, headers";
        let all = self.matching(columns, filter, "published_at IS NOT NULL");
        self.connections
            .for_each(sqlx::raw_sql(AssertSqlSafe(all)), |row| {
                let row = Row(row);
                each(published_row(&row, get(&row, "id")?)?);
                Ok(true)
            })
            .await
    }

    async fn known_ids(&self, ids: &[Uuid]) -> sqlx::Result<Vec<Uuid>> {
        let mut known = Vec::new();
        for ids in ids.chunks(IDS_AT_ONCE) {
            let rows = rows_by_id(&self.tables, ids.iter().copied());
            let sql = format!("SELECT id FROM {rows}");
            for row in &self.connections.select(sql).await?.rows {
                known.push(get(row, "id")?);
            }
        }
        Ok(known)
    }

    async fn sequences(
        &self,
        aggregates: &[&AggregateKey],
    ) -> sqlx::Result<Option<Vec<(AggregateKey, u64)>>> {
        let mut found = Vec::new();
        for aggregates in aggregates.chunks(KEYS_AT_ONCE) {
            let rows = rows_by_aggregate(&self.tables.qualified("_counters"), aggregates);
            let sql = format!("SELECT aggregate_type, aggregate_id, sequence FROM {rows}");
            match self.connections.select(sql).await {
                Err(error) if is_denied(&error) => return Ok(None),
                answer => found.append(&mut answer?.map(aggregate_sequence)?),
            }
        }
        Ok(Some(found))
    }

    async fn kept_since(&self) -> sqlx::Result<(Option<Time>, Option<i64>)> {
        let sql = "SELECT (SELECT MIN(published_at) FROM {table}) AS since, keep_seconds FROM {table_relay}";
        let answer = self.connections.select(self.tables.render(sql)).await?;
        let row = answer.first()?;
        Ok((get(row, "since")?, get(row, "keep_seconds")?))
    }

    async fn unpublish(&self, ids: &[Uuid]) -> sqlx::Result<u64> {
        let mut count = 0;
        for ids in ids.chunks(IDS_AT_ONCE) {
            let rows = rows_by_id(&self.tables, ids.iter().copied());
            let replay = format!(
                "UPDATE {rows} SET published_at = NULL, held = false WHERE published_at IS NOT NULL"
            );
            count += self.connections.transact(&replay).await?.affected;
        }
        Ok(count)
    }

    async fn count_expired(&self, period: Duration) -> sqlx::Result<u64> {
        let sql = format!("SELECT COUNT(*) AS total {}", self.expired(period));
        unsigned(self.connections.select(sql).await?.first()?, "total")
    }

    async fn purge_some(&self, period: Duration) -> sqlx::Result<u64> {
        let expired = self.expired(period);
        let sql = format!("SELECT id {expired} ORDER BY published_at LIMIT {PURGE_BATCH}");
        let answer = self.connections.select(sql).await?;
        let ids: Vec<Uuid> = answer.map(|row| get(row, "id"))?;
        if ids.is_empty() {
            return Ok(0);
        }
        // It spares a row that a replay has made pending meanwhile.
        let rows = rows_by_id(&self.tables, ids.into_iter());
        let purge = format!("DELETE e FROM {rows} WHERE published_at IS NOT NULL");
        Ok(self.connections.transact(&purge).await?.affected)
    }
}
