//! Reads pending rows for the relay.

use crate::db::dialect::Dialect::Sqlite;
use crate::db::row::Row;
use crate::db::statement::script;
use crate::db::store::Session;
use crate::outbox::cursor::Positions;
use crate::outbox::sql::by_position::ROWS;
use crate::outbox::sql::rows::Found;
use crate::wire::writing::Wire;

const COLUMNS: &str =
    "position, id, topic, aggregate_type, aggregate_id, partition_key, event_type,
    event_version, CAST(occurred_at AS text), sequence, previous, actor_id, traceparent, tracestate,
    headers, extra, discarded, payload, CAST(created_at AS text)";

pub async fn read(
    session: &mut Session,
    term: i64,
    wanted: &Positions,
    seen: i64,
    limit: usize,
    wire: &Wire,
) -> sqlx::Result<Found> {
    let leads = format!("AND EXISTS (SELECT 1 FROM {{table_relay}} WHERE term = {term})");
    let read = script(
        "{rows}; {top};
         SELECT max(coalesce(max(seq), 0), coalesce((SELECT max(position) FROM {table}), 0))
         FROM sqlite_sequence WHERE '\"' || name || '\"' = '{name}' COLLATE NOCASE",
    );
    let read = read
        .with(
            "{rows}",
            ROWS.select(Sqlite, COLUMNS, wanted, &leads, Some(limit)),
        )
        .with("{top}", Found::top_row(seen));
    let mut found = Found::default();
    let keep = |row: Row| {
        match row.columns() {
            1 => found.last_drawn = Some(row.at(0)?),
            3 => found.top = Some((row.at(0)?, row.at(1).ok())),
            _ => found.push(limit, wire, &row, None, |row, index| {
                row.at::<&str>(index).ok()?.parse().ok()
            })?,
        }
        Ok(())
    };
    session.for_each(read, keep).await?;
    Ok(found)
}
