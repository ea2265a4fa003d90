//! The table as the relay sees it. Only its rows' marks are written.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::OnceCell;

use super::checks;
use super::layout::Column;
use super::row::IdKind;
use super::spec::TableSpec;
use super::sql::postgres::shape::PostgresShape;
use super::sql::rows::as_database_error;
use super::sql::shape::{Rows, Shape};
use super::sql::states;
use crate::admin::views::EventState;
use crate::db::dialect::Dialect;
use crate::db::migrate::{Line, step};
use crate::db::pool::AnyPool;
use crate::db::statement::script;
use crate::db::store::Store;
use crate::error::Error;
use crate::relay::lease::LEASE_TABLES;
use crate::relay::rows::{Backlog, BlockChanges, DueBlock, ReadBatch, ReadRequest, StoredBlock};
use crate::relay::source::{PURGE_BATCH, Source, TableKind};
use crate::wire::lineage::SOURCE_HEADER;
use crate::wire::outgoing::Position;
use crate::wire::writing::Wire;

/// So many ids fit in a message.
const IDS_AT_ONCE: usize = 10_000;

/// The steps that make the tables beside it.
pub fn line() -> Line {
    Line {
        name: "relay",
        steps: vec![step!("relay_1"), step!("relay_3" on servers)],
        tables: LEASE_TABLES.to_vec(),
        advice: |_, _| None,
    }
}

pub struct Table {
    pub(super) store: Store,
    pub(super) spec: TableSpec,
    shape: OnceCell<Box<dyn Shape>>,
    /// A row has been marked on trial, as one must be before any is sent.
    has_passed_trial: AtomicBool,
}

impl Table {
    pub fn new(pool: Arc<dyn AnyPool>, spec: &TableSpec) -> Self {
        let store = Store::new(pool, &spec.tables);
        Self {
            spec: TableSpec {
                tables: store.tables.clone(),
                ..spec.clone()
            },
            store,
            shape: OnceCell::new(),
            has_passed_trial: AtomicBool::new(false),
        }
    }

    /// Fails unless the table is what its layout says.
    pub(super) async fn checked_rows(&self) -> Result<Rows<'_>, Error> {
        let (store, spec) = (&self.store, &self.spec);
        let read = || async {
            Ok::<Box<dyn Shape>, Error>(match store.dialect() {
                #[cfg(feature = "mysql")]
                Dialect::MySql => {
                    Box::new(super::sql::mysql::shape::MySqlShape::of(store, spec).await?)
                }
                _ => Box::new(PostgresShape::of(store, spec).await?),
            })
        };
        let shape = &**self.shape.get_or_try_init(read).await?;
        Ok(Rows { store, spec, shape })
    }

    pub(super) async fn rows(&self) -> sqlx::Result<Rows<'_>> {
        self.checked_rows().await.map_err(as_database_error)
    }

    pub(super) async fn migrate(&self) -> Result<(), Error> {
        self.checked_rows().await?;
        line().migrate(&self.store).await
    }
}

#[async_trait]
impl Source for Table {
    fn store(&self) -> &Store {
        &self.store
    }

    fn kind(&self) -> TableKind {
        TableKind::Existing {
            keeps_sent_rows: !self.spec.deletes_sent_rows(),
        }
    }

    async fn prepare(&self) -> Result<(), Error> {
        self.migrate().await?;
        let rows = self.checked_rows().await?;
        self.has_passed_trial
            .store(checks::try_marking(rows).await?, Ordering::Relaxed);
        if let Some(problem) = checks::order(rows).problem {
            tracing::warn!("{problem}");
        }
        Ok(())
    }

    /// Its ids may be serial, and other services' tables have the same name.
    async fn own_source(&self, table: &str) -> sqlx::Result<String> {
        Ok(format!("{table}-{:08x}", fastrand::u32(..)))
    }

    /// It may have got a row policy.
    async fn check_unchanged(&self) -> sqlx::Result<()> {
        let rows = self.rows().await?;
        rows.shape
            .refuse_hidden_rows(rows)
            .await
            .map_err(as_database_error)
    }

    async fn begin(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        let shape = self.rows().await?.shape;
        shape.start_over();
        let mut blocks = self.lease().adopt_blocks(term).await?;
        // Of the rows that share a block's number, a read gives only those that come before it.
        if self.store.dialect() == Dialect::Postgres && shape.id_kind() == IdKind::Uuid {
            blocks
                .iter_mut()
                .for_each(|block| block.position.rank = u64::MAX);
        }
        Ok(blocks)
    }

    async fn read(&self, term: i64, request: ReadRequest, wire: &Wire) -> sqlx::Result<ReadBatch> {
        let rows = self.rows().await?;
        let mut batch = rows.shape.read(rows, term, &request).await?;
        for record in &mut batch.records {
            record
                .headers
                .push((SOURCE_HEADER.into(), wire.source.clone()));
        }
        // The table may have had no pending row at the start.
        if !batch.records.is_empty() && !self.has_passed_trial.load(Ordering::Relaxed) {
            checks::try_marking(rows).await.map_err(as_database_error)?;
            self.has_passed_trial.store(true, Ordering::Relaxed);
        }
        Ok(batch)
    }

    async fn mark(&self, term: i64, positions: &[Position], _: bool) -> sqlx::Result<()> {
        let (rows, lease) = (self.rows().await?, self.lease());
        for positions in positions.chunks(IDS_AT_ONCE) {
            // After a failover, serial ids may belong to other rows.
            let mark = script(rows.finish(positions, EventState::Published, "{leads}"));
            let marked = self.store.change(lease.in_term(term, mark)).await?.affected;
            // A trigger may have kept them pending, and they would be sent again and again. MySQL
            // counts such rows as marked.
            let may_be_left =
                marked < positions.len() as u64 || self.store.dialect() == Dialect::MySql;
            let left = || {
                lease.in_term(
                    term,
                    rows.query(rows.pending_among(positions) + " AND {leads} LIMIT 1"),
                )
            };
            if may_be_left && !rows.positions(left()).await?.is_empty() {
                return Err(as_database_error(self.spec.refusal(checks::STAYS_PENDING)));
            }
        }
        Ok(())
    }

    async fn write_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        self.lease().add_blocks(term, changes).await?;
        if !changes.released.is_empty() {
            self.rows().await?.shape.start_over();
        }
        self.lease().remove_blocks(term, changes).await
    }

    async fn due(
        &self,
        term: i64,
        adopted_only: bool,
        limit: usize,
    ) -> sqlx::Result<Vec<DueBlock>> {
        let (rows, blocks) = (
            self.rows().await?,
            self.lease().take_due(term, adopted_only, limit).await?,
        );
        let mut pending = HashSet::new();
        for blocks in blocks.chunks(IDS_AT_ONCE) {
            rows.shape.start_over();
            let positions = Vec::from_iter(blocks.iter().map(|block| block.position));
            pending.extend(
                rows.positions(rows.query(rows.pending_among(&positions)))
                    .await?,
            );
        }
        let id_kind = rows.shape.id_kind();
        let due = |block: StoredBlock| DueBlock {
            pending: pending.contains(&id_kind.position(id_kind.uuid(&block.position))),
            block,
        };
        Ok(blocks.into_iter().map(due).collect())
    }

    async fn backlog(&self) -> sqlx::Result<Backlog> {
        let rows = self.rows().await?;
        let columns = format!(
            "COUNT(*), COUNT(CASE WHEN (SELECT COUNT(*) > 0 FROM {{table_blocked}}) AND {} THEN 1 END), {}",
            rows.is_blocked(),
            rows.shape.greatest_age()
        );
        let answer = rows.select(&columns, &states::pending(&self.spec)).await?;
        let (row, micros) = (answer.first()?, |age: i64| {
            Duration::from_micros(age.try_into().unwrap_or(0))
        });
        Ok(Backlog {
            pending: row.at(0)?,
            held: row.at(1)?,
            oldest: row.at::<Option<i64>>(2)?.map(micros),
        })
    }

    async fn purge_some(&self, period: Duration) -> sqlx::Result<u64> {
        let rows = self.rows().await?;
        let (id, expired) = (rows.shape.text(Column::Id), rows.expired(period));
        let some = rows
            .select(&id, &format!("{expired} LIMIT {PURGE_BATCH}"))
            .await?;
        let some: Vec<_> = some.map(|row| Ok(rows.shape.id_kind().parse(row.at(0)?)))?;
        let purge = rows.change(&Vec::from_iter(some.into_iter().flatten()), None, &expired);
        Ok(self.store.change(script(purge)).await?.affected)
    }
}
