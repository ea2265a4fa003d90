//! Compares what the table says was published with what the topics hold.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, TimeDelta, Utc};
use serde::Serialize;
use uuid::Uuid;

use super::handle::Admin;
use crate::error::Error;
use crate::kafka::config::Kafka;
use crate::kafka::inspector::Inspector;
use crate::model::event::PublishedRow;
use crate::model::outbox_views::Filter;

/// What [`Admin::audit`] found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// How many published events were looked for.
    pub checked: u64,
    /// How many of them are gone from Kafka, as their topic's retention or compaction allows.
    pub expired: u64,
    /// Each event that is not there exactly once and in its place.
    pub findings: Vec<AuditFinding>,
}

impl Audit {
    /// Whether nothing is missing or out of order. Repeats break no promise.
    pub fn is_clean(&self) -> bool {
        self.findings
            .iter()
            .all(|finding| finding.fault == Fault::Repeated)
    }
}

/// One event that is not as it should be.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AuditFinding {
    /// What is wrong.
    pub fault: Fault,
    /// The event's id.
    pub event_id: Uuid,
    /// Its topic.
    pub topic: String,
    /// The kind of aggregate.
    pub aggregate_type: String,
    /// Which aggregate.
    pub aggregate_id: String,
}

/// What can be wrong with a published event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fault {
    /// The topic does not hold it.
    Missing,
    /// It first appears before an earlier event of its aggregate with the same key.
    OutOfOrder,
    /// The topic holds it more than once.
    Repeated,
}

/// Where an event first appears, and how often.
#[derive(Clone, Copy)]
struct Sighting {
    partition: i32,
    offset: i64,
    count: u32,
}

impl Admin {
    /// Looks for each published event that matches in its topic, which it reads from the start. It
    /// tells `progress` how many records it has read, and needs some 400 bytes for each event.
    pub async fn audit(
        &self,
        kafka: &Kafka,
        filter: &Filter,
        mut progress: impl FnMut(u64) + Send + 'static,
    ) -> Result<Audit, Error> {
        // The table first: whatever is marked by now is in Kafka by now.
        let mut by_topic: BTreeMap<String, Vec<PublishedRow>> = BTreeMap::new();
        let mut keep = |mut sent: PublishedRow| {
            by_topic
                .entry(std::mem::take(&mut sent.topic))
                .or_default()
                .push(sent)
        };
        self.admin_store()
            .await?
            .published(filter, &mut keep)
            .await?;
        Inspector::run(kafka, move |inspector| {
            inspector.connect()?;
            let (mut audit, mut records) = (Audit::default(), 0);
            for (topic, events) in by_topic {
                audit_topic(inspector, &topic, &events, &mut audit, &mut || {
                    records += 1;
                    if records % 1000 == 0 {
                        progress(records);
                    }
                })?;
            }
            Ok(audit)
        })
        .await
    }
}

fn audit_topic(
    inspector: &Inspector,
    topic: &str,
    events: &[PublishedRow],
    audit: &mut Audit,
    count_record: &mut impl FnMut(),
) -> Result<(), Error> {
    let mut sightings: HashMap<Uuid, Option<Sighting>> =
        events.iter().map(|event| (event.id, None)).collect();
    let mut kept_since = DateTime::<Utc>::MIN_UTC;
    if let Ok(partitions) = inspector.partitions(topic)? {
        let settings = inspector.settings(topic)?;
        let trimmed_until = inspector.read(topic, partitions, |record| {
            count_record();
            if let Some(seen) = record.event_id.and_then(|id| sightings.get_mut(&id)) {
                let (partition, offset) = (record.partition, record.offset);
                seen.get_or_insert(Sighting {
                    partition,
                    offset,
                    count: 0,
                })
                .count += 1;
            }
        })?;
        let period = settings
            .number("retention.ms")
            .filter(|ms| *ms >= 0)
            .and_then(TimeDelta::try_milliseconds);
        let by_time = period.and_then(|period| Utc::now().checked_sub_signed(period));
        let by_size = trimmed_until.filter(|_| {
            settings
                .number("retention.bytes")
                .is_some_and(|bytes| bytes >= 0)
        });
        kept_since = match settings.is_compacted() {
            true => DateTime::<Utc>::MAX_UTC,
            false => by_time.max(by_size).unwrap_or(kept_since),
        };
    }

    let mut furthest = HashMap::new();
    for event in events {
        audit.checked += 1;
        let mut report = |fault| {
            audit.findings.push(AuditFinding {
                fault,
                event_id: event.id,
                topic: topic.to_owned(),
                aggregate_type: event.aggregate_type.clone(),
                aggregate_id: event.aggregate_id.clone(),
            });
        };
        let Some(Some(seen)) = sightings.get(&event.id) else {
            match event {
                // Perhaps without a placeholder.
                PublishedRow {
                    discarded: true, ..
                } => {}
                _ if event.published_at < kept_since => audit.expired += 1,
                _ => report(Fault::Missing),
            }
            continue;
        };
        if seen.count > 1 {
            report(Fault::Repeated);
        }
        // Unsequenced events take no lock, so their positions are not in commit order.
        if event.sequenced {
            let stream = (
                &event.aggregate_type,
                &event.aggregate_id,
                &event.key,
                seen.partition,
            );
            let furthest = furthest.entry(stream).or_insert(seen.offset);
            if seen.offset < *furthest {
                report(Fault::OutOfOrder);
            }
            *furthest = seen.offset.max(*furthest);
        }
    }
    Ok(())
}
