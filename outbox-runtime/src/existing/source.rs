//! The table as the relay sees it. Only its rows' marks are written.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use chrono::{TimeDelta, Utc};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::checks;
use super::guess::{looks_like_a_mark, refuse_missing};
use super::ids::position;
use super::layout::Column::{CreatedAt, Id, PublishedAt};
use super::read::Window;
use super::spec::TableSpec;
use super::sql::columns;
use super::sql::rows::as_database_error;
use super::sql::shape::Shape;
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
use crate::time::Time;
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
    shape: OnceCell<Shape>,
    window: Mutex<Window>,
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
            window: Mutex::default(),
            has_passed_trial: AtomicBool::new(false),
        }
    }

    /// Fails unless the table is what its description says.
    pub(super) async fn checked_shape(&self) -> Result<&Shape, Error> {
        let (store, spec) = (&self.store, &self.spec);
        let read = || async {
            let all = columns::read(store).await?;
            refuse_missing(spec, &all)?;
            spec.check()?;
            if let Some(mark) = all.iter().find(|column| {
                spec.mark().is_none() && !spec.delete_sent && looks_like_a_mark(column)
            }) {
                return Err(spec.refusal(&format!(
                    "has a column `{}` that may mark sent rows; run `outbox init` to go by it, or give --delete-sent to send every row and delete it",
                    mark.name
                )));
            }
            let shape = Shape::of(store, spec, all).await?;
            checks::pending_status(&shape).await.map(|()| shape)
        };
        self.shape.get_or_try_init(read).await
    }

    pub(super) async fn shape(&self) -> sqlx::Result<&Shape> {
        self.checked_shape().await.map_err(as_database_error)
    }

    pub(super) async fn migrate(&self) -> Result<(), Error> {
        self.checked_shape().await?;
        line().migrate(&self.store).await
    }

    /// The row was sent, or given up, longer ago than `period`. Without that time, it was written so long ago.
    pub(super) async fn expired(&self, period: Duration) -> sqlx::Result<String> {
        let (shape, period) = (self.shape().await?, TimeDelta::from_std(period).ok());
        let cutoff = period.and_then(|period| Utc::now().checked_sub_signed(period));
        let time = [PublishedAt, CreatedAt]
            .into_iter()
            .find(|time| self.spec.has(*time));
        let time = time.ok_or_else(|| {
            as_database_error(
                self.spec
                    .refusal("does not say how old its rows are; delete them by hand"),
            )
        })?;
        Ok(format!(
            "{} AND {}",
            shape.done(),
            shape.is_before(time, cutoff.unwrap_or(Time::MIN_UTC))
        ))
    }

    async fn check_idle(&self, shape: &Shape, rows: usize) -> Result<(), Error> {
        match self.has_passed_trial.load(Ordering::Relaxed) {
            true => Ok(()),
            false => checks::nothing_pending(shape, rows).await,
        }
    }

    async fn try_marking(&self, shape: &Shape) -> Result<(), Error> {
        // Before the trial, whose deletion the statistics count too.
        let seen = "UPDATE {table_relay} SET has_seen_rows = true WHERE NOT has_seen_rows";
        if shape.has_row(&shape.pending()).await? {
            self.store.change(script(seen)).await?;
        }
        self.has_passed_trial
            .store(checks::try_marking(shape).await?, Ordering::Relaxed);
        Ok(())
    }
}

#[async_trait]
impl Source for Table {
    fn store(&self) -> &Store {
        &self.store
    }

    fn kind(&self) -> TableKind {
        TableKind::Existing {
            keeps_sent_rows: self.spec.mark().is_some(),
        }
    }

    async fn prepare(&self) -> Result<(), Error> {
        self.migrate().await?;
        let shape = self.checked_shape().await?;
        self.try_marking(shape).await?;
        checks::order(shape, &shape.pending()).await?;
        self.check_idle(shape, checks::ROWS_AT_START).await
    }

    /// Its ids may be serial, and other services' tables have the same name.
    async fn own_source(&self, table: &str) -> sqlx::Result<String> {
        Ok(format!("{table}-{:08x}", fastrand::u32(..)))
    }

    /// It may have got a row policy, or its first rows.
    async fn check_unchanged(&self) -> sqlx::Result<()> {
        let shape = self.shape().await?;
        let outcome = checks::hidden_rows(shape)
            .await
            .and(self.check_idle(shape, 1000).await);
        outcome.map_err(as_database_error)
    }

    async fn begin(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        let (shape, lease) = (self.shape().await?, self.lease());
        *self.window.lock() = Window::default();
        // The last relay may have gone by another column.
        let renumber = script(format!(
            "UPDATE {{table_blocked}} b SET position = COALESCE((SELECT MIN({}) FROM {} WHERE {} = {}), -9000000000000000000) WHERE {{leads}}",
            shape.number(),
            shape.table(),
            shape.id.sql(),
            shape.id_from_text("b.event_id")
        ));
        self.store.change(lease.fenced(term, renumber)).await?;
        Ok(lease
            .adopt_blocks(term)
            .await?
            .into_iter()
            .map(with_its_row)
            .collect())
    }

    async fn read(&self, term: i64, request: ReadRequest, wire: &Wire) -> sqlx::Result<ReadBatch> {
        let (shape, mut window) = (
            self.shape().await?,
            std::mem::take(&mut *self.window.lock()),
        );
        let mut batch = window.read(shape, term, &request).await?;
        *self.window.lock() = window;
        for record in &mut batch.records {
            record
                .headers
                .push((SOURCE_HEADER.into(), wire.source.clone()));
        }
        // The table may have had no pending row at the start.
        if !batch.records.is_empty() && !self.has_passed_trial.load(Ordering::Relaxed) {
            self.try_marking(shape).await.map_err(as_database_error)?;
        }
        Ok(batch)
    }

    async fn mark(&self, term: i64, positions: &[Position], _: bool) -> sqlx::Result<()> {
        let (shape, lease) = (self.shape().await?, self.lease());
        for ids in shape.ids_of(positions).chunks(IDS_AT_ONCE) {
            // After a failover, serial ids may belong to other rows.
            let mark = script(shape.finish(ids, EventState::Published, "{leads}"));
            let marked = self.store.change(lease.in_term(term, mark)).await?.affected;
            // A trigger may have kept them pending, and they would be sent again and again. MySQL
            // counts such rows as marked.
            if marked < ids.len() as u64 || self.store.dialect() == Dialect::MySql {
                let left = shape.select_some("1", ids, &shape.pending()) + " AND {leads} LIMIT 1";
                if !self
                    .store
                    .read(lease.in_term(term, shape.query(left)))
                    .await?
                    .rows
                    .is_empty()
                {
                    return Err(as_database_error(self.spec.refusal(checks::STAYS_PENDING)));
                }
            }
        }
        Ok(())
    }

    /// Once a block has given way, rows that the window lacks may be next.
    async fn write_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        self.lease().add_blocks(term, changes).await?;
        if !changes.released.is_empty() {
            *self.window.lock() = Window::default();
        }
        self.lease().remove_blocks(term, changes).await
    }

    async fn due(
        &self,
        term: i64,
        adopted_only: bool,
        limit: usize,
    ) -> sqlx::Result<Vec<DueBlock>> {
        let (shape, blocks) = (
            self.shape().await?,
            self.lease().take_due(term, adopted_only, limit).await?,
        );
        if blocks.is_empty() {
            return Ok(Vec::new());
        }
        *self.window.lock() = Window::default();
        let tried = Vec::from_iter(blocks.iter().map(|block| block.event_id.clone()));
        let pending = shape
            .read_some(&shape.text(Id), &tried, &shape.pending())
            .await?;
        let pending: HashSet<String> = pending.map(|row| row.at(0))?;
        let due = |block: StoredBlock| DueBlock {
            pending: pending.contains(&block.event_id),
            block: with_its_row(block),
        };
        Ok(blocks.into_iter().map(due).collect())
    }

    async fn backlog(&self) -> sqlx::Result<Backlog> {
        let shape = self.shape().await?;
        let age = shape.column(CreatedAt).map_or("NULL".to_owned(), |time| {
            let [now, first] = [shape.now(CreatedAt), format!("MIN({})", time.sql())]
                .map(|value| time.microseconds(&value));
            format!("{now} - {first}")
        });
        let held = format!(
            "(SELECT COUNT(*) > 0 FROM {{table_blocked}}) AND {}",
            shape.held("true")
        );
        let answer = shape
            .select(
                &format!("COUNT(*), COUNT(CASE WHEN {held} THEN 1 END), {age}"),
                &shape.pending(),
            )
            .await?;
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
        let (shape, expired) = (self.shape().await?, self.expired(period).await?);
        let some = shape
            .select(&shape.text(Id), &format!("{expired} LIMIT {PURGE_BATCH}"))
            .await?;
        let some: Vec<String> = some.map(|row| row.at(0))?;
        Ok(self
            .store
            .change(script(shape.change(&some, "", &expired)))
            .await?
            .affected)
    }
}

fn with_its_row(mut block: StoredBlock) -> StoredBlock {
    block.position = position(block.position.number, &block.event_id);
    block
}

#[test]
fn released_steps_are_unchanged() {
    assert_eq!(
        crate::db::tests::fixture::digests_of_released_steps(|_| line()),
        [
            "966882020a6b567f8cd526ae5b79918b34f05609f49f25ed103ed2093b6aedf3",
            "0647becd91f2a81d5b606b30fd9eaafe90fdec90fd8723ac5caec8c961454a7a",
            "6b83357f214cbd3f786b2164aab86b967b2588c6a32e3981db40bec312276c37"
        ]
    );
}
