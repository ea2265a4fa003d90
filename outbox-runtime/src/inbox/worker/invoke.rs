//! Runs a handler, and survives whatever it does.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use outbox_contracts::Envelope;
use tokio::time::timeout;
use tracing::{Instrument, Span};

use super::rollback::Abort;
use crate::db::deadline::is_timeout;
use crate::inbox::entry::Entry;
use crate::inbox::handler::error::{HandlerError, panic_message};
use crate::inbox::handler::received::Delivery;
use crate::inbox::handler::registry::{Call, Handlers};
use crate::inbox::sql::transaction::WorkerSession;
use crate::inbox::telemetry;

/// A query that a cancelled handler has left running would keep the locks for as long as it runs.
const ANSWER_AFTER_TIMEOUT: Duration = Duration::from_millis(500);

/// Reads the event as the handler's type, which runs the user's code.
pub fn add_event(
    call: &mut dyn Call,
    entry: &Entry,
    envelope: Arc<Envelope>,
) -> Result<(), HandlerError> {
    let delivery = Delivery {
        envelope,
        record: entry.record.clone(),
        attempt: entry.status.attempts.saturating_add(1),
    };
    catch_unwind(AssertUnwindSafe(|| call.add(delivery))).map_err(panicked)?
}

pub async fn invoke(
    handlers: &Handlers,
    tx: &mut WorkerSession,
    call: Box<dyn Call>,
    span: Span,
    limit: Duration,
) -> Result<(), Abort> {
    let theirs = tx.session.link()?;
    let running = AssertUnwindSafe(handlers.run(call, theirs)).catch_unwind();
    let (error, has_returned) = match timeout(limit, running.instrument(span.clone())).await {
        Ok(Ok(Ok(()))) => return Ok(()),
        Ok(Ok(Err(error))) => (error, true),
        Ok(Err(panic)) => (panicked(panic), true),
        Err(_) => (
            format!("the handler timed out after {limit:?}").into(),
            false,
        ),
    };
    telemetry::fail_span(&span);
    let is_embedded = tx.session.dialect().is_embedded();
    // This collects the error of a query left running, which would fail the rollback.
    let check = tx.check();
    if has_returned || is_embedded {
        let _ = check.await;
    } else {
        match timeout(ANSWER_AFTER_TIMEOUT, check).await {
            Ok(checked) if !checked.as_ref().is_err_and(is_timeout) => {}
            _ => return Err(Abort::Hung(error)),
        }
    }
    Err(if has_returned {
        Abort::Handler(error)
    } else {
        Abort::TimedOut(error)
    })
}

fn panicked(panic: Box<dyn Any + Send>) -> HandlerError {
    format!("the handler panicked: {}", panic_message(&*panic)).into()
}
