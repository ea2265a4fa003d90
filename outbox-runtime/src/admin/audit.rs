//! Compares what the table says was published with what the topics hold.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use chrono::{DateTime, TimeDelta, Utc};
use uuid::Uuid;

use super::handle::Admin;
use super::other_events::OtherEvents;
use super::table::{ExistingIdentity, PublishedRow};
use super::views::{Audit, AuditFinding, Fault, Filter};
use crate::error::Error;
use crate::kafka::config::Kafka;
use crate::kafka::inspector::Inspector;
use crate::kafka::metadata::TopicShape;
use crate::relay::source::TableKind;
use crate::wire::record::Record;
use crate::wire::twins::Twins;

const REPEATS_LISTED: u64 = 100;

/// Where an event first appears, and how often.
#[derive(Clone, Copy)]
struct Sighting {
    partition: i32,
    offset: i64,
    count: u32,
}

/// By the id of each row that is looked for.
type Sightings = HashMap<Uuid, Option<Sighting>>;

impl Admin {
    /// Looks for each published event that matches in its topic, which it reads from the start, and
    /// for events there that a table of ours has lost. It tells `progress` how many records it has read,
    /// and needs some 400 bytes for each event.
    pub async fn audit(
        &self,
        kafka: &Kafka,
        filter: &Filter,
        mut progress: impl FnMut(u64) + Send + 'static,
    ) -> Result<Audit, Error> {
        // The table first: whatever is marked by now is in Kafka by now.
        let (kafka, wire) = (
            &self.cluster(kafka).await?,
            self.sending().await?.wire(&self.service),
        );
        let in_use = self.table.topics().await?.into_iter();
        let mut by_topic: BTreeMap<String, Vec<PublishedRow>> =
            in_use.map(|(topic, _)| (topic, Vec::new())).collect();
        let mut keep = |mut sent: PublishedRow| {
            by_topic
                .entry(std::mem::take(&mut sent.topic))
                .or_default()
                .push(sent)
        };
        self.each_published(filter, &mut keep).await?;
        let is_ours = self.table.kind() == TableKind::Ours;
        let mut others = OtherEvents::new(&wire.source, filter);
        let (mut audit, others) = Inspector::run(kafka, move |inspector| {
            inspector.connect()?;
            let (mut audit, mut records) = (Audit::default(), 0);
            for (topic, events) in by_topic {
                let mut existing = ExistingRecords::new(&events);
                audit_topic(
                    inspector,
                    &topic,
                    &events,
                    &mut audit,
                    &mut |record, known| {
                        records += 1;
                        if records % 1000 == 0 {
                            progress(records);
                        }
                        if !is_ours {
                            return existing.row_of(record);
                        }
                        let (event_id, row_id) = ids_of(record)?;
                        others.note(record, event_id, known.contains_key(&row_id));
                        Some(row_id)
                    },
                )?;
            }
            Ok((audit, others))
        })
        .await?;
        audit
            .findings
            .extend(others.findings(self.table.store()).await?);
        Ok(audit)
    }
}

/// The ids of the event and of the row that a record of our own table was made from.
fn ids_of(record: &Record) -> Option<(Uuid, Uuid)> {
    let id = Uuid::try_parse(record.header("eventId")?).ok()?;
    let twins = Twins::of_record(record, &id.to_string());
    Some((
        twins.event_id().unwrap_or(id),
        twins.row_id_on(&record.topic).unwrap_or(id),
    ))
}

/// Finds the row of an existing table that a record was made from.
#[derive(Default)]
struct ExistingRecords<'a> {
    by_header: HashMap<&'a str, Uuid>,
    /// Rows can have the same key and payload. The last of them stands for any further copy.
    by_digest: HashMap<u64, VecDeque<Uuid>>,
    seen: HashSet<Uuid>,
}

impl<'a> ExistingRecords<'a> {
    fn new(events: &'a [PublishedRow]) -> Self {
        let mut records = Self::default();
        for event in events {
            if let Some(existing) = &event.existing {
                records.by_header.insert(&existing.event_id, event.id);
                records
                    .by_digest
                    .entry(existing.digest)
                    .or_default()
                    .push_back(event.id);
            }
        }
        records
    }

    fn row_of(&mut self, record: &Record) -> Option<Uuid> {
        let named = record
            .header("eventId")
            .and_then(|id| self.by_header.get(id).copied());
        let row = named.or_else(|| {
            let rows = self
                .by_digest
                .get_mut(&ExistingIdentity::digest(record.key(), record.value()))?;
            while rows.len() > 1 && rows.pop_front_if(|row| self.seen.contains(row)).is_some() {}
            rows.front().copied()
        })?;
        self.seen.insert(row);
        Some(row)
    }
}

/// `row_of` gives the id of the row that a record was made from.
fn audit_topic(
    inspector: &Inspector,
    topic: &str,
    events: &[PublishedRow],
    audit: &mut Audit,
    row_of: &mut impl FnMut(&Record, &Sightings) -> Option<Uuid>,
) -> Result<(), Error> {
    let mut sightings: Sightings = events.iter().map(|event| (event.id, None)).collect();
    let mut kept_since = DateTime::<Utc>::MIN_UTC;
    let shape = match inspector.shape(topic)? {
        // Not being allowed to look says nothing of what is there.
        Err(problem) if !problem.is_missing => return Err(Error::Kafka(problem.message)),
        shape => shape.ok(),
    };
    if let Some(TopicShape { partitions, .. }) = shape {
        let settings = inspector.settings(topic)?.unwrap_or_default();
        let trimmed_until = inspector.read(topic, partitions, |record| {
            if let Some(seen) = row_of(&record, &sightings).and_then(|id| sightings.get_mut(&id)) {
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
        let event_id = event.twins.event_id().unwrap_or(event.id);
        let count = u64::from(event_id == event.id);
        audit.checked += count;
        let mut report = |fault| {
            audit.findings.push(AuditFinding {
                fault,
                event_id,
                row_id: event
                    .existing
                    .as_ref()
                    .map(|existing| existing.row_id.clone()),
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
                _ if event.published_at < kept_since => audit.expired += count,
                _ => report(Fault::Missing),
            }
            continue;
        };
        audit.repeated += u64::from(seen.count > 1);
        if seen.count > 1 && audit.repeated <= REPEATS_LISTED {
            report(Fault::Repeated);
        }
        // Unsequenced events take no lock, so their positions are not in commit order.
        if event.sequence.is_some() {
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
