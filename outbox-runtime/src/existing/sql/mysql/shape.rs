//! Whether the table is what its layout says, and the SQL in which such tables differ.

use std::collections::BTreeMap;

use async_trait::async_trait;
use chrono::{FixedOffset, Offset as _, TimeDelta, Utc};
use chrono_tz::Tz;

use super::checks;
use super::columns::{ColumnType, DESCRIPTION};
use crate::admin::server::mysql::refuse_unsafe;
use crate::admin::views::Check;
use crate::db::catalog::{describes, mysql_indexes};
use crate::db::dialect::Dialect;
use crate::db::mysql::literal;
use crate::db::row::Row;
use crate::db::statement::{script, verbatim};
use crate::db::store::Store;
use crate::error::Error;
use crate::existing::layout::Column;
use crate::existing::row::IdKind;
use crate::existing::spec::TableSpec;
use crate::existing::sql::rows::as_refusal;
use crate::existing::sql::shape::{Rows, Shape};
use crate::existing::sql::states;
use crate::relay::lease::server;
use crate::relay::rows::{ReadBatch, ReadRequest};
use crate::time::Time;
use crate::wire::outgoing::Position;

enum Zone {
    Fixed(FixedOffset),
    Named(Tz),
}

/// Its expressions are over the table as `e`, and over its blocks as `b`.
pub struct MySqlShape {
    columns: BTreeMap<Column, ColumnType>,
    spec: TableSpec,
    /// The index that finds a row by its id.
    id_index: String,
    zone: Zone,
}

impl MySqlShape {
    pub async fn of(store: &Store, spec: &TableSpec) -> Result<Self, Error> {
        let tables = &spec.tables;
        let columns = format!(
            "SELECT {DESCRIPTION} FROM information_schema.columns WHERE {} ORDER BY ordinal_position",
            describes(tables, "")
        );
        let found: Vec<ColumnType> = store.read(verbatim(columns)).await?.map(ColumnType::read)?;
        let found = Vec::from_iter(
            found
                .into_iter()
                .map(|column| (column.name.clone(), column)),
        );
        let columns = spec.find_columns(&found, str::eq_ignore_ascii_case)?;
        for (&part, found) in &columns {
            let fits = match part {
                Column::Id => found.is_integer() || found.can_hold_uuid(),
                Column::CreatedAt | Column::PublishedAt => found.is_time(),
                Column::Payload => found.can_be_payload(),
                Column::Status => true,
                _ => found.kind != "bit",
            };
            if !fits {
                return Err(spec.wrong_type(&found.name, &found.kind, part));
            }
        }

        let id = spec.column_name(Column::Id).as_str().to_lowercase();
        let indexes = mysql_indexes(store).await?;
        let by_id = indexes
            .into_iter()
            .filter(|(_, parts)| parts.first() == Some(&id));
        let Some((id_index, _)) = by_id.min_by_key(|(name, _)| name != "PRIMARY") else {
            return Err(spec.refusal(&format!(
                "has no index on `{id}`, so each mark would wait for every writer; make it the primary key"
            )));
        };
        let zone = spec.time_zone.as_deref().unwrap_or("UTC");
        let named = zone.parse().map(Zone::Named).ok();
        let zone = named.or(zone.parse().map(Zone::Fixed).ok()).ok_or_else(|| {
            Error::Config(format!(
                "{zone:?} is no time zone; give a name such as Asia/Seoul, or an offset such as +09:00"
            ))
        })?;
        Ok(Self {
            columns,
            spec: spec.clone(),
            id_index,
            zone,
        })
    }

    /// `of` has found each column that is in use.
    fn column(&self, column: Column) -> &ColumnType {
        &self.columns[&column]
    }

    fn created_at(&self) -> Option<&ColumnType> {
        self.columns.get(&Column::CreatedAt)
    }

    /// The columns by which rows are sent.
    fn order_columns(&self) -> Vec<&ColumnType> {
        let time = self.created_at().filter(|_| self.id_kind() == IdKind::Uuid);
        time.into_iter().chain([self.column(Column::Id)]).collect()
    }

    /// This moment as the writers would put it in the column. A `DATETIME` holds their wall clock,
    /// and a new server knows no zone by name.
    fn now_in(&self, column: &ColumnType) -> String {
        match column.kind == "timestamp" {
            true => "NOW(6)".to_owned(),
            false => format!(
                "UTC_TIMESTAMP(6) + INTERVAL {} SECOND",
                self.offset(column, Utc::now())
            ),
        }
    }

    /// By how many seconds the column's clock was ahead of UTC. A `TIMESTAMP` is read in UTC.
    fn offset(&self, column: &ColumnType, time: Time) -> i32 {
        match self.zone {
            _ if column.kind == "timestamp" => 0,
            Zone::Fixed(offset) => offset.local_minus_utc(),
            Zone::Named(zone) => time.with_timezone(&zone).offset().fix().local_minus_utc(),
        }
    }

    /// The number of a row's [`Position`]. A row with no time sorts first, as it does in `order`.
    fn number(&self) -> String {
        match self.id_kind() {
            IdKind::Serial => self.column(Column::Id).sql(),
            IdKind::Uuid => format!(
                "COALESCE({}, -9000000000000000000)",
                self.microseconds(Column::CreatedAt)
            ),
        }
    }
}

#[async_trait]
impl Shape for MySqlShape {
    fn id_kind(&self) -> IdKind {
        match self.column(Column::Id).is_integer() {
            true => IdKind::Serial,
            false => IdKind::Uuid,
        }
    }

    fn has_id(&self, row: &Position) -> String {
        let (id, text) = (self.column(Column::Id), self.id_kind().text(row));
        let [lower, upper] = [text.clone(), text.to_uppercase()]
            .map(|text| id.id_from_text(&format!("'{text}'"), self.spec.swapped_uuids));
        format!("{} IN ({lower}, {upper})", id.sql())
    }

    fn equals(&self, column: Column, text: &str) -> String {
        format!("{} = {}", self.text(column), literal(&text.into()))
    }

    fn is_before(&self, column: Column, time: Time) -> String {
        let offset = self
            .columns
            .get(&column)
            .map_or(0, |column| self.offset(column, time));
        let clock = time.timestamp_micros() + i64::from(offset) * 1_000_000;
        format!("{} < {clock}", self.microseconds(column))
    }

    fn text(&self, column: Column) -> String {
        self.column(column).as_text(self.spec.swapped_uuids)
    }

    fn selection(&self) -> String {
        let keys = [Column::PartitionKey, Column::AggregateId].into_iter();
        let keys = keys
            .filter(|key| self.spec.has(*key))
            .map(|key| self.text(key));
        let [kind, aggregate] =
            [Column::AggregateType, Column::AggregateId].map(|column| self.valid_text(column));
        format!(
            "{} AS outbox_number, {} AS outbox_id, {kind} AS outbox_kind, {aggregate} AS outbox_aggregate,
             {} AS outbox_type, {} AS outbox_event_id, COALESCE({}) AS outbox_key, {} AS outbox_payload",
            self.number(),
            self.text(Column::Id),
            self.text(Column::EventType),
            self.text(Column::EventId),
            Vec::from_iter(keys).join(", "),
            self.text(Column::Payload),
        )
    }

    fn microseconds(&self, column: Column) -> String {
        let time = self
            .columns
            .get(&column)
            .map_or("NULL".to_owned(), ColumnType::sql);
        format!("TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {time})")
    }

    fn time(&self, column: Column, microseconds: Option<i64>) -> Option<Time> {
        let (column, clock) = (
            self.columns.get(&column)?,
            Time::from_timestamp_micros(microseconds?)?,
        );
        let back =
            |about| clock.checked_sub_signed(TimeDelta::seconds(self.offset(column, about).into()));
        back(back(clock)?)
    }

    fn held(&self, own: &str) -> String {
        let (id, number, [kind, aggregate]) = (
            self.column(Column::Id),
            self.number(),
            [Column::AggregateType, Column::AggregateId].map(|column| self.valid_text(column)),
        );
        let (row, block) = (
            id.sql(),
            id.id_from_text("b.event_id", self.spec.swapped_uuids),
        );
        let blocked = self.spec.tables.qualified("_blocked");
        format!(
            "((SELECT COUNT(*) > 0 FROM {blocked}) AND (
                 SELECT COUNT(*) > 0 FROM {blocked} b WHERE b.aggregate_type = {kind} AND b.aggregate_id = {aggregate}
                   AND ({number} > b.position OR {number} = b.position AND {row} > {block} OR {row} = {block} AND {own})))"
        )
    }

    fn order(&self) -> String {
        Vec::from_iter(self.order_columns().into_iter().map(ColumnType::sql)).join(", ")
    }

    fn among(&self, positions: &[Position]) -> (String, String) {
        let id = self.column(Column::Id);
        let mut ids: Vec<String> = positions
            .iter()
            .map(|each| self.id_kind().text(each))
            .collect();
        // Its collation may tell the two apart.
        if id.kind.ends_with("char") {
            ids.extend(ids.clone().iter().map(|id| id.to_uppercase()));
        }
        let from = format!(
            "JSON_TABLE('{ids:?}', '$[*]' COLUMNS (wanted_id VARCHAR(36) CHARACTER SET ascii PATH '$')) wanted
             STRAIGHT_JOIN {} e FORCE INDEX ({}) ON {} = {}",
            self.spec.tables.qualified(""),
            Dialect::MySql.quote(&self.id_index),
            id.sql(),
            id.id_from_text("wanted.wanted_id", self.spec.swapped_uuids)
        );
        (from, "true".to_owned())
    }

    /// Short enough for the key of a block. Bytes that are not text are given in hexadecimal.
    fn valid_text(&self, column: Column) -> String {
        let length = if column == Column::AggregateId {
            512
        } else {
            256
        };
        let text = self.text(column);
        let valid = format!("COALESCE(CONVERT({text} USING utf8mb4), HEX({text}), '')");
        format!("CAST(LEFT({valid}, {length}) AS BINARY)")
    }

    fn payload_size(&self) -> String {
        format!("LENGTH({})", self.text(Column::Payload))
    }

    fn bytes(&self, row: &Row, index: usize) -> sqlx::Result<Option<Vec<u8>>> {
        row.at(index)
    }

    fn now(&self) -> String {
        self.now_in(self.column(Column::PublishedAt))
    }

    fn greatest_age(&self) -> String {
        let age = |time: &ColumnType| {
            format!(
                "TIMESTAMPDIFF(MICROSECOND, MIN({}), {})",
                time.sql(),
                self.now_in(time)
            )
        };
        self.created_at().map_or("NULL".to_owned(), age)
    }

    async fn read(
        &self,
        rows: Rows<'_>,
        term: i64,
        request: &ReadRequest,
    ) -> sqlx::Result<ReadBatch> {
        let taken = request.taken.iter().map(|each| self.id_kind().text(each));
        let taken: String = taken.map(|id| format!(", '{id}'")).collect();
        // The term is asked for within the read, so that both see one snapshot.
        let read = script(format!(
            "SET @outbox_server = {}; SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
             SELECT {} FROM {}
             WHERE {} AND CAST(LOWER(CONVERT({} USING latin1)) AS BINARY) NOT IN (''{taken}) AND NOT {}
               AND (SELECT term = {term} AND server = @outbox_server FROM {{table_relay}} WHERE id = 1)
             ORDER BY {} LIMIT {}",
            server(Dialect::MySql),
            self.selection(),
            rows.from(),
            states::pending(&self.spec),
            self.text(Column::Id),
            self.held("NOT b.trying"),
            self.order(),
            request.limit
        ));
        let mut batch = ReadBatch::default();
        rows.fill(&mut batch, read, request.limit).await?;
        Ok(batch)
    }

    async fn row_to_try(&self, rows: Rows<'_>) -> Result<Option<Position>, Error> {
        // Another engine than InnoDB would not take the mark back.
        refuse_unsafe(rows.store).await?;
        let (id, pending) = (self.text(Column::Id), states::pending(&self.spec));
        let any = rows.query(format!(
            "SELECT {id} FROM {} WHERE {pending} LIMIT 1",
            rows.from()
        ));
        Ok(rows.positions(any).await.map_err(as_refusal)?.pop())
    }

    async fn checks(&self, rows: Rows<'_>) -> sqlx::Result<Vec<Check>> {
        let state = states::state_column(&self.spec).map(|state| self.column(state));
        let created_at = self.created_at().map(|time| (time, self.now_in(time)));
        Ok(vec![
            checks::index(rows, state, &self.order_columns()).await?,
            checks::times(rows, created_at).await?,
        ])
    }
}
