//! The rows of an outbox's tables. Databases store an id differently, so the caller reads that.

use std::cell::Cell;

use outbox_contracts::Envelope;
use outbox_writer::__private::trace_id;
use sqlx::{ColumnIndex, Decode};
use uuid::Uuid;

use super::column::{Columns, get, json, optional_unsigned, unsigned};
use crate::model::event::{HistoryRow, PublishedRow, StoredRow};
use crate::model::outbox_views::{Blocked, EventState, StoredEvent};
use crate::model::relay::{AggregateKey, Backlog, Position, StoredBlock};
use crate::model::time::Time;
use crate::model::twins::Twins;

/// Reads the columns in the order of the fields. Checking each one's type would cost as much as
/// reading it, and the columns were checked at the start of the term.
pub fn stored_row<'r, R: sqlx::Row>(
    row: &'r R,
    time: fn(&str) -> Option<Time>,
) -> sqlx::Result<StoredRow<'r>>
where
    usize: ColumnIndex<R>,
    &'r str: Decode<'r, R::Database>,
    i64: Decode<'r, R::Database>,
    bool: Decode<'r, R::Database>,
{
    let damaged = Cell::new(None);
    let optional = |index, column| {
        let text: sqlx::Result<Option<&str>> = row.try_get_unchecked(index);
        text.inspect_err(|_| damaged.set(Some(column)))
            .unwrap_or_default()
    };
    let text = |index, column| {
        let text = optional(index, column);
        damaged.set(damaged.get().or(text.is_none().then_some(column)));
        text.unwrap_or_default()
    };
    Ok(StoredRow {
        position: row.try_get_unchecked(0)?,
        id: text(1, "id"),
        topic: text(2, "topic"),
        aggregate_type: text(3, "aggregate_type"),
        aggregate_id: text(4, "aggregate_id"),
        partition_key: text(5, "partition_key"),
        event_type: text(6, "event_type"),
        event_version: row.try_get_unchecked(7)?,
        occurred_at: row.try_get_unchecked(8).ok().and_then(time),
        sequence: row.try_get_unchecked(9)?,
        previous: optional(10, "previous"),
        actor_id: optional(11, "actor_id"),
        traceparent: optional(12, "traceparent"),
        tracestate: optional(13, "tracestate"),
        headers: optional(14, "headers"),
        extra: optional(15, "extra"),
        discarded: row.try_get_unchecked(16)?,
        payload: text(17, "payload"),
        damaged: damaged.get(),
    })
}

pub fn history_row(row: &impl Columns) -> sqlx::Result<HistoryRow> {
    Ok(HistoryRow {
        sequence: get(row, "sequence")?,
        previous: get(row, "previous")?,
        event_type: get(row, "event_type")?,
        event_version: get(row, "event_version")?,
        payload: get(row, "payload")?,
    })
}

fn twins(row: &impl Columns, id: Uuid) -> sqlx::Result<Twins> {
    // A damaged column blocks its event, and must not keep an operator from the others.
    let headers: Option<String> = get(row, "headers").unwrap_or_default();
    Ok(Twins::of_row(
        headers.as_deref(),
        &get::<String>(row, "topic")?,
        &id.to_string(),
    ))
}

pub fn published_row(row: &impl Columns, id: Uuid) -> sqlx::Result<PublishedRow> {
    Ok(PublishedRow {
        id,
        twins: twins(row, id)?,
        topic: get(row, "topic")?,
        key: get(row, "partition_key")?,
        aggregate_type: get(row, "aggregate_type")?,
        aggregate_id: get(row, "aggregate_id")?,
        sequence: optional_unsigned(row, "sequence")?,
        published_at: get(row, "published_at")?,
        discarded: get(row, "discarded")?,
        existing: None,
    })
}

pub fn stored_envelope(row: &impl Columns, id: Uuid) -> sqlx::Result<Envelope<String>> {
    let text = |column| get::<String>(row, column);
    let id = twins(row, id)?.event_id().unwrap_or(id);
    let mut envelope = Envelope::new(id, text("event_type")?, text("payload")?);
    let traceparent: Option<String> = get(row, "traceparent")?;
    envelope.event_version = unsigned(row, "event_version")?
        .try_into()
        .unwrap_or(u32::MAX);
    envelope.occurred_at = get(row, "occurred_at")?;
    envelope.aggregate_type = text("aggregate_type")?;
    envelope.aggregate_id = text("aggregate_id")?;
    envelope.trace_id = traceparent.as_deref().and_then(trace_id).map(String::from);
    envelope.actor_id = get(row, "actor_id")?;
    envelope.sequence = optional_unsigned(row, "sequence")?;
    envelope.previous = json(row, "previous")?;
    envelope.extra = json::<Option<_>>(row, "extra")?.unwrap_or_default();
    Ok(envelope)
}

pub fn stored_event(row: &impl Columns, id: Uuid) -> sqlx::Result<StoredEvent> {
    let published_at: Option<Time> = get(row, "published_at")?;
    let state = match (published_at, get(row, "held")?, get(row, "discarded")?) {
        (None, false, _) => EventState::Pending,
        (None, true, _) => EventState::Blocked,
        (Some(_), _, false) => EventState::Published,
        (Some(_), _, true) => EventState::Discarded,
    };
    Ok(StoredEvent {
        id,
        row_id: None,
        event_id: None,
        state,
        topic: get(row, "topic")?,
        partition_key: get(row, "partition_key")?,
        aggregate_type: get(row, "aggregate_type")?,
        aggregate_id: get(row, "aggregate_id")?,
        sequence: optional_unsigned(row, "sequence")?,
        event_type: get(row, "event_type")?,
        event_version: unsigned(row, "event_version")?
            .try_into()
            .unwrap_or(u32::MAX),
        created_at: get(row, "created_at")?,
        published_at,
        actor_id: get(row, "actor_id")?,
        traceparent: get(row, "traceparent")?,
        headers: get(row, "headers")?,
        extra: get(row, "extra")?,
        payload: get(row, "payload")?,
    })
}

pub fn stored_block(row: &impl Columns) -> sqlx::Result<StoredBlock> {
    let text = |column| get::<String>(row, column);
    Ok(StoredBlock {
        aggregate: AggregateKey::new(&text("aggregate_type")?, &text("aggregate_id")?),
        position: Position::new(get(row, "position")?, &text("event_id")?),
        attempts: get(row, "attempts")?,
    })
}

/// The total that each row carries, and the rows.
pub fn blocked_views(rows: &[impl Columns]) -> sqlx::Result<(u64, Vec<Blocked>)> {
    let total = rows.first().map_or(Ok(0), |row| unsigned(row, "total"))?;
    Ok((
        total,
        rows.iter().map(blocked).collect::<sqlx::Result<_>>()?,
    ))
}

fn blocked(row: &impl Columns) -> sqlx::Result<Blocked> {
    Ok(Blocked {
        aggregate_type: get(row, "aggregate_type")?,
        aggregate_id: get(row, "aggregate_id")?,
        event_id: get(row, "event_id")?,
        event_type: get(row, "event_type")?,
        topic: get(row, "topic")?,
        error: get(row, "error")?,
        attempts: unsigned(row, "attempts")?,
        since: get(row, "blocked_at")?,
        retry_at: get(row, "retry_at")?,
    })
}

pub fn backlog_view(row: &impl Columns) -> sqlx::Result<Backlog> {
    let (sendable, held) = (unsigned(row, "sendable")?, unsigned(row, "held")?);
    let times: [Option<Time>; 2] = [get(row, "oldest_sendable")?, get(row, "oldest_held")?];
    let now: Time = get(row, "now")?;
    let age = |time: Time| (now - time).to_std().unwrap_or_default();
    Ok(Backlog {
        pending: sendable + held,
        held,
        oldest: times.into_iter().flatten().min().map(age),
    })
}

pub fn aggregate_sequence(row: &impl Columns) -> sqlx::Result<(AggregateKey, u64)> {
    let text = |column| get::<String>(row, column);
    Ok((
        AggregateKey::new(&text("aggregate_type")?, &text("aggregate_id")?),
        unsigned(row, "sequence")?,
    ))
}

/// A topic, and the size of its largest payload.
pub fn topic_size(row: &impl Columns) -> sqlx::Result<(String, u64)> {
    Ok((get(row, "topic")?, unsigned(row, "bytes")?))
}
