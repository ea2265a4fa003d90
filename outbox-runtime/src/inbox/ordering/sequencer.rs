//! Goes through the events of a locked stream in order until one has to wait.

mod classify;

use self::classify::Action;
use super::context::DecisionContext;
use super::cursor::{Cursor, SequenceCheck};
use super::reorder_buffer::ReorderBuffer;
use super::waits;
use super::write_set::{CursorRow, Skipped, WriteSet};
use crate::inbox::entry::{Entry, EventMeta, State, StreamId};
use crate::inbox::handler::error::{FailureKind, HandlerFailure};
use crate::time::Time;

const FORGOTTEN: &str =
    "it is older than the ids that were kept before the upgrade, so it may have been handled";

/// What the caller must do before the sequencer can go on.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// Run the handler for [`Sequencer::current`], and report to [`Sequencer::record_outcome`].
    Handle,
    /// Give [`Sequencer::load`] the held events after [`Sequencer::loaded_to`].
    Load,
    /// Give [`Sequencer::look_past_skipped`] the first of those that is not skipped.
    LookPastSkipped,
    Finished,
}

#[derive(Debug)]
pub enum Outcome {
    Applied,
    /// No handler takes its type. The stream moves past it all the same.
    Unhandled,
    /// No handler takes its type, and its user has not said that it is unwanted. It is kept, for this reason.
    Kept(String),
    /// The handler failed, and its effects are undone.
    Failed(HandlerFailure),
    /// Its handler was not called, because of this error in an outage.
    Deferred(String),
    /// It belongs in another stream, or a decoder now reads it as another event than it was held as.
    Reread(StreamId, Box<EventMeta>),
}

#[derive(Debug)]
pub struct Sequencer {
    stream: StreamId,
    cursor: Cursor,
    buffer: ReorderBuffer,
    /// The first event stepped over that deserves another look after each one applied.
    first_passed: Option<usize>,
    /// An event that was passed waits for a retry, so the later ones that were passed wait too.
    passed_event_waits: bool,
    /// Events that an operator has skipped lie behind a gap, and there may be any number of them.
    skipped_wait: bool,
    has_looked_past_skipped: bool,
    end: Option<End>,
}

#[derive(Debug)]
enum End {
    /// Nothing more can be done until an arrival, an operator, or this time.
    Wait(Option<Time>),
    /// The table has changed in a way that this sequencer cannot see.
    Restart,
}

impl Sequencer {
    /// `changes.seen` must already know about the arrivals.
    pub fn new(
        stream: StreamId,
        cursor: Cursor,
        mut arrivals: Vec<Entry>,
        context: &DecisionContext<'_>,
        changes: &mut WriteSet,
    ) -> Self {
        let mut sequencer = Self {
            stream,
            cursor,
            buffer: ReorderBuffer::default(),
            first_passed: None,
            passed_event_waits: false,
            skipped_wait: false,
            has_looked_past_skipped: false,
            end: None,
        };
        let arrived = arrivals.len();
        arrivals.retain(|entry| {
            sequencer.check_sequence(&entry.meta, context, changes) != SequenceCheck::Repeat
        });
        changes.counts.repeats += (arrived - arrivals.len()) as u64;
        for entry in arrivals
            .iter_mut()
            .filter(|entry| entry.meta.sequence.is_none())
        {
            sequencer.cursor.arrivals += 1;
            entry.status.position = sequencer.cursor.arrivals;
            if entry.status.state == State::Parked && context.rules.may_have_forgotten(entry) {
                sequencer.set_late(entry, FORGOTTEN.into(), context, changes);
            }
        }
        sequencer.buffer = ReorderBuffer::new(arrivals);
        sequencer
    }

    /// How many unsequenced events have been passed.
    pub fn turns(&self) -> i64 {
        self.cursor.turns
    }

    pub fn current(&self) -> Option<&Entry> {
        self.buffer.current()
    }

    /// The stream to which the current event must move, if it is not of this one's aggregate.
    pub fn other_stream(&self) -> Option<StreamId> {
        let entry = self
            .current()
            .filter(|entry| !entry.status.passed && self.cursor.is_foreign(&entry.meta))?;
        Some(self.stream.of_history(entry.meta.lineage.history.as_ref()?))
    }

    /// The position and row of the last held event loaded.
    pub fn loaded_to(&self) -> (i64, i64) {
        self.buffer.loaded_to()
    }

    /// Takes the next held events by position and row. `changes.seen` must know about them.
    pub fn load(&mut self, page: Vec<Entry>, last_page: bool) {
        self.buffer.load(page, last_page);
    }

    /// If the first event after the skipped ones waits for the gap too, they need not be read.
    pub fn look_past_skipped(
        &mut self,
        mut held: Option<Entry>,
        context: &DecisionContext<'_>,
        changes: &mut WriteSet,
    ) {
        self.has_looked_past_skipped = true;
        let stored = held.as_ref().map(|entry| entry.status.clone());
        let candidates = held.iter_mut().chain(self.buffer.first_beyond());
        let Some(first) = candidates.min_by_key(|entry| entry.status.position) else {
            self.end = Some(End::Wait(None));
            return;
        };
        let check = |sequence| {
            self.cursor
                .check_sequence(&first.meta, sequence, context.rules)
        };
        if !first.status.passed
            && first.meta.sequence.map(check) == Some(SequenceCheck::Gap)
            && let Some(until) = waits::for_gap(first, &self.cursor, context)
        {
            self.end = Some(End::Wait(Some(until)));
            changes
                .updated
                .extend(held.filter(|entry| Some(&entry.status) != stored.as_ref()));
        }
    }

    pub fn next(&mut self, context: &DecisionContext<'_>, changes: &mut WriteSet) -> Step {
        while self.end.is_none() {
            let Some(mut entry) = self.buffer.take() else {
                if !self.buffer.is_complete() {
                    let may_leap = self.skipped_wait && !self.has_looked_past_skipped;
                    return if may_leap {
                        Step::LookPastSkipped
                    } else {
                        Step::Load
                    };
                }
                self.end = Some(End::Wait(None));
                break;
            };
            match self.classify(&mut entry, context, changes) {
                Action::Handle => {
                    self.buffer.put_back(entry);
                    return Step::Handle;
                }
                Action::Block(until) => {
                    self.buffer.put_back(entry);
                    self.end = Some(End::Wait(until));
                }
                Action::Load => {
                    self.buffer.put_back(entry);
                    return Step::Load;
                }
                action @ (Action::StepOver | Action::YieldToTwin) => {
                    if action == Action::YieldToTwin
                        || matches!(entry.status.state, State::Early | State::Skipped)
                    {
                        self.first_passed.get_or_insert(self.buffer.index());
                    }
                    self.buffer.put_back(entry);
                    self.buffer.step_over();
                }
                Action::ReturnToTwin => {
                    self.buffer.put_back(entry);
                    self.buffer.return_to(self.first_passed.take().unwrap_or(0));
                }
                Action::Remove => changes.deleted.extend(entry.row),
            }
        }
        Step::Finished
    }

    /// Reports what came of [`Step::Handle`].
    pub fn record_outcome(
        &mut self,
        outcome: Outcome,
        context: &DecisionContext<'_>,
        changes: &mut WriteSet,
    ) {
        let Some(mut entry) = self.buffer.take() else {
            return;
        };
        match outcome {
            Outcome::Applied => changes.counts.applied += 1,
            Outcome::Unhandled => changes.counts.unhandled += 1,
            Outcome::Kept(reason) => {
                self.set_late(&mut entry, reason, context, changes);
                return self.buffer.put_back(entry);
            }
            Outcome::Failed(failure) => {
                changes.counts.failures += 1;
                let passable = failure.kind == FailureKind::TooEarly
                    && entry.meta.sequence.is_none()
                    && !entry.status.passed;
                waits::after_failure(
                    &mut entry,
                    failure,
                    passable.then_some(self.turns()),
                    context,
                );
                // Were it to block its key now, it would keep out the very event that it needs.
                if passable && entry.status.state == State::Dead {
                    self.pass_unapplied(&mut entry, context, changes);
                }
                // A new row, so that an aggregate's dead events are listed in their order.
                if entry.status.state == State::Dead
                    && context.rules.go_on_after_dead
                    && !entry.status.passed
                {
                    changes.deleted.extend(entry.row.take());
                }
                return self.buffer.put_back(entry);
            }
            Outcome::Deferred(error) => {
                // Its gap has closed.
                if entry.status.state == State::Stalled {
                    entry.status.state = State::Parked;
                }
                self.end = Some(End::Wait(Some(waits::for_dependency(
                    &mut entry, &error, context,
                ))));
                return self.buffer.put_back(entry);
            }
            Outcome::Reread(stream, meta) => {
                return self.move_to_stream(entry, stream, *meta, changes);
            }
        }
        changes.deleted.extend(entry.row);
        self.pass(&entry, context, changes);
        self.cursor.turns += i64::from(entry.meta.sequence.is_none());
        if let Some(index) = self.first_passed.take() {
            self.buffer.return_to(index);
        }
    }

    fn move_to_stream(
        &mut self,
        old: Entry,
        stream: StreamId,
        meta: EventMeta,
        changes: &mut WriteSet,
    ) {
        // Where it has been passed already, it would be taken for a repeat of itself.
        let passed = old.status.passed
            && meta.is_copy_of(&old.meta)
            && (meta.sequence.is_none() || stream == self.stream);
        let mut entry = Entry::arrived(meta, old.record, old.received_at);
        entry.status.passed = passed;
        if old.status.state == State::Skipped {
            entry.status.state = State::Skipped;
        }
        if stream != self.stream {
            changes.woken.push(stream.clone());
        } else {
            self.end = Some(End::Restart);
            if !stream.is_sequenced() {
                entry.status.position = old.status.position;
            }
        }
        changes.deleted.extend(old.row);
        changes.inserted.push((stream, entry));
    }

    /// For a transaction that stops before the stream has to wait. Parking an event costs several
    /// times as much as handling it.
    pub fn return_arrivals(&mut self, changes: &mut WriteSet) {
        if self.end.is_none() {
            changes
                .returned
                .extend(self.buffer.take_unvisited().map(|entry| entry.record));
        }
    }

    /// Whether the table has changed in a way that needs another look at the stream.
    pub fn must_restart(&self) -> bool {
        matches!(self.end, Some(End::Restart))
    }

    /// Writes down what is held. Gives the stream's row, unless that is no longer needed.
    pub fn finish(self, now: Time, changes: &mut WriteSet) -> Option<CursorRow> {
        let holds = self.must_restart() || !self.buffer.is_empty();
        let wake_at = match self.end {
            Some(End::Wait(until)) => {
                let retries = self
                    .buffer
                    .stepped_over()
                    .filter_map(|entry| entry.status.retry_at);
                retries.filter(|time| *time > now).chain(until).min()
            }
            Some(End::Restart) | None => Some(now),
        };
        self.buffer.write(&self.stream, changes);
        if !holds && !self.stream.is_sequenced() {
            changes.idle_keys.push(self.stream);
            return None;
        }
        Some(CursorRow {
            stream: self.stream,
            cursor: self.cursor,
            holds,
            wake_at: wake_at.filter(|_| holds),
        })
    }

    fn check_sequence(
        &self,
        meta: &EventMeta,
        context: &DecisionContext<'_>,
        changes: &WriteSet,
    ) -> SequenceCheck {
        match meta.sequence {
            Some(sequence) => self.cursor.check_sequence(meta, sequence, context.rules),
            None if changes.seen.contains(meta) => SequenceCheck::Repeat,
            None => SequenceCheck::Next,
        }
    }

    /// Moves the stream past an event, and records the gap if there is one before it.
    fn pass(&mut self, entry: &Entry, context: &DecisionContext<'_>, changes: &mut WriteSet) {
        let Entry { meta, status, .. } = entry;
        if status.passed {
            return;
        }
        let Some(sequence) = meta.sequence else {
            return changes.seen.add(meta);
        };
        if let Some(by) = status.gap_skip
            && self.cursor.check_sequence(meta, sequence, context.rules) == SequenceCheck::Gap
        {
            let detail = self.cursor.describe_gap(meta, sequence, context.rules);
            let (stream, meta) = (self.stream.clone(), meta.clone());
            changes.skips.push(Skipped {
                stream,
                meta,
                gap: true,
                by,
                detail,
            });
        }
        self.cursor.pass(meta, sequence, context.rules);
    }

    fn pass_unapplied(
        &mut self,
        entry: &mut Entry,
        context: &DecisionContext<'_>,
        changes: &mut WriteSet,
    ) -> Action {
        self.pass(entry, context, changes);
        entry.status.passed = true;
        // Arrivals are numbered afresh once the key is idle, and this must stay ahead of them.
        entry.status.position = entry.meta.sequence.unwrap_or(0);
        Action::StepOver
    }

    fn set_late(
        &mut self,
        entry: &mut Entry,
        reason: String,
        context: &DecisionContext<'_>,
        changes: &mut WriteSet,
    ) -> Action {
        entry.status.state = State::Late;
        entry.status.set_reason(reason, None);
        entry.status.retry_at = None;
        self.pass_unapplied(entry, context, changes)
    }
}
