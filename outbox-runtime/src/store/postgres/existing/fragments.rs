//! The SQL in which the layouts differ.

use sqlx::Postgres;

use crate::model::existing::{Column, Layout, TableSpec};
use crate::store::traits::dialect::Dialect as _;

pub fn quoted(table: &TableSpec, column: Column) -> String {
    Postgres::SYNTAX.quote(table.column_name(column).as_str())
}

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
    pub columns: String,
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
