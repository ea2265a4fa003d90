//! The row of a new event, for a database that numbers it in another statement.

use outbox_writer::__private::NewEvent;

use crate::db::value::{GivenRow, row};
use crate::time::Time;

pub fn new_row<'a>(
    event: &'a NewEvent,
    sequence: Option<i64>,
    previous: Option<String>,
    now: Time,
) -> GivenRow<'a> {
    row! {
        id: event.id,
        topic: &*event.topic,
        aggregate_type: &*event.aggregate_type,
        aggregate_id: &event.aggregate_id,
        partition_key: &event.partition_key,
        event_type: &*event.event_type,
        event_version: event.event_version,
        payload: &event.payload,
        created_at: now,
        occurred_at: event.occurred_at.unwrap_or(now),
        actor_id: &event.actor_id,
        traceparent: &event.traceparent,
        tracestate: &event.tracestate,
        headers: &event.headers,
        extra: &event.extra,
        sequence: sequence,
        previous: previous,
    }
}
