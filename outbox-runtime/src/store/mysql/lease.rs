//! The lease and the list of blocked aggregates.
//!
//! A term lasts only on the server where it began. A script of the leader's starts by asking whether
//! its term still runs, into `@outbox_leads`, and each of its statements depends on that.

use std::time::Duration;

use async_trait::async_trait;
use sqlx::MySql;

use super::literal::{Literal as _, rows_by_key, values};
use super::script::{Answer, KEYS_AT_ONCE, joined};
use crate::model::outbox_views::Blocked;
use crate::model::relay::{AggregateKey, BlockChanges, StoredBlock};
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::rows::column::get;
use crate::store::rows::outbox::{blocked_views, stored_block};
use crate::store::traits::relay::LeaseStore;

/// Tells a server from the one that replaces it, and from itself before a restart: the upper bits of
/// `UUID_SHORT` are its start time, which the two servers otherwise give in different ways.
pub const SERVER: &str =
    "CAST(CONCAT_WS(' ', @@hostname, @@port, @@server_id, UUID_SHORT() >> 24) AS BINARY)";

/// It tells the blocks of earlier terms from those of this one.
const EPOCH: &str = "'1970-01-01'";

/// A thousand years is as good as any more, which the database's calendar may not hold.
pub fn interval(period: Duration) -> String {
    let micros = period.as_micros().min(32_000_000_000_000_000);
    format!("INTERVAL {micros} MICROSECOND")
}

/// The rows of a table that is keyed by aggregate, as `e`.
pub fn rows_by_aggregate(table: &str, aggregates: &[&AggregateKey]) -> String {
    let keys = aggregates.iter().map(|each| [&*each.kind, &*each.id]);
    rows_by_key(table, ["aggregate_type", "aggregate_id"], keys)
}

pub struct Lease {
    pub connections: Connections<MySql>,
    pub tables: TableNames,
}

impl Lease {
    /// Sets `@outbox_leads`, and takes no lock.
    pub fn check_term(&self, term: i64) -> String {
        format!(
            "SET @outbox_leads = (SELECT COUNT(*) FROM {} WHERE term = {term} AND server = {SERVER})",
            self.tables.qualified("_relay")
        )
    }

    /// Runs the statements, while the next term is kept from beginning.
    pub async fn in_term(&self, term: i64, statements: Vec<String>) -> sqlx::Result<Answer> {
        let fence = format!(
            "DO (SELECT COUNT(*) FROM {} WHERE id = 1 LOCK IN SHARE MODE); {}",
            self.tables.qualified("_relay"),
            self.check_term(term)
        );
        let mut all = Answer::default();
        for script in joined(statements, ";\n") {
            let script = format!("{fence}; {script}");
            all.rows
                .extend(self.connections.transact(&script).await?.rows);
        }
        Ok(all)
    }

    pub async fn adopt_blocks(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        let blocked = self.tables.qualified("_blocked");
        let script = format!(
            "UPDATE {blocked} SET trying = false, retry_at = {EPOCH} WHERE @outbox_leads;
             SELECT aggregate_type, aggregate_id, position, attempts, event_id FROM {blocked} WHERE @outbox_leads"
        );
        self.in_term(term, vec![script]).await?.map(stored_block)
    }

    /// A block is due again after a minute, in case its event is deleted while it is tried.
    pub async fn take_due(
        &self,
        term: i64,
        adopted_only: bool,
        limit: usize,
    ) -> sqlx::Result<Vec<StoredBlock>> {
        let blocked = self.tables.qualified("_blocked");
        let by = if adopted_only { EPOCH } else { "@outbox_now" };
        let due = format!(
            "WHERE @outbox_leads AND retry_at <= {by} ORDER BY retry_at, aggregate_type, aggregate_id LIMIT {limit}"
        );
        // The time is fixed first, so that both statements pick the same rows.
        let script = format!(
            "SET @outbox_now = UTC_TIMESTAMP(6);
             SELECT aggregate_type, aggregate_id, position, attempts, event_id FROM {blocked} {due} FOR UPDATE;
             UPDATE {blocked} SET trying = true, retry_at = UTC_TIMESTAMP(6) + INTERVAL 1 MINUTE {due}"
        );
        self.in_term(term, vec![script]).await?.map(stored_block)
    }

    /// The statements that add the new blocks, for [`Self::in_term`].
    pub fn add_blocks(&self, changes: &BlockChanges) -> Vec<String> {
        let blocked = self.tables.qualified("_blocked");
        let blocks = changes.blocked.iter().map(|(aggregate, new)| {
            let topic = Some(&new.topic).filter(|topic| !topic.is_empty());
            let key = values![&*aggregate.kind, &*aggregate.id];
            let rest = values![new.position.number, new.event_id, new.event_type, topic, new.error, new.attempts];
            format!(
                "INSERT INTO {blocked} (aggregate_type, aggregate_id, position, event_id, event_type, topic, error,
                     attempts, blocked_at, retry_at)
                 SELECT {key}, {rest}, UTC_TIMESTAMP(6), UTC_TIMESTAMP(6) + {} FROM DUAL WHERE @outbox_leads
                 ON DUPLICATE KEY UPDATE position = VALUES(position), event_id = VALUES(event_id),
                     event_type = VALUES(event_type), topic = VALUES(topic), error = VALUES(error),
                     attempts = VALUES(attempts), trying = false, retry_at = VALUES(retry_at)",
                interval(new.retry_in)
            )
        });
        blocks.collect()
    }

    /// The statements that remove the released blocks, for [`Self::in_term`].
    pub fn remove_blocks(&self, changes: &BlockChanges) -> Vec<String> {
        let released: Vec<_> = changes.released.iter().collect();
        let remove = |aggregates| {
            let rows = rows_by_aggregate(&self.tables.qualified("_blocked"), aggregates);
            format!("DELETE e FROM {rows} WHERE @outbox_leads")
        };
        released.chunks(KEYS_AT_ONCE).map(remove).collect()
    }
}

#[async_trait]
impl LeaseStore for Lease {
    async fn acquire(&self, holder: &str, lease: Duration) -> sqlx::Result<Option<i64>> {
        let (relay, holder) = (self.tables.qualified("_relay"), holder.sql());
        let script = format!(
            "UPDATE {relay} SET term = term + 1, holder = {holder}, server = {SERVER},
                 expires_at = UTC_TIMESTAMP(6) + {}
             WHERE holder IS NULL OR holder = {holder} OR expires_at < UTC_TIMESTAMP(6);
             SELECT term FROM {relay} WHERE holder = {holder}",
            interval(lease)
        );
        let answer = self.connections.transact(&script).await?;
        answer.rows.first().map(|row| get(row, "term")).transpose()
    }

    async fn renew(&self, term: i64, lease: Duration) -> sqlx::Result<bool> {
        let renew = format!(
            "UPDATE {} SET expires_at = UTC_TIMESTAMP(6) + {} WHERE term = {term} AND server = {SERVER}",
            self.tables.qualified("_relay"),
            interval(lease)
        );
        Ok(self.connections.transact(&renew).await?.affected > 0)
    }

    async fn resign(&self, holder: &str) -> sqlx::Result<()> {
        let (relay, holder) = (self.tables.qualified("_relay"), holder.sql());
        let resign = format!("UPDATE {relay} SET holder = NULL WHERE holder = {holder}");
        self.connections.transact(&resign).await.map(drop)
    }

    async fn leader(&self) -> sqlx::Result<Option<String>> {
        let sql =
            "SELECT MAX(holder) AS holder FROM {table_relay} WHERE expires_at >= UTC_TIMESTAMP(6)";
        let answer = self.connections.select(self.tables.render(sql)).await?;
        get(answer.first()?, "holder")
    }

    async fn keeps_history(&self) -> sqlx::Result<bool> {
        let sql = "SELECT keeps_history FROM {table_relay}";
        let answer = self.connections.select(self.tables.render(sql)).await?;
        get(answer.first()?, "keeps_history")
    }

    async fn remember_retention(&self, seconds: Option<i64>) -> sqlx::Result<Option<i64>> {
        let (relay, seconds) = (self.tables.qualified("_relay"), seconds.sql());
        let script = format!(
            "UPDATE {relay} SET keep_seconds = COALESCE({seconds}, keep_seconds); SELECT keep_seconds FROM {relay}"
        );
        let answer = self.connections.transact(&script).await?;
        (answer.rows.first()).map_or(Ok(None), |row| get(row, "keep_seconds"))
    }

    async fn blocked(&self, limit: u32) -> sqlx::Result<(u64, Vec<Blocked>)> {
        let blocked = self.tables.qualified("_blocked");
        let sql = format!(
            "SELECT b.*, (SELECT COUNT(*) FROM {blocked}) AS total FROM {blocked} b
             ORDER BY blocked_at, position LIMIT {limit}"
        );
        blocked_views(&self.connections.select(sql).await?.rows)
    }

    async fn retry(&self, event_id: Option<&str>) -> sqlx::Result<u64> {
        let (blocked, id) = (self.tables.qualified("_blocked"), event_id.sql());
        let retry = format!(
            "UPDATE {blocked} SET retry_at = UTC_TIMESTAMP(6) WHERE {id} IS NULL OR LOWER(CONVERT(event_id USING latin1)) = {id}"
        );
        Ok(self.connections.transact(&retry).await?.affected)
    }
}
