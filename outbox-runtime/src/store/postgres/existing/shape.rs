//! The SQL in which such tables differ.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

use super::columns::ColumnType;
use crate::model::existing::layout::Column;
use crate::model::existing::row::IdKind;
use crate::model::existing::spec::TableSpec;
use crate::model::relay::Position;
use crate::model::time::Time;
use crate::store::existing::states;
use crate::store::postgres::array::array_literal;
use crate::store::traits::existing::Conditions;

/// Matches bytes that are UTF-8, in a database where each byte is a character.
const VALID_UTF8: &str = r"E'^([\\x01-\\x7f]|[\\xc2-\\xdf][\\x80-\\xbf]|(\\xe0[\\xa0-\\xbf]|\\xed[\\x80-\\x9f]|[\\xe1-\\xec\\xee\\xef][\\x80-\\xbf]|(\\xf0[\\x90-\\xbf]|\\xf4[\\x80-\\x8f]|[\\xf1-\\xf3][\\x80-\\xbf])[\\x80-\\xbf])[\\x80-\\xbf])*$'";

/// The id of the transaction that wrote the row, which is stored in 32 bits, in the 64 that never wrap.
const WRITER: &str = "((SELECT txid_snapshot_xmax(txid_current_snapshot()))
    - (((SELECT txid_snapshot_xmax(txid_current_snapshot())) - e.xmin::text::bigint) & 4294967295))";

/// Its expressions are over the table as `e`, and over its blocks as `b`.
pub struct Shape {
    spec: TableSpec,
    columns: BTreeMap<Column, ColumnType>,
}

impl Shape {
    pub fn new(spec: TableSpec, columns: BTreeMap<Column, ColumnType>) -> Self {
        Self { spec, columns }
    }

    fn is(&self, column: Column, test: fn(&ColumnType) -> bool) -> bool {
        self.columns.get(&column).is_some_and(test)
    }

    pub fn column(&self, column: Column) -> String {
        format!("e.{}", states::quoted(&self.spec, column))
    }

    /// A database in SQL_ASCII may hold any bytes, and only escaped can they name a block.
    pub fn text(&self, column: Column) -> String {
        let text = format!("coalesce({}::text, '')", self.column(column));
        format!(
            "CASE WHEN (SELECT getdatabaseencoding() = 'SQL_ASCII') AND {text} !~ {VALID_UTF8}
                  THEN encode(convert_to({text}, 'SQL_ASCII'), 'escape') ELSE {text} END"
        )
    }

    /// NULL where the table has no such time.
    pub fn time(&self, column: Column) -> String {
        match self.is(column, ColumnType::is_time) {
            true => self.column(column),
            false => "NULL::timestamptz".to_owned(),
        }
    }

    /// Since 1970. No time at all is last, as it sorts.
    pub fn microseconds(&self, column: Column) -> String {
        let time = self.time(column);
        format!(
            "CASE WHEN {time} = '-infinity' THEN -9e18::bigint
                  WHEN isfinite({time}) THEN (extract(epoch FROM {time}) * 1000000)::bigint
                  WHEN {time} IS NULL THEN 9.1e18::bigint ELSE 9e18::bigint END"
        )
    }

    pub fn has_binary_payload(&self) -> bool {
        self.is(Column::Payload, |payload| payload.kind == "bytea")
    }

    pub fn payload(&self) -> String {
        let kind = if self.has_binary_payload() {
            "bytea"
        } else {
            "text"
        };
        format!("{}::{kind}", self.column(Column::Payload))
    }

    fn is_stored(&self) -> bool {
        self.is(Column::Id, |id| id.is_stored)
    }

    /// The column by which rows are sent, if there is one.
    pub fn order_column(&self) -> Option<Column> {
        match self.id_kind() {
            IdKind::Serial => Some(Column::Id),
            IdKind::Uuid => self
                .spec
                .has(Column::CreatedAt)
                .then_some(Column::CreatedAt),
        }
    }

    /// The number of a row's [`Position`].
    pub fn number(&self) -> String {
        match self.order_column() {
            Some(Column::Id) => format!("{}::bigint", self.column(Column::Id)),
            Some(time) => self.microseconds(time),
            None if self.is_stored() => WRITER.to_owned(),
            None => "0::bigint".to_owned(),
        }
    }

    /// Rows of one time go in the order in which they were written. `cmin` counts a transaction's
    /// statements, and `ctid` follows the rows of one. A coarse clock also gives one time to several
    /// transactions; otherwise their ids are left out, since those of savepoints are not in order.
    pub fn order(&self) -> String {
        let (id, number) = (self.column(Column::Id), self.number());
        let written = "e.cmin::text::bigint, e.ctid";
        match (self.order_column(), self.is_stored()) {
            (Some(Column::Id), _) | (None, false) => id,
            (Some(time), false) => format!("{}, {id}", self.column(time)),
            (Some(time), true) => format!(
                "{}, CASE WHEN {number} % 1000 = 0 THEN {WRITER} END, {written}",
                self.column(time)
            ),
            (None, true) => format!("{number}, {written}"),
        }
    }

    /// What `Table::row` reads. Without `contents`, only what names a row and its aggregate.
    pub fn selection(&self, contents: bool) -> String {
        let as_text = |column| format!("{}::text", self.column(column));
        let keys = [Column::PartitionKey, Column::AggregateId].into_iter();
        let keys: Vec<_> = keys
            .filter(|key| self.spec.has(*key))
            .map(as_text)
            .collect();
        let contents = match contents {
            true => format!(
                "{}, coalesce({}), {}",
                as_text(Column::EventId),
                keys.join(", "),
                self.payload()
            ),
            false => "NULL, NULL, NULL".to_owned(),
        };
        format!(
            "{} AS outbox_number, {} AS outbox_id, {}, {}, {}, {contents}",
            self.number(),
            as_text(Column::Id),
            self.text(Column::AggregateType),
            self.text(Column::AggregateId),
            self.text(Column::EventType),
        )
    }

    fn id_type(&self) -> &str {
        match self.columns.get(&Column::Id) {
            Some(id) if id.is_number() => "bigint",
            Some(id) if id.kind == "bpchar" => "bpchar",
            Some(id) if id.is_text() => "text",
            _ => "uuid",
        }
    }

    /// The rows' ids as an SQL array. They are numbers or UUIDs, so nothing needs quoting.
    pub fn ids<'a>(&self, rows: impl IntoIterator<Item = &'a Position>) -> String {
        let mut ids = Vec::from_iter(rows.into_iter().map(|row| self.id_kind().text(row)));
        if self.is(Column::Id, ColumnType::is_text) {
            ids.extend(ids.clone().iter().map(|id| id.to_uppercase()));
        }
        array_literal(ids, self.id_type())
    }

    pub fn is_among(&self, rows: &[Position]) -> String {
        format!("{} = ANY ({})", self.column(Column::Id), self.ids(rows))
    }

    /// The row is kept from the relay by a block. It cannot be flagged, so each is looked up. A
    /// block's own event counts as `own` says.
    pub fn held(&self, own: &str) -> String {
        let (id, number) = (self.column(Column::Id), self.number());
        let (table, blocked) = (
            self.spec.tables.qualified(""),
            self.spec.tables.qualified("_blocked"),
        );
        let blocking = format!("b.event_id::{}", self.id_type());
        // To correct a row is to write it anew, and those of its time must still wait for it.
        let is_earlier = match self.id_kind() == IdKind::Uuid && self.is_stored() {
            true => format!(
                "EXISTS (SELECT FROM {table} o WHERE o.{} = {blocking} AND o.xmin = e.xmin
                     AND (e.cmin::text::bigint, e.ctid) < (o.cmin::text::bigint, o.ctid))",
                states::quoted(&self.spec, Column::Id)
            ),
            false => format!("{id} < {blocking}"),
        };
        format!(
            "EXISTS (SELECT FROM {blocked} b WHERE b.aggregate_type = {} AND b.aggregate_id = {}
                 AND CASE WHEN {id}::text = b.event_id THEN {own}
                          WHEN {number} = b.position THEN NOT {is_earlier} ELSE {number} > b.position END)",
            self.text(Column::AggregateType),
            self.text(Column::AggregateId),
        )
    }
}

impl Conditions for Shape {
    fn id_kind(&self) -> IdKind {
        match self.is(Column::Id, ColumnType::is_number) {
            true => IdKind::Serial,
            false => IdKind::Uuid,
        }
    }

    fn has_id(&self, row: &Position) -> String {
        self.is_among(&[*row])
    }

    fn equals(&self, column: Column, text: &str) -> String {
        let (column, text) = (self.column(column), BASE64_STANDARD.encode(text));
        format!(
            "{column}::text = convert_from(decode('{text}', 'base64'), 'UTF8') COLLATE \"default\""
        )
    }

    fn is_before(&self, column: Column, time: Time) -> String {
        format!(
            "{} < {}",
            self.microseconds(column),
            time.timestamp_micros()
        )
    }

    fn is_blocked(&self) -> String {
        self.held("true")
    }
}
