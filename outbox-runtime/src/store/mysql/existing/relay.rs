//! The table as the relay sees it.

use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;
use sqlx::{AssertSqlSafe, MySql};
use tokio::sync::OnceCell;

use super::doctor;
use super::shape::Shape;
use crate::error::Error;
use crate::model::existing::{Column, ExistingRow, Layout, TableSpec};
use crate::model::outbox_views::Check;
use crate::model::relay::{
    AggregateKey, Backlog, BlockChanges, Discard, DueBlock, Horizon, OutgoingRecord, Position,
    ReadBatch, ReadRequest, StoredBlock,
};
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::mysql::admin::IDS_AT_ONCE;
use crate::store::mysql::checks;
use crate::store::mysql::lease::{Lease, SERVER};
use crate::store::mysql::script::Row;
use crate::store::rows::column::{get, unsigned};
use crate::store::traits::relay::{AdminStore, Encoder, LeaseStore, RelayStore};
use crate::store::{migrate, schema};

pub struct ExistingStore {
    connections: Connections<MySql>,
    lease: Lease,
    table: TableSpec,
    shape: OnceCell<Shape>,
}

impl ExistingStore {
    pub fn new(connections: Connections<MySql>, table: TableSpec) -> Self {
        Self {
            lease: Lease {
                connections: connections.clone(),
                tables: table.tables.clone(),
            },
            shape: OnceCell::new(),
            connections,
            table,
        }
    }

    async fn checked_shape(&self) -> Result<&Shape, Error> {
        let read = || Shape::read(&self.connections, &self.table);
        self.shape.get_or_try_init(read).await
    }

    async fn shape(&self) -> sqlx::Result<&Shape> {
        self.checked_shape().await.map_err(|error| match error {
            Error::Database(error) => error,
            other => sqlx::Error::InvalidArgument(other.to_string()),
        })
    }

    fn record(&self, shape: &Shape, row: &Row) -> sqlx::Result<OutgoingRecord> {
        let lossy = |column| {
            let bytes: Option<Vec<u8>> = get(row, column)?;
            Ok::<_, sqlx::Error>(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
        };
        let id = lossy("outbox_id")?.unwrap_or_default();
        let position = Position::new(get(row, "outbox_number")?, &id);
        let known = shape.id_of(&position);
        // Its mark would find no row, and it would be sent again and again.
        if id != known && id != known.to_uppercase() {
            return Err(sqlx::Error::InvalidArgument(format!(
                "table `{}` has the id {id:?}, which is no UUID with hyphens in one case; correct that row",
                self.tables()
            )));
        }
        let (kind, aggregate): (String, String) =
            (get(row, "outbox_kind")?, get(row, "outbox_aggregate")?);
        Ok(self.table.record(ExistingRow {
            position,
            id,
            event_id: lossy("outbox_event_id")?,
            aggregate: AggregateKey::new(&kind, &aggregate),
            event_type: lossy("outbox_type")?.unwrap_or_default(),
            key: lossy("outbox_key")?,
            payload: get(row, "outbox_payload")?,
        }))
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
        self.checked_shape().await?;
        let components = schema::relay::<MySql>();
        let remedy = "run `outbox migrate` with the same table and layout, or start the relay";
        migrate::check(&self.connections, self.tables(), &components, remedy).await
    }

    async fn prepare(&self) -> Result<(), Error> {
        self.checked_shape().await?;
        checks::refuse_unsafe(&self.connections, self.tables()).await?;
        migrate::migrate(&self.connections, self.tables(), &schema::relay::<MySql>()).await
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
        self.lease.adopt_blocks(term).await
    }

    async fn read(
        &self,
        term: i64,
        request: ReadRequest,
        _: Encoder<'_>,
    ) -> sqlx::Result<ReadBatch> {
        let shape = self.shape().await?;
        let (table, relay) = (
            self.tables().qualified(""),
            self.tables().qualified("_relay"),
        );
        let (id, [kind, aggregate]) = (shape.text(Column::Id), shape.aggregate());
        let key = match self.table.layout {
            Layout::V1 => shape.text(Column::AggregateId),
            Layout::V2 => [Column::PartitionKey, Column::AggregateId]
                .map(|column| shape.text(column))
                .join(", "),
        };
        let taken = request.taken.iter().map(|each| shape.id_of(each));
        let taken: String = taken.map(|id| format!(", '{id}'")).collect();
        let order = shape.order().iter().map(|each| shape.column(*each).sql());
        let sql = format!(
            "SET @outbox_server = {SERVER}; SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
             SELECT {} AS outbox_number, {id} AS outbox_id, {} AS outbox_event_id, {kind} AS outbox_kind,
                 {aggregate} AS outbox_aggregate, {} AS outbox_type, COALESCE({key}) AS outbox_key, {} AS outbox_payload
             FROM {table} e
             WHERE {} AND CAST(LOWER(CONVERT({id} USING latin1)) AS BINARY) NOT IN (''{taken}) AND NOT {}
               AND (SELECT term = {term} AND server = @outbox_server FROM {relay} WHERE id = 1)
             ORDER BY {} LIMIT {}",
            shape.number(),
            shape.text(Column::EventId),
            shape.text(Column::EventType),
            shape.text(Column::Payload),
            shape.pending(),
            shape.held("NOT b.trying"),
            Vec::from_iter(order).join(", "),
            request.limit
        );
        let mut batch = ReadBatch::default();
        self.connections
            .for_each(sqlx::raw_sql(AssertSqlSafe(sql)), |row| {
                Ok(batch.push(self.record(shape, &Row(row))?, request.limit))
            })
            .await?;
        Ok(batch)
    }

    async fn mark(&self, term: i64, positions: &[Position], _: bool) -> sqlx::Result<()> {
        let shape = self.shape().await?;
        for positions in positions.chunks(IDS_AT_ONCE) {
            let (rows, pending) = (shape.rows(positions), shape.pending());
            // After a failover, serial ids may belong to other rows.
            let script = format!(
                "{}; UPDATE {rows} SET {} WHERE {pending} AND @outbox_leads;
                 SELECT 1 FROM {rows} WHERE {pending} AND @outbox_leads LIMIT 1",
                self.lease.check_term(term),
                shape.finish("PUBLISHED")
            );
            // Or else they would be sent again and again.
            if !self.connections.transact(&script).await?.rows.is_empty() {
                return Err(sqlx::Error::InvalidArgument(format!(
                    "sent rows of `{}` stay pending when they are marked; check its triggers",
                    self.tables()
                )));
            }
        }
        Ok(())
    }

    async fn write_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        let lease = &self.lease;
        let statements = [lease.add_blocks(changes), lease.remove_blocks(changes)];
        lease.in_term(term, statements.concat()).await.map(drop)
    }

    async fn due(
        &self,
        term: i64,
        adopted_only: bool,
        limit: usize,
    ) -> sqlx::Result<Vec<DueBlock>> {
        let shape = self.shape().await?;
        let blocks = self.lease.take_due(term, adopted_only, limit).await?;
        let positions: Vec<_> = blocks.iter().map(|block| block.position).collect();
        let mut found = HashSet::new();
        for positions in positions.chunks(IDS_AT_ONCE) {
            let sql = format!(
                "SELECT {} AS outbox_number, {} AS outbox_id FROM {} WHERE {}",
                shape.number(),
                shape.text(Column::Id),
                shape.rows(positions),
                shape.pending()
            );
            for row in &self.connections.select(sql).await?.rows {
                let id: String = get(row, "outbox_id")?;
                found.insert(Position::new(get(row, "outbox_number")?, &id));
            }
        }
        let due = |block: StoredBlock| DueBlock {
            pending: found.contains(&block.position),
            block,
        };
        Ok(blocks.into_iter().map(due).collect())
    }

    async fn backlog(&self) -> sqlx::Result<Backlog> {
        let shape = self.shape().await?;
        let created_at = shape.column(Column::CreatedAt);
        let sql = format!(
            "SELECT COUNT(*) AS pending, COALESCE(SUM({}), 0) AS held, TIMESTAMPDIFF(MICROSECOND, MIN({}), {}) AS age
             FROM {} e WHERE {}",
            shape.held("true"),
            created_at.sql(),
            shape.now(created_at),
            self.tables().qualified(""),
            shape.pending()
        );
        let answer = self.connections.select(sql).await?;
        let row = answer.first()?;
        let age: Option<i64> = get(row, "age")?;
        Ok(Backlog {
            pending: unsigned(row, "pending")?,
            held: unsigned(row, "held")?,
            oldest: age.map(|age| Duration::from_micros(age.try_into().unwrap_or(0))),
        })
    }

    /// Its events have no sequence of ours, so nobody waits for a placeholder.
    async fn discard(&self, id: &str, _: bool) -> sqlx::Result<Discard> {
        let shape = self.shape().await?;
        let position = match shape.has_serial_id() {
            true => id.parse::<i64>().ok().map(Position::from),
            false => id.parse().ok().map(|tie| Position { number: 0, tie }),
        };
        let (row, pending) = (shape.rows(position.as_slice()), shape.pending());
        let script = format!(
            "UPDATE {row} SET {} WHERE {pending} AND ({} OR NOT EXISTS (
                 SELECT 1 FROM {} WHERE holder IS NOT NULL AND expires_at >= UTC_TIMESTAMP(6)));
             SELECT 1 FROM {row} WHERE {pending}",
            shape.finish("DISCARDED"),
            shape.held("NOT b.trying"),
            self.tables().qualified("_relay")
        );
        let answer = self.connections.transact(&script).await?;
        Ok(match (answer.affected, answer.rows.len()) {
            (0, 0) => Discard::Absent,
            (0, _) => Discard::InFlight,
            _ => Discard::Done,
        })
    }

    async fn topics(&self) -> sqlx::Result<Vec<(String, u64)>> {
        let types = doctor::pending_types(&self.connections, self.tables(), self.shape().await?);
        Ok(self.table.topics(&types.await?))
    }

    async fn checks(&self, long_transaction: Duration) -> sqlx::Result<Vec<Check>> {
        let (connections, tables, shape) = (&self.connections, self.tables(), self.shape().await?);
        let mut found = checks::run(connections, tables, long_transaction).await?;
        let types = doctor::pending_types(connections, tables, shape).await?;
        found.push(self.table.check_routes(&types));
        found.push(doctor::index(connections, tables, shape).await?);
        found.push(doctor::times(connections, tables, shape).await?);
        Ok(found)
    }
}
