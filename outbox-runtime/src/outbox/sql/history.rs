//! Reads events back, in a user's transaction. An aggregate is given as its type and its id.

use outbox_contracts::Envelope;
use uuid::Uuid;

use super::rows::{stored_envelope, stored_row};
use crate::db::connection::Connection;
use crate::db::names::TableNames;
use crate::db::row::Row;
use crate::db::statement::sql;
use crate::db::store::Store;
use crate::wire::outgoing::OutgoingRecord;
use crate::wire::writing::Wire;

/// How far an aggregate's events have been numbered.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Counter {
    pub sequence: i64,
    /// A JSON object with the last sequence on each topic.
    pub latest: String,
}

/// An event from which an aggregate is loaded.
pub struct HistoryRow {
    pub sequence: i64,
    pub previous: String,
    pub event_type: String,
    pub event_version: i64,
    pub payload: String,
    pub is_erased: bool,
}

pub async fn counter(
    connection: &mut Connection<'_>,
    tables: &TableNames,
    (kind, id): (&str, &str),
) -> sqlx::Result<Option<Counter>> {
    let counter = sql(
        "SELECT sequence, concat(latest) FROM {table_counters} WHERE aggregate_type = $1 AND aggregate_id = $2",
    );
    let found = connection.run(tables, counter.bind(kind).bind(id)).await?;
    found.optional(|row| {
        Ok(Counter {
            sequence: row.at(0)?,
            latest: row.at(1)?,
        })
    })
}

/// Up to `limit` of the aggregate's events with a higher sequence, in order.
pub async fn events_after(
    connection: &mut Connection<'_>,
    tables: &TableNames,
    (kind, id): (&str, &str),
    sequence: i64,
    limit: u16,
) -> sqlx::Result<Vec<HistoryRow>> {
    let page = sql("SELECT sequence, previous, event_type, event_version, payload, erased FROM {table}
         WHERE aggregate_type = $1 AND aggregate_id = $2 AND sequence > $3 ORDER BY sequence LIMIT $4");
    let page = page
        .bind(kind)
        .bind(id)
        .bind(sequence)
        .bind(u32::from(limit));
    connection.run(tables, page).await?.map(history_row)
}

/// Every event in order, each without its source.
pub async fn all_events(
    mut connection: Connection<'_>,
    tables: &TableNames,
) -> sqlx::Result<Vec<Envelope<String>>> {
    let all = sql("SELECT * FROM {table} {index by_position} ORDER BY position");
    connection.run(tables, all).await?.map(stored_envelope)
}

/// Every event in order, as a relay would send it.
pub async fn all_records(store: &Store, wire: &Wire) -> sqlx::Result<Vec<OutgoingRecord>> {
    let all = sql("SELECT position, id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version, occurred_at,
         sequence, previous, actor_id, traceparent, tracestate, headers, extra, discarded, payload, created_at
         FROM {table} ORDER BY position");
    store.read(all).await?.map(|row| {
        let id = row.at::<Uuid>(1)?.to_string();
        Ok(wire.record(stored_row(row, Some(&id), |row, index| row.at(index).ok())?))
    })
}

fn history_row(row: &Row) -> sqlx::Result<HistoryRow> {
    Ok(HistoryRow {
        sequence: row.get("sequence")?,
        previous: row.get("previous")?,
        event_type: row.get("event_type")?,
        event_version: row.get("event_version")?,
        payload: row.get("payload")?,
        is_erased: row.get("erased")?,
    })
}
