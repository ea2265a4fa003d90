//! A table that was there before us, as the relay sees it. Only its rows' marks are written.

mod fragments;
mod read;
mod shape;

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use sqlx::Row as _;
use uuid::Uuid;

use self::fragments::Fragments;
use self::read::Span;
use super::control::{BlockRow, Store, no_leader};
use super::{Db, Row, checks};
use crate::admin::{AdminStore, Check};
use crate::existing::{Column, ExistingTable, Layout};
use crate::relay::core::{BlockChanges, DueBlock, ReadRequest, StoredBlock};
use crate::relay::record::{AggregateKey, OutgoingRecord, Position};
use crate::relay::source::{Backlog, Discard, LeaseStore, ReadBatch, RelayStore};
use crate::relay::wire::Wire;
use crate::tables::TableNames;
use crate::{Error, migrate, outbox};

pub struct Existing {
    store: Store,
    table: ExistingTable,
    sql: Fragments,
    span: Mutex<Option<Span>>,
}

impl Existing {
    pub fn new(table: ExistingTable) -> Self {
        let (pool, tables) = (table.pool.clone(), table.tables.clone());
        Self {
            store: Store::new(pool, tables),
            sql: Fragments::new(&table),
            span: Mutex::default(),
            table,
        }
    }

    fn position(&self, number: i64, id: &str) -> Position {
        let tie = Uuid::parse_str(id).unwrap_or_default();
        Position { number, tie }
    }

    fn block(&self, (mut block, id): BlockRow) -> StoredBlock {
        block.position = self.position(block.position.number, &id);
        block
    }

    /// The rows' ids as an SQL array. They are numbers or UUIDs, so nothing needs quoting.
    fn ids<'a>(&self, positions: impl IntoIterator<Item = &'a Position>) -> String {
        let id = |position: &Position| match self.table.layout {
            Layout::V1 => position.number.to_string(),
            Layout::V2 => position.tie.to_string(),
        };
        let ids: Vec<String> = positions.into_iter().map(id).collect();
        format!("'{{{}}}'::{}[]", ids.join(","), self.sql.id_type)
    }

    fn record(&self, row: &Row) -> sqlx::Result<OutgoingRecord> {
        let (id, event_type): (String, String) = (row.try_get(1)?, row.try_get(5)?);
        let topic = self.table.routes.get(&event_type);
        Ok(OutgoingRecord {
            position: self.position(row.try_get(0)?, &id),
            id,
            event_id: row.try_get(2)?,
            aggregate: AggregateKey::new(row.try_get(3)?, row.try_get(4)?),
            invalid: topic.is_none().then(|| {
                format!("event type {event_type:?} has no route; restart the relay with one, or discard the event")
            }),
            topic: topic.map(Into::into).unwrap_or_default(),
            event_type: event_type.into(),
            key: row.try_get::<Option<&str>, _>(6)?.map(Into::into),
            value: row.try_get::<Option<String>, _>(7)?.map(String::into_bytes),
            ..OutgoingRecord::default()
        })
    }

    async fn any_pending(&self, positions: &[Position]) -> sqlx::Result<bool> {
        let (Fragments { id, pending, .. }, ids) = (&self.sql, self.ids(positions));
        let sql = format!("SELECT FROM {{table}} e WHERE {id} = ANY ({ids}) AND {pending} LIMIT 1");
        let rows = sqlx::raw_sql(self.tables().sql(&sql))
            .fetch_all(&self.store.pool)
            .await?;
        Ok(!rows.is_empty())
    }

    async fn set_published(
        &self,
        positions: &[Position],
        status: &str,
        condition: &str,
    ) -> sqlx::Result<u64> {
        let name = |column| self.table.column_name(column).quoted();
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
        let done = sqlx::raw_sql(self.tables().sql(&sql))
            .execute(&self.store.pool)
            .await?;
        Ok(done.rows_affected())
    }
}

#[async_trait]
impl RelayStore for Existing {
    fn tables(&self) -> &TableNames {
        &self.store.tables
    }

    fn lease_store(&self) -> &dyn LeaseStore {
        &self.store
    }

    fn ledger(&self) -> Option<&dyn AdminStore> {
        None
    }

    async fn check(&self) -> Result<(), Error> {
        self.check_shape().await?;
        let components = [outbox::relay_component::<Db>()];
        let remedy = "run `outbox migrate` with the same table and layout, or start the relay";
        migrate::check(&self.store.pool, self.tables(), &components, remedy).await
    }

    async fn prepare(&self) -> Result<(), Error> {
        self.check_shape().await?;
        let components = [outbox::relay_component::<Db>()];
        migrate::migrate(&self.store.pool, self.tables(), &components).await
    }

    /// Its writers promise nothing about positions, so every read starts from the head.
    async fn last_position(&self) -> sqlx::Result<i64> {
        Ok(i64::MAX)
    }

    async fn adopt_blocks(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        self.replace_span(None);
        let rows = self.store.adopt_blocks(term).await?;
        Ok(rows.into_iter().map(|row| self.block(row)).collect())
    }

    async fn read(&self, term: i64, request: ReadRequest, _: &Wire) -> sqlx::Result<ReadBatch> {
        self.read_next(term, &request).await
    }

    async fn mark(&self, _: i64, positions: &[Position], _: bool) -> sqlx::Result<()> {
        let marked = self.set_published(positions, "PUBLISHED", "true").await?;
        // Or else they would be sent again and again.
        if marked < positions.len() as u64 && self.any_pending(positions).await? {
            return Err(sqlx::Error::InvalidArgument(format!(
                "sent rows of `{}` stay pending when they are marked; check its triggers and row policies",
                self.tables()
            )));
        }
        Ok(())
    }

    async fn store(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        self.store.add_blocks(term, changes).await?;
        if !changes.released.is_empty() {
            self.replace_span(None);
        }
        self.store.remove_blocks(term, changes).await
    }

    async fn due(
        &self,
        term: i64,
        adopted_only: bool,
        limit: usize,
    ) -> sqlx::Result<Vec<DueBlock>> {
        let rows = self.store.take_due(term, adopted_only, limit).await?;
        let blocks: Vec<_> = rows.into_iter().map(|row| self.block(row)).collect();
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
        for row in sqlx::raw_sql(self.tables().sql(&sql))
            .fetch_all(&self.store.pool)
            .await?
        {
            found.insert(self.position(row.try_get(0)?, row.try_get(1)?));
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
        let created_at = self.table.column_name(Column::CreatedAt).quoted();
        let sql = format!(
            "SELECT count(*), count(*) FILTER (WHERE {after_block} OR {id}::text = b.event_id),
                 extract(epoch FROM now() - min(e.{created_at}) FILTER (WHERE isfinite(e.{created_at})))::float8
             FROM {{table}} e LEFT JOIN {{table_blocked}} b ON {same_aggregate} WHERE {pending}"
        );
        let query = sqlx::query_as(self.tables().sql(&sql));
        let (pending, held, age): (i64, i64, Option<f64>) =
            query.fetch_one(&self.store.pool).await?;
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
            format!("{} OR {}", self.sql.held(), no_leader()),
        );
        Ok(
            match self.set_published(row, "DISCARDED", &out_of_reach).await? {
                0 if self.any_pending(row).await? => Discard::InFlight,
                0 => Discard::Absent,
                _ => Discard::Done,
            },
        )
    }

    async fn topics(&self) -> sqlx::Result<Vec<(String, u64)>> {
        let name = |column| self.table.column_name(column).quoted();
        let sql = format!(
            "SELECT {}::text, max(octet_length({}::text))::bigint FROM {{table}} e WHERE {} GROUP BY 1",
            name(Column::EventType),
            name(Column::Payload),
            self.sql.pending
        );
        let query = sqlx::query_as(self.tables().sql(&sql));
        let sizes: Vec<(Option<String>, Option<i64>)> = query.fetch_all(&self.store.pool).await?;
        let largest = |(event_type, topic): (&String, &String)| {
            let size = sizes
                .iter()
                .find(|size| size.0.as_ref() == Some(event_type));
            (
                topic.clone(),
                size.and_then(|size| size.1).unwrap_or(0).unsigned_abs(),
            )
        };
        Ok(self.table.routes.iter().map(largest).collect())
    }

    async fn checks(&self, long_transaction: Duration) -> sqlx::Result<Vec<Check>> {
        Ok(vec![
            self.check_index().await?,
            checks::open_transactions(&self.store.pool, long_transaction).await?,
        ])
    }
}
