//! A table that was there before us, as the relay sees it. Only its rows' marks are written.

use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use sqlx::Row as _;
use uuid::Uuid;

use super::control::{BlockRow, Store};
use super::{Db, Row, checks};
use crate::admin::{Check, Ledger};
use crate::existing::{Column, ExistingTable, Layout};
use crate::relay::core::{Changes, Due, StoredBlock, Wanted};
use crate::relay::record::{Aggregate, Position, Record};
use crate::relay::source::{Backlog, Batch, Control, Source};
use crate::relay::wire::Wire;
use crate::store::Dialect;
use crate::tables::Tables;
use crate::{Error, migrate, outbox};

pub struct Existing {
    store: Store,
    table: ExistingTable,
    sql: Fragments,
}

/// Expressions over the table as `e`, and over its blocks as `b`.
struct Fragments {
    id: String,
    id_type: &'static str,
    pending: String,
    order: String,
    /// The number of a row's [`Position`].
    number: String,
    /// The row's aggregate is that of the block.
    same_aggregate: String,
    /// The row comes after the block's event.
    after_block: String,
    columns: String,
}

impl Fragments {
    fn new(table: &ExistingTable) -> Self {
        let column = |column| format!("e.{}", table.column_name(column).quoted());
        let text = |which| format!("coalesce({}::text, '')", column(which));
        let (id, created_at) = (column(Column::Id), column(Column::CreatedAt));
        let (kind, aggregate) = (text(Column::AggregateType), text(Column::AggregateId));
        let by_aggregate = format!("{}::text", column(Column::AggregateId));
        let (id_type, pending, order, number, after_block, key);
        match table.layout {
            Layout::V1 => {
                (id_type, order, number, key) =
                    ("bigint", id.clone(), format!("{id}::bigint"), by_aggregate);
                pending = format!("{} = 'PENDING'", column(Column::Status));
                after_block = format!("{id} > b.position");
            }
            Layout::V2 => {
                (id_type, order) = ("uuid", format!("{created_at}, {id}"));
                pending = format!("{} IS NULL", column(Column::PublishedAt));
                // Microseconds, with no time at all sorting last as it does in `order`.
                number = format!(
                    "CASE WHEN {created_at} = '-infinity' THEN -9e18::bigint
                          WHEN isfinite({created_at}) THEN (extract(epoch FROM {created_at}) * 1000000)::bigint
                          WHEN {created_at} IS NULL THEN 9.1e18::bigint ELSE 9e18::bigint END"
                );
                after_block = format!("({number}, {id}) > (b.position, b.event_id::uuid)");
                key = format!(
                    "coalesce({}::text, {by_aggregate})",
                    column(Column::PartitionKey)
                );
            }
        }
        Self {
            columns: format!(
                "{number}, {id}::text, {}::text, {kind}, {aggregate}, {}, {key}, {}::text",
                column(Column::EventId),
                text(Column::EventType),
                column(Column::Payload),
            ),
            same_aggregate: format!("b.aggregate_type = {kind} AND b.aggregate_id = {aggregate}"),
            id,
            id_type,
            pending,
            order,
            number,
            after_block,
        }
    }
}

impl Existing {
    pub fn new(table: ExistingTable) -> Self {
        let (pool, tables) = (table.pool.clone(), table.tables.clone());
        Self {
            store: Store { pool, tables },
            sql: Fragments::new(&table),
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

    fn record(&self, row: &Row) -> sqlx::Result<Record> {
        let (id, event_type): (String, String) = (row.try_get(1)?, row.try_get(5)?);
        let topic = self.table.routes.get(&event_type);
        Ok(Record {
            position: self.position(row.try_get(0)?, &id),
            id,
            event_id: row.try_get(2)?,
            aggregate: Aggregate {
                kind: row.try_get(3)?,
                id: row.try_get(4)?,
            },
            flaw: topic.is_none().then(|| {
                format!("event type {event_type:?} has no route; restart the relay with one, or discard the event")
            }),
            topic: topic.cloned().unwrap_or_default(),
            event_type,
            key: row.try_get(6)?,
            value: row.try_get::<Option<String>, _>(7)?.map(String::into_bytes),
            ..Record::default()
        })
    }

    async fn set_published(&self, positions: &[Position], status: &str) -> sqlx::Result<u64> {
        let name = |column| self.table.column_name(column).quoted();
        let status = match self.table.layout {
            Layout::V1 => format!(", {} = '{status}'", name(Column::Status)),
            Layout::V2 => String::new(),
        };
        let Fragments { id, pending, .. } = &self.sql;
        let sql = format!(
            "UPDATE {{table}} e SET {} = now() {status} WHERE {id} = ANY ({}) AND {pending}",
            name(Column::PublishedAt),
            self.ids(positions)
        );
        let done = sqlx::raw_sql(self.tables().sql(&sql))
            .execute(&self.store.pool)
            .await?;
        Ok(done.rows_affected())
    }

    async fn check_shape(&self) -> Result<(), Error> {
        let (tables, layout) = (self.tables(), self.table.layout);
        let mut connection = self.store.pool.acquire().await?;
        let found = Db::columns(&mut connection, tables, "").await?;
        let has = |name: &str| found.iter().any(|column| column == name);
        let refuse = |problem: String| Err(Error::Schema(format!("table `{tables}` {problem}")));
        if found.is_empty() {
            return refuse("does not exist; check its name and schema".to_owned());
        }
        if has("position") && has("held") && has("previous") {
            return refuse("is one of ours; relay it by its service's name".to_owned());
        }
        for column in layout.columns() {
            let name = self.table.column_name(*column);
            if !has(name.as_str()) {
                return refuse(format!(
                    "has no column `{}`; check the layout, or map `{column}` to one of: {}",
                    name.as_str(),
                    found.join(", ")
                ));
            }
        }
        // Only the database can say whether the columns' types will do.
        let Fragments {
            id,
            pending,
            columns,
            ..
        } = &self.sql;
        let trial = format!(
            "SELECT {columns} FROM {{table}} e WHERE {pending} AND {id} = ANY ({}) LIMIT 0",
            self.ids([])
        );
        match sqlx::Executor::execute(&mut *connection, sqlx::raw_sql(tables.sql(&trial))).await {
            Err(sqlx::Error::Database(error))
                if error
                    .code()
                    .is_some_and(|code| code.starts_with("428") || code.starts_with("22")) =>
            {
                refuse(format!(
                    "does not have the types of layout {layout}: {}; check the layout",
                    error.message()
                ))
            }
            outcome => Ok(outcome.map(drop)?),
        }
    }
}

#[async_trait]
impl Source for Existing {
    fn tables(&self) -> &Tables {
        &self.store.tables
    }

    fn control(&self) -> &dyn Control {
        &self.store
    }

    fn ledger(&self) -> Option<&dyn Ledger> {
        None
    }

    async fn check(&self) -> Result<(), Error> {
        self.check_shape().await?;
        let components = [outbox::relay_component::<Db>()];
        migrate::migrate(&self.store.pool, self.tables(), &components).await
    }

    /// Its writers promise nothing about positions, so every read starts from the head.
    async fn drawn(&self) -> sqlx::Result<i64> {
        Ok(i64::MAX)
    }

    async fn adopt_blocks(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        let rows = self.store.adopt_blocks(term).await?;
        Ok(rows.into_iter().map(|row| self.block(row)).collect())
    }

    async fn read(&self, term: i64, wanted: Wanted, _: &Wire) -> sqlx::Result<Batch> {
        let Fragments {
            id,
            pending,
            order,
            same_aggregate,
            after_block,
            columns,
            ..
        } = &self.sql;
        // No row can be flagged as held, so the blocks are looked up for each.
        let sql = format!(
            "SELECT {columns} FROM {{table}} e
             WHERE {pending} AND {id} <> ALL ({}) AND (SELECT term FROM {{table_relay}}) = {term}
               AND NOT EXISTS (SELECT FROM {{table_blocked}} b WHERE {same_aggregate}
                   AND ({after_block} OR {id}::text = b.event_id AND NOT b.trying))
             ORDER BY {order} LIMIT {}",
            self.ids(&wanted.taken),
            wanted.limit
        );
        let mut rows = sqlx::raw_sql(self.tables().sql(&sql)).fetch(&self.store.pool);
        let mut batch = Batch::default();
        while let Some(row) = rows.try_next().await? {
            if !batch.push(self.record(&row)?, wanted.limit) {
                break;
            }
        }
        Ok(batch)
    }

    async fn mark(&self, positions: &[Position], _: bool) -> sqlx::Result<()> {
        self.set_published(positions, "PUBLISHED").await.map(drop)
    }

    async fn store(&self, term: i64, changes: &Changes) -> sqlx::Result<()> {
        self.store.add_blocks(term, changes).await?;
        self.store.remove_blocks(term, changes).await
    }

    async fn due(&self, term: i64, adopted_only: bool) -> sqlx::Result<Vec<Due>> {
        let rows = self.store.take_due(term, adopted_only).await?;
        let blocks: Vec<_> = rows.into_iter().map(|row| self.block(row)).collect();
        if blocks.is_empty() {
            return Ok(Vec::new());
        }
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
        let due = |block: StoredBlock| Due {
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
    async fn discard(&self, id: &str, _: bool) -> Result<bool, Error> {
        let position = match self.table.layout {
            Layout::V1 => id.parse::<i64>().ok().map(Position::from),
            Layout::V2 => Uuid::parse_str(id)
                .ok()
                .map(|tie| Position { number: 0, tie }),
        };
        Ok(self.set_published(position.as_slice(), "DISCARDED").await? > 0)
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
        let first = match self.table.layout {
            Layout::V1 => Column::Status,
            Layout::V2 => Column::CreatedAt,
        };
        let indexed: bool = sqlx::query_scalar(
            "SELECT EXISTS (SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid
                 WHERE i.indrelid = to_regclass($1) AND i.indisvalid
                   AND (i.indpred IS NOT NULL OR a.attnum = i.indkey[0] AND a.attname = $2))",
        )
        .bind(self.tables().qualified(""))
        .bind(self.table.column_name(first).as_str())
        .fetch_one(&self.store.pool)
        .await?;
        let create = format!(
            "CREATE INDEX CONCURRENTLY ON {{table}} ({}) WHERE {}",
            self.sql.order, self.sql.pending
        );
        let create = self.tables().render(&create.replace("e.\"", "\""));
        let problem = format!("there is none, so each poll reads the whole table; run: {create}");
        Ok(vec![
            Check::new("pending index", (!indexed).then_some(problem)),
            checks::open_transactions(&self.store.pool, long_transaction).await?,
        ])
    }
}
