//! Writes events in the caller's transaction.

mod draft;

use chrono::{DateTime, Utc};
use outbox_contracts::EventInfo;
use sqlx::Transaction;
use tracing::{Instrument, Span};
use uuid::Uuid;

pub use self::draft::Draft;
use crate::store::Query;
use crate::tables::TableNames;
use crate::{Database, Error, Outbox, trace};

/// What became of an event. It is sent if, and only if, its transaction commits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Published {
    /// The event's id.
    pub id: Uuid,
    /// Its number within its aggregate, from 1; `None` for an unsequenced type.
    pub sequence: Option<u64>,
}

impl<DB: Database> Outbox<DB> {
    /// Writes an event, a member of a family or a [`Draft`] in your transaction.
    ///
    /// Unless the type is unsequenced, this locks its aggregate until the transaction ends. Two
    /// transactions that publish for two aggregates in opposite order can deadlock: use
    /// [`publish_all`](Self::publish_all), or run again when [`Error::is_retryable`] says so.
    ///
    /// The transaction stays usable after every error but [`Error::Database`]. If the future is
    /// dropped, the event is either wholly written or not at all.
    pub async fn publish(
        &self,
        tx: &mut Transaction<'_, DB>,
        event: impl Into<Draft>,
    ) -> Result<Published, Error> {
        let row = event.into().into_row(self.max_event_bytes)?;
        let id = row.id;
        let written = self.write(tx, vec![row]).await?;
        let sequence = written.first().and_then(|published| published.sequence);
        Ok(Published { id, sequence })
    }

    /// Writes all the events in the given order, or none of them, in one round trip on
    /// PostgreSQL. It locks their aggregates in sorted order, so two batches cannot deadlock.
    pub fn publish_all<'a, 'c, I>(
        &'a self,
        tx: &'a mut Transaction<'c, DB>,
        events: I,
    ) -> impl Future<Output = Result<Vec<Published>, Error>> + Send + use<'a, 'c, I, DB>
    where
        I: IntoIterator<Item: Into<Draft>>,
    {
        // Outside the future, which is then `Send` whatever the iterator is.
        let into_row = |event: I::Item| event.into().into_row(self.max_event_bytes);
        let rows: Result<Vec<_>, _> = events.into_iter().map(into_row).collect();
        async move { self.write(tx, rows?).await }
    }

    async fn write(
        &self,
        tx: &mut Transaction<'_, DB>,
        mut rows: Vec<NewEvent>,
    ) -> Result<Vec<Published>, Error> {
        let spans: Vec<Span> = rows.iter_mut().map(trace_creation).collect();
        let Some(span) = spans.first() else {
            return Ok(Vec::new());
        };
        let append = DB::append(tx, &self.tables, &rows);
        let numbers = append
            .instrument(span.clone())
            .await?
            .map_err(|(index, refusal)| refusal.into_error(&rows[index.min(rows.len() - 1)]))?;
        self.wake.written();
        let published = |(row, number): (&NewEvent, Option<i64>)| Published {
            id: row.id,
            sequence: number.map(i64::unsigned_abs),
        };
        Ok(rows.iter().zip(numbers).map(published).collect())
    }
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

/// An event that has passed every check.
pub struct NewEvent {
    pub id: Uuid,
    /// The id is the caller's, so it may be a duplicate.
    pub id_given: bool,
    pub info: &'static EventInfo,
    pub aggregate_id: String,
    pub partition_key: String,
    pub payload: String,
    pub occurred_at: Option<DateTime<Utc>>,
    pub actor_id: Option<String>,
    pub traceparent: Option<String>,
    pub tracestate: Option<String>,
    /// A JSON object of strings.
    pub headers: Option<String>,
    /// A JSON object.
    pub extra: Option<String>,
    pub expected: Option<i64>,
}

pub enum Refusal {
    Duplicate,
    Conflict { actual: i64 },
}

impl Refusal {
    fn into_error(self, row: &NewEvent) -> Error {
        match self {
            Self::Duplicate => Error::Duplicate { id: row.id },
            Self::Conflict { actual } => Error::Conflict {
                aggregate_type: row.info.aggregate_type().to_owned(),
                aggregate_id: row.aggregate_id.clone(),
                expected: row.expected.unwrap_or(0).unsigned_abs(),
                actual: actual.unsigned_abs(),
            },
        }
    }
}

/// Each row's sequence, or the index of the row for whose sake none was written.
pub type AppendOutcome = Result<Vec<Option<i64>>, (usize, Refusal)>;

/// What the writer asks of a database.
pub trait WriteStore: sqlx::Database {
    const OUTBOX_STEPS: &'static [&'static str];
    const RELAY_STEPS: &'static [&'static str];

    fn append(
        tx: &mut Transaction<'_, Self>,
        tables: &TableNames,
        rows: &[NewEvent],
    ) -> impl Query<AppendOutcome>;
}
