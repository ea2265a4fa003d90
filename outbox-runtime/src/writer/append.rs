//! Writes events in the caller's transaction.

use sqlx::Transaction;
use tracing::{Instrument, Span};
use uuid::Uuid;

use crate::error::Error;
use crate::model::event::{NewEvent, Refusal};
use crate::names::TableNames;
use crate::store::traits::database::Database;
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

/// Writes all the events, or none.
pub async fn append<DB: Database>(
    tables: &TableNames,
    tx: &mut Transaction<'_, DB>,
    mut rows: Vec<NewEvent>,
) -> Result<Vec<Published>, Error> {
    let spans: Vec<Span> = rows.iter_mut().map(trace_creation).collect();
    let Some(span) = spans.first() else {
        return Ok(Vec::new());
    };
    let append = DB::append(tx, tables, &rows);
    let numbers = append
        .instrument(span.clone())
        .await?
        .map_err(|(index, refusal)| refused(refusal, &rows[index.min(rows.len() - 1)]))?;

    let published = |(row, number): (&NewEvent, Option<i64>)| Published {
        id: row.id,
        sequence: number.map(i64::unsigned_abs),
    };
    let events = rows.iter().zip(numbers).filter(|(row, _)| !row.is_twin);
    Ok(events.map(published).collect())
}

/// Opens the event's span, and stores it as the event's trace context unless one was given.
fn trace_creation(row: &mut NewEvent) -> Span {
    let topic = row.info.topic();
    let span = tracing::info_span!(
        "create",
        otel.name = %format_args!("create {topic}"),
        otel.kind = "producer",
        messaging.system = "kafka",
        messaging.operation.name = "create",
        messaging.operation.type = "create",
        messaging.destination.name = topic.as_str(),
        messaging.message.id = %row.id,
    );
    match &row.traceparent {
        Some(traceparent) => trace::join(&span, traceparent, row.tracestate.as_deref()),
        None => {
            if let Some((traceparent, tracestate)) = trace::context_of(&span) {
                (row.traceparent, row.tracestate) = (Some(traceparent), tracestate);
            }
        }
    }
    span
}

fn refused(refusal: Refusal, row: &NewEvent) -> Error {
    match refusal {
        Refusal::Duplicate => Error::Duplicate { id: row.id },
        Refusal::Conflict { actual } => Error::Conflict {
            aggregate_type: row.info.aggregate_type().to_owned(),
            aggregate_id: row.aggregate_id.clone(),
            expected: row.expected.unwrap_or(0).unsigned_abs(),
            actual: actual.unsigned_abs(),
        },
    }
}
