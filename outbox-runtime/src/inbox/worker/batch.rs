//! One transaction: lock some streams, handle their events, write what was decided, commit.
//!
//! There are no savepoints. A failure undoes everything, and is recorded by a later transaction.

use std::collections::HashMap;
use std::time::Duration;

use chrono::Utc;
use sqlx::Transaction;
use tokio::time::Instant;

use super::invoke::{check_open, invoke};
use super::rollback::{Abort, BatchOutcome, Calls, blame};
use crate::inbox::ordering::context::DecisionContext;
use crate::inbox::ordering::reorder_buffer;
use crate::inbox::ordering::sequencer::{Sequencer, Step};
use crate::inbox::scheduler::{Job, Progress};
use crate::inbox::shared::Engine;
use crate::model::cursor::Cursor;
use crate::model::entry::{Entry, StreamId};
use crate::model::write_set::WriteSet;
use crate::store::traits::database::Database;
use crate::store::traits::inbox::WriteOutcome;

/// No handler starts in a transaction this old, since other streams and instances wait for it.
const TIME_SLICE: Duration = Duration::from_millis(200);
/// Most streams hold nothing or are blocked at their head, so the first page is tiny.
const FIRST_PAGE: usize = 2;
const MAX_ROWS_PER_LOAD: usize = 1024;
const MAX_BYTES_PER_LOAD: usize = 8 << 20;

/// Dropping the future rolls the transaction back.
pub async fn run<DB: Database>(engine: &Engine<DB>, jobs: &[Job]) -> BatchOutcome {
    let inbox = &engine.inbox;
    let begin = DB::begin_inbox(&inbox.pool, inbox.limits.handler_timeout);
    let mut batch = Batch::new(engine, jobs);
    let mut tx = match engine.bounded(begin).await {
        Ok(tx) => tx,
        Err(error) => return blame(batch.calls, Abort::Store(error)),
    };
    match batch.fill(&mut tx).await {
        Ok(()) => match engine.bounded(tx.commit()).await {
            Ok(()) => {
                let Batch {
                    progress, changes, ..
                } = batch;
                BatchOutcome::Committed {
                    progress,
                    changes: Box::new(changes),
                    now: batch.context.now,
                }
            }
            Err(error) => blame(batch.calls, Abort::Commit(error)),
        },
        Err(abort) => match engine.bounded(tx.rollback()).await {
            Ok(()) => blame(batch.calls, abort),
            Err(error) => blame(batch.calls, Abort::Lost(error)),
        },
    }
}

struct Batch<'a, DB: Database> {
    engine: &'a Engine<DB>,
    jobs: &'a [Job],
    context: DecisionContext<'a>,
    changes: WriteSet,
    progress: Vec<Progress>,
    calls: Calls,
    /// The size of the largest held record so far, by which the next page is measured.
    largest_loaded: usize,
    /// Events settled, and since when.
    steps: usize,
    started: Instant,
}

impl<'a, DB: Database> Batch<'a, DB> {
    fn new(engine: &'a Engine<DB>, jobs: &'a [Job]) -> Self {
        Self {
            engine,
            jobs,
            context: engine.context(),
            changes: WriteSet::default(),
            progress: vec![Progress::Untouched; jobs.len()],
            calls: Calls {
                counts: vec![0; jobs.len()],
                last: None,
            },
            largest_loaded: 0,
            steps: 0,
            started: Instant::now(),
        }
    }

    async fn fill(&mut self, tx: &mut Transaction<'static, DB>) -> Result<(), Abort> {
        let jobs = self.jobs;
        let mut cursors = self.lock(tx).await?;
        let locked = || jobs.iter().filter(|job| cursors.contains_key(&job.stream));
        self.learn_seen(tx, locked().flat_map(Job::arrivals).collect())
            .await?;
        let starts: Vec<_> = locked()
            .map(|job| (&job.stream, reorder_buffer::START))
            .collect();
        let mut pages = self.load(tx, &starts, FIRST_PAGE).await?;

        self.started = Instant::now();
        self.context.now = Utc::now();
        let mut unfinished = Vec::new();
        for (index, job) in jobs.iter().enumerate() {
            if self.is_full() {
                break;
            }
            let Some(cursor) = cursors.remove(&job.stream) else {
                self.progress[index] = Progress::Busy;
                continue;
            };
            let arrivals = job.arrivals().cloned().collect();
            let sequencer = Sequencer::new(
                job.stream.clone(),
                cursor,
                arrivals,
                &self.context,
                &mut self.changes,
            );
            unfinished.extend(
                self.advance(tx, index, sequencer, &mut pages, FIRST_PAGE)
                    .await?,
            );
        }
        let mut size = FIRST_PAGE;
        while !unfinished.is_empty() && !self.is_full() {
            let rows = MAX_ROWS_PER_LOAD.min(MAX_BYTES_PER_LOAD / self.largest_loaded.max(1));
            size = (size * 8)
                .min(rows / unfinished.len())
                .clamp(FIRST_PAGE, 256);
            let starts: Vec<_> = unfinished
                .iter()
                .map(|(_, sequencer)| (sequencer.stream(), sequencer.loaded_to()))
                .collect();
            let mut pages = self.load(tx, &starts, size).await?;
            for (index, sequencer) in std::mem::take(&mut unfinished) {
                unfinished.extend(self.advance(tx, index, sequencer, &mut pages, size).await?);
            }
        }
        for (index, sequencer) in unfinished {
            self.finish(index, sequencer, Progress::Partial);
        }
        self.write(tx).await
    }

    /// Waiting for streams that another instance is handling would let only one instance work at a time,
    /// so it takes the free ones. With none free it waits for the first, rather than spin.
    async fn lock(
        &self,
        tx: &mut Transaction<'static, DB>,
    ) -> sqlx::Result<HashMap<StreamId, Cursor>> {
        let (engine, tables) = (self.engine, &self.engine.inbox.tables);
        let streams: Vec<&StreamId> = self.jobs.iter().map(|job| &job.stream).collect();
        if streams.len() > 1 {
            let free = engine
                .bounded(DB::lock_free_streams(tx, tables, &streams))
                .await?;
            if !free.is_empty() {
                return Ok(free);
            }
        }
        engine
            .bounded(DB::lock_streams(tx, tables, &streams[..1]))
            .await
    }

    /// Gives the sequencer back if it needs another page.
    async fn advance(
        &mut self,
        tx: &mut Transaction<'static, DB>,
        index: usize,
        mut sequencer: Sequencer,
        pages: &mut HashMap<StreamId, Vec<Entry>>,
        page_size: usize,
    ) -> Result<Option<(usize, Sequencer)>, Abort> {
        let page = pages.remove(sequencer.stream()).unwrap_or_default();
        let last_page = page.len() < page_size;
        sequencer.load(page, last_page, &mut self.changes);
        let mut if_unfinished = Progress::Partial;
        loop {
            match sequencer.next(&self.context, &mut self.changes) {
                Step::Load => return Ok(Some((index, sequencer))),
                Step::Handle if !self.is_full() => {}
                Step::Handle | Step::Finished => break,
            }
            let Some(entry) = sequencer.current() else {
                break;
            };
            if entry.status.attempts > 0 && (self.jobs.len() > 1 || self.steps > 0) {
                if_unfinished = Progress::Risky;
                break;
            }
            let outcome = invoke(
                self.engine,
                tx,
                &mut self.calls,
                (index, &self.jobs[index]),
                entry,
                sequencer.turns(),
            )
            .await?;
            self.steps += 1;
            sequencer.record_outcome(outcome, &self.context, &mut self.changes);
        }
        self.finish(index, sequencer, if_unfinished);
        Ok(None)
    }

    fn finish(&mut self, index: usize, sequencer: Sequencer, if_unfinished: Progress) {
        let again = sequencer.finish(self.context.now, &mut self.changes);
        self.progress[index] = if again {
            if_unfinished
        } else {
            Progress::Finished
        };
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
        tx: &mut Transaction<'static, DB>,
        starts: &[(&StreamId, (i64, i64))],
        size: usize,
    ) -> sqlx::Result<HashMap<StreamId, Vec<Entry>>> {
        let engine = self.engine;
        // A statement of its own, after the lock: only then does it see what the last holder parked.
        let held = engine
            .bounded(DB::held_after(tx, &engine.inbox.tables, starts, size))
            .await?;
        self.learn_seen(tx, held.iter().map(|(_, entry)| entry).collect())
            .await?;
        let mut pages: HashMap<StreamId, Vec<Entry>> = HashMap::new();
        for (stream, entry) in held {
            self.largest_loaded = self
                .largest_loaded
                .max(entry.record.value().map_or(0, <[u8]>::len));
            pages.entry(stream).or_default().push(entry);
        }
        for page in pages.values_mut() {
            page.sort_by_key(|entry| (entry.status.position, entry.row));
        }
        Ok(pages)
    }

    async fn learn_seen(
        &mut self,
        tx: &mut Transaction<'static, DB>,
        mut entries: Vec<&Entry>,
    ) -> sqlx::Result<()> {
        let engine = self.engine;
        entries.retain(|entry| entry.meta.sequence.is_none());
        let seen = engine
            .bounded(DB::seen_among(tx, &engine.inbox.tables, &entries))
            .await?;
        self.changes.seen.learn(seen);
        Ok(())
    }

    async fn write(&mut self, tx: &mut Transaction<'static, DB>) -> Result<(), Abort> {
        let engine = self.engine;
        if self.calls.last.is_some() && !DB::FAILURE_CAN_END_TRANSACTION {
            check_open(engine, tx).await?;
        }
        let write = DB::write_changes(tx, &engine.inbox.tables, &self.changes, self.context.now);
        match engine.bounded(write).await? {
            WriteOutcome::Raced => return Err(Abort::Raced),
            WriteOutcome::Written { already_held } => {
                self.changes.counts.repeats += already_held as u64
            }
        }
        Ok(())
    }
}
