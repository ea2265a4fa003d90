//! Our own table, as the relay sees it.

use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;
use uuid::Uuid;

use super::postgres::receipts;
use super::rows::backlog_view;
use super::table::{EXPIRED, OutboxTable};
use crate::admin::server::mysql::refuse_unsafe;
use crate::admin::table::EVENTS;
use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::statement::{Statement, sql};
use crate::db::store::Store;
use crate::db::value::row;
use crate::error::Error;
use crate::relay::lease::aggregate_row;
use crate::relay::rows::{
    Backlog, BlockChanges, DueBlock, Horizon, ReadBatch, ReadRequest, StoredBlock,
};
use crate::relay::source::{PURGE_BATCH, Source, TableKind};
use crate::wire::outgoing::Position;
use crate::wire::writing::Wire;

/// A poll costs MySQL about as much as a writer's whole transaction.
const QUICKEST_POLL_OF_MYSQL: Duration = Duration::from_millis(50);

impl OutboxTable {
    /// Runs a statement whose `{release}` lets through the held rows, as `e`, that meet the rest of it.
    async fn release(&self, term: i64, statement: Statement<'_>) -> sqlx::Result<()> {
        if self.store.dialect() != MySql {
            let release = statement.with(
                "{release}",
                "UPDATE {table} AS e SET held = false WHERE held AND {leads}",
            );
            return self
                .store
                .change(self.lease().fenced(term, release))
                .await
                .map(drop);
        }
        // Only the leader holds rows, so they are the same when it comes to release them.
        let held = statement.with(
            "{release}",
            "SELECT id FROM {table} e {index by_state} WHERE {held}",
        );
        let ids: Vec<Uuid> = self
            .store
            .read(self.states(held))
            .await?
            .map(|row| row.at(0))?;
        self.let_through(term, &ids).await
    }

    async fn let_through(&self, term: i64, ids: &[Uuid]) -> sqlx::Result<()> {
        let release = EVENTS
            .update("held = false", "{leads}")
            .rows(ids.iter().map(|id| row! { id: *id }));
        self.store
            .change(self.lease().fenced(term, release))
            .await
            .map(drop)
    }
}

#[async_trait]
impl Source for OutboxTable {
    fn store(&self) -> &Store {
        &self.store
    }

    fn kind(&self) -> TableKind {
        TableKind::Ours
    }

    fn quickest_poll(&self) -> Duration {
        match self.store.dialect() {
            MySql => QUICKEST_POLL_OF_MYSQL,
            Postgres | Sqlite => Duration::from_millis(1),
        }
    }

    async fn prepare(&self) -> Result<(), Error> {
        self.check_tables().await?;
        match self.store.dialect() {
            MySql => refuse_unsafe(&self.store).await,
            Postgres | Sqlite => Ok(()),
        }
    }

    async fn own_source(&self, service: &str) -> sqlx::Result<String> {
        let tables = &self.store.tables;
        let namesakes = sql("SELECT count(*) > 1 FROM pg_class WHERE relname = $1")
            .bind(tables.name("_counters"));
        let is_a_tenants = tables.schema().is_some()
            || self.store.dialect() == Postgres && self.store.read(namesakes).await?.value()?;
        Ok(match tables.schema_name() {
            Some(schema) if is_a_tenants && schema != "public" => format!("{schema}.{service}"),
            _ => service.to_owned(),
        })
    }

    async fn horizon(&self) -> sqlx::Result<Option<Horizon>> {
        let (last, transactions) = match self.store.dialect() {
            Postgres => (
                sql("SELECT {last} FROM {table_position}")
                    .with("{last}", super::postgres::read::LAST_POSITION),
                sql(
                    "SELECT pg_current_xact_id()::text::bigint, pg_snapshot_xmin(pg_current_snapshot())::text::bigint",
                ),
            ),
            // The list of running transactions needs a grant on the whole server.
            MySql => return Ok(None),
            // A rollback takes its positions back, so no writer is at work below the last that is seen.
            Sqlite => (
                sql("SELECT coalesce(max(position), 0) FROM {table}"),
                sql("SELECT 0, 0"),
            ),
        };
        let answer = self
            .store
            .acquire()
            .await?
            .run_all(&[last, transactions])
            .await?;
        let transactions = answer.rows.last().ok_or(sqlx::Error::RowNotFound)?;
        Ok(Some(Horizon {
            last_position: answer.value()?,
            fresh: transactions.at(0)?,
            oldest_running: transactions.at(1)?,
        }))
    }

    async fn adopt_blocks(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        let deleted_by_hand = sql("{release} AND NOT EXISTS (
                 SELECT 1 FROM {table_blocked} b WHERE b.aggregate_type = e.aggregate_type AND b.aggregate_id = e.aggregate_id)");
        self.release(term, deleted_by_hand).await?;
        self.lease().adopt_blocks(term).await
    }

    async fn read(&self, term: i64, request: ReadRequest, wire: &Wire) -> sqlx::Result<ReadBatch> {
        self.read_batch(term, &request, wire).await
    }

    #[cfg(feature = "postgres")]
    async fn listen(
        &self,
        quiet_at: &mut tokio::sync::watch::Receiver<i64>,
        wake: &crate::relay::wake::Wake,
    ) -> sqlx::Result<()> {
        super::postgres::listener::listen(&self.store, quiet_at, wake).await
    }

    /// A mark that a crash takes back costs only a repeat, so it waits for no disk and no replica.
    async fn mark(&self, term: i64, positions: &[Position], delete: bool) -> sqlx::Result<()> {
        let change = |set, condition| {
            let lazily = match self.store.dialect() {
                Postgres => "SET LOCAL synchronous_commit = off;",
                MySql | Sqlite => "",
            };
            let change = self.change_pending(positions, set, condition).after(lazily);
            self.store.change(self.lease().in_term(term, change))
        };
        // History may have been turned on since this relay started.
        let deletes = "{leads} AND NOT (SELECT keeps_history FROM {table_relay})";
        if !delete || change(None, deletes).await?.affected == 0 {
            change(Some("published_at = {now}"), "{leads}").await?;
        }
        Ok(())
    }

    async fn adopt_receipts(&self, term: i64) -> sqlx::Result<bool> {
        receipts::adopt(&self.store, term).await
    }

    async fn write_receipt(&self, term: i64, positions: &[Position]) -> sqlx::Result<()> {
        receipts::write(&self.store, term, positions).await
    }

    async fn settle_receipts(&self) -> sqlx::Result<()> {
        receipts::settle_all(&self.store).await
    }

    async fn write_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        self.lease().add_blocks(term, changes).await?;
        if !changes.held.is_empty() {
            let hold = self.change_pending(&changes.held, Some("held = true"), "{leads}");
            self.store.change(self.lease().fenced(term, hold)).await?;
        }
        let released =
            sql("{release} AND (aggregate_type, aggregate_id) IN (SELECT * FROM {given})");
        self.release(
            term,
            released.rows(changes.released.iter().map(aggregate_row)),
        )
        .await?;
        self.lease().remove_blocks(term, changes).await
    }

    async fn due(
        &self,
        term: i64,
        adopted_only: bool,
        limit: usize,
    ) -> sqlx::Result<Vec<DueBlock>> {
        let blocks = self.lease().take_due(term, adopted_only, limit).await?;
        let ids = Vec::from_iter(blocks.iter().map(|block| block.position.tie));
        self.let_through(term, &ids).await?;
        let pending = EVENTS
            .select("id", "AND (published_at IS NULL) IS TRUE")
            .rows(ids.iter().map(|id| row! { id: *id }));
        let pending: HashSet<Uuid> = self.store.read(pending).await?.map(|row| row.at(0))?;
        let due = |block: StoredBlock| DueBlock {
            pending: pending.contains(&block.position.tie),
            block,
        };
        Ok(blocks.into_iter().map(due).collect())
    }

    async fn backlog(&self) -> sqlx::Result<Backlog> {
        // The first in order is the oldest, near enough, and the count then needs only the index.
        let count = match self.store.dialect() {
            Postgres => receipts::backlog(&self.store).await?,
            MySql | Sqlite => sql("SELECT {now} AS now,
                 (SELECT count(*) FROM {table} {index by_state} WHERE {pending}) AS sendable,
                 (SELECT count(*) FROM {table} {index by_state} WHERE {held}) AS held,
                 (SELECT min(created_at) FROM (SELECT created_at FROM {table} {index by_state}
                     WHERE {pending} ORDER BY position LIMIT 100) head) AS oldest_sendable,
                 (SELECT min(created_at) FROM (SELECT created_at FROM {table} {index by_state}
                     WHERE {held} ORDER BY position LIMIT 100) head) AS oldest_held"),
        };
        backlog_view(self.store.read(self.states(count)).await?.first()?)
    }

    async fn purge_some(&self, period: Duration) -> sqlx::Result<u64> {
        // The outer test spares a row that a replay has made pending meanwhile.
        let purge = sql("DELETE FROM {table} WHERE ctid = ANY (ARRAY(SELECT ctid {oldest})) AND (published_at IS NULL) IS FALSE")
            .on(Sqlite, "DELETE FROM {table} WHERE position IN (SELECT position {oldest})")
            .on(MySql, "SELECT id {oldest}")
            .with("{oldest}", format!("{EXPIRED} ORDER BY published_at LIMIT {PURGE_BATCH}"))
            .bind(period)
            .planned_each_time();
        if self.store.dialect() != MySql {
            return Ok(self.store.change(purge).await?.affected);
        }
        let ids: Vec<Uuid> = self.store.read(purge).await?.map(|row| row.at(0))?;
        let purge = EVENTS
            .delete("published_at IS NOT NULL")
            .rows(ids.into_iter().map(|id| row! { id: id }));
        Ok(self.store.change(purge).await?.affected)
    }

    async fn unrelayed_copies(&self) -> sqlx::Result<Vec<String>> {
        match self.store.dialect() {
            Postgres => super::postgres::checks::unrelayed_copies(&self.store).await,
            MySql | Sqlite => Ok(Vec::new()),
        }
    }
}
