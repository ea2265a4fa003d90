//! The rows of an outbox's tables.

use std::cell::Cell;

use outbox_contracts::Envelope;
use outbox_writer::__private::trace_id;
use uuid::Uuid;

use crate::admin::table::PublishedRow;
use crate::admin::views::{EventState, StoredEvent};
use crate::db::row::Row;
use crate::relay::rows::ReadBatch;
use crate::time::Time;
use crate::wire::lineage::Previous;
use crate::wire::twins::Twins;
use crate::wire::writing::{StoredRow, Wire};

/// Reads the columns in the order of the fields. `id` is given where the database does not store it as text.
pub fn stored_row<'r>(
    row: &'r Row,
    id: Option<&'r str>,
    time: fn(&Row, usize) -> Option<Time>,
) -> sqlx::Result<StoredRow<'r>> {
    let damaged = Cell::new(None);
    let optional = |index, column| {
        let text: sqlx::Result<Option<&str>> = row.at(index);
        text.inspect_err(|_| damaged.set(Some(column)))
            .unwrap_or_default()
    };
    let text = |index, column| {
        let text = optional(index, column);
        damaged.set(damaged.get().or(text.is_none().then_some(column)));
        text.unwrap_or_default()
    };
    Ok(StoredRow {
        position: row.at(0)?,
        id: id.unwrap_or_else(|| text(1, "id")),
        topic: text(2, "topic"),
        aggregate_type: text(3, "aggregate_type"),
        aggregate_id: text(4, "aggregate_id"),
        partition_key: text(5, "partition_key"),
        event_type: text(6, "event_type"),
        event_version: row.at(7)?,
        occurred_at: time(row, 8),
        sequence: row.at(9)?,
        previous: optional(10, "previous"),
        actor_id: optional(11, "actor_id"),
        traceparent: optional(12, "traceparent"),
        tracestate: optional(13, "tracestate"),
        headers: optional(14, "headers"),
        extra: optional(15, "extra"),
        discarded: row.at(16)?,
        payload: text(17, "payload"),
        created_at: time(row, 18),
        damaged: damaged.get(),
    })
}

pub fn twins(row: &Row, id: Uuid) -> sqlx::Result<Twins> {
    // A damaged column blocks its event, and must not keep an operator from the others.
    let headers: Option<String> = row.get("headers").unwrap_or_default();
    Ok(Twins::of_row(
        headers.as_deref(),
        row.get("topic")?,
        &id.to_string(),
    ))
}

pub fn published_row(row: &Row, published_at: Time) -> sqlx::Result<PublishedRow> {
    let id = row.get("id")?;
    Ok(PublishedRow {
        id,
        twins: twins(row, id)?,
        topic: row.get("topic")?,
        key: row.get("partition_key")?,
        aggregate_type: row.get("aggregate_type")?,
        aggregate_id: row.get("aggregate_id")?,
        sequence: row.get("sequence")?,
        published_at,
        discarded: row.get("discarded")?,
        existing: None,
    })
}

pub fn stored_envelope(row: &Row) -> sqlx::Result<Envelope<String>> {
    let id = row.get("id")?;
    let text = |column| row.get::<String>(column);
    let id = twins(row, id)?.event_id().unwrap_or(id);
    let mut envelope = Envelope::new(id, text("event_type")?, text("payload")?);
    let traceparent: Option<String> = row.get("traceparent")?;
    envelope.event_version = row
        .get::<u64>("event_version")?
        .try_into()
        .unwrap_or(u32::MAX);
    envelope.occurred_at = row.get("occurred_at")?;
    envelope.aggregate_type = text("aggregate_type")?;
    envelope.aggregate_id = text("aggregate_id")?;
    envelope.trace_id = traceparent.as_deref().and_then(trace_id).map(String::from);
    envelope.actor_id = row.get("actor_id")?;
    envelope.sequence = row.get("sequence")?;
    envelope.previous = row
        .get::<Option<&str>>("previous")?
        .map(|stored| Previous(stored).by_topic());
    envelope.extra = row.json::<Option<_>>("extra")?.unwrap_or_default();
    Ok(envelope)
}

pub fn stored_event(
    row: &Row,
    state: EventState,
    published_at: Option<Time>,
) -> sqlx::Result<StoredEvent> {
    Ok(StoredEvent {
        id: row.get("id")?,
        row_id: None,
        event_id: None,
        state,
        schedule_key: None,
        due_at: None,
        topic: row.get("topic")?,
        partition_key: row.get("partition_key")?,
        aggregate_type: row.get("aggregate_type")?,
        aggregate_id: row.get("aggregate_id")?,
        sequence: row.get("sequence")?,
        event_type: row.get("event_type")?,
        event_version: row
            .get::<u64>("event_version")?
            .try_into()
            .unwrap_or(u32::MAX),
        created_at: row.get("created_at")?,
        published_at,
        source: None,
        origin: None,
        previous: row.get("previous").unwrap_or_default(),
        actor_id: row.get("actor_id")?,
        traceparent: row.get("traceparent")?,
        headers: row.get("headers")?,
        extra: row.get("extra")?,
        payload: row.get("payload")?,
    })
}

/// What a read of the relay's has found.
#[derive(Default)]
pub struct Found {
    pub batch: ReadBatch,
    /// When the newest of its rows was written.
    pub newest: Option<Time>,
    /// The last position drawn, where that can go back without a writer noticing.
    pub last_drawn: Option<i64>,
    /// There, the highest row just below the cursor, with its time.
    pub top: Option<(i64, Option<Time>)>,
}

impl Found {
    /// Selects what `top` has. It looks at few positions, since those of deleted rows stay in the index for a while.
    pub fn top_row(seen: i64) -> String {
        let lowest = seen.saturating_sub(15);
        format!(
            "SELECT position, created_at, 0 FROM {{table}} WHERE position BETWEEN {lowest} AND {seen} ORDER BY position DESC LIMIT 1"
        )
    }

    pub fn push(
        &mut self,
        limit: usize,
        wire: &Wire,
        row: &Row,
        id: Option<Uuid>,
        time: fn(&Row, usize) -> Option<Time>,
    ) -> sqlx::Result<()> {
        self.batch.push(limit, || {
            let mut text = Uuid::encode_buffer();
            let row = stored_row(
                row,
                id.map(|id| &*id.hyphenated().encode_lower(&mut text)),
                time,
            )?;
            self.newest = self.newest.max(row.created_at);
            Ok(wire.record(row))
        })
    }
}
