//! The life of one transaction: begin, fill, and commit or clean up.

use std::time::Duration;

use super::batch::Batch;
use super::rollback::{Abort, BatchOutcome, blame};
use crate::inbox::scheduling::job::Job;
use crate::inbox::shared::Engine;
use crate::model::workers::{InFlightEvents, ServerTransaction};
use crate::model::write_set::TypeCount;
use crate::store::deadline::no_answer;
use crate::store::traits::database::Database;

/// How long a worker waits for a stream that another transaction holds. That may be a handler that
/// hangs, and other streams need the worker.
const LOCK_WAIT: Duration = Duration::from_millis(500);

/// Also says whether the worker's row is free again. It may stay locked by a transaction that was
/// cut off. Dropping the future rolls the transaction back.
pub async fn transact<DB: Database>(
    engine: &Engine<DB>,
    worker: i32,
    jobs: &[Job],
) -> (BatchOutcome, bool) {
    let alone = jobs.first().and_then(|job| job.announced);
    let _turn = match alone.is_some() || DB::MAX_WRITERS == 1 {
        true => (Some(engine.turns.write().await), None),
        false => (None, Some(engine.turns.read().await)),
    };
    let mut batch = Batch::new(engine, jobs);
    let write_down = alone.is_some() || engine.crashes.evidence().must_write_down();
    if write_down {
        let running = InFlightEvents {
            keys: jobs.iter().flat_map(Job::keys).collect(),
            alone,
        };
        if let Err(error) = set_running(engine, worker, Some(&running)).await {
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
    if write_down && ended.is_some() {
        let _ = set_running(engine, worker, None).await;
    }
    (blame(batch.calls, abort), ended.is_some())
}

/// Leaves in `server` a transaction that may still be open there.
async fn commit_batch<DB: Database>(
    engine: &Engine<DB>,
    worker: i32,
    batch: &mut Batch<'_, DB>,
    server: &mut Option<ServerTransaction>,
) -> Result<Vec<TypeCount>, Abort> {
    let lock_wait = if batch.was_locked() {
        Duration::ZERO
    } else {
        LOCK_WAIT
    };
    let begin = |pool| DB::begin_inbox(pool, engine.inbox.limits.handler_timeout, lock_wait);
    let mut tx = engine.connections.begin(begin).await?;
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

async fn set_running<DB: Database>(
    engine: &Engine<DB>,
    worker: i32,
    running: Option<&InFlightEvents>,
) -> sqlx::Result<()> {
    let mut session = engine.connections.acquire().await?;
    session
        .run(|on| DB::set_running(on, &engine.inbox.tables, engine.worker(worker), running))
        .await
}

async fn end_on_server<DB: Database>(
    engine: &Engine<DB>,
    server: &ServerTransaction,
) -> sqlx::Result<bool> {
    engine
        .connections
        .acquire()
        .await?
        .run(|on| DB::end_transaction(on, server))
        .await
}
