//! The statement of the users' test kit.

use super::inbox_rows::json;
use super::{Connection, Db, Row, StoredId};
use crate::tables::TableNames;
use crate::testing::published::KitStore;
use crate::trace;
use outbox_contracts::Envelope;
use sqlx::Row as _;

impl KitStore for Db {
    async fn all_events(
        connection: &mut Connection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<Envelope<String>>> {
        let all = sqlx::query(tables.sql("SELECT * FROM {table} ORDER BY position"));
        all.try_map(envelope).fetch_all(connection).await
    }
}

fn envelope(row: Row) -> sqlx::Result<Envelope<String>> {
    let text = |column| row.try_get::<String, _>(column);
    let id = row.try_get::<StoredId, _>("id")?.to_string();
    let mut envelope = Envelope::new(id, text("event_type")?, text("payload")?);
    let traceparent: Option<&str> = row.try_get("traceparent")?;
    envelope.event_version = row
        .try_get::<i64, _>("event_version")?
        .try_into()
        .unwrap_or(u32::MAX);
    envelope.occurred_at = row.try_get("occurred_at")?;
    envelope.aggregate_type = text("aggregate_type")?;
    envelope.aggregate_id = text("aggregate_id")?;
    envelope.trace_id = traceparent.and_then(trace::trace_id).map(String::from);
    envelope.actor_id = row.try_get("actor_id")?;
    envelope.sequence = row
        .try_get::<Option<i64>, _>("sequence")?
        .map(i64::unsigned_abs);
    envelope.previous = json(&row, "previous")?;
    envelope.extra = json::<Option<_>>(&row, "extra")?.unwrap_or_default();
    Ok(envelope)
}
