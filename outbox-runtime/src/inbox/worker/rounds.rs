//! What happens within one transaction: lock some streams, call a handler with the next event of each
//! until none is left, and write what was decided.
//!
//! There are no savepoints. A failure undoes everything, and is recorded by a later transaction.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::decide::{Decision, Next, decide, lane_of};
use super::gathered::Gathered;
use super::invoke::invoke;
use super::lock::{LockedRow, lock};
use super::rollback::{Abort, Committed, LastCall};
use crate::db::errors::{ErrorClass, classify};
use crate::db::value::to_json;
use crate::inbox::engine::Engine;
use crate::inbox::entry::{Entry, StreamId};
use crate::inbox::ordering::context::DecisionContext;
use crate::inbox::ordering::reorder_buffer;
use crate::inbox::ordering::sequencer::{Outcome, Sequencer, Step};
use crate::inbox::ordering::write_set::WriteSet;
use crate::inbox::scheduling::job::{Attempt, Job, Lane, Progress, Work};
use crate::inbox::scheduling::scheduler::EVENTS_PER_STREAM;
use crate::inbox::sql::cursors::StoredCursor;
use crate::inbox::sql::held::{first_unskipped, held_after};
use crate::inbox::sql::reports::{TypeCount, count_types};
use crate::inbox::sql::rows::Values;
use crate::inbox::sql::seen::learn_seen;
use crate::inbox::sql::transaction::{ServerTransaction, WorkerSession};
use crate::inbox::sql::write::{WriteOutcome, write_changes};
use crate::inbox::telemetry;
use crate::inbox::types::TypesMet;

/// No further call starts in a transaction this old, since other streams and instances wait for it.
const TIME_SLICE: Duration = Duration::from_millis(200);
/// Most streams that hold events are blocked at their head, so the first page is tiny.
const FIRST_PAGE: usize = 2;
const PAGE: usize = 32;

/// A stream that the transaction has locked.
struct Locked<'a> {
    /// That of its job.
    index: usize,
    job: &'a Job,
    sequencer: Sequencer,
    /// What its row has by now, and that cursor's JSON if it is at hand.
    row: (StoredCursor, Option<String>),
    was_handled: bool,
    /// Set once the transaction can do no more for it.
    progress: Option<Progress>,
}

pub struct Rounds<'a> {
    engine: &'a Engine,
    work: &'a Work,
    worker: i32,
    context: DecisionContext<'a>,
    streams: Vec<Locked<'a>>,
    changes: WriteSet,
    progress: Vec<Progress>,
    types: TypesMet,
    new_types: Vec<TypeCount>,
    /// The cursors to remember once they are committed.
    known: Vec<(StreamId, String, i64)>,
    /// The worker's, once it is advanced.
    counter: i64,
    pub on_server: Option<ServerTransaction>,
    calls: usize,
    last_call: Vec<(usize, Attempt)>,
    /// A handler has run since the transaction was last checked.
    is_unchecked: bool,
    /// Events settled, and since when.
    steps: usize,
    started: Instant,
}

impl<'a> Rounds<'a> {
    pub fn new(engine: &'a Engine, work: &'a Work, worker: i32) -> Self {
        Self {
            engine,
            work,
            worker,
            context: engine.context(),
            streams: Vec::with_capacity(work.jobs.len()),
            // At random, so that no other transaction has it, even after a restore.
            changes: WriteSet {
                version: fastrand::i64(1..),
                ..WriteSet::default()
            },
            progress: vec![Progress::Busy; work.jobs.len()],
            types: TypesMet::default(),
            new_types: Vec::new(),
            known: Vec::new(),
            counter: 0,
            on_server: None,
            calls: 0,
            last_call: Vec::new(),
            is_unchecked: false,
            steps: 0,
            started: Instant::now(),
        }
    }

    /// Locks the streams, and gives each a sequencer with its arrivals and the first of its held events.
    pub async fn lock(&mut self, tx: &mut WorkerSession) -> Result<(), Abort> {
        let (engine, jobs) = (self.engine, &self.work.jobs);
        let locked = lock(
            engine,
            tx,
            engine.worker(self.worker),
            self.work,
            self.changes.version,
        )
        .await;
        let (rows, advanced) = locked.map_err(|error| match classify(&error) {
            ErrorClass::Contention => Abort::Locked,
            _ => Abort::Store(error),
        })?;
        (self.on_server, self.counter) = (Some(advanced.transaction), advanced.counter);
        engine.counters.check_own(self.worker, self.counter)?;
        let holding = rows
            .iter()
            .filter(|row| row.stored.holds || jobs[row.index].arrivals.is_empty());
        let starts =
            Vec::from_iter(holding.map(|row| (&jobs[row.index].stream, reorder_buffer::START)));
        // A cursor refuses an event that would be out of order, even if the database has gone back in
        // time. Nothing else does, so any other event needs to know that it has not.
        if !starts.is_empty() || self.has_unsequenced() {
            engine.check_counters(&mut tx.session).await?;
        }
        let arrivals = rows.iter().flat_map(|row| jobs[row.index].entries());
        learn_seen(
            &mut tx.session,
            arrivals.map(|entry| &*entry.meta).collect(),
            &mut self.changes.seen,
        )
        .await?;
        let mut pages = self.load(tx, &starts, FIRST_PAGE).await?;

        (self.started, self.context.now) = (Instant::now(), engine.clock.now());
        for LockedRow {
            index,
            before,
            stored,
            json,
        } in rows
        {
            let job = &jobs[index];
            let arrivals = job.entries().cloned().collect();
            let mut sequencer = Sequencer::new(
                job.stream.clone(),
                before,
                arrivals,
                &self.context,
                &mut self.changes,
            );
            let page = pages.remove(&job.stream).unwrap_or_default();
            let is_last = page.len() < FIRST_PAGE;
            sequencer.load(page, is_last);
            self.streams.push(Locked {
                index,
                job,
                sequencer,
                row: (stored, json),
                was_handled: false,
                progress: None,
            });
        }
        Ok(())
    }

    fn has_unsequenced(&self) -> bool {
        self.work.jobs.iter().any(|job| !job.stream.is_sequenced())
    }

    /// Calls a handler with the next event of each stream. Says `false` if none has one for this transaction.
    pub async fn call_handler(&mut self, tx: &mut WorkerSession) -> Result<bool, Abort> {
        let (engine, mut streams) = (self.engine, std::mem::take(&mut self.streams));
        let is_hurried = engine.stopping.is_cancelled() || self.started.elapsed() > TIME_SLICE;
        let may_call = self.calls < self.work.most_calls && (self.calls == 0 || !is_hurried);
        let (mut gathered, mut members) = (Gathered::new(self.has_unsequenced()), Vec::new());
        for stream in streams
            .iter_mut()
            .filter(|stream| stream.progress.is_none())
        {
            if self
                .next_event(tx, stream, may_call.then_some(&mut gathered))
                .await?
            {
                members.push(stream);
            }
        }
        let call = gathered.call.filter(|_| !members.is_empty());
        let has_call = call.is_some();
        if let Some((handler, call)) = call {
            self.check(tx).await?;
            let events = || {
                members
                    .iter()
                    .filter_map(|stream| Some((&**stream, stream.sequencer.current()?)))
            };
            let attempts = events().map(|(stream, entry)| {
                (stream.index, Attempt::at(entry, stream.sequencer.turns()))
            });
            (self.last_call, self.calls, self.is_unchecked) =
                (attempts.collect(), self.calls + 1, true);
            let span = telemetry::span(
                &engine.inbox.group,
                &Vec::from_iter(events().map(|(_, entry)| entry)),
            );
            invoke(
                &engine.inbox.handlers,
                tx,
                call,
                span,
                engine.inbox.limits.handler_timeout,
            )
            .await?;

            let succeeded = events().map(|(stream, entry)| (&stream.job.stream, &entry.status));
            engine
                .breaker(handler)
                .succeeded(succeeded, engine.clock.now());
            self.steps += members.len();
            for stream in members {
                stream
                    .sequencer
                    .record_outcome(Outcome::Applied, &self.context, &mut self.changes);
                stream.was_handled = true;
            }
        }
        self.streams = streams;
        Ok(has_call)
    }

    /// Goes through a stream until an event needs a handler. Says whether that has joined the call.
    async fn next_event(
        &mut self,
        tx: &mut WorkerSession,
        stream: &mut Locked<'a>,
        mut gathered: Option<&mut Gathered<'a>>,
    ) -> Result<bool, Abort> {
        let Locked { job, sequencer, .. } = stream;
        let most_steps = self
            .engine
            .inbox
            .limits
            .batch
            .saturating_mul(EVENTS_PER_STREAM);
        let progress = loop {
            match sequencer.next(&self.context, &mut self.changes) {
                Step::Handle => {}
                Step::Finished if stream.was_handled => break Progress::Handled,
                Step::Finished => break Progress::Idle,
                Step::Load => {
                    let mut pages = self
                        .load(tx, &[(&job.stream, sequencer.loaded_to())], PAGE)
                        .await?;
                    let page = pages.remove(&job.stream).unwrap_or_default();
                    let is_last = page.len() < PAGE;
                    sequencer.load(page, is_last);
                    continue;
                }
                Step::LookPastSkipped => {
                    self.check(tx).await?;
                    let first =
                        first_unskipped(&mut tx.session, &job.stream, sequencer.loaded_to())
                            .await?;
                    sequencer.look_past_skipped(first, &self.context, &mut self.changes);
                    continue;
                }
            }
            let Some(entry) = sequencer.current().filter(|_| self.steps < most_steps) else {
                break Progress::Ready(self.work.lane);
            };
            let next = Next {
                lane: self.work.lane,
                job,
                entry,
                turns: sequencer.turns(),
                other_stream: sequencer.other_stream(),
                now: self.context.now,
            };
            let outcome = match (decide(self.engine, &next, &mut self.types), &mut gathered) {
                (Decision::Settled(outcome), _) => *outcome,
                (Decision::Elsewhere(progress), _) => break progress,
                (Decision::Call(handler, _), None) => {
                    break Progress::Ready(lane_of(Some(handler)));
                }
                (Decision::Call(handler, envelope), Some(gathered)) => {
                    let error = match gathered.add(handler, entry, envelope) {
                        Ok(has_joined) => return Ok(has_joined),
                        Err(error) => error,
                    };
                    let mut breaker = self.engine.breaker(handler);
                    Outcome::Failed(breaker.failed(
                        &job.stream,
                        &entry.status,
                        &error.into(),
                        next.now,
                    ))
                }
            };
            self.steps += 1;
            sequencer.record_outcome(outcome, &self.context, &mut self.changes);
        };
        stream.progress = Some(progress);
        Ok(false)
    }

    async fn load(
        &mut self,
        tx: &mut WorkerSession,
        starts: &[(&StreamId, (i64, i64))],
        size: usize,
    ) -> Result<HashMap<StreamId, Vec<Entry>>, Abort> {
        let mut pages: HashMap<StreamId, Vec<Entry>> = HashMap::new();
        if starts.is_empty() {
            return Ok(pages);
        }
        self.check(tx).await?;
        let values = if self.work.lane.is_shared() {
            Values::Small
        } else {
            Values::All
        };
        // A statement of its own, after the lock: only then does it see what the last holder parked.
        let mut held = held_after(&mut tx.session, starts, size, values).await?;
        for (_, entry) in &mut held {
            self.engine.inbox.decoder.complete(entry);
        }
        learn_seen(
            &mut tx.session,
            held.iter().map(|(_, entry)| &*entry.meta).collect(),
            &mut self.changes.seen,
        )
        .await?;
        for (stream, entry) in held {
            pages.entry(stream).or_default().push(entry);
        }
        for page in pages.values_mut() {
            page.sort_by_key(|entry| (entry.status.position, entry.row));
        }
        Ok(pages)
    }

    /// Before anything follows a handler, since that may have left the transaction failed or ended.
    async fn check(&mut self, tx: &mut WorkerSession) -> Result<(), Abort> {
        if std::mem::take(&mut self.is_unchecked) {
            tx.check().await.map_err(Abort::Commit)?;
        }
        Ok(())
    }

    /// Writes what the tables do not have yet.
    pub async fn write(&mut self, tx: &mut WorkerSession) -> Result<(), Abort> {
        let (now, changes) = (self.context.now, &mut self.changes);
        for Locked {
            index,
            job,
            mut sequencer,
            row: (stored, json),
            progress,
            ..
        } in self.streams.drain(..)
        {
            let progress = progress.unwrap_or(Progress::Ready(self.work.lane));
            // Behind a retry they may wait for long, and would fill the buffer.
            if progress != Progress::Ready(Lane::Retry) {
                sequencer.return_arrivals(changes);
            }
            let must_restart = sequencer.must_restart();
            self.progress[index] = if must_restart {
                Progress::Ready(Lane::Survey)
            } else {
                progress
            };
            let Some(row) = sequencer.finish(now, changes) else {
                continue;
            };
            let is_stored = !row.holds && !stored.holds && row.cursor == stored.cursor;
            if !row.holds {
                let json = json
                    .filter(|_| is_stored)
                    .unwrap_or_else(|| to_json(&row.cursor));
                let version = if is_stored {
                    stored.version
                } else {
                    changes.version
                };
                self.known.push((job.stream.clone(), json, version));
            }
            changes.cursors.extend((!is_stored).then_some(row));
        }
        self.new_types = self.engine.types.take_new(&mut self.types);
        if changes.is_empty() && self.new_types.is_empty() {
            return Ok(());
        }
        self.check(tx).await?;
        match write_changes(&mut tx.session, &self.changes, now).await? {
            WriteOutcome::Raced => return Err(Abort::Raced),
            WriteOutcome::Written { already_held } => {
                self.changes.counts.repeats += already_held as u64
            }
        }
        Ok(count_types(&mut tx.session, &self.new_types).await?)
    }

    pub fn committed(&mut self) -> Committed {
        let engine = self.engine;
        engine.counters.committed(self.worker, self.counter);
        engine.known_cursors.learn(self.known.drain(..));
        Committed {
            progress: std::mem::take(&mut self.progress),
            changes: std::mem::take(&mut self.changes),
            now: self.context.now,
            new_types: engine.types.committed(
                std::mem::take(&mut self.types),
                std::mem::take(&mut self.new_types),
            ),
        }
    }

    pub fn last_call(self) -> Option<LastCall> {
        (self.calls > 0).then_some(LastCall {
            events: self.last_call,
            was_first: self.calls == 1,
        })
    }
}
