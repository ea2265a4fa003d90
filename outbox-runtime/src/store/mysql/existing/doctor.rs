//! What `doctor` looks at in an existing table.

use std::collections::BTreeMap;

use sqlx::MySql;

use super::shape::Shape;
use crate::model::existing::Column;
use crate::model::outbox_views::Check;
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::dialect::Dialect as _;
use crate::store::mysql::checks;
use crate::store::rows::column::{get, unsigned};

/// Each event type that is pending, with the size of its largest payload.
pub async fn pending_types(
    connections: &Connections<MySql>,
    tables: &TableNames,
    shape: &Shape,
) -> sqlx::Result<BTreeMap<String, u64>> {
    let sql = format!(
        "SELECT COALESCE({}, '') AS outbox_type, COALESCE(MAX(LENGTH({})), 0) AS outbox_bytes
         FROM {} e WHERE {} GROUP BY 1",
        shape.text(Column::EventType),
        shape.text(Column::Payload),
        tables.qualified(""),
        shape.pending()
    );
    let answer = connections.select(sql).await?;
    answer.map(|row| Ok((get(row, "outbox_type")?, unsigned(row, "outbox_bytes")?)))
}

pub async fn index(
    connections: &Connections<MySql>,
    tables: &TableNames,
    shape: &Shape,
) -> sqlx::Result<Check> {
    let state = &shape.state().name;
    let indexes = checks::indexes(connections, tables).await?;
    let indexed = (indexes.values()).any(|parts| parts.first() == Some(&state.to_lowercase()));
    let order = shape.order().iter().map(|each| &shape.column(*each).name);
    let parts = std::iter::once(state).chain(order);
    let problem = format!(
        "there is none, so each poll reads the whole table; run: CREATE INDEX pending ON {} ({})",
        tables.qualified(""),
        Vec::from_iter(parts.map(|name| MySql::SYNTAX.quote(name))).join(", ")
    );
    Ok(Check::new("pending index", (!indexed).then_some(problem)))
}

pub async fn times(
    connections: &Connections<MySql>,
    tables: &TableNames,
    shape: &Shape,
) -> sqlx::Result<Check> {
    let (table, created_at) = (tables.qualified(""), shape.column(Column::CreatedAt));
    let name = &created_at.name;
    let future = format!(
        "SELECT 1 FROM {table} e WHERE {} AND {} > {} + INTERVAL 10 MINUTE LIMIT 1",
        shape.pending(),
        created_at.sql(),
        shape.now(created_at)
    );
    let problem = if !shape.has_serial_id() && created_at.digits == Some(0) {
        Some(format!(
            "`{name}` holds whole seconds, so an aggregate's events of one second go in the order of their ids; give it six digits, as in DATETIME(6)"
        ))
    } else if !connections.select(future).await?.rows.is_empty() {
        Some(format!(
            "`{name}` of a pending event lies in the future, so ages and marks are wrong; name the writers' zone with --time-zone"
        ))
    } else {
        None
    };
    Ok(Check::new("times", problem))
}
