//! The life of one transaction: begin, lock, handle, write, and commit or clean up.

use std::time::{Duration, Instant};

use super::rollback::{Abort, Committed, Report, blame};
use super::rounds::Rounds;
use crate::db::deadline::no_answer;
use crate::inbox::engine::Engine;
use crate::inbox::scheduling::job::{Job, Work};
use crate::inbox::sql::transaction::{ServerTransaction, WorkerSession, end_transaction};
use crate::inbox::sql::workers::{InFlightEvents, set_running};

/// How long a worker waits for a stream that another transaction holds. That may be a handler that
/// hangs, and other streams need the worker.
const LOCK_WAIT: Duration = Duration::from_millis(500);
/// A busy worker gives its connection back so often, for whoever else waits for the pool.
const KEEP_CONNECTION: Duration = Duration::from_millis(200);

pub struct Worker {
    /// Of its row in the workers' table.
    pub number: i32,
    pub session: Option<WorkerSession>,
    /// Its last transaction.
    pub finished_at: Instant,
}

/// Gives the worker back, unless its row may stay locked by a transaction that was cut off.
/// Dropping the future rolls the transaction back.
pub async fn transact(
    engine: &Engine,
    mut worker: Worker,
    work: &Work,
) -> (Report, Option<Worker>) {
    let alone = work.jobs.first().and_then(|job| job.announced);
    let _turn = match alone.is_some() || engine.has_one_writer() {
        true => (Some(engine.turns.write().await), None),
        false => (None, Some(engine.turns.read().await)),
    };
    let must_write_down = alone.is_some() || engine.crashes.evidence().must_write_down();
    let running = must_write_down.then(|| InFlightEvents {
        keys: work.jobs.iter().flat_map(Job::keys).collect(),
        alone,
    });
    let mut tx = match begin(engine, &mut worker, work, running.as_ref()).await {
        Ok(tx) => tx,
        Err(error) => return (blame(None, Abort::Store(error)), Some(worker)),
    };
    let mut rounds = Rounds::new(engine, work, worker.number);
    let keeps_session = !engine.has_one_writer() && tx.opened_at.elapsed() < KEEP_CONNECTION;
    // Work that had to wait for a worker is followed by more, unless that must first be written down.
    let chain = keeps_session && work.ready_at < worker.finished_at && !must_write_down;
    let handled = handle(&mut rounds, &mut tx, chain).await;
    worker.finished_at = Instant::now();
    let abort = match handled {
        Ok(committed) => {
            if !keeps_session || tx.opened_at.elapsed() > KEEP_CONNECTION {
                // If that fails, the connection is closed, and the commit stands.
                let _ = tx.close().await;
            } else {
                worker.session = Some(tx);
            }
            return (Report::Committed(Box::new(committed)), Some(worker));
        }
        Err(abort) => abort,
    };
    let (abort, is_over) = roll_back(engine, tx, rounds.on_server.as_ref(), abort).await;
    if must_write_down && is_over {
        let _ = write_down(engine, &mut worker, None).await;
    }
    (blame(rounds.last_call(), abort), is_over.then_some(worker))
}

async fn begin(
    engine: &Engine,
    worker: &mut Worker,
    work: &Work,
    running: Option<&InFlightEvents>,
) -> sqlx::Result<WorkerSession> {
    if running.is_some() {
        let written = write_down(engine, worker, running).await;
        written.inspect_err(|_| worker.session = None)?;
    }
    let lock_wait = if work.was_locked {
        Duration::ZERO
    } else {
        LOCK_WAIT
    };
    match worker.session.take() {
        Some(mut kept) => kept.begin(lock_wait, work.ready_at).await.map(|()| kept),
        None => {
            WorkerSession::open(
                &engine.store,
                &engine.session_defaults,
                engine.inbox.limits.handler_timeout,
                lock_wait,
            )
            .await
        }
    }
}

/// For the usual event, the lock is one statement and there is nothing to write.
async fn handle(
    rounds: &mut Rounds<'_>,
    tx: &mut WorkerSession,
    chain: bool,
) -> Result<Committed, Abort> {
    rounds.lock(tx).await?;
    while rounds.call_handler(tx).await? {}
    rounds.write(tx).await?;
    tx.commit(chain).await.map_err(Abort::Commit)?;
    Ok(rounds.committed())
}

/// Also says whether the transaction is known to be over.
async fn roll_back(
    engine: &Engine,
    tx: WorkerSession,
    on_server: Option<&ServerTransaction>,
    abort: Abort,
) -> (Abort, bool) {
    let abort = if abort.spoils_connection() && !engine.store.dialect().is_embedded() {
        drop(tx);
        abort
    } else {
        match (tx.close().await, abort) {
            (Ok(()), abort) => return (abort, true),
            (Err(error), _) => Abort::Lost(error),
        }
    };
    // The server may not know that the connection is closed, and would keep the locks.
    let end =
        async |transaction| end_transaction(&mut engine.store.acquire().await?, transaction).await;
    let was_in_statement = match on_server {
        Some(transaction) => end(transaction).await.ok(),
        None => None,
    };
    let abort = match abort {
        Abort::Hung(error) if was_in_statement == Some(true) => Abort::TimedOut(error),
        Abort::Hung(_) => Abort::Lost(no_answer(engine.inbox.limits.handler_timeout)),
        abort => abort,
    };
    (abort, was_in_statement.is_some())
}

async fn write_down(
    engine: &Engine,
    worker: &mut Worker,
    running: Option<&InFlightEvents>,
) -> sqlx::Result<()> {
    let id = engine.worker(worker.number);
    // It must be committed before the transaction begins.
    if let Some(begun) = worker.session.take_if(|kept| kept.is_in_transaction) {
        begun.close().await?;
    }
    match &mut worker.session {
        Some(kept) => set_running(&mut kept.session, id, running).await,
        None => set_running(&mut engine.store.acquire().await?, id, running).await,
    }
}
