//! The SQL in which such tables differ.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::checks;
use super::columns;
use super::columns::ColumnType;
use super::read;
use super::read::Spans;
use crate::admin::views::Check;
use crate::db::errors::has_code;
use crate::db::row::Row;
use crate::db::store::Store;
use crate::db::value::array_literal;
use crate::error::Error;
use crate::existing::layout::Column;
use crate::existing::row::IdKind;
use crate::existing::spec::TableSpec;
use crate::existing::sql::shape::{Rows, Shape};
use crate::existing::sql::states;
use crate::relay::rows::{ReadBatch, ReadRequest};
use crate::time::Time;
use crate::wire::outgoing::Position;

/// Matches bytes that are UTF-8, in a database where each byte is a character.
const VALID_UTF8: &str = r"E'^([\\x01-\\x7f]|[\\xc2-\\xdf][\\x80-\\xbf]|(\\xe0[\\xa0-\\xbf]|\\xed[\\x80-\\x9f]|[\\xe1-\\xec\\xee\\xef][\\x80-\\xbf]|(\\xf0[\\x90-\\xbf]|\\xf4[\\x80-\\x8f]|[\\xf1-\\xf3][\\x80-\\xbf])[\\x80-\\xbf])[\\x80-\\xbf])*$'";

/// The id of the transaction that wrote the row, which is stored in 32 bits, in the 64 that never wrap.
const WRITER: &str = "((SELECT txid_snapshot_xmax(txid_current_snapshot()))
    - (((SELECT txid_snapshot_xmax(txid_current_snapshot())) - e.xmin::text::bigint) & 4294967295))";

/// Its expressions are over the table as `e`, and over its blocks as `b`.
pub struct PostgresShape {
    spec: TableSpec,
    columns: BTreeMap<Column, ColumnType>,
    spans: Spans,
    rows_read: AtomicU64,
}

impl PostgresShape {
    pub async fn of(store: &Store, spec: &TableSpec) -> Result<Self, Error> {
        if spec.time_zone.is_some() || spec.swapped_uuids {
            return Err(Error::Config(
                "a time zone and swapped UUIDs mean nothing on PostgreSQL; leave them out"
                    .to_owned(),
            ));
        }
        let shape = Self {
            spec: spec.clone(),
            columns: columns::read(store, spec).await?,
            spans: Spans::default(),
            rows_read: AtomicU64::new(0),
        };
        // Only the database can say whether the status column has the pending value.
        let (rows, none) = (
            Rows {
                store,
                spec,
                shape: &shape,
            },
            states::pending(spec) + " LIMIT 0",
        );
        match rows.select(&shape.selection(), &none).await {
            Err(error) if has_code(&error, &["428", "22"]) => Err(spec.refusal(&format!(
                "does not have the types of layout {}: {}; check the layout, and --pending-status",
                spec.layout,
                error
                    .as_database_error()
                    .map_or("", |error| error.message())
            ))),
            outcome => Ok(outcome.map(|_| shape)?),
        }
    }

    fn is(&self, column: Column, test: fn(&ColumnType) -> bool) -> bool {
        self.columns.get(&column).is_some_and(test)
    }

    fn column(&self, column: Column) -> String {
        format!("e.{}", states::quoted(&self.spec, column))
    }

    /// NULL where the table has no such time.
    fn time_of(&self, column: Column) -> String {
        match self.is(column, ColumnType::is_time) {
            true => self.column(column),
            false => "NULL::timestamptz".to_owned(),
        }
    }

    fn has_binary_payload(&self) -> bool {
        self.is(Column::Payload, |payload| payload.kind == "bytea")
    }

    fn payload(&self) -> String {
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
    fn order_column(&self) -> Option<Column> {
        match self.id_kind() {
            IdKind::Serial => Some(Column::Id),
            IdKind::Uuid => self
                .spec
                .has(Column::CreatedAt)
                .then_some(Column::CreatedAt),
        }
    }

    /// The number of a row's [`Position`].
    fn number(&self) -> String {
        match self.order_column() {
            Some(Column::Id) => format!("{}::bigint", self.column(Column::Id)),
            Some(time) => self.microseconds(time),
            None if self.is_stored() => WRITER.to_owned(),
            None => "0::bigint".to_owned(),
        }
    }

    /// Without `contents`, only what names a row and its aggregate.
    fn selection_with(&self, contents: bool) -> String {
        let as_text = |column| self.text(column);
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
            self.valid_text(Column::AggregateType),
            self.valid_text(Column::AggregateId),
            self.valid_text(Column::EventType),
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
    fn ids<'a>(&self, rows: impl IntoIterator<Item = &'a Position>) -> String {
        let mut ids = Vec::from_iter(rows.into_iter().map(|row| self.id_kind().text(row)));
        if self.is(Column::Id, ColumnType::is_text) {
            ids.extend(ids.clone().iter().map(|id| id.to_uppercase()));
        }
        array_literal(ids, self.id_type())
    }

    fn is_among(&self, rows: &[Position]) -> String {
        format!("{} = ANY ({})", self.column(Column::Id), self.ids(rows))
    }
}

#[async_trait]
impl Shape for PostgresShape {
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

    /// A database in SQL_ASCII may hold any bytes, and only escaped can they name a block.
    fn valid_text(&self, column: Column) -> String {
        let text = format!("coalesce({}::text, '')", self.column(column));
        format!(
            "CASE WHEN (SELECT getdatabaseencoding() = 'SQL_ASCII') AND {text} !~ {VALID_UTF8}
                  THEN encode(convert_to({text}, 'SQL_ASCII'), 'escape') ELSE {text} END"
        )
    }

    /// No time at all is last, as it sorts.
    fn microseconds(&self, column: Column) -> String {
        let time = self.time_of(column);
        format!(
            "CASE WHEN {time} = '-infinity' THEN -9e18::bigint
                  WHEN isfinite({time}) THEN (extract(epoch FROM {time}) * 1000000)::bigint
                  WHEN {time} IS NULL THEN 9.1e18::bigint ELSE 9e18::bigint END"
        )
    }

    /// Rows of one time go in the order in which they were written. `cmin` counts a transaction's
    /// statements, and `ctid` follows the rows of one. A coarse clock also gives one time to several
    /// transactions; otherwise their ids are left out, since those of savepoints are not in order.
    fn order(&self) -> String {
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

    fn held(&self, own: &str) -> String {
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
            self.valid_text(Column::AggregateType),
            self.valid_text(Column::AggregateId),
        )
    }

    fn text(&self, column: Column) -> String {
        format!("{}::text", self.column(column))
    }

    fn payload_size(&self) -> String {
        format!("octet_length({})", self.payload())
    }

    fn selection(&self) -> String {
        self.selection_with(true)
    }

    fn bytes(&self, row: &Row, index: usize) -> sqlx::Result<Option<Vec<u8>>> {
        match index == 7 && self.has_binary_payload() {
            true => row.at(index),
            false => Ok(row.at::<Option<String>>(index)?.map(String::into_bytes)),
        }
    }

    fn next_rank(&self) -> u64 {
        match self.id_kind() {
            IdKind::Serial => 0,
            IdKind::Uuid => self.rows_read.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// What stands for no time lies beyond any.
    fn time(&self, _: Column, microseconds: Option<i64>) -> Option<Time> {
        Time::from_timestamp_micros(microseconds?)
    }

    fn now(&self) -> String {
        "now()".to_owned()
    }

    fn greatest_age(&self) -> String {
        let time = self.time_of(Column::CreatedAt);
        format!(
            "(extract(epoch FROM now() - min({time}) FILTER (WHERE isfinite({time}))) * 1000000)::bigint"
        )
    }

    fn among(&self, rows: &[Position]) -> (String, String) {
        (
            format!("{} e", self.spec.tables.qualified("")),
            self.is_among(rows),
        )
    }

    async fn read(
        &self,
        rows: Rows<'_>,
        term: i64,
        request: &ReadRequest,
    ) -> sqlx::Result<ReadBatch> {
        let id = self.column(Column::Id);
        let sendable = format!(
            "FROM {} WHERE {} AND {id} <> ALL ({}) AND NOT {} AND {{leads}}",
            rows.from(),
            states::pending(&self.spec),
            self.ids(&request.taken),
            self.held("NOT b.trying"),
        );
        let read = read::Read {
            rows,
            term,
            limit: request.limit,
            without_contents: self.selection_with(false),
        };
        match self.id_kind() == IdKind::Uuid || self.spec.deletes_sent_rows() {
            true => read.fetch(&sendable).await,
            false => read.fetch_in_spans(&self.spans, &id, &sendable).await,
        }
    }

    fn start_over(&self) {
        self.spans.lock().take();
    }

    async fn refuse_hidden_rows(&self, rows: Rows<'_>) -> Result<(), Error> {
        checks::refuse_hidden_rows(rows).await
    }

    async fn row_to_try(&self, rows: Rows<'_>) -> Result<Option<Position>, Error> {
        checks::row_to_try(rows).await
    }

    async fn checks(&self, rows: Rows<'_>) -> sqlx::Result<Vec<Check>> {
        Ok(vec![checks::index(rows, self.order_column()).await?])
    }
}
