//! Runs one event's handler, and survives whatever it does.

use super::{Abort, Batch};
use crate::Database;
use crate::inbox::failure::{HandlerError, panic_message};
use crate::inbox::handler::Delivery;
use crate::inbox::observe;
use crate::inbox::order::{Entry, Outcome};
use crate::inbox::queue::Attempt;
use futures_util::FutureExt;
use sqlx::Transaction;
use std::panic::AssertUnwindSafe;
use tracing::Instrument;

impl<DB: Database> Batch<'_, DB> {
    pub(super) async fn handle(
        &mut self,
        tx: &mut Transaction<'static, DB>,
        index: usize,
        entry: &Entry,
        turns: i64,
    ) -> Result<Outcome, Abort> {
        let (inbox, job) = (&self.engine.inbox, &self.jobs[index]);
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
            None => match inbox.reader.read(&entry.record) {
                Ok(Some(event))
                    if event.stream == job.stream && event.meta.same_place(&entry.meta) =>
                {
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

        self.calls[index] += 1;
        self.last_call = Some((index, attempt));
        let span = observe::span(&inbox.group, entry);
        let attempt = failures.saturating_add(1);
        let delivery = Delivery {
            envelope,
            record: entry.record.clone(),
            attempt,
        };
        let call = AssertUnwindSafe(async { handler(tx, delivery).await }).catch_unwind();
        let limit = inbox.limits.handler_timeout;
        let (error, returned) =
            match tokio::time::timeout(limit, call.instrument(span.clone())).await {
                Ok(Ok(Ok(()))) => {
                    // Otherwise the next handler would write outside any transaction.
                    if DB::FAILURE_CAN_END_TRANSACTION {
                        self.check_open(tx).await?;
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
        observe::fail_span(&span, &error);
        // This also collects the error of a query left running, which would fail the rollback.
        let transaction_intact = self.check_open(tx).await.is_ok() && returned;
        Err(Abort::Handler {
            error,
            transaction_intact,
        })
    }
}
