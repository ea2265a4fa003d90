//! What is to become of the event that is next in its stream.

use outbox_writer::__private::Twin;

use super::Sequencer;
use crate::inbox::entry::{Entry, SkipReason, State, WaitsFor};
use crate::inbox::ordering::context::DecisionContext;
use crate::inbox::ordering::cursor::SequenceCheck;
use crate::inbox::ordering::waits;
use crate::inbox::ordering::write_set::WriteSet;
use crate::time::Time;

const REUSED: &str = "another event had this sequence; was the producer's database restored? Its aggregate waits until this is retried or skipped";
const FORKED: &str = "it does not follow the events that were handled; was the producer's database restored? Its aggregate waits until this is retried or skipped";
const SHARED: &str = "another aggregate has this source, type and id; if two outboxes share the source, give one its own with `outbox configure --source`, and otherwise the producer's database was restored. Its aggregate waits until this is retried or skipped";

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Handle,
    /// Nothing can be said before more held events are loaded.
    Load,
    /// It stays, and so does everything behind it.
    Block(Option<Time>),
    /// It stays, and the next one may go.
    StepOver,
    /// The same, and it is a repeat once its twin has been handled.
    YieldToTwin,
    /// It stays, and an earlier twin goes now.
    ReturnToTwin,
    Remove,
}

impl Sequencer {
    pub(super) fn classify(
        &mut self,
        entry: &mut Entry,
        context: &DecisionContext<'_>,
        changes: &mut WriteSet,
    ) -> Action {
        if entry.status.needs_operator() {
            return Action::StepOver;
        }
        // Read again, it moves to the stream of its key.
        if entry.meta.sequence.is_some()
            && context.rules.unsequenced.contains(&entry.meta.topic)
            && matches!(entry.status.state, State::Parked | State::Stalled)
        {
            return Action::Handle;
        }
        let check = if entry.status.passed {
            SequenceCheck::Next
        } else {
            self.check_sequence(&entry.meta, context, changes)
        };
        match check {
            SequenceCheck::Repeat => {
                changes.counts.repeats += 1;
                return Action::Remove;
            }
            SequenceCheck::Missed if entry.status.state != State::Skipped => {
                let reason = "a later event of its aggregate was handled first";
                return self.set_late(entry, reason.into(), context, changes);
            }
            SequenceCheck::Foreign => return Action::Handle,
            SequenceCheck::Gap => {
                if let Some(until) = waits::for_gap(entry, &self.cursor, context) {
                    // A skipped event leaves it to the next to be reported as stalled.
                    self.skipped_wait = entry.status.state == State::Skipped;
                    return if self.skipped_wait {
                        Action::StepOver
                    } else {
                        Action::Block(Some(until))
                    };
                }
            }
            _ => {}
        }
        // Its successors belong to another history than the one applied, so they wait too.
        if let Some(doubt) = self.doubt(entry, check, context) {
            let status = &mut entry.status;
            if status.state != State::Skipped && status.gap_skip != Some(SkipReason::Operator) {
                (status.state, status.retry_at) = (State::Late, None);
                status.set_reason(doubt.into(), None);
                // From here on only an operator changes its state, and it may then go ahead.
                status.gap_skip = Some(SkipReason::Operator);
            }
            if status.state == State::Late {
                return Action::Block(None);
            }
        } else if entry.status.state == State::Late {
            // The event before it has come, and ended the doubt. No operator has excused its twin.
            entry.reset_attempts();
            entry.status.gap_skip = None;
        }
        self.classify_twin(entry, context)
            .unwrap_or_else(|| self.classify_next(entry, context, changes))
    }

    /// Why only an operator can say whether to apply it.
    fn doubt(
        &self,
        entry: &Entry,
        check: SequenceCheck,
        context: &DecisionContext<'_>,
    ) -> Option<&'static str> {
        let (meta, sequence) = (
            &entry.meta,
            entry.meta.sequence.filter(|_| !entry.status.passed)?,
        );
        match check {
            SequenceCheck::Reused => {
                (!self.cursor.follows_reused(meta, context.rules)).then_some(REUSED)
            }
            SequenceCheck::Missed => None,
            _ if self.stream.is_of_a_history() && self.cursor.topics.is_empty() => {
                meta.lineage.origin.is_none().then_some(SHARED)
            }
            _ => self
                .cursor
                .forks(meta, sequence, context.rules)
                .then_some(FORKED),
        }
    }

    /// Gives `None` unless the event is to be handled in another version: the highest that has a handler,
    /// and that no operator has discarded.
    fn classify_twin(
        &mut self,
        entry: &mut Entry,
        context: &DecisionContext<'_>,
    ) -> Option<Action> {
        if entry.meta.twins.event_id().is_none()
            || entry.status.passed
            || entry.status.state == State::Skipped
        {
            return None;
        }
        let meta = entry.meta.clone();
        for Twin { topic, .. } in meta
            .twins
            .taken(&context.rules.handled, &context.rules.any_on)
        {
            match (*topic == meta.topic, meta.is_placeholder()) {
                (true, true) => continue,
                (true, false) => return None,
                _ if meta.sequence.is_some() && !self.buffer.has_all_at(entry.status.position) => {
                    return Some(Action::Load);
                }
                _ => {}
            }
            let (status, found) = (&mut entry.status, self.buffer.find_twin(&meta, topic));
            match found {
                Some((twin, _)) if twin.meta.is_placeholder() => continue,
                // It has waited for this placeholder, and need not any longer.
                Some((twin, true)) if meta.is_placeholder() && twin.status.gap_skip.is_none() => {
                    twin.status.gap_skip = Some(SkipReason::Operator);
                    return Some(Action::ReturnToTwin);
                }
                Some((twin, false)) if meta.sequence.is_some() => {
                    twin.status.gap_skip = twin.status.gap_skip.or(status.gap_skip);
                    if matches!(status.state, State::Parked | State::Stalled) {
                        status.state = State::Parked;
                        status.set_reason(waits::twin_reason(topic), Some(WaitsFor::Twin));
                    }
                }
                _ if meta.sequence.is_some() => {
                    return Some(Action::Block(Some(waits::for_twin(entry, topic, context)?)));
                }
                // Without sequences, the twin comes wherever it arrives.
                _ => entry.status.retry_at = Some(waits::for_twin(entry, topic, context)?),
            }
            return Some(Action::YieldToTwin);
        }
        None
    }

    fn classify_next(
        &mut self,
        entry: &mut Entry,
        context: &DecisionContext<'_>,
        changes: &mut WriteSet,
    ) -> Action {
        let status = &entry.status;
        let due = status.retry_at.is_none_or(|time| time <= context.now);
        let state = status.state;
        match state {
            State::Skipped => {
                self.pass(entry, context, changes);
                Action::Remove
            }
            State::Dead if context.rules.go_on_after_dead => {
                self.pass_unapplied(entry, context, changes)
            }
            State::Dead => Action::Block(None),
            _ if status.passed && (self.passed_event_waits || state == State::Retrying && !due) => {
                self.passed_event_waits = true;
                Action::StepOver
            }
            State::Retrying if !due => Action::Block(status.retry_at),
            State::Early if !due && status.early_turn == self.cursor.turns => Action::StepOver,
            _ if context.rules.topics.contains(&entry.meta.topic) => {
                self.cursor.dropped.remove(&entry.meta.topic);
                Action::Handle
            }
            _ if !self.cursor.dropped.contains(&entry.meta.topic)
                && waits::for_subscriber(entry, context) =>
            {
                Action::Block(Some(context.now))
            }
            _ => {
                self.cursor.dropped.insert(entry.meta.topic.clone());
                let reason = format!("no instance subscribes to {}", entry.meta.topic);
                self.set_late(entry, reason, context, changes)
            }
        }
    }
}
