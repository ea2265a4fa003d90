//! Whether the table is what its layout says, and the SQL in which such tables differ.

use std::collections::BTreeMap;

use chrono::{FixedOffset, Offset as _, TimeDelta, Utc};
use chrono_tz::Tz;
use sqlx::MySql;

use super::columns::{ColumnType, DESCRIPTION};
use crate::error::Error;
use crate::model::existing::layout::Column;
use crate::model::existing::row::IdKind;
use crate::model::existing::spec::TableSpec;
use crate::model::outbox_views::EventState;
use crate::model::relay::Position;
use crate::model::time::Time;
use crate::store::connections::Connections;
use crate::store::dialect::Dialect as _;
use crate::store::existing::states;
use crate::store::mysql::checks;
use crate::store::mysql::literal::Literal as _;
use crate::store::mysql::schema::describes;
use crate::store::traits::existing::Conditions;

enum Zone {
    Fixed(FixedOffset),
    Named(Tz),
}

/// Its expressions are over the table as `e`, and over its blocks as `b`.
pub struct Shape {
    columns: BTreeMap<Column, ColumnType>,
    spec: TableSpec,
    /// The index that finds a row by its id.
    id_index: String,
    zone: Zone,
}

impl Shape {
    pub async fn read(connections: &Connections<MySql>, spec: &TableSpec) -> Result<Self, Error> {
        let tables = &spec.tables;
        let sql = format!(
            "SELECT {DESCRIPTION} FROM information_schema.columns WHERE {} ORDER BY ordinal_position",
            describes(tables, "")
        );
        let found: Vec<ColumnType> = connections.select(sql).await?.map(ColumnType::read)?;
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
        let indexes = checks::indexes(connections, tables).await?;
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

    /// `read` has found each column that is in use.
    pub fn column(&self, column: Column) -> &ColumnType {
        &self.columns[&column]
    }

    pub fn text(&self, column: Column) -> String {
        self.column(column).as_text(self.spec.swapped_uuids)
    }

    pub fn created_at(&self) -> Option<&ColumnType> {
        self.columns.get(&Column::CreatedAt)
    }

    /// The columns by which rows are sent.
    pub fn order(&self) -> Vec<&ColumnType> {
        let time = self.created_at().filter(|_| self.id_kind() == IdKind::Uuid);
        time.into_iter().chain([self.column(Column::Id)]).collect()
    }

    pub fn order_by(&self) -> String {
        Vec::from_iter(self.order().into_iter().map(ColumnType::sql)).join(", ")
    }

    /// What `Table::row` reads.
    pub fn selection(&self) -> String {
        let keys = [Column::PartitionKey, Column::AggregateId].into_iter();
        let keys = keys
            .filter(|key| self.spec.has(*key))
            .map(|key| self.text(key));
        let [kind, aggregate] = self.aggregate();
        format!(
            "{} AS outbox_number, {} AS outbox_id, {} AS outbox_event_id, {kind} AS outbox_kind, {aggregate} AS outbox_aggregate,
             {} AS outbox_type, COALESCE({}) AS outbox_key, {} AS outbox_payload",
            self.number(),
            self.text(Column::Id),
            self.text(Column::EventId),
            self.text(Column::EventType),
            Vec::from_iter(keys).join(", "),
            self.text(Column::Payload),
        )
    }

    /// The statement that takes those of the rows which meet the condition out of the pending ones.
    pub fn finish(&self, positions: &[Position], state: EventState, condition: &str) -> String {
        let (rows, pending) = (self.rows(positions), states::pending(&self.spec));
        let change = match self.columns.get(&Column::PublishedAt) {
            Some(time) => format!(
                "UPDATE {rows} SET {}",
                states::assignments(&self.spec, state, &self.now(time))
            ),
            None => format!("DELETE e FROM {rows}"),
        };
        format!("{change} WHERE {pending} AND ({condition})")
    }

    /// This moment as the writers would put it in the column. A `DATETIME` holds their wall clock,
    /// and a new server knows no zone by name.
    pub fn now(&self, column: &ColumnType) -> String {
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

    /// Since 1970, on the column's own clock.
    pub fn microseconds(&self, column: Column) -> String {
        let time = self
            .columns
            .get(&column)
            .map_or("NULL".to_owned(), ColumnType::sql);
        format!("TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {time})")
    }

    /// The moment that [`Self::microseconds`] stands for.
    pub fn time(&self, column: Column, microseconds: Option<i64>) -> Option<Time> {
        let (column, clock) = (
            self.columns.get(&column)?,
            Time::from_timestamp_micros(microseconds?)?,
        );
        let back =
            |about| clock.checked_sub_signed(TimeDelta::seconds(self.offset(column, about).into()));
        back(back(clock)?)
    }

    /// The number of a row's [`Position`]. A row with no time sorts first, as it does in `order`.
    pub fn number(&self) -> String {
        match self.id_kind() {
            IdKind::Serial => self.column(Column::Id).sql(),
            IdKind::Uuid => format!(
                "COALESCE({}, -9000000000000000000)",
                self.microseconds(Column::CreatedAt)
            ),
        }
    }

    /// Those rows, as `e`. Each is looked up, so that no other row is locked.
    pub fn rows(&self, positions: &[Position]) -> String {
        let id = self.column(Column::Id);
        let mut ids: Vec<String> = positions
            .iter()
            .map(|each| self.id_kind().text(each))
            .collect();
        // Its collation may tell the two apart.
        if id.kind.ends_with("char") {
            ids.extend(ids.clone().iter().map(|id| id.to_uppercase()));
        }
        format!(
            "JSON_TABLE('{ids:?}', '$[*]' COLUMNS (wanted_id VARCHAR(36) CHARACTER SET ascii PATH '$')) wanted
             STRAIGHT_JOIN {} e FORCE INDEX ({}) ON {} = {}",
            self.spec.tables.qualified(""),
            MySql::SYNTAX.quote(&self.id_index),
            id.sql(),
            id.id_from_text("wanted.wanted_id", self.spec.swapped_uuids)
        )
    }

    /// The aggregate's type and id, as text that fits the key of a block.
    pub fn aggregate(&self) -> [String; 2] {
        [
            self.valid_text(Column::AggregateType, 256),
            self.valid_text(Column::AggregateId, 512),
        ]
    }

    /// Up to `length` characters. Bytes that are not text are given in hexadecimal.
    pub fn valid_text(&self, column: Column, length: usize) -> String {
        let text = self.text(column);
        let valid = format!("COALESCE(CONVERT({text} USING utf8mb4), HEX({text}), '')");
        format!("CAST(LEFT({valid}, {length}) AS BINARY)")
    }

    /// The row is kept from the relay by a block. It cannot be flagged, so each is looked up. A
    /// block's own event counts as `own` says.
    pub fn held(&self, own: &str) -> String {
        let (id, number, [kind, aggregate]) =
            (self.column(Column::Id), self.number(), self.aggregate());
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
}

impl Conditions for Shape {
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
        format!("{} = {}", self.text(column), text.sql())
    }

    fn is_before(&self, column: Column, time: Time) -> String {
        let offset = self
            .columns
            .get(&column)
            .map_or(0, |column| self.offset(column, time));
        let clock = time.timestamp_micros() + i64::from(offset) * 1_000_000;
        format!("{} < {clock}", self.microseconds(column))
    }

    fn is_blocked(&self) -> String {
        self.held("true")
    }
}
