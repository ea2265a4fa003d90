//! Whether the table is what its layout says, and the SQL in which such tables differ.

use std::collections::BTreeMap;

use chrono::{FixedOffset, Offset as _, Utc};
use chrono_tz::Tz;
use sqlx::MySql;

use super::columns::{ColumnType, DESCRIPTION};
use crate::error::Error;
use crate::model::existing::{Column, Layout, TableSpec};
use crate::model::relay::Position;
use crate::store::connections::Connections;
use crate::store::dialect::Dialect as _;
use crate::store::mysql::checks;
use crate::store::mysql::schema::describes;

enum Zone {
    Fixed(FixedOffset),
    Named(Tz),
}

/// Its expressions are over the table as `e`, and over its blocks as `b`.
pub struct Shape {
    columns: BTreeMap<Column, ColumnType>,
    table: String,
    blocked: String,
    /// The index that finds a row by its id.
    id_index: String,
    layout: Layout,
    swapped: bool,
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
        let names: Vec<_> = found.iter().map(|column| column.name.clone()).collect();
        spec.check_columns(&names, str::eq_ignore_ascii_case)?;
        let typed = |column: &Column| {
            let name = spec.column_name(*column);
            let named = |each: &&ColumnType| each.name.eq_ignore_ascii_case(name.as_str());
            Some((*column, found.iter().find(named)?.clone()))
        };
        let columns: BTreeMap<_, _> = spec.layout.columns().iter().filter_map(typed).collect();
        for (column, found) in &columns {
            let fits = match (column, spec.layout) {
                (Column::Id, Layout::V1) => found.is_integer(),
                (Column::Id, Layout::V2) => found.is_integer() || found.can_hold_uuid(),
                (Column::CreatedAt | Column::PublishedAt, _) => found.is_time(),
                _ => true,
            };
            if !fits {
                return Err(spec.refusal(&format!(
                    "does not have the types of layout {}: `{}` is a {}; check the layout",
                    spec.layout, found.name, found.kind
                )));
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
            table: tables.qualified(""),
            blocked: tables.qualified("_blocked"),
            id_index,
            layout: spec.layout,
            swapped: spec.swapped_uuids,
            zone,
        })
    }

    /// `read` has found each column of the layout.
    pub fn column(&self, column: Column) -> &ColumnType {
        &self.columns[&column]
    }

    pub fn text(&self, column: Column) -> String {
        self.column(column).as_text(self.swapped)
    }

    /// Rows with such an id go in its order, which is finer than that of any clock.
    pub fn has_serial_id(&self) -> bool {
        self.column(Column::Id).is_integer()
    }

    /// The columns by which rows are sent.
    pub fn order(&self) -> &'static [Column] {
        match self.has_serial_id() {
            true => &[Column::Id],
            false => &[Column::CreatedAt, Column::Id],
        }
    }

    /// The column that tells pending rows from others.
    pub fn state(&self) -> &ColumnType {
        self.column(match self.layout {
            Layout::V1 => Column::Status,
            Layout::V2 => Column::PublishedAt,
        })
    }

    pub fn pending(&self) -> String {
        match self.layout {
            Layout::V1 => format!("{} = 'PENDING'", self.state().sql()),
            Layout::V2 => format!("{} IS NULL", self.state().sql()),
        }
    }

    /// The assignments that take a row out of the pending ones.
    pub fn finish(&self, status: &str) -> String {
        let published_at = self.column(Column::PublishedAt);
        let time = format!("{} = {}", published_at.sql(), self.now(published_at));
        match self.layout {
            Layout::V1 => format!("{time}, {} = '{status}'", self.state().sql()),
            Layout::V2 => time,
        }
    }

    /// This moment as the writers would put it in the column. A `DATETIME` holds their wall clock,
    /// and a new server knows no zone by name.
    pub fn now(&self, column: &ColumnType) -> String {
        let offset = match self.zone {
            _ if column.kind == "timestamp" => return "NOW(6)".to_owned(),
            Zone::Fixed(offset) => offset,
            Zone::Named(zone) => Utc::now().with_timezone(&zone).offset().fix(),
        };
        let seconds = offset.local_minus_utc();
        format!("UTC_TIMESTAMP(6) + INTERVAL {seconds} SECOND")
    }

    /// The number of a row's [`Position`]. A row with no time sorts first, as it does in `order`.
    pub fn number(&self) -> String {
        match self.has_serial_id() {
            true => self.column(Column::Id).sql(),
            false => format!(
                "COALESCE(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {}), -9000000000000000000)",
                self.column(Column::CreatedAt).sql()
            ),
        }
    }

    /// The row's id as text, in lower case.
    pub fn id_of(&self, position: &Position) -> String {
        match self.has_serial_id() {
            true => position.number.to_string(),
            false => position.tie.to_string(),
        }
    }

    /// Those rows, as `e`. Each is looked up, so that no other row is locked.
    pub fn rows(&self, positions: &[Position]) -> String {
        let id = self.column(Column::Id);
        let mut ids: Vec<String> = positions.iter().map(|each| self.id_of(each)).collect();
        // Its collation may tell the two apart.
        if id.kind.ends_with("char") {
            ids.extend(ids.clone().iter().map(|id| id.to_uppercase()));
        }
        format!(
            "JSON_TABLE('{ids:?}', '$[*]' COLUMNS (wanted_id VARCHAR(36) CHARACTER SET ascii PATH '$')) wanted
             STRAIGHT_JOIN {} e FORCE INDEX ({}) ON {} = {}",
            self.table,
            MySql::SYNTAX.quote(&self.id_index),
            id.sql(),
            id.id_from_text("wanted.wanted_id", self.swapped)
        )
    }

    /// The aggregate's type and id, as text that fits the key of a block.
    pub fn aggregate(&self) -> [String; 2] {
        [(Column::AggregateType, 256), (Column::AggregateId, 512)].map(|(column, length)| {
            let text = self.text(column);
            let valid = format!("COALESCE(CONVERT({text} USING utf8mb4), HEX({text}), '')");
            format!("CAST(LEFT({valid}, {length}) AS BINARY)")
        })
    }

    /// The row is kept from the relay by a block. It cannot be flagged, so each is looked up. A
    /// block's own event counts as `own` says.
    pub fn held(&self, own: &str) -> String {
        let (id, number, [kind, aggregate]) =
            (self.column(Column::Id), self.number(), self.aggregate());
        let (row, block) = (id.sql(), id.id_from_text("b.event_id", self.swapped));
        let blocked = &self.blocked;
        format!(
            "((SELECT COUNT(*) > 0 FROM {blocked}) AND (
                 SELECT COUNT(*) > 0 FROM {blocked} b WHERE b.aggregate_type = {kind} AND b.aggregate_id = {aggregate}
                   AND ({number} > b.position OR {number} = b.position AND {row} > {block} OR {row} = {block} AND {own})))"
        )
    }
}
