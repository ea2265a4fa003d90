//! How long an event waits: for a predecessor or a twin, for a retry, for a dependency, or for an instance that can handle it.

use chrono::TimeDelta;

use super::context::DecisionContext;
use super::cursor::Cursor;
use crate::inbox::entry::{Entry, SkipReason, State, WaitsFor};
use crate::inbox::handler::error::{FailureKind, HandlerFailure};
use crate::time::{Time, time_delta};

/// Returns when to look again at an event with a gap before it, or `None` if it may go ahead.
pub fn for_gap(entry: &mut Entry, cursor: &Cursor, context: &DecisionContext<'_>) -> Option<Time> {
    let (meta, rules) = (&entry.meta, context.rules);
    let sequence = meta.sequence?;
    let is_history = context
        .joined
        .is_some_and(|joined| cursor.gap_is_history(meta, sequence, rules, joined));
    let hint = match meta.previous {
        Some(_) => "",
        None => {
            "; if the producer does not number each aggregate by itself, call `Inbox::ignore_sequence`"
        }
    };
    let reason = format!(
        "waits for {}{hint}",
        cursor.describe_gap(meta, sequence, rules)
    );
    for_record(entry, (reason, WaitsFor::Predecessor), is_history, context)
}

/// The same for an event whose twin on this topic has the handler to run. It is kept until that has
/// run, since after a rollback it would be the one to handle.
pub fn for_twin(entry: &mut Entry, topic: &str, context: &DecisionContext<'_>) -> Option<Time> {
    for_record(entry, (twin_reason(topic), WaitsFor::Twin), false, context)
}

pub fn twin_reason(topic: &str) -> String {
    format!("waits for its twin on {topic}")
}

fn for_record(
    entry: &mut Entry,
    (reason, waits_for): (String, WaitsFor),
    is_history: bool,
    context: &DecisionContext<'_>,
) -> Option<Time> {
    let DecisionContext { rules, now, .. } = *context;
    let Entry {
        status,
        received_at,
        ..
    } = entry;
    let window_end = rules.window_end(*received_at);
    let join = rules.join_wait.filter(|_| is_history);
    let join = join.map(|wait| (*received_at + time_delta(wait), SkipReason::Join));
    let window = rules.skip_gaps.then_some((window_end, SkipReason::Window));
    let skip = join.into_iter().chain(window).min_by_key(|&(time, _)| time);

    // Time alone proves nothing: after downtime the predecessor may just not have been read yet.
    let earned = skip.filter(|&(time, _)| context.caught_up >= Some(time));
    status.gap_skip = status.gap_skip.or(earned.map(|(_, gap_skip)| gap_skip));
    if status.gap_skip.is_some() {
        return None;
    }
    if matches!(status.state, State::Parked | State::Stalled) {
        // Nor is it missing before the topics have been read to where they ended by then.
        let is_overdue = status.state == State::Stalled || context.read_until >= Some(window_end);
        status.state = if now >= window_end && is_overdue {
            State::Stalled
        } else {
            State::Parked
        };
        status.set_reason(reason, Some(waits_for));
    }
    // Ever more rarely, so that a long catch-up is not spent on looking at what it has parked.
    let look_after = |time: Time| time.max(now + ((now - time) / 4).max(TimeDelta::seconds(1)));
    let report = match status.state {
        _ if now < window_end => window_end,
        State::Parked => look_after(window_end),
        // An instance with another subscription or policy may start in the meantime.
        _ => rules.window_end(now).max(now + TimeDelta::minutes(1)),
    };
    Some(skip.map_or(report, |(time, _)| look_after(time).min(report)))
}

/// Whether to go on holding the stream for an event on a topic that this instance does not take.
/// In a rolling deploy another instance does; once the topic is dropped for good, none will.
pub fn for_subscriber(entry: &mut Entry, context: &DecisionContext<'_>) -> bool {
    let since = *entry.status.unclaimed_at.get_or_insert(context.now);
    if entry.status.attempts == 0 {
        let topic = &entry.meta.topic;
        let reason = format!("waits for an instance that subscribes to {topic}");
        entry.status.set_reason(reason, Some(WaitsFor::Subscriber));
    }
    context.now < context.rules.window_end(since)
}

/// Returns when to look again at an event that needs something which is down. An outage that has
/// lasted long will probably last longer.
pub fn for_dependency(entry: &mut Entry, error: &str, context: &DecisionContext<'_>) -> Time {
    let reason = format!("waits for a dependency of its handler: {error}");
    entry.status.set_reason(reason, Some(WaitsFor::Dependency));
    let pause = ((context.now - entry.received_at) / 4)
        .clamp(TimeDelta::seconds(1), TimeDelta::seconds(30));
    context.now + pause
}

/// Schedules the next attempt, or declares the event dead. With `early_turn`, others may pass it.
pub fn after_failure(
    entry: &mut Entry,
    failure: HandlerFailure,
    early_turn: Option<i64>,
    context: &DecisionContext<'_>,
) {
    entry.status.unclaimed_at = None;
    if let FailureKind::Unavailable(delay) = failure.kind {
        let time = for_dependency(entry, &failure.message, context);
        let status = &mut entry.status;
        (status.state, status.failed_at) = (State::Retrying, Some(context.now));
        status.retry_at = Some(time.max(context.now + time_delta(delay)));
        return;
    }
    let status = &mut entry.status;
    status.early_turn = early_turn.unwrap_or(0);
    // A try that another event prompted is a bonus, or a busy key would use up all attempts at once.
    if early_turn.is_some() && status.retry_at.is_some_and(|time| time > context.now) {
        return;
    }
    status.attempts = status.attempts.saturating_add(1);
    let scheduled = context.rules.retry.delay(status.attempts, context.seed);
    let delay = match failure.kind {
        FailureKind::Permanent => None,
        FailureKind::After(delay) => scheduled.and(Some(delay)),
        _ => scheduled,
    };
    let Some(delay) = delay else {
        return entry.mark_dead(failure.message, context.now);
    };
    status.state = if early_turn.is_some() {
        State::Early
    } else {
        State::Retrying
    };
    status.set_reason(failure.message, None);
    status.failed_at = Some(context.now);
    status.retry_at = Some(context.now + time_delta(delay));
}
