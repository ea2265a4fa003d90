//! The table as the relay and an operator see it.

use std::time::Duration;

use async_trait::async_trait;
use sqlx::{FromRow, Postgres, Row as _};

use super::table::Table;
use crate::error::Error;
use crate::model::existing::layout::Column;
use crate::model::existing::row::{IdKind, ListedRow, RowGroup};
use crate::model::existing::spec::TableSpec;
use crate::model::outbox_views::{Check, EventState};
use crate::model::relay::{
    Backlog, BlockChanges, Discard, DueBlock, Horizon, Position, ReadBatch, ReadRequest,
    StoredBlock,
};
use crate::model::time::Time;
use crate::names::TableNames;
use crate::store::existing::checks::{self, STAYS_PENDING, as_database_error};
use crate::store::existing::{rows, states};
use crate::store::postgres::array::planned;
use crate::store::postgres::checks::{open_transactions, writable};
use crate::store::traits::existing::{Conditions, ExistingStore};
use crate::store::traits::relay::{AdminStore, Encoder, LeaseStore, RelayStore, TableKind};
use crate::store::{migrate, schema};

impl Table {
    async fn any_pending(&self, condition: &str) -> sqlx::Result<bool> {
        let condition = format!("{} AND {condition}", states::pending(&self.spec));
        Ok(!self.select("", &condition, "LIMIT 1").await?.is_empty())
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
        let components = schema::relay::<Postgres>();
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

    /// This runs with each renewal of the lease, so it also notices a new policy.
    async fn horizon(&self) -> sqlx::Result<Option<Horizon>> {
        self.refuse_hidden_rows().await.map_err(as_database_error)?;
        Ok(Some(Horizon::FROM_THE_HEAD))
    }

    async fn adopt_blocks(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        self.replace_span(None);
        let mut blocks = self.lease.adopt_blocks(term).await?;
        // Of the rows that share a block's number, a read gives only those that come before it.
        if self.shape().await?.id_kind() == IdKind::Uuid {
            blocks
                .iter_mut()
                .for_each(|block| block.position.rank = u64::MAX);
        }
        Ok(blocks)
    }

    async fn read(
        &self,
        term: i64,
        request: ReadRequest,
        _: Encoder<'_>,
    ) -> sqlx::Result<ReadBatch> {
        let batch = self.read_next(term, &request).await?;
        self.trial.before_sending(self, &batch).await?;
        Ok(batch)
    }

    async fn mark(&self, term: i64, positions: &[Position], _: bool) -> sqlx::Result<()> {
        let sent = format!(
            "{} AND {}",
            self.shape().await?.is_among(positions),
            self.in_term(term)
        );
        let marked = self
            .change(self.finish(EventState::Published, &sent))
            .await?;
        // Or else they would be sent again and again.
        if marked < positions.len() as u64 && self.any_pending(&sent).await? {
            return Err(as_database_error(self.spec.refusal(STAYS_PENDING)));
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
        let shape = self.shape().await?;
        let positions: Vec<_> = blocks.iter().map(|block| block.position).collect();
        let pending = format!(
            "{} AND {}",
            states::pending(&self.spec),
            shape.is_among(&positions)
        );
        let id = format!("{}::text", shape.column(Column::Id));
        let found = self.select(&id, &pending, "").await?;
        let found = found
            .iter()
            .map(|row| row.try_get(0))
            .collect::<sqlx::Result<_>>()?;
        Ok(rows::due(shape.id_kind(), blocks, found))
    }

    async fn backlog(&self) -> sqlx::Result<Backlog> {
        let shape = self.shape().await?;
        let (held, created_at) = (shape.is_blocked(), shape.time(Column::CreatedAt));
        let sql = format!(
            "SET LOCAL jit = off;
             SELECT count(*), count(*) FILTER (WHERE (SELECT count(*) > 0 FROM {}) AND {held}),
                 extract(epoch FROM now() - min({created_at}) FILTER (WHERE isfinite({created_at})))::float8
             FROM {} WHERE {}",
            self.tables().qualified("_blocked"),
            self.from(),
            states::pending(&self.spec)
        );
        let row = self.connections.fetch_one(planned(sql)).await?;
        let (pending, held, age): (i64, i64, Option<f64>) = FromRow::from_row(&row)?;
        Ok(Backlog {
            pending: pending.unsigned_abs(),
            held: held.unsigned_abs(),
            oldest: age.map(|age| Duration::try_from_secs_f64(age).unwrap_or_default()),
        })
    }

    /// Its events have no sequence of ours, so nobody waits for a placeholder.
    async fn discard(&self, id: &str, _: bool) -> sqlx::Result<Discard> {
        let shape = self.shape().await?;
        let is_it = shape.is_among(shape.id_kind().parse(id).as_slice());
        let out_of_reach = format!(
            "{is_it} AND ({} OR NOT EXISTS (SELECT FROM {} WHERE holder IS NOT NULL AND expires_at >= now()))",
            shape.held("NOT b.trying"),
            self.tables().qualified("_relay")
        );
        Ok(
            match self
                .change(self.finish(EventState::Discarded, &out_of_reach))
                .await?
            {
                0 if self.any_pending(&is_it).await? => Discard::InFlight,
                0 => Discard::Absent,
                _ => Discard::Done,
            },
        )
    }

    async fn topics(&self) -> sqlx::Result<Vec<(String, u64)>> {
        checks::topics(self).await
    }

    async fn checks(&self, long_transaction: Duration) -> sqlx::Result<Vec<Check>> {
        let mut found = vec![writable(&self.connections).await?];
        found.extend(checks::run(self).await?);
        found.push(self.check_index().await?);
        found.push(open_transactions(&self.connections, long_transaction).await?);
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
        migrate::migrate(
            &self.connections,
            self.tables(),
            &schema::relay::<Postgres>(),
        )
        .await
    }

    async fn try_marking(&self) -> Result<bool, Error> {
        self.refuse_hidden_rows().await?;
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
            "SET LOCAL jit = off; SELECT {}, {}, {}, {} FROM {} WHERE {condition} ORDER BY {} LIMIT {limit}",
            shape.selection(true),
            shape.microseconds(Column::CreatedAt),
            shape.microseconds(Column::PublishedAt),
            rows::select_state(&self.spec, &shape.is_blocked()),
            self.from(),
            shape.order()
        );
        let keep = |row| {
            each(ListedRow {
                row: self.row(shape, &row)?,
                // What stands for no time lies beyond any.
                created_at: Time::from_timestamp_micros(row.try_get(8)?),
                published_at: Time::from_timestamp_micros(row.try_get(9)?),
                state: rows::state(&row)?,
            });
            Ok(true)
        };
        self.connections.for_each(planned(sql), keep).await
    }

    async fn groups(&self, condition: &str) -> sqlx::Result<Vec<RowGroup>> {
        let shape = self.shape().await?;
        let [event_type, aggregate_type] =
            [Column::EventType, Column::AggregateType].map(|column| shape.text(column));
        let size = format!("octet_length({})::bigint", shape.payload());
        let sql = rows::select_groups(&self.spec, [&event_type, &aggregate_type, &size], condition);
        self.connections
            .fetch_all(planned(sql))
            .await?
            .iter()
            .map(rows::group)
            .collect()
    }

    async fn update(&self, rows: &[Position], set: &str, condition: &str) -> sqlx::Result<u64> {
        let among = self.shape().await?.is_among(rows);
        self.change(format!(
            "UPDATE {} SET {set} WHERE {among} AND {condition}",
            self.from()
        ))
        .await
    }

    async fn count(&self, condition: &str) -> sqlx::Result<u64> {
        let counts = self.select("count(*)", condition, "").await?;
        counts
            .first()
            .map_or(Ok(0), |row| row.try_get(0).map(i64::unsigned_abs))
    }

    async fn delete(&self, condition: &str, limit: u32) -> sqlx::Result<u64> {
        let (id, from) = (self.shape().await?.column(Column::Id), self.from());
        self.change(format!(
            "DELETE FROM {from} WHERE {condition} AND {id} = ANY (ARRAY(SELECT {id} FROM {from} WHERE {condition} LIMIT {limit}))"
        ))
        .await
    }
}
