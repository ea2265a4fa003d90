//! Metrics, spans and logs. A failure's text and a stream's name may quote a payload, so neither goes into them.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use metrics::{Counter, Label, counter, gauge};
use outbox_writer::__private::{Relation, join_trace};
use tracing::Span;
use tracing::field::Empty;

use super::entry::{Entry, State, WaitsFor};
use super::health::InboxHealth;
use super::ordering::write_set::{Counts, WriteSet};
use super::outage::breaker::Change;
use super::setup::Setup;
use super::sql::reports::TypeCount;
use super::views::{Status, Unread};
use crate::kafka::consumer::callbacks::Listener;
use crate::time::Time;

/// An outage, or a type that was renamed, affects many events at once, and one warning will do for them all.
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

/// Follows OpenTelemetry's messaging conventions. One event's span is a child of the span that
/// published it, and a batch's is linked to each of those.
pub fn span(group: &str, events: &[&Entry]) -> Span {
    let only = events.first().filter(|_| events.len() == 1);
    let mut topics = events.iter().map(|entry| entry.record.topic.as_str());
    let topic = topics
        .next()
        .filter(|first| topics.all(|other| other == *first));
    let span = tracing::info_span!(
        "process",
        otel.name = format!("process {}", topic.unwrap_or_default()).trim_end(),
        otel.kind = "consumer",
        otel.status_code = Empty,
        "error.type" = Empty,
        messaging.system = "kafka",
        messaging.operation.name = "process",
        "messaging.operation.type" = "process",
        messaging.consumer.group.name = group,
        messaging.destination.name = topic,
        messaging.destination.partition.id = only.map(|entry| entry.record.partition.to_string()),
        messaging.kafka.offset = only.map(|entry| entry.record.offset),
        messaging.message.id = only.map(|entry| &entry.meta.event_id),
        messaging.batch.message_count = only.is_none().then_some(events.len() as i64),
    );
    let relation = if only.is_some() {
        Relation::Child
    } else {
        Relation::Link
    };
    for Entry { record, .. } in events.iter().take_while(|_| !span.is_disabled()) {
        if let Some(traceparent) = record.header("traceparent") {
            join_trace(&span, relation, traceparent, record.header("tracestate"));
        }
    }
    span
}

pub fn fail_span(span: &Span) {
    span.record("otel.status_code", "error");

    span.record("error.type", "handler");
}

pub struct CommitReporter {
    counters: [Counter; 5],
    /// For the states that many events come into at once.
    warned_at: HashMap<State, Instant>,
}

impl CommitReporter {
    pub fn new(inbox: &Setup) -> Self {
        let names = [
            "outbox_inbox_applied_total",
            "outbox_inbox_repeats_total",
            "outbox_inbox_unhandled_total",
            "outbox_inbox_failures_total",
            "outbox_inbox_gaps_skipped_total",
        ];
        Self {
            counters: names.map(|name| counter!(name, inbox.labels())),
            warned_at: HashMap::new(),
        }
    }

    /// After the commit, so that nothing is counted that was rolled back.
    pub fn committed(&mut self, consumer: &str, changes: &WriteSet) {
        let Counts {
            applied,
            repeats,
            unhandled,
            failures,
        } = changes.counts;
        let counts = [
            applied,
            repeats,
            unhandled,
            failures,
            changes.skips.len() as u64,
        ];
        self.counters
            .iter()
            .zip(counts)
            .for_each(|(counter, count)| counter.increment(count));
        for skip in &changes.skips {
            let (event_id, missing) = (&skip.meta.event_id, &skip.detail);
            tracing::warn!(
                consumer, event_id, missing,
                by = %skip.by,
                "skipped a gap"
            );
        }
        for Entry { meta, status, .. } in changes.held() {
            let (topic, event_id, state) = (&meta.topic, &meta.event_id, status.state);
            let is_in_outage = status.waits_for == Some(WaitsFor::Dependency);
            let is_known = self
                .warned_at
                .get(&state)
                .is_some_and(|time| is_in_outage || time.elapsed() < WARNING_INTERVAL);
            match state {
                State::Parked | State::Skipped => {}
                _ if is_known || state == State::Early => {
                    tracing::debug!(consumer, topic, event_id, "an event is {state}")
                }
                _ => {
                    self.warned_at.extend(
                        matches!(state, State::Retrying | State::Late)
                            .then(|| (state, Instant::now())),
                    );
                    tracing::warn!(
                        consumer,
                        topic,
                        event_id,
                        "an event is {state}; `outbox inbox list` says why"
                    );
                }
            }
        }
    }
}

pub fn unread(inbox: &Setup, ranges: &[Unread]) {
    for range in ranges {
        tracing::warn!(consumer = inbox.name, "{}", range.problem());
        gauge!("outbox_inbox_unread_ranges", inbox.labels()).increment(1);
    }
}

pub fn new_types(consumer: &str, types: &[TypeCount]) {
    for TypeCount {
        topic, event_type, ..
    } in types.iter().filter(|each| !each.handled)
    {
        tracing::info!(
            consumer,
            topic,
            event_type,
            "no handler takes this type, so its events are passed over"
        );
    }
}

pub fn outage(inbox: &Setup, handler: String, is_open: bool) {
    gauge!(
        "outbox_inbox_outage",
        [inbox.labels(), vec![Label::new("handler", handler)]].concat()
    )
    .set(u8::from(is_open));
}

pub fn outage_changed(consumer: &str, handler: &str, change: &Change) {
    match change {
        Change::Opened(_) => tracing::warn!(
            consumer,
            handler,
            "the handler fails for most events, so they wait and use no attempts; `outbox inbox status` shows the error"
        ),
        Change::Closed => tracing::info!(consumer, handler, "the handler works again"),
        Change::Expired => tracing::warn!(
            consumer,
            handler,
            "the handler has failed for longer than `longest_outage`, so its events use their attempts again and may die"
        ),
    }
}

pub fn went_back(inbox: &Setup) {
    counter!("outbox_inbox_rewinds_total", inbox.labels()).increment(1);
    tracing::warn!(
        consumer = inbox.name,
        "the database has lost commits, as in a restore or a failover; reading again from the offsets that it has"
    );
}

pub fn gauges(inbox: &Setup, status: &Status, now: Time) {
    let oldest = status
        .oldest_held
        .map_or(0.0, |time| (now - time).as_seconds_f64().max(0.0));
    gauge!("outbox_inbox_oldest_held_seconds", inbox.labels()).set(oldest);
    let never_matched = status
        .unhandled
        .iter()
        .filter(|each| each.never_matched)
        .count();
    gauge!("outbox_inbox_unread_ranges", inbox.labels()).set(status.unread.len() as f64);
    gauge!("outbox_inbox_never_matched", inbox.labels()).set(never_matched as f64);
    let counts = &status.held;
    for &state in State::ALL {
        let count = counts
            .iter()
            .find(|(own, _)| *own == state)
            .map_or(0, |&(_, count)| count);
        gauge!(format!("outbox_inbox_{state}"), inbox.labels()).set(count as f64);
    }
}

pub fn up(inbox: &Setup, can_work: bool) {
    gauge!("outbox_inbox_up", inbox.labels()).set(u8::from(can_work));
}

pub fn tombstone(inbox: &Setup) {
    counter!("outbox_inbox_tombstones_total", inbox.labels()).increment(1);
}

pub fn dead_letter(inbox: &Setup) {
    counter!("outbox_inbox_dead_letters_total", inbox.labels()).increment(1);
}

pub fn dead_letters_fail(consumer: &str, topic: &str, error: &str) {
    tracing::warn!(
        consumer,
        error,
        "could not copy dead events to {topic}, and will keep trying; check that the topic exists and takes their size"
    );
}

pub struct ConsumerTelemetry {
    pub labels: Vec<Label>,
    pub health: InboxHealth,
}

impl Listener for ConsumerTelemetry {
    fn lag(&self, topic: &str, records: i64) {
        let labels = [
            self.labels.clone(),
            vec![Label::new("topic", topic.to_owned())],
        ]
        .concat();
        gauge!("outbox_inbox_lag", labels).set(records as f64);
    }

    fn reachable(&self, problem: Option<String>) {
        self.health.set_kafka(problem);
    }
}
