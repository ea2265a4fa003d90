//! Reads pending rows for the relay.

use crate::db::statement::sql;
use crate::db::store::Session;
use crate::outbox::sql::rows::stored_row;
use crate::relay::rows::{ReadBatch, ReadRequest};
use crate::wire::writing::Wire;

/// There is one writer at a time, so no position appears below one that has been seen, and the
/// ranges need no common snapshot.
pub async fn read(
    session: &mut Session,
    term: i64,
    request: &ReadRequest,
    wire: &Wire,
) -> sqlx::Result<ReadBatch> {
    let mut batch = ReadBatch::default();
    for (first, last) in &request.ranges {
        let range = sql("SELECT position, id, topic, aggregate_type, aggregate_id, partition_key, event_type,
                 event_version, CAST(occurred_at AS text), sequence, previous, actor_id, traceparent,
                 tracestate, headers, extra, discarded, payload, CAST(created_at AS text)
             FROM {table} INDEXED BY {name_pending}
             WHERE published_at IS NULL AND NOT held AND position BETWEEN $2 AND $3
               AND EXISTS (SELECT 1 FROM {table_relay} WHERE term = $1)
             ORDER BY position LIMIT $4");
        let range = range
            .bind(term)
            .bind(*first)
            .bind(*last)
            .bind(request.limit - batch.records.len());
        let keep = |row| {
            batch.push(request.limit, || {
                Ok(wire.record(stored_row(&row, |text| text.parse().ok())?))
            })
        };
        session.for_each(range, keep).await?;
        if batch.truncated {
            break;
        }
    }
    let last =
        sql("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = $1 COLLATE NOCASE");
    batch.last_position = session
        .run(last.bind(session.tables().name("")))
        .await?
        .value()?;
    Ok(batch)
}
