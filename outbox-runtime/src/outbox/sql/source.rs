//! Our own table, as the relay sees it.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;
use uuid::Uuid;

use super::by_position::{ROWS, parts};
use super::progress::{
    RAISE_FLOOR, standings, stored_cursor, unsent, unsent_positions, write_checkpoint,
};
use super::purge::{self, MAY_DELETE};
use super::reader::{forget, free_positions, rewind};
use super::table::OutboxTable;
use super::{due, schedule};
use crate::admin::server::mysql::refuse_unsafe;
use crate::admin::table::EVENTS;
use crate::db::by_key::ByKey;
use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::statement::{Statement, script, sql};
use crate::db::store::Store;
use crate::db::value::row;
use crate::error::Error;
use crate::outbox::cursor::{Positions, between};
use crate::relay::rows::{
    Backlog, BlockChanges, DueBlock, Overdue, ReadBatch, ReadRequest, StoredBlock,
};
use crate::relay::source::{Source, TableKind};
use crate::relay::wake::Wake;
use crate::time::Time;
use crate::wire::outgoing::Position;
use crate::wire::writing::Wire;

impl OutboxTable {
    /// A checkpoint that a crash takes back costs only a repeat, so it waits for no disk and no replica.
    async fn checkpoint(
        &self,
        term: i64,
        sent: &[Position],
        held: &[Position],
        are_deleted: bool,
    ) -> sqlx::Result<()> {
        let [sent, held] =
            [sent, held].map(|rows| Vec::from_iter(rows.iter().map(|row| row.number)));
        let (leading, dialect) = (self.leading()?, self.store.dialect());
        let _alone = leading.writing.lock().await;
        let checkpoint = leading.cursor.lock().checkpoint(&sent, &held);
        let write = write_checkpoint(
            dialect,
            &checkpoint,
            &held,
            are_deleted,
            leading.newest.load(Relaxed),
        );
        let lazily = if dialect == Postgres {
            "SET LOCAL synchronous_commit = off;"
        } else {
            ""
        };
        self.store
            .change_all(self.lease().fenced(term, write.after(lazily)))
            .await?;
        leading.cursor.lock().stored(checkpoint);
        Ok(())
    }

    async fn release(&self, term: i64, release: Statement<'_>) -> sqlx::Result<()> {
        self.store
            .change(self.lease().fenced(term, release))
            .await?;
        self.leading()?.has_free.store(true, Relaxed);
        Ok(())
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

    async fn unrelayed_copies(&self) -> sqlx::Result<Vec<String>> {
        match self.store.dialect() {
            Postgres => super::postgres::checks::unrelayed_copies(&self.store).await,
            MySql | Sqlite => Ok(Vec::new()),
        }
    }

    async fn begin(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        self.lead().await?;
        let deleted_by_hand = sql(
            "UPDATE {table_exceptions} AS e {index by_state} SET held = false WHERE {held} AND {leads} AND NOT EXISTS (
                 SELECT 1 FROM {table_blocked} b WHERE b.aggregate_type = e.aggregate_type AND b.aggregate_id = e.aggregate_id)",
        );
        self.release(
            term,
            deleted_by_hand
                .with("{held}", unsent(self.store.dialect(), true))
                .planned_each_time(),
        )
        .await?;
        self.lease().adopt_blocks(term).await
    }

    async fn read(&self, term: i64, request: ReadRequest, wire: &Wire) -> sqlx::Result<ReadBatch> {
        let (store, leading) = (&self.store, self.leading()?);
        let taken = Positions::from_iter(request.taken.iter().map(|row| row.number));
        let (free, end) = match leading.has_free.swap(false, Relaxed) || request.from_head {
            true => free_positions(store, &taken, request.limit).await?,
            false => (Positions::new(), i64::MAX),
        };
        leading.has_free.fetch_or(!free.is_empty(), Relaxed);
        let (free, mut reader) = (free - &taken, leading.reader.lock().await);
        let (open, seen) = {
            let cursor = leading.cursor.lock();
            (cursor.wanted(&taken), cursor.seen)
        };
        let wanted = (&open | &free) & between(i64::MIN, end);
        let mut found = reader
            .read(store, term, &wanted, seen, &request, wire)
            .await?;

        let newest = leading.newest.load(Relaxed);
        let is_new = |(position, time): (i64, Option<Time>)| {
            !open.contains(position) && time.is_some_and(|time| time.timestamp_micros() > newest)
        };
        if found.last_drawn.is_some_and(|last| last < seen) || found.top.is_some_and(is_new) {
            let _alone = leading.writing.lock().await;
            rewind(store, term, seen, newest).await?;
            return Err(sqlx::Error::InvalidArgument(
                "the table's positions have gone back, and so has the relay's cursor".to_owned(),
            ));
        }
        leading.newest.fetch_max(
            found.newest.map_or(0, |time| time.timestamp_micros()),
            Relaxed,
        );

        let rows = Positions::from_iter(
            found
                .batch
                .records
                .iter()
                .map(|record| record.position.number),
        );
        let looked_at = between(
            i64::MIN,
            if found.batch.truncated {
                rows.last().unwrap_or(i64::MIN)
            } else {
                end
            },
        );
        let holes =
            leading
                .cursor
                .lock()
                .note_read(&(open & &looked_at), &rows, reader.watermark.value);
        if !reader.gates.has_hidden_row(store, &holes, &rows).await? {
            leading.cursor.lock().close(&holes);
        }
        forget(store, term, &((free & looked_at) - rows)).await?;
        found.batch.truncated |= end < i64::MAX;
        Ok(found.batch)
    }

    #[cfg(feature = "postgres")]
    async fn listen(
        &self,
        quiet_at: &mut tokio::sync::watch::Receiver<i64>,
        wake: &Wake,
    ) -> sqlx::Result<()> {
        super::postgres::listener::listen(&self.store, quiet_at, wake).await
    }

    async fn mark(&self, term: i64, positions: &[Position], delete: bool) -> sqlx::Result<()> {
        // History may have been turned on since this relay started.
        let deletion = || {
            purge::delete_rows(
                &self.store,
                positions,
                &format!("{{leads}} AND {MAY_DELETE}"),
            )
        };
        let are_deleted = delete
            && self
                .store
                .change(self.lease().in_term(term, deletion()))
                .await?
                .affected
                > 0;
        self.checkpoint(term, positions, &[], are_deleted).await
    }

    async fn recount(&self, term: i64) -> sqlx::Result<bool> {
        let (store, leading) = (&self.store, self.leading()?);
        if store.dialect() == Postgres {
            store
                .change(self.lease().in_term(term, script(RAISE_FLOOR)))
                .await?;
        }
        let (has_strays, unverified) =
            (purge::send_strays(store).await?, *leading.unverified.lock());
        if let Some(up_to) = unverified {
            let left = purge::verify(store, up_to).await?;
            *leading.unverified.lock() = left;
        }
        let is_busy = has_strays || unverified.is_some();
        leading.has_free.fetch_or(is_busy, Relaxed);
        Ok(leading.unverified.lock().is_some())
    }

    async fn write_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        self.lease().add_blocks(term, changes).await?;
        if !changes.held.is_empty() {
            self.checkpoint(term, &[], &changes.held, false).await?;
        }
        if !changes.released.is_empty() {
            let release = ByKey {
                table: "{table_exceptions}",
                key: &["aggregate_id", "aggregate_type"],
            };
            let release = release
                .update("held = false", "held AND {leads}")
                .with("{index PRIMARY}", "{index by_aggregate}");
            self.release(
                term,
                release.rows(
                    changes
                        .released
                        .iter()
                        .map(|key| row! { aggregate_id: &*key.id, aggregate_type: &*key.kind }),
                ),
            )
            .await?;
        }
        self.lease().remove_blocks(term, changes).await
    }

    async fn due(
        &self,
        term: i64,
        adopted_only: bool,
        limit: usize,
    ) -> sqlx::Result<Vec<DueBlock>> {
        let (store, blocks) = (
            &self.store,
            self.lease().take_due(term, adopted_only, limit).await?,
        );
        if blocks.is_empty() {
            return Ok(Vec::new());
        }
        let rows = EVENTS
            .select("id, position", "")
            .rows(blocks.iter().map(|block| row! { id: block.position.tie }));
        let rows: HashMap<Uuid, i64> = store
            .read(rows)
            .await?
            .map(|row| Ok((row.at(0)?, row.at(1)?)))?;
        // A row whose id is damaged goes by its position alone.
        let position = |block: &StoredBlock| {
            rows.get(&block.position.tie).copied().or(block
                .position
                .tie
                .is_nil()
                .then_some(block.position.number))
        };
        let positions = Vec::from_iter(blocks.iter().filter_map(position));
        let release = ByKey {
            table: "{table_exceptions}",
            key: &["position"],
        }
        .update("held = false", "{leads}");
        self.release(
            term,
            release.rows(
                positions
                    .iter()
                    .map(|position| row! { position: *position }),
            ),
        )
        .await?;
        let mut standings = standings(store, &stored_cursor(store).await?, &positions)
            .await?
            .into_iter();
        let due = |block: StoredBlock| DueBlock {
            pending: position(&block)
                .and_then(|_| standings.next())
                .is_some_and(|standing| standing.sent_at().is_none()),
            block,
        };
        Ok(blocks.into_iter().map(due).collect())
    }

    async fn backlog(&self) -> sqlx::Result<Backlog> {
        let (store, dialect) = (&self.store, self.store.dialect());
        let open = stored_cursor(store).await?;
        let count = sql(
            "SELECT {now}, count(*), count(CASE WHEN held THEN 1 END) FROM {table_exceptions} x
             WHERE sent_at IS NULL AND (SELECT 1 FROM {table} e WHERE e.position = x.position) = 1",
        );
        let (above, below) = (
            ROWS.count(store, &open, "").await?,
            store.read(count.planned_each_time()).await?,
        );
        let (now, below, held): (Time, u64, u64) =
            (below.value()?, below.first()?.at(1)?, below.first()?.at(2)?);
        // The first in order are the oldest, near enough.
        let mut first = open;
        for is_held in [false, true].into_iter().filter(|_| below > 0) {
            first |= unsent_positions(store, is_held, Some(100)).await?;
        }
        let mut oldest = None;
        for part in parts(&first).filter(|_| above + below > 0) {
            let times = script(format!(
                "SELECT min(created_at) FROM ({}) head",
                ROWS.select(dialect, "created_at", &part, "", Some(200))
            ));
            oldest = oldest.or(store.read(times).await?.value::<Option<Time>>()?);
        }
        Ok(Backlog {
            pending: above + below,
            held,
            oldest: oldest.map(|time| (now - time).to_std().unwrap_or_default()),
        })
    }

    async fn publish_due(&self, wake: &Wake) -> sqlx::Result<()> {
        due::publish_due(&self.store, wake).await
    }

    async fn scheduled(&self) -> sqlx::Result<u64> {
        schedule::count(&self.store).await
    }

    async fn overdue(&self) -> sqlx::Result<Overdue> {
        schedule::overdue(&self.store).await
    }

    async fn purge_some(&self, period: Duration) -> sqlx::Result<u64> {
        purge::purge_some(&self.store, period).await
    }
}
