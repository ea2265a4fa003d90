//! The SQL in which the layouts differ.

use sqlx::Postgres;

use crate::model::existing::{Column, Layout, TableSpec};
use crate::store::dialect::Dialect as _;

pub fn quoted(table: &TableSpec, column: Column) -> String {
    Postgres::SYNTAX.quote(table.column_name(column).as_str())
}

/// Matches bytes that are UTF-8, in a database where each byte is a character.
const VALID_UTF8: &str = r"E'^([\\x01-\\x7f]|[\\xc2-\\xdf][\\x80-\\xbf]|(\\xe0[\\xa0-\\xbf]|\\xed[\\x80-\\x9f]|[\\xe1-\\xec\\xee\\xef][\\x80-\\xbf]|(\\xf0[\\x90-\\xbf]|\\xf4[\\x80-\\x8f]|[\\xf1-\\xf3][\\x80-\\xbf])[\\x80-\\xbf])[\\x80-\\xbf])*$'";

/// Expressions over the table as `e`, and over its blocks as `b`.
pub struct Fragments {
    pub id: String,
    pub id_type: &'static str,
    pub pending: String,
    pub order: String,
    /// The number of a row's [`Position`].
    pub number: String,
    /// The row's aggregate is that of the block.
    pub same_aggregate: String,
    /// The row comes after the block's event.
    pub after_block: String,
    pub event_type: String,
    pub columns: String,
    /// Of those, only what names a row that holds bad text, and its aggregate.
    pub columns_of_bad_text: String,
}

impl Fragments {
    /// The row is kept from the relay by a block. It cannot be flagged, so each is looked up.
    pub fn held(&self) -> String {
        let Self {
            id,
            same_aggregate,
            after_block,
            ..
        } = self;
        format!(
            "EXISTS (SELECT FROM {{table_blocked}} b WHERE {same_aggregate}
                 AND ({after_block} OR {id}::text = b.event_id AND NOT b.trying))"
        )
    }

    pub fn new(table: &TableSpec) -> Self {
        let column = |column| format!("e.{}", quoted(table, column));
        // A database in SQL_ASCII may hold any bytes, and only escaped can they name a block.
        let text = |which| {
            let text = format!("coalesce({}::text, '')", column(which));
            format!(
                "CASE WHEN (SELECT getdatabaseencoding() = 'SQL_ASCII') AND {text} !~ {VALID_UTF8}
                      THEN encode(convert_to({text}, 'SQL_ASCII'), 'escape') ELSE {text} END"
            )
        };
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
            columns_of_bad_text: format!(
                "{number}, {id}::text, NULL::text, {kind}, {aggregate}, {}, NULL::text, NULL::text",
                text(Column::EventType)
            ),
            event_type: text(Column::EventType),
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
