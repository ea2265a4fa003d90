//! Starts each partition that is assigned, and keeps checking that its log stays the same.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::checkpoint::{Checkpoints, Missed, Owned};
use super::logs::{Log, decide_each};
use super::membership::{Membership, Standing};
use super::start::{LogCheck, Sources, Start, decide_start};
use super::verify::check_log;
use crate::error::Error;
use crate::inbox::engine::Engine;
use crate::inbox::entry::SkipReason;
use crate::inbox::health::Reading;
use crate::inbox::ordering::write_set::Skipped;
use crate::inbox::sql::consumer::first_partitions;
use crate::inbox::sql::offsets::{Fingerprints, OffsetWrite, StoredOffset};
use crate::inbox::telemetry;
use crate::inbox::views::{Unread, UnreadCause};
use crate::kafka::consumer::batch::Answers;
use crate::kafka::consumer::offsets::PartitionProgress;
use crate::kafka::consumer::probe::LogProbe;
use crate::kafka::log::TopicPartition;

const INTERVAL: Duration = Duration::from_millis(250);
/// A check costs a fetch for each partition. librdkafka mostly tells of a new log at once anyway.
const VERIFY_EVERY: Duration = Duration::from_secs(15);

pub struct Claims {
    checkpoints: Arc<Checkpoints>,
    probe: LogProbe,
    /// How many partitions each topic had when the consumer first subscribed.
    first_partitions: Option<HashMap<String, i32>>,
    /// Where a partition was last found damaged.
    damaged: HashMap<TopicPartition, i64>,
    /// The last failure was logged.
    failing: bool,
    /// Kept once it is set, so that a later rebalance is no problem of health.
    reading: Option<Reading>,
}

impl Claims {
    pub fn new(checkpoints: Arc<Checkpoints>, probe: LogProbe) -> Self {
        Self {
            checkpoints,
            probe,
            first_partitions: None,
            damaged: HashMap::new(),
            failing: false,
            reading: None,
        }
    }

    /// It ends only if the group is another database's.
    pub async fn run(mut self, is_refused: CancellationToken) {
        let (checkpoints, mut membership) = (self.checkpoints.clone(), Membership::default());
        let Checkpoints {
            engine, consumer, ..
        } = &*checkpoints;
        loop {
            if self.first_partitions.is_none() {
                let counted = self.count_partitions().await;
                self.first_partitions = engine.attempt("note the topics", counted).flatten();
            }
            let _ = timeout(INTERVAL, consumer.assigned.notified()).await;
            let rebalances = consumer.offsets().rebalances;
            let standing = membership
                .check(&engine.database, rebalances, &self.probe)
                .await;
            let progress = consumer.offsets().progress();
            if standing == Standing::Refused {
                return is_refused.cancel();
            } else if standing == Standing::Member
                && let Err(error) = self.start_partitions(&progress).await
            {
                engine.attempt::<()>("start on the partitions", Err(error));
            }
            if self.reading.is_none() && consumer.offsets().is_reading_all() {
                self.reading = Some(engine.inbox.health.reading());
            }
            self.verify_one(&progress).await;
        }
    }

    /// Gives `None` while Kafka does not answer.
    async fn count_partitions(&self) -> sqlx::Result<Option<HashMap<String, i32>>> {
        let Engine { inbox, store, .. } = &*self.checkpoints.engine;
        let known = first_partitions(&mut store.acquire().await?, &inbox.group, &[]).await?;
        let mut new = Vec::new();
        for topic in inbox
            .rules
            .topics
            .iter()
            .filter(|topic| !known.contains_key(*topic))
        {
            let Ok(count) = self.probe.partitions(topic).await else {
                return Ok(None);
            };
            new.push((topic.as_str(), count.unwrap_or(0)));
        }
        let _turn = self.checkpoints.engine.turn_to_write().await;
        first_partitions(&mut store.acquire().await?, &inbox.group, &new)
            .await
            .map(Some)
    }

    async fn start_partitions(&mut self, progress: &[PartitionProgress]) -> sqlx::Result<()> {
        let checkpoints = self.checkpoints.clone();
        let due = Vec::from_iter(progress.iter().filter(|each| each.needs_start).cloned());
        if due.is_empty() {
            return Ok(());
        }
        // This stores how far they had got, and reads their rows.
        let mut places = checkpoints.places().await;
        checkpoints
            .store(&mut places, Vec::new(), &Missed::default())
            .await?;
        let stored = places.stored.clone();
        drop(places);
        let (mut starts, failure) = match self.decide(&due, &stored).await {
            Ok(Answers { found, failure }) => (found, failure),
            Err(error) => (HashMap::new(), Some(format!("its partitions: {error}"))),
        };

        let (mut writes, mut missed, mut decided) = (Vec::new(), Missed::default(), Vec::new());
        for PartitionProgress {
            id,
            partition,
            is_damaged,
            ..
        } in due
        {
            let Some(mut start) = starts.remove(&partition) else {
                continue;
            };
            let read_generation = stored.get(&partition).map_or(0, |row| row.generation);
            if is_damaged
                && self.damaged.insert(partition.clone(), start.row.next) != Some(start.row.next)
            {
                start
                    .unread
                    .push((UnreadCause::Damaged, start.row.next, start.row.next));
            }
            let skip = |offsets| {
                Skipped::offsets(
                    &partition.topic,
                    partition.partition,
                    offsets,
                    SkipReason::Group,
                )
            };
            missed.skipped.skips.extend(start.skipped.map(skip));
            missed.unread.extend(
                start
                    .unread
                    .iter()
                    .map(|&(cause, first_offset, end_offset)| Unread {
                        topic: partition.topic.clone(),
                        partition: partition.partition,
                        cause,
                        first_offset,
                        end_offset,
                        noticed_at: checkpoints.engine.clock.now(),
                    }),
            );
            writes.push(OffsetWrite {
                partition,
                read_generation,
                row: start.row.clone(),
            });
            decided.push((id, start.row, start.offset));
        }
        // Its client may know the leaders of an earlier topic of that name, and take no others.
        if failure.is_some()
            && let Ok(probe) = self.probe.renewed()
        {
            self.probe = probe;
        }
        if !std::mem::replace(&mut self.failing, failure.is_some())
            && let Some(failure) = failure
        {
            tracing::warn!(
                consumer = checkpoints.engine.inbox.name,
                "cannot start on {failure}"
            );
        }

        // Before any of their records is handled, so that no backup has effects and no offset.
        let mut places = checkpoints.places().await;
        checkpoints.store(&mut places, writes, &missed).await?;
        telemetry::unread(&checkpoints.engine.inbox, &missed.unread);
        for (id, row, offset) in decided {
            places.owned.remove(&id);
            // If an operator has moved it meanwhile, the next checkpoint suspends it again.
            if let Some(id) = checkpoints.consumer.offsets().start(id, offset, row.first) {
                places.owned.insert(
                    id,
                    Owned {
                        row,
                        changed: false,
                        verified_at: Instant::now(),
                    },
                );
            }
        }
        checkpoints.consumer.wake_reader();
        Ok(())
    }

    async fn decide(
        &self,
        due: &[PartitionProgress],
        stored: &HashMap<TopicPartition, StoredOffset>,
    ) -> Result<Answers<Start>, Error> {
        let probe = &self.probe;
        // The group's offsets first, or they could be past the ends.
        let groups = probe
            .group_offsets(due.iter().map(|each| each.partition.clone()).collect())
            .await?;
        let bounds = probe
            .all_bounds(groups.found.keys().cloned().collect())
            .await?;
        let (now, topic_ids) = (
            self.checkpoints.engine.clock.now(),
            probe.topic_ids().await?,
        );
        let decide = |partition: &TopicPartition, log: &Log| {
            let (stored, topic_id) = (
                stored.get(partition),
                topic_ids.get(&partition.topic).copied(),
            );
            let first_count = self
                .first_partitions
                .as_ref()
                .and_then(|counts| counts.get(&partition.topic));
            let fingerprints = stored.map(|row| row.fingerprints).unwrap_or_default();
            let mut start = decide_start(&Sources {
                stored,
                group: groups.found.get(partition).copied().flatten(),
                log: log.bounds,
                check: check_log(log, fingerprints, topic_id)?,
                is_new: first_count.is_some_and(|count| partition.partition >= *count),
                now,
            });
            let row = &mut start.row;
            let fingerprints = &mut row.fingerprints;
            fingerprints.topic_id = topic_id.or(fingerprints.topic_id);
            fingerprints.verified = fingerprints.latest.or(fingerprints.verified);
            if fingerprints.verified.is_none() && row.next > log.bounds.start {
                // A transaction's marker may be the last before it.
                fingerprints.verified = log.record_from((row.next - 2).max(log.bounds.start))?;
            }
            Ok(start)
        };
        let Answers { found, failure } = decide_each(probe, bounds.found, decide).await?;
        let failure = groups.failure.or(bounds.failure).or(failure);
        Ok(Answers { found, failure })
    }

    /// One at a time, so that a new assignment never waits for more.
    async fn verify_one(&self, progress: &[PartitionProgress]) {
        let mut places = self.checkpoints.places().await;
        let oldest = places
            .owned
            .iter_mut()
            .min_by_key(|(_, owned)| owned.verified_at);
        let Some((&id, owned)) =
            oldest.filter(|(_, owned)| owned.verified_at.elapsed() > VERIFY_EVERY)
        else {
            return;
        };
        owned.verified_at = Instant::now();
        let Fingerprints {
            verified, latest, ..
        } = owned.row.fingerprints;
        drop(places);
        let Some(PartitionProgress { partition, .. }) = progress
            .iter()
            .find(|each| each.id == id && verified.is_some())
        else {
            return;
        };
        let Ok(bounds) = self.probe.bounds(partition).await else {
            return;
        };
        // If the older record is still there, the later one was read from that same log.
        let older = Fingerprints {
            verified,
            ..Fingerprints::default()
        };
        let bounds = HashMap::from([(partition.clone(), bounds)]);
        let checked = decide_each(&self.probe, bounds, |_, log| check_log(log, older, None)).await;
        let (check, error) = match checked {
            Ok(Answers { mut found, failure }) => (found.remove(partition), failure),
            Err(error) => (None, Some(error.to_string())),
        };
        match check {
            Some(LogCheck::Same) => {
                if let Some(owned) = self.checkpoints.places().await.owned.get_mut(&id) {
                    owned.row.fingerprints.verified = latest.or(verified);
                }
            }
            Some(_) => self
                .checkpoints
                .consumer
                .offsets()
                .suspend(|each, _| each == id),
            None => tracing::debug!(?partition, error, "the log could not be checked"),
        }
    }
}
