//! What happens within one transaction: lock some streams, handle their events, write what was decided.
//!
//! There are no savepoints. A failure undoes everything, and is recorded by a later transaction.

use std::collections::HashMap;
use std::time::Duration;

use chrono::Utc;
use tokio::time::Instant;

use super::invoke::{check_open, invoke, prepare};
use super::rollback::{Abort, Calls};
use crate::db::errors::{ErrorClass, classify};
use crate::db::store::Session;
use crate::inbox::circuit_breaker::Admission;
use crate::inbox::engine::Engine;
use crate::inbox::entry::{Entry, State, StreamId};
use crate::inbox::liveness::crashes::attempt_key;
use crate::inbox::ordering::context::DecisionContext;
use crate::inbox::ordering::cursor::Cursor;
use crate::inbox::ordering::reorder_buffer;
use crate::inbox::ordering::sequencer::{Outcome, Sequencer, Step};
use crate::inbox::ordering::write_set::WriteSet;
use crate::inbox::scheduling::job::{Job, Progress};
use crate::inbox::sql::cursors::{lock_free_streams, lock_streams};
use crate::inbox::sql::held::held_after;
use crate::inbox::sql::reports::{TypeCount, count_types};
use crate::inbox::sql::seen::learn_seen;
use crate::inbox::sql::write::{WriteOutcome, write_changes};
use crate::inbox::types::TypesMet;

/// No handler starts in a transaction this old, since other streams and instances wait for it.
const TIME_SLICE: Duration = Duration::from_millis(200);
/// Most streams hold nothing or are blocked at their head, so the first page is tiny.
const FIRST_PAGE: usize = 2;
const PAGE: usize = 32;
/// The cursor whose lock is held by the one batch that may run. No stream has such a name.
const EXCLUSIVE_BATCH: &str = "lock:batch";

pub struct Batch<'a> {
    engine: &'a Engine,
    jobs: &'a [Job],
    pub context: DecisionContext<'a>,
    pub changes: WriteSet,
    pub progress: Vec<Progress>,
    pub calls: Calls,
    /// Events settled, and since when.
    steps: usize,
    started: Instant,
    /// How long the handlers took, once they have all run.
    pub handling: Duration,
}

impl<'a> Batch<'a> {
    pub fn new(engine: &'a Engine, jobs: &'a [Job]) -> Self {
        Self {
            engine,
            jobs,
            context: engine.context(),
            changes: WriteSet::default(),
            progress: vec![Progress::Untouched; jobs.len()],
            calls: Calls {
                counts: vec![0; jobs.len()],
                last: None,
                unchecked: false,
                types: TypesMet::default(),
            },
            steps: 0,
            started: Instant::now(),
            handling: Duration::ZERO,
        }
    }

    pub fn was_locked(&self) -> bool {
        self.jobs.iter().any(|job| job.was_locked)
    }

    /// Waiting for streams that another instance is handling would let only one instance work at a
    /// time, so it takes the free ones. With none free it waits briefly for the first, rather than spin.
    pub async fn lock(&self, tx: &mut Session) -> Result<HashMap<StreamId, Cursor>, Abort> {
        let streams: Vec<&StreamId> = self.jobs.iter().map(|job| &job.stream).collect();
        let was_locked = self.was_locked();
        let mut locked = Ok(HashMap::new());
        if self.jobs.iter().any(|job| job.is_exclusive) {
            let name = StreamId::stored(EXCLUSIVE_BATCH);
            let names = [&name];
            locked = lock_streams(tx, &names).await.map(|_| HashMap::new());
        }
        if locked.is_ok() && (streams.len() > 1 || was_locked) {
            locked = lock_free_streams(tx, &streams).await;
        }
        if locked.as_ref().is_ok_and(HashMap::is_empty) && !was_locked {
            locked = lock_streams(tx, &streams[..1]).await;
        }
        match locked {
            Ok(cursors) if cursors.is_empty() => Err(Abort::Locked),
            Err(error) if classify(&error) == ErrorClass::Contention => Err(Abort::Locked),
            locked => Ok(locked?),
        }
    }

    /// Gives the event types that it is the first to count.
    pub async fn fill(
        &mut self,
        tx: &mut Session,
        mut cursors: HashMap<StreamId, Cursor>,
    ) -> Result<Vec<TypeCount>, Abort> {
        let jobs = self.jobs;
        let locked = || jobs.iter().filter(|job| cursors.contains_key(&job.stream));
        learn_seen(
            tx,
            locked()
                .flat_map(Job::arrivals)
                .map(|entry| &entry.meta)
                .collect(),
            &mut self.changes.seen,
        )
        .await?;
        let starts: Vec<_> = locked()
            .map(|job| (&job.stream, reorder_buffer::START))
            .collect();
        let mut pages = self.load(tx, &starts, FIRST_PAGE).await?;

        self.started = Instant::now();
        self.context.now = Utc::now();
        for (index, job) in jobs.iter().enumerate() {
            if self.is_full() {
                break;
            }
            let Some(cursor) = cursors.remove(&job.stream) else {
                self.progress[index] = Progress::Busy;
                continue;
            };
            let arrivals = job.arrivals().cloned().collect();
            let mut sequencer = Sequencer::new(
                job.stream.clone(),
                cursor,
                arrivals,
                &self.context,
                &mut self.changes,
            );
            let page = pages.remove(&job.stream).unwrap_or_default();
            let is_last = page.len() < FIRST_PAGE;
            sequencer.load(page, is_last);
            let progress = self.advance(tx, index, &mut sequencer).await?;
            // Behind a retry they may wait for long, and would fill the buffer.
            if progress != Progress::Risky {
                sequencer.return_arrivals(&mut self.changes);
            }
            let again = sequencer.finish(self.context.now, &mut self.changes);
            self.progress[index] = if again { progress } else { Progress::Finished };
        }
        self.handling = self.started.elapsed();
        self.write(tx).await
    }

    /// Goes through a stream as far as this transaction may. Gives the progress in case work is left.
    async fn advance(
        &mut self,
        tx: &mut Session,
        index: usize,
        sequencer: &mut Sequencer,
    ) -> Result<Progress, Abort> {
        let (engine, job) = (self.engine, &self.jobs[index]);
        loop {
            let step = sequencer.next(&self.context, &mut self.changes);
            // A full transaction still finds out that a stream has nothing more, which saves another.
            if step == Step::Load {
                let mut pages = self
                    .load(tx, &[(&job.stream, sequencer.loaded_to())], PAGE)
                    .await?;
                let page = pages.remove(&job.stream).unwrap_or_default();
                let is_last = page.len() < PAGE;
                sequencer.load(page, is_last);
                continue;
            }
            let Some(entry) = sequencer
                .current()
                .filter(|_| step == Step::Handle && !self.is_full())
            else {
                return Ok(Progress::Partial);
            };
            let key = job.is_suspect.then(|| attempt_key(&job.stream, entry));
            if let Some(key) = key.filter(|key| job.announced != Some(*key)) {
                return Ok(Progress::Announce(key));
            }
            let outcome = match prepare(engine, &mut self.calls, job, entry, sequencer.turns()) {
                Err(outcome) => *outcome,
                Ok(call) => {
                    let now = Instant::now().into_std();
                    let admission =
                        engine
                            .breaker(call.handler)
                            .admit(&job.stream, &entry.status, now);
                    let is_risky = entry.status.attempts > 0
                        || entry.status.state == State::Retrying
                        || admission == Admission::Probe;
                    match admission {
                        Admission::Defer(error) => Outcome::Deferred(error),
                        _ if is_risky && !job.is_retry => return Ok(Progress::Risky),
                        _ if call.handler.runs_alone && !job.is_isolated() => {
                            return Ok(Progress::Alone);
                        }
                        _ => invoke(engine, tx, &mut self.calls, (index, job), entry, call).await?,
                    }
                }
            };
            self.steps += 1;
            sequencer.record_outcome(outcome, &self.context, &mut self.changes);
        }
    }

    /// Never before the first event, so that every transaction makes progress.
    fn is_full(&self) -> bool {
        // A stream's arrivals are not split, so a batch may run over by one stream's worth.
        let most = match self.jobs {
            [job] if job.is_isolated() => 1,
            [_] => self.engine.inbox.limits.batch,
            _ => self.engine.inbox.limits.batch.saturating_mul(2),
        };
        let hurried = self.engine.stopping.is_cancelled() || self.started.elapsed() > TIME_SLICE;
        self.steps >= most || (self.steps > 0 && hurried)
    }

    async fn load(
        &mut self,
        tx: &mut Session,
        starts: &[(&StreamId, (i64, i64))],
        size: usize,
    ) -> Result<HashMap<StreamId, Vec<Entry>>, Abort> {
        let inbox = &self.engine.inbox;
        check_open(tx, &mut self.calls).await?;
        // A statement of its own, after the lock: only then does it see what the last holder parked.
        let mut held = held_after(tx, starts, size).await?;
        held.iter_mut()
            .for_each(|(_, entry)| inbox.decoder.complete(entry));
        learn_seen(
            tx,
            held.iter().map(|(_, entry)| &entry.meta).collect(),
            &mut self.changes.seen,
        )
        .await?;
        let mut pages: HashMap<StreamId, Vec<Entry>> = HashMap::new();
        for (stream, entry) in held {
            pages.entry(stream).or_default().push(entry);
        }
        for page in pages.values_mut() {
            page.sort_by_key(|entry| (entry.status.position, entry.row));
        }
        Ok(pages)
    }

    async fn write(&mut self, tx: &mut Session) -> Result<Vec<TypeCount>, Abort> {
        let now = self.context.now;
        check_open(tx, &mut self.calls).await?;

        match write_changes(tx, &self.changes, now).await? {
            WriteOutcome::Raced => return Err(Abort::Raced),
            WriteOutcome::Written { already_held } => {
                self.changes.counts.repeats += already_held as u64
            }
        }
        let new_types = self.engine.types.take_new(&mut self.calls.types);
        count_types(tx, &new_types).await?;
        Ok(new_types)
    }
}
