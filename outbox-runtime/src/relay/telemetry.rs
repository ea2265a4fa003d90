//! What the relay tells the world: metrics, logs, spans, health and the user's hook.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use metrics::{Counter, Gauge, counter, describe_counter, describe_gauge, gauge};
use outbox_writer::__private::{Relation, join_trace};
use parking_lot::{Mutex, MutexGuard};
use tracing::Span;

use super::rows::{Backlog, BlockChanges, Overdue};
use super::source::unrelayed_problem;
use crate::error::Error;
use crate::kafka::delivery::Delivery;
use crate::wire::outgoing::OutgoingRecord;

/// An event that could not be sent. It stays in the table and is tried again.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SendFailure<'a> {
    /// The event's id.
    pub event_id: &'a str,
    /// The kind of event.
    pub event_type: &'a str,
    /// The kind of aggregate.
    pub aggregate_type: &'a str,
    /// Which aggregate.
    pub aggregate_id: &'a str,
    /// The cause and the remedy.
    pub error: &'a str,
    /// Whether its aggregate is now blocked. If not, Kafka or a partition is out of reach, and this is the first
    /// of the events that wait for it.
    pub blocked: bool,
}

/// What a relay did before it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RelaySummary {
    /// How many events it sent and marked.
    pub published: u64,
    /// How many aggregates it left blocked, as far as it knew.
    pub blocked: u64,
}

pub type Hook = Arc<dyn Fn(&SendFailure<'_>) + Send + Sync>;

/// A live view of a relay, for a health check.
#[derive(Clone, Debug, Default)]
pub struct RelayHealth(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    running: bool,
    leading: bool,
    database: Option<String>,
    kafka: Option<String>,
    /// Why this relay last gave up the lease, until it gets on again or another leads.
    stalled: Option<String>,
}

impl RelayHealth {
    /// Whether this relay holds the lease. One that stands by is healthy too.
    pub fn is_leader(&self) -> bool {
        self.state().leading
    }

    /// Why the relay cannot work just now. A blocked aggregate is no such problem.
    pub fn problem(&self) -> Option<String> {
        let state = self.state();
        let stopped = || (!state.running).then(|| "the relay is not running".to_owned());
        state
            .database
            .clone()
            .or_else(|| state.kafka.clone())
            .or_else(|| state.stalled.clone())
            .or_else(stopped)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }
}

pub struct Telemetry {
    health: RelayHealth,
    hook: Option<Hook>,
    total: AtomicU64,
    last_blocked: AtomicU64,
    published: Counter,
    failures: Counter,
    pending: Gauge,
    oldest: Gauge,
    blocked: Gauge,
    unrelayed: Gauge,
    scheduled: Gauge,
    overdue: Gauge,
    oldest_overdue: Gauge,
    leader: Gauge,
}

impl Telemetry {
    pub fn new(
        labels: [(&'static str, String); 3],
        health: RelayHealth,
        hook: Option<Hook>,
    ) -> Self {
        let counter = |name: &'static str, help: &'static str| {
            describe_counter!(name, help);
            counter!(name, &labels)
        };
        let gauge = |name: &'static str, help: &'static str| {
            describe_gauge!(name, help);
            gauge!(name, &labels)
        };
        Self {
            health,
            hook,
            total: AtomicU64::new(0),
            last_blocked: AtomicU64::new(0),
            published: counter("outbox_published_total", "Events that Kafka acknowledged."),
            failures: counter(
                "outbox_failures_total",
                "Failures to send, or to reach Kafka or the database.",
            ),
            pending: gauge("outbox_pending", "Events that are not published yet."),
            oldest: gauge(
                "outbox_oldest_pending_seconds",
                "Age of the oldest such event.",
            ),
            blocked: gauge(
                "outbox_blocked",
                "Aggregates behind an event that cannot be sent.",
            ),
            unrelayed: gauge(
                "outbox_unrelayed",
                "Outboxes of this name in other schemas that have events and no relay.",
            ),
            scheduled: gauge("outbox_scheduled", "Events that are scheduled."),
            overdue: gauge("outbox_overdue", "Scheduled events whose time has come."),
            oldest_overdue: gauge(
                "outbox_oldest_overdue_seconds",
                "How long ago the first of those fell due.",
            ),
            leader: gauge("outbox_leader", "1 while this relay holds the lease."),
        }
    }

    pub fn summary(&self) -> RelaySummary {
        RelaySummary {
            published: self.total.load(Ordering::Relaxed),
            blocked: self.last_blocked.load(Ordering::Relaxed),
        }
    }

    pub fn leading(&self, leading: bool) {
        let mut state = self.health.state();
        if leading != state.leading {
            tracing::info!(leading, "the relay's role has changed");
        }
        (state.leading, state.kafka) = (leading, None);
        self.leader.set(u8::from(leading));
        state.running |= leading;
    }

    /// Another relay leads, and speaks for the table.
    pub fn standing_by(&self) {
        self.database_answered();
        self.getting_on();
        for gauge in [
            &self.pending,
            &self.oldest,
            &self.blocked,
            &self.unrelayed,
            &self.scheduled,
            &self.overdue,
            &self.oldest_overdue,
        ] {
            gauge.set(0);
        }
    }

    pub fn gave_way(&self, why: String) {
        let mut state = self.health.state();
        if state.stalled.is_none() {
            tracing::warn!("the relay gives up the lease, so that a standby can try: {why}");
        }
        self.failures.increment(1);
        state.stalled = Some(why);
    }

    pub fn getting_on(&self) {
        self.health.state().stalled = None;
    }

    pub fn unrelayed(&self, tables: &[String], is_news: bool) {
        self.unrelayed.set(tables.len() as f64);
        if is_news && !tables.is_empty() {
            tracing::warn!("{}", unrelayed_problem(tables));
        }
    }

    /// What is known to be wrong with Kafka or the database.
    pub fn last_problem(&self) -> Option<String> {
        let state = self.health.state();
        state.database.clone().or_else(|| state.kafka.clone())
    }

    pub fn published(&self, count: usize) {
        self.total.fetch_add(count as u64, Ordering::Relaxed);
        self.published.increment(count as u64);
    }

    pub fn backlog(&self, backlog: &Backlog) {
        self.pending.set(backlog.pending as f64);
        self.oldest.set(backlog.oldest.unwrap_or_default());
    }

    pub fn scheduled(&self, count: u64) {
        self.scheduled.set(count as f64);
    }

    pub fn overdue(&self, overdue: Overdue) {
        self.overdue.set(overdue.events as f64);
        self.oldest_overdue.set(overdue.oldest.unwrap_or_default());
    }

    pub fn blocked(&self, count: usize) {
        self.last_blocked.store(count as u64, Ordering::Relaxed);
        self.blocked.set(count as f64);
    }

    pub fn database_answered(&self) {
        let mut state = self.health.state();
        (state.running, state.database) = (true, None);
    }

    pub fn database_failed(&self, error: &Error) {
        let problem = Some(error.to_string());
        if std::mem::replace(&mut self.health.state().database, problem.clone()) != problem {
            tracing::warn!("the relay failed and will try again: {error}");
        }
        self.failures.increment(1);
    }

    pub fn kafka_answered(&self) {
        self.health.state().kafka = None;
    }

    pub fn producer_failed(&self, why: String) {
        tracing::warn!("the producer failed and is being replaced: {why}");
        self.failures.increment(1);
        self.health.state().kafka = Some(why);
    }

    pub fn kafka_unreachable(&self, why: &str, first_unsent: Option<&OutgoingRecord>) {
        let earlier = self.health.state().kafka.replace(why.to_owned());
        if earlier.is_none() {
            tracing::warn!("events wait for Kafka: {why}");
        }
        if let Some(record) = first_unsent {
            self.kept_waiting(record, why);
        }
    }

    /// Health is left alone: the other partitions flow, and a restart would fix nothing.
    pub fn partition_stuck(&self, first: &OutgoingRecord, why: &str) {
        tracing::warn!("events wait for Kafka: {why}");
        self.kept_waiting(first, why);
    }

    fn kept_waiting(&self, record: &OutgoingRecord, why: &str) {
        self.failed(&SendFailure {
            event_id: &record.id,
            event_type: &record.event_type,
            aggregate_type: &record.aggregate.kind,
            aggregate_id: &record.aggregate.id,
            error: why,
            blocked: false,
        });
    }

    pub fn stored(&self, changes: &BlockChanges) {
        // One line, since a missing topic blocks aggregates by the thousand.
        if let Some((aggregate, block)) = changes.blocked.iter().next() {
            tracing::warn!(
                aggregate_type = aggregate.kind.as_str(),
                messaging.message.id = block.event_id,
                others = changes.blocked.len() - 1,
                "an aggregate is blocked: {}",
                block.error
            );
        }
        for (aggregate, block) in &changes.blocked {
            self.failed(&SendFailure {
                event_id: &block.event_id,
                event_type: &block.event_type,
                aggregate_type: &aggregate.kind,
                aggregate_id: &aggregate.id,
                error: &block.error,
                blocked: true,
            });
        }
        if !changes.released.is_empty() {
            tracing::info!(
                count = changes.released.len(),
                "blocked aggregates flow again"
            );
        }
    }

    fn failed(&self, failure: &SendFailure<'_>) {
        self.failures.increment(1);
        if let Some(hook) = &self.hook
            && catch_unwind(AssertUnwindSafe(|| hook(failure))).is_err()
        {
            tracing::error!("the relay's failure hook panicked");
        }
    }

    /// At debug level, since a span for each record would cost more than sending it.
    pub fn sending(&self, outgoing: &Delivery<'_>) -> Span {
        let record = outgoing.record;
        let span = tracing::debug_span!(
            "send",
            otel.name = %format_args!("send {}", record.topic),
            otel.kind = "client",
            messaging.system = "kafka",
            messaging.operation.name = "send",
            "messaging.operation.type" = "send",
            messaging.destination.name = record.topic.as_str(),
            messaging.destination.partition.id = %outgoing.partition,
            messaging.message.id = record.id,
        );
        if !span.is_disabled()
            && let Some(traceparent) = record.header("traceparent")
        {
            join_trace(
                &span,
                Relation::Child,
                traceparent,
                record.header("tracestate"),
            );
        }
        span
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        self.leading(false);
        let database = self.health.state().database.take();
        self.standing_by();
        let mut state = self.health.state();
        (state.running, state.database) = (false, database);
    }
}
