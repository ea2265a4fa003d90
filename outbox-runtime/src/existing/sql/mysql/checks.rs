//! What `doctor` looks at.

use super::columns::ColumnType;
use crate::admin::views::Check;
use crate::db::catalog::mysql_indexes;
use crate::existing::row::IdKind;
use crate::existing::sql::shape::Rows;
use crate::existing::sql::states;

pub async fn index(
    rows: Rows<'_>,
    state: Option<&ColumnType>,
    order: &[&ColumnType],
) -> sqlx::Result<Check> {
    // A table that keeps no sent rows has none to pass over.
    let Some(state) = state else {
        return Ok(Check::new("pending index", None));
    };
    let (indexes, tables) = (mysql_indexes(rows.store).await?, &rows.store.tables);
    let indexed = (indexes.values()).any(|parts| parts.first() == Some(&state.name.to_lowercase()));
    let parts = std::iter::once(&state).chain(order);
    let problem = format!(
        "there is none, so each poll reads the whole table; run: CREATE INDEX pending ON {} ({})",
        tables.qualified(""),
        Vec::from_iter(parts.map(|column| tables.quote(&column.name))).join(", ")
    );
    Ok(Check::new("pending index", (!indexed).then_some(problem)))
}

/// `created_at` comes with the SQL for this moment on its clock.
pub async fn times(
    rows: Rows<'_>,
    created_at: Option<(&ColumnType, String)>,
) -> sqlx::Result<Check> {
    let Some((created_at, now)) = created_at else {
        return Ok(Check::new("times", None));
    };
    let (name, pending) = (&created_at.name, states::pending(rows.spec));
    let future = format!(
        "{pending} AND {} > {now} + INTERVAL 10 MINUTE LIMIT 1",
        created_at.sql()
    );
    let problem = if rows.shape.id_kind() == IdKind::Uuid && created_at.digits == Some(0) {
        Some(format!(
            "`{name}` holds whole seconds, so an aggregate's events of one second go in the order of their ids; give it six digits, as in DATETIME(6)"
        ))
    } else if !rows.select("1", &future).await?.rows.is_empty() {
        Some(format!(
            "`{name}` of a pending event lies in the future, so ages and marks are wrong; name the writers' zone with --time-zone"
        ))
    } else {
        None
    };
    Ok(Check::new("times", problem))
}
