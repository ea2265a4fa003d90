//! The table as the relay sees it.

use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;
use sqlx::{FromRow, Postgres, Row as _};
use uuid::Uuid;

use super::fragments::{Fragments, quoted};
use super::table::ExistingStore;
use crate::error::Error;
use crate::model::existing::{Column, Layout};
use crate::model::outbox_views::Check;
use crate::model::relay::{
    Backlog, BlockChanges, Discard, DueBlock, Horizon, Position, ReadBatch, ReadRequest,
    StoredBlock,
};
use crate::names::TableNames;
use crate::store::postgres::checks;
use crate::store::traits::relay::{AdminStore, Encoder, LeaseStore, RelayStore};
use crate::store::{migrate, schema};

impl ExistingStore {
    async fn any_pending(&self, positions: &[Position], condition: &str) -> sqlx::Result<bool> {
        let (Fragments { id, pending, .. }, ids) = (&self.sql, self.ids(positions));
        let sql = format!(
            "SELECT FROM {{table}} e WHERE {id} = ANY ({ids}) AND {pending} AND {condition} LIMIT 1"
        );
        let rows = self.connections.fetch_all(self.statement(&sql)).await?;
        Ok(!rows.is_empty())
    }

    async fn set_published(
        &self,
        positions: &[Position],
        status: &str,
        condition: &str,
    ) -> sqlx::Result<u64> {
        let name = |column| quoted(&self.table, column);
        let status = match self.table.layout {
            Layout::V1 => format!(", {} = '{status}'", name(Column::Status)),
            Layout::V2 => String::new(),
        };
        let Fragments { id, pending, .. } = &self.sql;
        let sql = format!(
            "UPDATE {{table}} e SET {} = now() {status} WHERE {id} = ANY ({}) AND {pending} AND ({condition})",
            name(Column::PublishedAt),
            self.ids(positions)
        );
        let done = self.connections.execute(self.statement(&sql)).await?;
        Ok(done.rows_affected())
    }
}

#[async_trait]
impl RelayStore for ExistingStore {
    fn tables(&self) -> &TableNames {
        &self.table.tables
    }

    fn set_deadline(&self, limit: Duration) {
        self.connections.set_deadline(limit);
    }

    fn lease_store(&self) -> &dyn LeaseStore {
        &self.lease
    }

    fn admin_store(&self) -> Option<&dyn AdminStore> {
        None
    }

    async fn check(&self) -> Result<(), Error> {
        self.check_shape().await?;
        let components = schema::relay::<Postgres>();
        let remedy = "run `outbox migrate` with the same table and layout, or start the relay";
        migrate::check(&self.connections, self.tables(), &components, remedy).await
    }

    async fn prepare(&self) -> Result<(), Error> {
        self.check_shape().await?;
        let components = schema::relay::<Postgres>();
        migrate::migrate(&self.connections, self.tables(), &components).await
    }

    /// Its writers promise nothing about positions, so every read starts from the head.
    async fn horizon(&self) -> sqlx::Result<Option<Horizon>> {
        Ok(Some(Horizon {
            last_position: i64::MAX,
            fresh: 0,
            oldest_running: 0,
        }))
    }

    async fn adopt_blocks(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        self.replace_span(None);
        self.lease.adopt_blocks(term).await
    }

    async fn read(
        &self,
        term: i64,
        request: ReadRequest,
        _: Encoder<'_>,
    ) -> sqlx::Result<ReadBatch> {
        self.read_next(term, &request).await
    }

    async fn mark(&self, term: i64, positions: &[Position], _: bool) -> sqlx::Result<()> {
        // After a failover, serial ids may belong to other rows.
        let in_term = format!(
            "EXISTS (SELECT FROM {{table_relay}} WHERE term = {term} AND server = pg_postmaster_start_time())"
        );
        let marked = self.set_published(positions, "PUBLISHED", &in_term).await?;
        // Or else they would be sent again and again.
        if marked < positions.len() as u64 && self.any_pending(positions, &in_term).await? {
            return Err(sqlx::Error::InvalidArgument(format!(
                "sent rows of `{}` stay pending when they are marked; check its triggers and row policies",
                self.tables()
            )));
        }
        Ok(())
    }

    async fn write_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        self.lease.add_blocks(term, changes).await?;
        if !changes.released.is_empty() {
            self.replace_span(None);
        }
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
        self.replace_span(None);
        let Fragments {
            id,
            pending,
            number,
            ..
        } = &self.sql;
        let ids = self.ids(blocks.iter().map(|block| &block.position));
        let sql = format!(
            "SELECT {number}, {id}::text FROM {{table}} e WHERE {id} = ANY ({ids}) AND {pending}"
        );
        let mut found = HashSet::new();
        for row in self.connections.fetch_all(self.statement(&sql)).await? {
            found.insert(Position::new(row.try_get(0)?, row.try_get(1)?));
        }
        let due = |block: StoredBlock| DueBlock {
            pending: found.contains(&block.position),
            block,
        };
        Ok(blocks.into_iter().map(due).collect())
    }

    async fn backlog(&self) -> sqlx::Result<Backlog> {
        let Fragments {
            id,
            pending,
            same_aggregate,
            after_block,
            ..
        } = &self.sql;
        let created_at = quoted(&self.table, Column::CreatedAt);
        let sql = format!(
            "SELECT count(*), count(*) FILTER (WHERE {after_block} OR {id}::text = b.event_id),
                 extract(epoch FROM now() - min(e.{created_at}) FILTER (WHERE isfinite(e.{created_at})))::float8
             FROM {{table}} e LEFT JOIN {{table_blocked}} b ON {same_aggregate} WHERE {pending}"
        );
        let row = self.connections.fetch_one(self.statement(&sql)).await?;
        let (pending, held, age): (i64, i64, Option<f64>) = FromRow::from_row(&row)?;
        Ok(Backlog {
            pending: pending.unsigned_abs(),
            held: held.unsigned_abs(),
            oldest: age.map(|age| Duration::try_from_secs_f64(age).unwrap_or_default()),
        })
    }

    /// Its events have no sequence of ours, so nobody waits for a placeholder.
    async fn discard(&self, id: &str, _: bool) -> sqlx::Result<Discard> {
        let position = match self.table.layout {
            Layout::V1 => id.parse::<i64>().ok().map(Position::from),
            Layout::V2 => Uuid::parse_str(id)
                .ok()
                .map(|tie| Position { number: 0, tie }),
        };
        let (row, out_of_reach) = (
            position.as_slice(),
            format!(
                "{} OR NOT EXISTS (SELECT FROM {{table_relay}} WHERE holder IS NOT NULL AND expires_at >= now())",
                self.sql.held()
            ),
        );
        Ok(
            match self.set_published(row, "DISCARDED", &out_of_reach).await? {
                0 if self.any_pending(row, "true").await? => Discard::InFlight,
                0 => Discard::Absent,
                _ => Discard::Done,
            },
        )
    }

    async fn topics(&self) -> sqlx::Result<Vec<(String, u64)>> {
        Ok(self.table.topics(&self.pending_types().await?))
    }

    async fn checks(&self, long_transaction: Duration) -> sqlx::Result<Vec<Check>> {
        Ok(vec![
            checks::writable(&self.connections).await?,
            self.table.check_routes(&self.pending_types().await?),
            self.check_index().await?,
            checks::open_transactions(&self.connections, long_transaction).await?,
        ])
    }
}
