//! What becomes of the event that is next in its stream: an outcome that needs no handler, a call in
//! this transaction, or one in another.

use std::sync::Arc;

use outbox_contracts::__private::wire_names::DISCARDED;
use outbox_contracts::Envelope;

use crate::inbox::engine::Engine;
use crate::inbox::entry::{Entry, State, StreamId};
use crate::inbox::handler::error::HandlerError;
use crate::inbox::handler::registry::Handler;
use crate::inbox::liveness::crashes::attempt_key;
use crate::inbox::ordering::sequencer::Outcome;
use crate::inbox::outage::breaker::Admission;
use crate::inbox::sanitize;
use crate::inbox::scheduling::job::{Attempt, Job, Lane, Progress};
use crate::inbox::types::TypesMet;
use crate::time::Time;

pub enum Decision<'a> {
    Settled(Box<Outcome>),
    Call(&'a Handler, Arc<Envelope>),
    Elsewhere(Progress),
}

impl From<Outcome> for Decision<'_> {
    fn from(outcome: Outcome) -> Self {
        Self::Settled(Box::new(outcome))
    }
}

/// The event that is next, in a transaction of this lane.
pub struct Next<'a> {
    pub lane: Lane,
    pub job: &'a Job,
    pub entry: &'a Entry,
    pub turns: i64,
    /// Where it belongs, if that is not here.
    pub other_stream: Option<StreamId>,
    pub now: Time,
}

pub fn lane_of(handler: Option<&Handler>) -> Lane {
    match handler {
        None => Lane::Survey,
        Some(handler) if handler.takes_batches => Lane::Batch(handler.number),
        Some(_) => Lane::Single,
    }
}

pub fn decide<'e>(engine: &'e Engine, next: &Next<'_>, types: &mut TypesMet) -> Decision<'e> {
    let Next {
        lane,
        job,
        entry,
        turns,
        now,
        ..
    } = *next;
    let inbox = &engine.inbox;
    if !entry.is_whole {
        return Decision::Elsewhere(Progress::Ready(Lane::Single));
    }
    if let Some(stream) = &next.other_stream {
        return Outcome::Reread(stream.clone(), Box::new((*entry.meta).clone())).into();
    }
    let is_own = |stream: &StreamId| {
        *stream == job.stream
            || entry
                .meta
                .lineage
                .history
                .as_ref()
                .is_some_and(|history| stream.of_history(history) == job.stream)
    };
    let is_pending = |failed: &&(Attempt, _)| failed.0 == Attempt::at(entry, turns);
    let pending = job.pending_failure.as_deref().filter(is_pending);
    if job.is_suspect && pending.is_none() {
        let key = attempt_key(&job.stream, entry);
        if engine.crashes.evidence().is_fatal(key) {
            return refuse(
                "the process crashed again and again while this event was handled, the last time with no other; fix the handler and retry the event, or skip it",
            );
        } else if job.announced != Some(key) {
            return Decision::Elsewhere(Progress::Announce(key));
        }
    }
    let envelope = match &entry.envelope {
        Some(envelope) => envelope.clone(),
        None => match inbox.decoder.read(&entry.record) {
            Ok(Some(event)) if is_own(&event.stream) && event.meta.same_place(&entry.meta) => {
                event.envelope
            }
            Ok(Some(event)) => return Outcome::Reread(event.stream, Box::new(event.meta)).into(),
            Ok(None) => return refuse("no decoder takes this tombstone any more; skip it"),
            Err(problem) => return refuse(problem),
        },
    };
    let Some(handler) = inbox.handlers.find(&entry.meta.topic, &envelope) else {
        return without_handler(engine, entry, &envelope.event_type, types);
    };
    types.note(&entry.meta, true, true);
    let mut breaker = engine.breaker(handler);
    if let Some((_, failure)) = pending {
        return Outcome::Failed(breaker.failed(&job.stream, &entry.status, failure, now)).into();
    }
    let has_failed = entry.status.attempts > 0 || entry.status.state == State::Retrying;
    let needs = match breaker.admit(&job.stream, &entry.status, now) {
        Admission::Defer(error) => return Outcome::Deferred(error).into(),
        Admission::Run if !has_failed => lane_of(Some(handler)),
        Admission::Run | Admission::Probe => Lane::Retry,
    };
    match lane == needs || !lane.is_shared() && needs != Lane::Retry {
        true => Decision::Call(handler, envelope),
        false => Decision::Elsewhere(Progress::Ready(needs)),
    }
}

fn without_handler(
    engine: &Engine,
    entry: &Entry,
    event_type: &str,
    types: &mut TypesMet,
) -> Decision<'static> {
    let inbox = &engine.inbox;
    let (topic_has_handlers, rules) = (inbox.handlers.take_topic(&entry.meta.topic), &inbox.rules);
    let is_wanted =
        topic_has_handlers && !rules.ignore_unhandled && !rules.ignored_types.contains(event_type);
    if event_type == DISCARDED {
        return Outcome::Unhandled.into();
    } else if rules.hold_unhandled && is_wanted {
        return refuse(format!(
            "no handler takes {event_type:?}; add one and retry the event, or skip it"
        ));
    // Not `attempts`, which an operator's retry resets.
    } else if entry.status.failed_at.is_some() {
        return refuse(format!(
            "{event_type} had a handler that failed, and has none here; retry it where it has one, or skip it"
        ));
    } else if is_wanted {
        let problem = format!(
            "no handler takes {event_type:?}; add one or an alias, or if it is unwanted call `Inbox::ignore_type`"
        );
        return Outcome::Kept(sanitize::message(&problem)).into();
    }
    types.note(&entry.meta, topic_has_handlers, false);
    Outcome::Unhandled.into()
}

fn refuse(problem: impl Into<String>) -> Decision<'static> {
    Outcome::Failed(HandlerError::permanent(problem.into()).into()).into()
}
