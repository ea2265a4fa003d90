//! The table as the relay and an operator see it.

use std::time::Duration;

use async_trait::async_trait;
use sqlx::{AssertSqlSafe, MySql};

use super::table::Table;
use crate::error::Error;
use crate::model::existing::layout::Column;
use crate::model::existing::row::{ListedRow, RowGroup};
use crate::model::existing::spec::TableSpec;
use crate::model::outbox_views::{Check, EventState};
use crate::model::relay::{
    Backlog, BlockChanges, Discard, DueBlock, Horizon, Position, ReadBatch, ReadRequest,
    StoredBlock,
};
use crate::names::TableNames;
use crate::store::existing::checks::{self, STAYS_PENDING, as_database_error};
use crate::store::existing::{rows, states};
use crate::store::mysql::admin::IDS_AT_ONCE;
use crate::store::mysql::checks::run as check_server;
use crate::store::mysql::lease::SERVER;
use crate::store::mysql::script::Row;
use crate::store::rows::column::{get, unsigned};
use crate::store::traits::existing::{Conditions, ExistingStore};
use crate::store::traits::relay::{AdminStore, Encoder, LeaseStore, RelayStore, TableKind};
use crate::store::{migrate, schema};

impl Table {
    /// The ids of the rows in `from` that meet the condition.
    async fn ids(&self, from: &str, condition: &str) -> sqlx::Result<Vec<String>> {
        let id = self.shape().await?.text(Column::Id);
        let sql = format!("SELECT {id} AS outbox_id FROM {from} WHERE {condition}");
        self.connections
            .select(sql)
            .await?
            .map(|row| get(row, "outbox_id"))
    }
}

#[async_trait]
impl RelayStore for Table {
    fn tables(&self) -> &TableNames {
        &self.spec.tables
    }

    fn kind(&self) -> TableKind {
        checks::kind(&self.spec)
    }

    fn set_deadline(&self, limit: Duration) {
        self.connections.set_deadline(limit);
    }

    fn lease_store(&self) -> &dyn LeaseStore {
        &self.lease
    }

    fn admin_store(&self) -> &dyn AdminStore {
        self
    }

    async fn check(&self) -> Result<(), Error> {
        self.checked_shape().await?;
        let components = schema::relay::<MySql>();
        migrate::check(
            &self.connections,
            self.tables(),
            &components,
            checks::MIGRATE,
        )
        .await
    }

    async fn prepare(&self) -> Result<(), Error> {
        self.trial.at_start(self).await
    }

    async fn horizon(&self) -> sqlx::Result<Option<Horizon>> {
        Ok(Some(Horizon::FROM_THE_HEAD))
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
        let taken = request.taken.iter().map(|each| shape.id_kind().text(each));
        let taken: String = taken.map(|id| format!(", '{id}'")).collect();
        let sql = format!(
            "SET @outbox_server = {SERVER}; SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
             SELECT {} FROM {}
             WHERE {} AND CAST(LOWER(CONVERT({} USING latin1)) AS BINARY) NOT IN (''{taken}) AND NOT {}
               AND (SELECT term = {term} AND server = @outbox_server FROM {} WHERE id = 1)
             ORDER BY {} LIMIT {}",
            shape.selection(),
            self.from(),
            states::pending(&self.spec),
            shape.text(Column::Id),
            shape.held("NOT b.trying"),
            self.tables().qualified("_relay"),
            shape.order_by(),
            request.limit
        );
        let mut batch = ReadBatch::default();
        let keep = |row| {
            let record = match self.row(shape, &Row(row))? {
                (row, true) => self.spec.record(row),
                (row, false) => self.spec.record_of_bad_text(row),
            };
            Ok(batch.push(record, request.limit))
        };
        self.connections
            .for_each(sqlx::raw_sql(AssertSqlSafe(sql)), keep)
            .await?;
        self.trial.before_sending(self, &batch).await?;
        Ok(batch)
    }

    async fn mark(&self, term: i64, positions: &[Position], _: bool) -> sqlx::Result<()> {
        let shape = self.shape().await?;
        for positions in positions.chunks(IDS_AT_ONCE) {
            // After a failover, serial ids may belong to other rows.
            let script = format!(
                "{}; {}; SELECT 1 FROM {} WHERE {} AND @outbox_leads LIMIT 1",
                self.lease.check_term(term),
                shape.finish(positions, EventState::Published, "@outbox_leads"),
                shape.rows(positions),
                states::pending(&self.spec)
            );
            // Or else they would be sent again and again.
            if !self.connections.transact(&script).await?.rows.is_empty() {
                return Err(as_database_error(self.spec.refusal(STAYS_PENDING)));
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
        let (shape, pending) = (self.shape().await?, states::pending(&self.spec));
        let blocks = self.lease.take_due(term, adopted_only, limit).await?;
        let positions: Vec<_> = blocks.iter().map(|block| block.position).collect();
        let mut found = Vec::new();
        for positions in positions.chunks(IDS_AT_ONCE) {
            found.extend(self.ids(&shape.rows(positions), &pending).await?);
        }
        Ok(rows::due(shape.id_kind(), blocks, found))
    }

    async fn backlog(&self) -> sqlx::Result<Backlog> {
        let shape = self.shape().await?;
        let age = shape.created_at().map_or("NULL".to_owned(), |time| {
            format!(
                "TIMESTAMPDIFF(MICROSECOND, MIN({}), {})",
                time.sql(),
                shape.now(time)
            )
        });
        let sql = format!(
            "SELECT COUNT(*) AS pending, COALESCE(SUM({}), 0) AS held, {age} AS age FROM {} WHERE {}",
            shape.is_blocked(),
            self.from(),
            states::pending(&self.spec)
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
        let row = shape.id_kind().parse(id);
        let out_of_reach = format!(
            "{} OR NOT EXISTS (SELECT 1 FROM {} WHERE holder IS NOT NULL AND expires_at >= UTC_TIMESTAMP(6))",
            shape.held("NOT b.trying"),
            self.tables().qualified("_relay")
        );
        let script = format!(
            "{}; SELECT 1 FROM {} WHERE {}",
            shape.finish(row.as_slice(), EventState::Discarded, &out_of_reach),
            shape.rows(row.as_slice()),
            states::pending(&self.spec)
        );
        let answer = self.connections.transact(&script).await?;
        Ok(match (answer.affected, answer.rows.len()) {
            (0, 0) => Discard::Absent,
            (0, _) => Discard::InFlight,
            _ => Discard::Done,
        })
    }

    async fn topics(&self) -> sqlx::Result<Vec<(String, u64)>> {
        checks::topics(self).await
    }

    async fn checks(&self, long_transaction: Duration) -> sqlx::Result<Vec<Check>> {
        let mut found = check_server(&self.connections, self.tables(), long_transaction).await?;
        found.extend(checks::run(self).await?);
        found.extend([self.check_index().await?, self.check_times().await?]);
        Ok(found)
    }
}

#[async_trait]
impl ExistingStore for Table {
    fn spec(&self) -> &TableSpec {
        &self.spec
    }

    async fn conditions(&self) -> sqlx::Result<&dyn Conditions> {
        Ok(self.shape().await?)
    }

    async fn migrate(&self) -> Result<(), Error> {
        self.checked_shape().await?;
        migrate::migrate(&self.connections, self.tables(), &schema::relay::<MySql>()).await
    }

    async fn try_marking(&self) -> Result<bool, Error> {
        self.mark_on_trial().await
    }

    async fn rows(
        &self,
        condition: &str,
        limit: i64,
        each: &mut (dyn FnMut(ListedRow) + Send),
    ) -> sqlx::Result<()> {
        let shape = self.shape().await?;
        let sql = format!(
            "SELECT {}, {} AS outbox_created, {} AS outbox_published, {} FROM {} WHERE {condition} ORDER BY {} LIMIT {limit}",
            shape.selection(),
            shape.microseconds(Column::CreatedAt),
            shape.microseconds(Column::PublishedAt),
            rows::select_state(&self.spec, &shape.is_blocked()),
            self.from(),
            shape.order_by()
        );
        let keep = |row| {
            let row = &Row(row);
            each(ListedRow {
                row: self.row(shape, row)?.0,
                state: rows::state(row)?,
                created_at: shape.time(Column::CreatedAt, get(row, "outbox_created")?),
                published_at: shape.time(Column::PublishedAt, get(row, "outbox_published")?),
            });
            Ok(true)
        };
        self.connections
            .for_each(sqlx::raw_sql(AssertSqlSafe(sql)), keep)
            .await
    }

    async fn groups(&self, condition: &str) -> sqlx::Result<Vec<RowGroup>> {
        let shape = self.shape().await?;
        let size = format!("LENGTH({})", shape.text(Column::Payload));
        let [event_type, aggregate_type] =
            [Column::EventType, Column::AggregateType].map(|column| shape.valid_text(column, 256));
        let sql = rows::select_groups(&self.spec, [&event_type, &aggregate_type, &size], condition);
        self.connections.select(sql).await?.map(rows::group)
    }

    async fn update(&self, rows: &[Position], set: &str, condition: &str) -> sqlx::Result<u64> {
        let sql = format!(
            "UPDATE {} SET {set} WHERE {condition}",
            self.shape().await?.rows(rows)
        );
        Ok(self.connections.transact(&sql).await?.affected)
    }

    async fn count(&self, condition: &str) -> sqlx::Result<u64> {
        let sql = format!(
            "SELECT COUNT(*) AS total FROM {} WHERE {condition}",
            self.from()
        );
        unsigned(self.connections.select(sql).await?.first()?, "total")
    }

    async fn delete(&self, condition: &str, limit: u32) -> sqlx::Result<u64> {
        let shape = self.shape().await?;
        let ids = self
            .ids(&self.from(), &format!("{condition} LIMIT {limit}"))
            .await?;
        let rows = Vec::from_iter(ids.iter().filter_map(|id| shape.id_kind().parse(id)));
        let sql = format!("DELETE e FROM {} WHERE {condition}", shape.rows(&rows));
        Ok(self.connections.transact(&sql).await?.affected)
    }
}
