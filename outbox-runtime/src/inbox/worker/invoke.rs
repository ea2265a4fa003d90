//! Runs one event's handler, and survives whatever it does.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use sqlx::Transaction;
use tracing::Instrument;

use super::rollback::{Abort, Calls};
use crate::inbox::handler::error::{HandlerError, panic_message};
use crate::inbox::handler::received::Delivery;
use crate::inbox::ordering::sequencer::Outcome;
use crate::inbox::scheduler::{Attempt, Job};
use crate::inbox::shared::Engine;
use crate::inbox::telemetry;
use crate::model::entry::Entry;
use crate::store::traits::database::Database;

pub async fn invoke<DB: Database>(
    engine: &Engine<DB>,
    tx: &mut Transaction<'static, DB>,
    calls: &mut Calls,
    (index, job): (usize, &Job),
    entry: &Entry,
    turns: i64,
) -> Result<Outcome, Abort> {
    let inbox = &engine.inbox;
    let failures = entry.status.attempts;
    let attempt = Attempt {
        event: entry.meta.identity(),
        failures,
        turns,
    };
    if let Some((_, failure)) = job
        .pending_failure
        .as_ref()
        .filter(|(failed, _)| *failed == attempt)
    {
        return Ok(Outcome::Failed(failure.clone()));
    }
    let refuse = |problem: String| Ok(Outcome::Failed(HandlerError::permanent(problem).into()));
    let envelope = match &entry.envelope {
        Some(envelope) => envelope.clone(),
        None => match inbox.decoder.read(&entry.record) {
            Ok(Some(event)) if event.stream == job.stream && event.meta.same_place(&entry.meta) => {
                event.envelope
            }
            Ok(Some(event)) => return Ok(Outcome::Reread(event.stream, event.meta)),
            Ok(None) => {
                return refuse("no decoder takes this tombstone any more; skip it".into());
            }
            Err(problem) => return refuse(problem),
        },
    };
    let handler = match inbox.handlers.find(&entry.meta.topic, &envelope) {
        Some(handler) => handler,
        // Not `attempts`, which an operator's retry resets.
        None if entry.status.failed_at.is_none() => return Ok(Outcome::Unhandled),
        None => {
            return refuse(format!(
                "{} had a handler that failed, and has none here; retry it where it has one, or skip it",
                envelope.event_type
            ));
        }
    };

    calls.counts[index] += 1;
    calls.last = Some((index, attempt));
    let span = telemetry::span(&inbox.group, entry);
    let attempt = failures.saturating_add(1);
    let delivery = Delivery {
        envelope,
        record: entry.record.clone(),
        attempt,
    };
    let call = AssertUnwindSafe(async { handler(tx, delivery).await }).catch_unwind();
    let limit = inbox.limits.handler_timeout;
    let (error, returned) = match tokio::time::timeout(limit, call.instrument(span.clone())).await {
        Ok(Ok(Ok(()))) => {
            // Otherwise the next handler would write outside any transaction.
            if DB::FAILURE_CAN_END_TRANSACTION {
                check_open(engine, tx).await?;
            }
            return Ok(Outcome::Applied);
        }
        Ok(Ok(Err(error))) => (error, true),
        Ok(Err(panic)) => (
            format!("the handler panicked: {}", panic_message(&*panic)).into(),
            true,
        ),
        Err(_) => (
            format!("the handler timed out after {limit:?}").into(),
            false,
        ),
    };
    telemetry::fail_span(&span, &error);
    // This also collects the error of a query left running, which would fail the rollback.
    let transaction_intact = check_open(engine, tx).await.is_ok() && returned;
    Err(Abort::Handler {
        error,
        transaction_intact,
    })
}

/// PostgreSQL turns the commit of a failed transaction into a rollback, without an error.
pub async fn check_open<DB: Database>(
    engine: &Engine<DB>,
    tx: &mut Transaction<'static, DB>,
) -> Result<(), Abort> {
    engine
        .bounded(DB::check_open(tx))
        .await
        .map_err(|_| Abort::Swallowed)
}
