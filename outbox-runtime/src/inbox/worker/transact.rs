//! The life of one transaction: begin, fill, and commit or clean up.

use std::time::Duration;

use super::batch::Batch;
use super::rollback::{Abort, BatchOutcome, blame};
use crate::db::deadline::no_answer;
use crate::inbox::engine::Engine;
use crate::inbox::scheduling::job::Job;
use crate::inbox::sql::reports::TypeCount;
use crate::inbox::sql::transaction::{ServerTransaction, begin_inbox, end_transaction};
use crate::inbox::sql::workers::{InFlightEvents, set_running};

/// How long a worker waits for a stream that another transaction holds. That may be a handler that
/// hangs, and other streams need the worker.
const LOCK_WAIT: Duration = Duration::from_millis(500);

/// Also says whether the worker's row is free again. It may stay locked by a transaction that was
/// cut off. Dropping the future rolls the transaction back.
pub async fn transact(engine: &Engine, worker: i32, jobs: &[Job]) -> (BatchOutcome, bool) {
    let alone = jobs.first().and_then(|job| job.announced);
    let _turn = match alone.is_some() || engine.has_one_writer() {
        true => (Some(engine.turns.write().await), None),
        false => (None, Some(engine.turns.read().await)),
    };
    let mut batch = Batch::new(engine, jobs);
    let must_write_down = alone.is_some() || engine.crashes.evidence().must_write_down();
    if must_write_down {
        let running = InFlightEvents {
            keys: jobs.iter().flat_map(Job::keys).collect(),
            alone,
        };
        if let Err(error) = write_down(engine, worker, Some(&running)).await {
            return (blame(batch.calls, Abort::Store(error)), true);
        }
    }
    let mut server = None;
    let abort = match commit_batch(engine, worker, &mut batch, &mut server).await {
        Ok(new_types) => {
            let new_types = engine.types.committed(batch.calls.types, new_types);
            let (changes, now) = (Box::new(batch.changes), batch.context.now);
            return (
                BatchOutcome::Committed {
                    progress: batch.progress,
                    changes,
                    now,
                    handling: batch.handling,
                    new_types,
                },
                true,
            );
        }
        Err(abort) => abort,
    };
    // The server may not know that the connection is closed, and would keep the locks.
    let ended = match &server {
        Some(server) => end_on_server(engine, server).await.ok(),
        None => Some(false),
    };
    let abort = match abort {
        Abort::Hung(error) if ended == Some(true) => Abort::Handler {
            error,
            transaction_intact: false,
        },
        Abort::Hung(_) => Abort::Lost(no_answer(engine.inbox.limits.handler_timeout)),
        abort => abort,
    };
    if must_write_down && ended.is_some() {
        let _ = write_down(engine, worker, None).await;
    }
    (blame(batch.calls, abort), ended.is_some())
}

/// Leaves in `server` a transaction that may still be open there.
async fn commit_batch(
    engine: &Engine,
    worker: i32,
    batch: &mut Batch<'_>,
    server: &mut Option<ServerTransaction>,
) -> Result<Vec<TypeCount>, Abort> {
    let lock_wait = if batch.was_locked() {
        Duration::ZERO
    } else {
        LOCK_WAIT
    };
    let mut tx = begin_inbox(
        &engine.store,
        engine.inbox.limits.handler_timeout,
        lock_wait,
    )
    .await?;
    let filled = async {
        let cursors = batch.lock(&mut tx).await?;
        let (advance, name) = engine.advance_counter(&mut tx, worker).await?;
        *server = Some(name);
        Ok((advance, batch.fill(&mut tx, cursors).await?))
    };
    match filled.await {
        Ok((advance, new_types)) => {
            tx.commit().await.map_err(Abort::Commit)?;
            engine.counters.committed(advance);
            Ok(new_types)
        }
        Err(abort) if Abort::spoils_connection(&abort) => Err(abort),
        Err(abort) => {
            tx.rollback().await.map_err(Abort::Lost)?;
            *server = None;
            Err(abort)
        }
    }
}

async fn write_down(
    engine: &Engine,
    worker: i32,
    running: Option<&InFlightEvents>,
) -> sqlx::Result<()> {
    set_running(
        &mut engine.store.acquire().await?,
        engine.worker(worker),
        running,
    )
    .await
}

async fn end_on_server(engine: &Engine, server: &ServerTransaction) -> sqlx::Result<bool> {
    end_transaction(&mut engine.store.acquire().await?, server).await
}
