//! Metrics, spans and logs.

use std::time::{Duration, Instant};

use metrics::{Counter, counter, gauge};
use outbox_writer::__private::{Relation, join_trace};
use tracing::Span;
use tracing::field::Empty;

use super::entry::{Entry, State, WaitsFor};
use super::handler::error::HandlerError;
use super::health::InboxHealth;
use super::ordering::write_set::{Counts, WriteSet};
use super::outage::breaker::Change;
use super::sql::reports::TypeCount;
use super::views::{Status, Unread};
use crate::kafka::consumer::callbacks::Listener;
use crate::time::Time;

/// An outage makes many events fail at once, and one warning will do for them all.
const RETRY_WARNING_INTERVAL: Duration = Duration::from_secs(60);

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
        otel.status_description = Empty,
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

pub fn fail_span(span: &Span, error: &HandlerError) {
    span.record("otel.status_code", "error");
    span.record("otel.status_description", tracing::field::display(error));
    span.record("error.type", "handler");
}

pub struct CommitReporter {
    counters: [Counter; 5],
    retry_warned_at: Option<Instant>,
}

impl CommitReporter {
    pub fn new(consumer: &str) -> Self {
        let names = [
            "outbox_inbox_applied_total",
            "outbox_inbox_repeats_total",
            "outbox_inbox_unhandled_total",
            "outbox_inbox_failures_total",
            "outbox_inbox_gaps_skipped_total",
        ];
        Self {
            counters: names.map(|name| counter!(name, "consumer" => consumer.to_owned())),
            retry_warned_at: None,
        }
    }

    /// After the commit, so that nothing is counted that was rolled back.
    pub fn committed(&mut self, consumer: &str, changes: &WriteSet) {
        let (
            Counts {
                applied,
                repeats,
                unhandled,
                failures,
            },
            retry_warned_at,
        ) = (changes.counts, &mut self.retry_warned_at);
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
            let (stream, missing) = (skip.stream.as_str(), &skip.detail);
            tracing::warn!(
                consumer,
                stream,
                missing,
                by = %skip.by,
                "skipped a gap"
            );
        }
        for Entry { meta, status, .. } in changes.held() {
            let (topic, event_id, reason) = (&meta.topic, &meta.event_id, status.reason.as_deref());
            let is_known = status.state == State::Retrying
                && (status.waits_for == Some(WaitsFor::Dependency) && retry_warned_at.is_some()
                    || retry_warned_at.is_some_and(|time| time.elapsed() < RETRY_WARNING_INTERVAL));
            if status.state == State::Retrying && !is_known {
                *retry_warned_at = Some(Instant::now());
            }
            match status.state {
                _ if is_known => {
                    tracing::debug!(consumer, topic, event_id, reason, "an event is retrying")
                }
                State::Parked | State::Skipped => {}
                State::Early => {
                    tracing::debug!(consumer, topic, event_id, reason, "an event is early")
                }
                state => tracing::warn!(
                    consumer,
                    topic,
                    event_id,
                    reason,
                    "an event is {state}; see `outbox inbox list`"
                ),
            }
        }
    }
}

pub fn unread(consumer: &str, ranges: &[Unread]) {
    for range in ranges {
        tracing::warn!(consumer, "{}", range.problem());
        gauge!("outbox_inbox_unread_ranges", "consumer" => consumer.to_owned()).increment(1);
    }
}

pub fn new_types(consumer: &str, types: &[TypeCount]) {
    for TypeCount {
        topic,
        event_type,
        topic_has_handlers,
        ..
    } in types.iter().filter(|each| !each.handled)
    {
        if *topic_has_handlers {
            tracing::warn!(
                consumer,
                topic,
                event_type,
                "no handler takes this type, so its events are passed over; if one should, check its name"
            );
        }
    }
}

pub fn outage(consumer: &str, handler: String, is_open: bool) {
    gauge!("outbox_inbox_outage", "consumer" => consumer.to_owned(), "handler" => handler)
        .set(u8::from(is_open));
}

pub fn outage_changed(consumer: &str, handler: &str, change: &Change) {
    match change {
        Change::Opened(error) => tracing::warn!(
            consumer,
            handler,
            error,
            "the handler fails for most events, so they wait and use no attempts; restore what it needs, and they go on by themselves"
        ),
        Change::Closed => tracing::info!(consumer, handler, "the handler works again"),
        Change::Expired => tracing::warn!(
            consumer,
            handler,
            "the handler has failed for longer than `longest_outage`, so its events use their attempts again and may die"
        ),
    }
}

pub fn went_back(consumer: &str) {
    counter!("outbox_inbox_rewinds_total", "consumer" => consumer.to_owned()).increment(1);
    tracing::warn!(
        consumer,
        "the database has lost commits, as in a restore or a failover; reading again from the offsets that it has"
    );
}

pub fn gauges(consumer: &str, status: &Status, now: Time) {
    let oldest = status
        .oldest_held
        .map_or(0.0, |time| (now - time).as_seconds_f64().max(0.0));
    gauge!("outbox_inbox_oldest_held_seconds", "consumer" => consumer.to_owned()).set(oldest);
    let never_matched = status
        .unhandled
        .iter()
        .filter(|each| each.never_matched)
        .count();
    gauge!("outbox_inbox_unread_ranges", "consumer" => consumer.to_owned())
        .set(status.unread.len() as f64);
    gauge!("outbox_inbox_never_matched", "consumer" => consumer.to_owned())
        .set(never_matched as f64);
    let counts = &status.held;
    for &state in State::ALL {
        let count = counts
            .iter()
            .find(|(own, _)| *own == state)
            .map_or(0, |&(_, count)| count);
        gauge!(format!("outbox_inbox_{state}"), "consumer" => consumer.to_owned())
            .set(count as f64);
    }
}

pub fn up(consumer: &str, can_work: bool) {
    gauge!("outbox_inbox_up", "consumer" => consumer.to_owned()).set(u8::from(can_work));
}

pub fn tombstone(consumer: &str) {
    counter!("outbox_inbox_tombstones_total", "consumer" => consumer.to_owned()).increment(1);
}

pub fn dead_letter(consumer: &str) {
    counter!("outbox_inbox_dead_letters_total", "consumer" => consumer.to_owned()).increment(1);
}

pub fn dead_letters_fail(consumer: &str, topic: &str, error: &str) {
    tracing::warn!(
        consumer,
        error,
        "could not copy dead events to {topic}, and will keep trying; check that the topic exists and takes their size"
    );
}

pub struct ConsumerTelemetry {
    pub consumer: String,
    pub health: InboxHealth,
}

impl Listener for ConsumerTelemetry {
    fn lag(&self, topic: &str, records: i64) {
        let labels = [
            ("consumer", self.consumer.clone()),
            ("topic", topic.to_owned()),
        ];
        gauge!("outbox_inbox_lag", &labels).set(records as f64);
    }

    fn reachable(&self, problem: Option<String>) {
        self.health.set_kafka(problem);
    }
}
