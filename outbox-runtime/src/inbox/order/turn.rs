//! One visit to a locked stream: goes through its events in order until one has to wait.

use super::cursor::Standing;
use super::line::Line;
use super::{Changes, Context, Cursor, Entry, Facts, Skipped, State, Stream, Time, wait};
use crate::inbox::failure::{Failure, Kind};

/// What the caller must do before the turn can go on.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// Run the handler for [`Turn::current`], and report to [`Turn::settle`].
    Handle,
    /// Give [`Turn::load`] the held events after [`Turn::loaded_to`].
    Load,
    Finished,
}

#[derive(Debug)]
pub enum Outcome {
    Applied,
    /// No handler takes its type. It has had its turn all the same.
    Unhandled,
    /// The handler failed, and its effects are undone.
    Failed(Failure),
    /// A decoder now reads the record as another event than it was held as.
    Reread(Stream, Facts),
}

#[derive(Debug)]
pub struct Turn {
    stream: Stream,
    cursor: Cursor,
    line: Line,
    /// The first event stepped over that deserves another look after each one applied.
    first_passed: Option<usize>,
    end: Option<End>,
}

#[derive(Debug)]
enum End {
    /// Nothing more can be done until an arrival, an operator, or this time.
    Wait(Option<Time>),
    /// The table has changed in a way that this turn cannot see.
    Restart,
}

impl Turn {
    /// A position and row before any held event.
    pub const START: (i64, i64) = (-1, 0);

    /// `changes.seen` must already know about the arrivals.
    pub fn new(
        stream: Stream,
        cursor: Cursor,
        mut arrivals: Vec<Entry>,
        context: &Context<'_>,
        changes: &mut Changes,
    ) -> Self {
        let mut turn = Self {
            stream,
            cursor,
            line: Line::default(),
            first_passed: None,
            end: None,
        };
        let arrived = arrivals.len();
        arrivals.retain(|entry| turn.standing(&entry.facts, context, changes) != Standing::Repeat);
        changes.counts.repeats += (arrived - arrivals.len()) as u64;
        for entry in arrivals
            .iter_mut()
            .filter(|entry| entry.facts.sequence.is_none())
        {
            turn.cursor.arrivals += 1;
            entry.status.position = turn.cursor.arrivals;
        }
        turn.line = Line::new(arrivals);
        turn
    }

    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// How many unsequenced events have had their turn.
    pub fn turns(&self) -> i64 {
        self.cursor.turns
    }

    pub fn current(&self) -> Option<&Entry> {
        self.line.current()
    }

    /// The position and row of the last held event loaded.
    pub fn loaded_to(&self) -> (i64, i64) {
        self.line.loaded_to()
    }

    /// Takes the next held events by position and row. `changes.seen` must know about them.
    pub fn load(&mut self, page: Vec<Entry>, last_page: bool, changes: &mut Changes) {
        changes.counts.repeats += self.line.load(page, last_page);
    }

    pub fn next(&mut self, context: &Context<'_>, changes: &mut Changes) -> Step {
        while self.end.is_none() {
            let Some(mut entry) = self.line.take() else {
                if !self.line.is_complete() {
                    return Step::Load;
                }
                self.end = Some(End::Wait(None));
                break;
            };
            match self.judge(&mut entry, context, changes) {
                Verdict::Handle => {
                    self.line.put_back(entry);
                    return Step::Handle;
                }
                Verdict::Block(until) => {
                    self.line.put_back(entry);
                    self.end = Some(End::Wait(until));
                }
                Verdict::StepOver => {
                    if matches!(entry.status.state, State::Early | State::Skipped) {
                        self.first_passed.get_or_insert(self.line.index());
                    }
                    self.line.put_back(entry);
                    self.line.step_over();
                }
                Verdict::Remove => changes.deleted.extend(entry.row),
            }
        }
        Step::Finished
    }

    fn judge(
        &mut self,
        entry: &mut Entry,
        context: &Context<'_>,
        changes: &mut Changes,
    ) -> Verdict {
        if entry.status.is_dormant() {
            return Verdict::StepOver;
        }
        let standing = if entry.status.aside {
            Standing::Next
        } else {
            self.standing(&entry.facts, context, changes)
        };
        match standing {
            Standing::Repeat => {
                changes.counts.repeats += 1;
                return Verdict::Remove;
            }
            Standing::Missed | Standing::Reused if entry.status.state != State::Skipped => {
                let reason = if standing == Standing::Missed {
                    "a later event of its aggregate was handled first"
                } else {
                    "another event had this sequence; was the producer's database restored?"
                };
                return self.set_late(entry, reason.into(), context, changes);
            }
            Standing::Gap => {
                if let Some(until) = wait::for_gap(entry, &self.cursor, context) {
                    // A skipped event leaves it to the next to be reported as stalled.
                    return match entry.status.state {
                        State::Skipped => Verdict::StepOver,
                        _ => Verdict::Block(Some(until)),
                    };
                }
            }
            _ => {}
        }
        self.judge_in_turn(entry, context, changes)
    }

    fn judge_in_turn(
        &mut self,
        entry: &mut Entry,
        context: &Context<'_>,
        changes: &mut Changes,
    ) -> Verdict {
        let status = &entry.status;
        let due = status.retry_at.is_none_or(|time| time <= context.now);
        let state = status.state;
        match state {
            State::Skipped => {
                self.pass(entry, context, changes);
                Verdict::Remove
            }
            State::Dead if context.rules.go_on_after_dead => {
                self.set_aside(entry, context, changes)
            }
            State::Dead => Verdict::Block(None),
            State::Retrying if !due && status.aside => Verdict::StepOver,
            State::Retrying if !due => Verdict::Block(status.retry_at),
            State::Early if !due && status.early_turn == self.cursor.turns => Verdict::StepOver,
            _ if context.rules.topics.contains(&entry.facts.topic) => {
                self.cursor.dropped.remove(&entry.facts.topic);
                Verdict::Handle
            }
            _ if !self.cursor.dropped.contains(&entry.facts.topic)
                && wait::for_subscriber(entry, context) =>
            {
                Verdict::Block(Some(context.now))
            }
            _ => {
                self.cursor.dropped.insert(entry.facts.topic.clone());
                let reason = format!("no instance subscribes to {}", entry.facts.topic);
                self.set_late(entry, reason, context, changes)
            }
        }
    }

    /// Reports what came of [`Step::Handle`].
    pub fn settle(&mut self, outcome: Outcome, context: &Context<'_>, changes: &mut Changes) {
        let Some(mut entry) = self.line.take() else {
            return;
        };
        match outcome {
            Outcome::Applied => changes.counts.applied += 1,
            Outcome::Unhandled => changes.counts.unhandled += 1,
            Outcome::Failed(failure) => {
                changes.counts.failures += 1;
                let passable = failure.kind == Kind::TooEarly
                    && entry.facts.sequence.is_none()
                    && !entry.status.aside;
                wait::after_failure(
                    &mut entry,
                    failure,
                    passable.then_some(self.turns()),
                    context,
                );
                // Were it to block its key now, it would keep out the very event that it needs.
                if passable && entry.status.state == State::Dead {
                    self.set_aside(&mut entry, context, changes);
                }
                return self.line.put_back(entry);
            }
            Outcome::Reread(stream, facts) => return self.refile(entry, stream, facts, changes),
        }
        changes.deleted.extend(entry.row);
        self.pass(&entry, context, changes);
        self.cursor.turns += i64::from(entry.facts.sequence.is_none());
        if let Some(index) = self.first_passed.take() {
            self.line.return_to(index);
        }
    }

    fn refile(&mut self, old: Entry, stream: Stream, facts: Facts, changes: &mut Changes) {
        // Where it has been passed already, it would be taken for a repeat of itself.
        let passed = old.status.aside
            && facts.identity() == old.facts.identity()
            && (facts.sequence.is_none() || stream == self.stream);
        let mut entry = Entry::arrived(facts, old.record, old.received_at);
        entry.status.aside = passed;
        if stream != self.stream {
            changes.woken.push(stream.clone());
        } else if !stream.is_sequenced() {
            entry.status.position = old.status.position;
        }
        changes.deleted.extend(old.row);
        changes.inserted.push((stream, entry));
        self.end = Some(End::Restart);
    }

    /// Ends the turn, finished or not. Returns whether another should follow at once.
    pub fn finish(self, now: Time, changes: &mut Changes) -> bool {
        let (again, wake) = match self.end {
            Some(End::Wait(until)) => {
                let retries = self
                    .line
                    .stepped_over()
                    .filter_map(|entry| entry.status.retry_at);
                (false, retries.chain(until).min())
            }
            Some(End::Restart) | None => (true, Some(now)),
        };
        if again || self.stream.is_sequenced() || !self.line.is_empty() {
            changes
                .cursors
                .push((self.stream.clone(), self.cursor, wake));
        } else {
            changes.spent.push(self.stream.clone());
        }
        self.line.write(&self.stream, changes);
        again
    }

    fn standing(&self, facts: &Facts, context: &Context<'_>, changes: &Changes) -> Standing {
        match facts.sequence {
            Some(sequence) => self.cursor.standing(facts, sequence, context.rules),
            None if changes.seen.contains(facts) => Standing::Repeat,
            None => Standing::Next,
        }
    }

    /// Moves the stream past an event, and records the gap if there is one before it.
    fn pass(&mut self, entry: &Entry, context: &Context<'_>, changes: &mut Changes) {
        let Entry { facts, status, .. } = entry;
        if status.aside {
            return;
        }
        let Some(sequence) = facts.sequence else {
            return changes.seen.add(facts);
        };
        if let Some(by) = status.excuse
            && self.cursor.standing(facts, sequence, context.rules) == Standing::Gap
        {
            let detail = self.cursor.describe_gap(facts, sequence, context.rules);
            let (stream, facts) = (self.stream.clone(), facts.clone());
            changes.skips.push(Skipped {
                stream,
                facts,
                gap: true,
                by,
                detail,
            });
        }
        self.cursor.pass(facts, sequence, context.rules);
    }

    fn set_aside(
        &mut self,
        entry: &mut Entry,
        context: &Context<'_>,
        changes: &mut Changes,
    ) -> Verdict {
        self.pass(entry, context, changes);
        entry.status.aside = true;
        // Arrivals are numbered afresh once the key is idle, and this must stay ahead of them.
        entry.status.position = entry.facts.sequence.unwrap_or(0);
        Verdict::StepOver
    }

    fn set_late(
        &mut self,
        entry: &mut Entry,
        reason: String,
        context: &Context<'_>,
        changes: &mut Changes,
    ) -> Verdict {
        entry.status.state = State::Late;
        entry.status.reason = Some(reason);
        entry.status.retry_at = None;
        self.set_aside(entry, context, changes)
    }
}

enum Verdict {
    Handle,
    /// It stays, and so does everything behind it.
    Block(Option<Time>),
    /// It stays, and the next one may go.
    StepOver,
    Remove,
}
