//! Runs one event's handler, and survives whatever it does.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use outbox_contracts::__private::wire_names::DISCARDED;
use outbox_contracts::Envelope;
use tracing::Instrument;

use super::rollback::{Abort, Calls};
use crate::db::dialect::Dialect;
use crate::db::store::Session;
use crate::inbox::engine::Engine;
use crate::inbox::entry::Entry;
use crate::inbox::handler::error::{HandlerError, panic_message};
use crate::inbox::handler::received::Delivery;
use crate::inbox::handler::registry::Handler;
use crate::inbox::liveness::crashes::attempt_key;
use crate::inbox::ordering::sequencer::Outcome;
use crate::inbox::scheduling::job::{Attempt, Job};
use crate::inbox::sql::transaction::check_can_commit;
use crate::inbox::telemetry;

/// A query that a cancelled handler has left running would keep the locks for as long as it runs.
const ANSWER_AFTER_TIMEOUT: Duration = Duration::from_millis(500);

/// A handler that is about to get an event.
pub struct Call<'a> {
    pub handler: &'a Handler,
    envelope: Arc<Envelope>,
    attempt: Attempt,
}

/// Gives the outcome instead, if that is known without running a handler.
pub fn prepare<'a>(
    engine: &'a Engine,
    calls: &mut Calls,
    job: &Job,
    entry: &Entry,
    turns: i64,
) -> Result<Call<'a>, Box<Outcome>> {
    let inbox = &engine.inbox;
    let attempt = Attempt {
        event: entry.meta.identity(),
        failures: entry.status.attempts,
        turns,
    };
    let refuse =
        |problem: String| Err(Outcome::Failed(HandlerError::permanent(problem).into()).into());
    let envelope = match &entry.envelope {
        Some(envelope) => envelope.clone(),
        None => match inbox.decoder.read(&entry.record) {
            Ok(Some(event)) if event.stream == job.stream && event.meta.same_place(&entry.meta) => {
                event.envelope
            }
            Ok(Some(event)) => return Err(Outcome::Reread(event.stream, event.meta).into()),
            Ok(None) => {
                return refuse("no decoder takes this tombstone any more; skip it".into());
            }
            Err(problem) => return refuse(problem),
        },
    };
    let topic = &entry.meta.topic;
    let Some(handler) = inbox.handlers.find(topic, &envelope) else {
        let (event_type, topic_has_handlers) =
            (&envelope.event_type, inbox.handlers.take_topic(topic));
        if event_type == DISCARDED {
            return Err(Outcome::Unhandled.into());
        } else if inbox.rules.hold_unhandled && topic_has_handlers {
            return refuse(format!(
                "no handler takes {event_type:?}; add one and retry the event, or skip it"
            ));
        // Not `attempts`, which an operator's retry resets.
        } else if entry.status.failed_at.is_some() {
            return refuse(format!(
                "{event_type} had a handler that failed, and has none here; retry it where it has one, or skip it"
            ));
        }
        calls.types.note(&entry.meta, topic_has_handlers, false);
        return Err(Outcome::Unhandled.into());
    };
    calls.types.note(&entry.meta, true, true);
    if let Some((_, failure)) = job
        .pending_failure
        .as_ref()
        .filter(|(failed, _)| *failed == attempt)
    {
        let failure =
            engine
                .breaker(handler)
                .failed(&job.stream, &entry.status, failure, Instant::now());
        return Err(Outcome::Failed(failure).into());
    }
    if job.is_suspect
        && engine
            .crashes
            .evidence()
            .is_fatal(attempt_key(&job.stream, entry))
    {
        return refuse("the process crashed again and again while this event was handled, the last time with no other; fix the handler and retry the event, or skip it".into());
    }

    Ok(Call {
        handler,
        envelope,
        attempt,
    })
}

pub async fn invoke(
    engine: &Engine,
    tx: &mut Session,
    calls: &mut Calls,
    (index, job): (usize, &Job),
    entry: &Entry,
    Call {
        handler,
        envelope,
        attempt,
    }: Call<'_>,
) -> Result<Outcome, Abort> {
    let inbox = &engine.inbox;
    calls.unchecked = true;
    calls.counts[index] += 1;
    calls.last = Some((index, attempt));
    let span = telemetry::span(&inbox.group, entry);
    let attempt = entry.status.attempts.saturating_add(1);
    let delivery = Delivery {
        envelope,
        record: entry.record.clone(),
        attempt,
    };
    let theirs = tx.link()?;
    let call = AssertUnwindSafe(async { (handler.call)(theirs, delivery).await }).catch_unwind();
    let limit = inbox.limits.handler_timeout;
    let (error, returned) = match tokio::time::timeout(limit, call.instrument(span.clone())).await {
        Ok(Ok(Ok(()))) => {
            // Otherwise the next handler would write outside any transaction.
            if tx.dialect() != Dialect::Postgres {
                check_open(tx, calls).await?;
            }
            engine
                .breaker(handler)
                .succeeded(&job.stream, &entry.status, Instant::now());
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
    let check = check_open(tx, calls);
    let checked = match returned || engine.store.dialect().is_embedded() {
        true => check.await,
        false => match tokio::time::timeout(ANSWER_AFTER_TIMEOUT, check).await {
            Ok(checked) => checked,
            Err(_) => return Err(Abort::Hung(error)),
        },
    };
    let transaction_intact = checked.is_ok() && returned;
    Err(Abort::Handler {
        error,
        transaction_intact,
    })
}

/// PostgreSQL turns the commit of a failed transaction into a rollback, without an error.
pub async fn check_open(tx: &mut Session, calls: &mut Calls) -> Result<(), Abort> {
    if std::mem::take(&mut calls.unchecked) {
        check_can_commit(tx).await.map_err(|_| Abort::Swallowed)?;
    }
    Ok(())
}
