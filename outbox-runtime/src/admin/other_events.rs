//! The other half of an audit: events of this outbox that Kafka has, and the table should have.

use std::collections::{HashMap, HashSet};

use chrono::{TimeDelta, Utc};
use compact_str::CompactString;
use uuid::Uuid;

use super::table::{COUNTERS, EVENTS};
use super::views::{AuditFinding, Fault, Filter};
use crate::db::errors::{ErrorClass, classify};
use crate::db::statement::sql;
use crate::db::store::Store;
use crate::db::value::row;
use crate::relay::lease::aggregate_row;
use crate::relay::maintenance::DEFAULT_RETENTION;
use crate::time::Time;
use crate::wire::outgoing::AggregateKey;
use crate::wire::record::Record;

const LOOKUP_BATCH: usize = 1000;
/// A record's time is by the relay's clock, and a row's by the database's.
const CLOCK_MARGIN: TimeDelta = TimeDelta::minutes(1);

struct SentEvent {
    id: Uuid,
    topic: CompactString,
    source: CompactString,
    aggregate: AggregateKey,
    sequence: Option<u64>,
    sent_at: Option<Time>,
    /// The table has it, as a published row.
    is_known: bool,
}

pub struct OtherEvents {
    filter: Filter,
    /// The service's name, and whatever a relay has called it in a record of ours.
    sources: HashSet<CompactString>,
    events: Vec<SentEvent>,
    ids: HashSet<Uuid>,
}

impl OtherEvents {
    pub fn new(service: &str, filter: &Filter) -> Self {
        Self {
            filter: filter.clone(),
            sources: [service.into()].into(),
            events: Vec::new(),
            ids: HashSet::new(),
        }
    }

    pub fn note(&mut self, record: &Record, id: Uuid, is_known: bool) {
        let Filter {
            aggregate,
            since,
            until,
            ..
        } = &self.filter;
        let in_time =
            record.timestamp >= *since && until.is_none_or(|until| record.timestamp < Some(until));
        let Some(Ok(envelope)) =
            ((is_known || in_time) && self.ids.insert(id)).then(|| record.envelope())
        else {
            return;
        };
        if is_known {
            self.sources.insert(envelope.source.as_str().into());
        }
        if aggregate.as_ref().is_none_or(|(kind, id)| {
            (kind, id) == (&envelope.aggregate_type, &envelope.aggregate_id)
        }) {
            self.events.push(SentEvent {
                id,
                topic: record.topic().into(),
                source: envelope.source.into(),
                aggregate: AggregateKey::new(&envelope.aggregate_type, &envelope.aggregate_id),
                sequence: envelope.sequence,
                sent_at: record.timestamp,
                is_known,
            });
        }
    }

    pub async fn findings(self, store: &Store) -> sqlx::Result<Vec<AuditFinding>> {
        let Self {
            sources,
            mut events,
            ..
        } = self;
        events.sort_by_key(|event| event.sent_at);

        events
            .retain(|event| sources.contains(&event.source) && !event.aggregate.id.contains('\0'));

        // An existing table gives none, and has none of the columns that are asked for below.
        if events.is_empty() {
            return Ok(Vec::new());
        }
        let mut found = Vec::new();
        let mut numbers = HashSet::new();
        for event in &events {
            if let Some(sequence) = event.sequence
                && !numbers.insert((&event.aggregate, sequence))
            {
                found.push(event.finding(Fault::SequenceReused));
            }
        }
        let purged_before = purged_before(store).await?;
        let unknown: Vec<&SentEvent> = events.iter().filter(|event| !event.is_known).collect();
        let mut unchecked = false;
        for batch in unknown.chunks(LOOKUP_BATCH) {
            // It may have been pending when the table was read, or lie outside the filter.
            let ids = batch.iter().map(|event| row! { id: event.id });
            let known = EVENTS.select("id", "").rows(ids);
            let known: HashSet<Uuid> = store.read(known).await?.map(|row| row.at(0))?;
            let counted = sequences(store, batch).await?;
            unchecked |= counted.is_none();
            for event in batch.iter().filter(|event| !known.contains(&event.id)) {
                let never_numbered = counted
                    .as_ref()
                    .is_some_and(|counted| event.sequence > counted.get(&event.aggregate).copied());
                if never_numbered || purged_before.is_some_and(|time| event.sent_at > Some(time)) {
                    found.push(event.finding(Fault::NotInDatabase));
                }
            }
        }
        if unchecked {
            tracing::warn!(
                "lost events were looked for only by their time; grant SELECT on the counters table to compare sequences too"
            );
        }
        Ok(found)
    }
}

/// The sequence of each of the events' aggregates that has one. `None` for a role that may not read them.
async fn sequences(
    store: &Store,
    events: &[&SentEvent],
) -> sqlx::Result<Option<HashMap<AggregateKey, u64>>> {
    let counters = COUNTERS
        .select("aggregate_type, aggregate_id, sequence", "")
        .rows(events.iter().map(|event| aggregate_row(&event.aggregate)));
    match store.read(counters).await {
        Err(error) if classify(&error) == ErrorClass::Denied => Ok(None),
        answer => answer?
            .map(|row| Ok((AggregateKey::new(row.at(0)?, row.at(1)?), row.at(2)?)))
            .map(Some),
    }
}

/// No row that was sent after this time has been purged, since the oldest go first. `None` if any
/// may have been.
async fn purged_before(store: &Store) -> sqlx::Result<Option<Time>> {
    let kept = sql(
        "SELECT (SELECT min(sent_at) FROM {table_checkpoints}), keep_seconds FROM {table_relay}",
    );
    let kept = store.read(kept).await?;
    let (oldest, keep_seconds): (Option<Time>, Option<i64>) = (kept.value()?, kept.first()?.at(1)?);
    let kept = keep_seconds.map_or(
        TimeDelta::from_std(DEFAULT_RETENTION).ok(),
        TimeDelta::try_seconds,
    );
    let expired = kept.and_then(|kept| Utc::now().checked_sub_signed(kept));
    Ok(oldest.map(|oldest| expired.map_or(oldest, |expired| oldest.max(expired + CLOCK_MARGIN))))
}

impl SentEvent {
    fn finding(&self, fault: Fault) -> AuditFinding {
        AuditFinding {
            fault,
            event_id: self.id,
            row_id: None,
            topic: self.topic.to_string(),
            aggregate_type: self.aggregate.kind.to_string(),
            aggregate_id: self.aggregate.id.to_string(),
        }
    }
}
