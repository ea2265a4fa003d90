//! What comes before and after the statement that writes events.

use tracing::Span;
use uuid::Uuid;

use crate::error::Error;
use crate::row::{AppendOutcome, NewEvent, Refusal};
use crate::trace;

/// What became of an event. It is sent if, and only if, its transaction commits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Published {
    /// The event's id.
    pub id: Uuid,
    /// Its number within its aggregate, from 1; `None` for an unsequenced type.
    pub sequence: Option<u64>,
}

/// One for each row, which stores its context. They last until the rows are written.
pub fn open_spans(rows: &mut [NewEvent]) -> Vec<Span> {
    rows.iter_mut().map(trace_creation).collect()
}

/// What became of each event. `rows` is not empty.
pub fn published<E>(rows: &[NewEvent], outcome: AppendOutcome) -> Result<Vec<Published>, Error<E>> {
    let numbers =
        outcome.map_err(|(index, refusal)| refused(refusal, &rows[index.min(rows.len() - 1)]))?;
    let published = |(row, number): (&NewEvent, Option<i64>)| Published {
        id: row.id,
        sequence: number.map(i64::unsigned_abs),
    };
    let events = rows.iter().zip(numbers).filter(|(row, _)| !row.is_twin);
    Ok(events.map(published).collect())
}

/// Opens the event's span, and stores it as the event's trace context unless one was given.
fn trace_creation(row: &mut NewEvent) -> Span {
    let topic = &*row.topic;
    let span = tracing::info_span!(
        "create",
        otel.name = %format_args!("create {topic}"),
        otel.kind = "producer",
        messaging.system = "kafka",
        messaging.operation.name = "create",
        messaging.operation.type = "create",
        messaging.destination.name = topic,
        messaging.message.id = %row.id,
    );
    match &row.traceparent {
        Some(traceparent) => trace::join(
            &span,
            trace::Relation::Child,
            traceparent,
            row.tracestate.as_deref(),
        ),
        None => {
            if let Some((traceparent, tracestate)) = trace::context_of(&span) {
                (row.traceparent, row.tracestate) = (Some(traceparent), tracestate);
            }
        }
    }
    span
}

fn refused<E>(refusal: Refusal, row: &NewEvent) -> Error<E> {
    match refusal {
        Refusal::Duplicate => Error::Duplicate { id: row.id },
        Refusal::Conflict { actual } => Error::Conflict {
            aggregate_type: row.aggregate_type.to_string(),
            aggregate_id: row.aggregate_id.clone(),
            expected: row.expected.unwrap_or(0).unsigned_abs(),
            actual: actual.unsigned_abs(),
        },
    }
}
