//! Starts each partition that is assigned, and keeps checking that its log stays the same.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::checkpoint::{Checkpoints, Owned};
use super::logs::{Log, decide_each};
use super::start::{LogCheck, Sources, Start, decide_start};
use super::verify::check_log;
use crate::error::Error;
use crate::inbox::health::Reading;
use crate::inbox::sql::offsets::{Fingerprints, OffsetWrite, StoredOffset};
use crate::inbox::telemetry;
use crate::inbox::views::Unread;
use crate::kafka::consumer::batch::Answers;
use crate::kafka::consumer::offsets::{AssignmentId, PartitionProgress};
use crate::kafka::consumer::probe::LogProbe;
use crate::kafka::log::TopicPartition;
use crate::time::time_delta;

const INTERVAL: Duration = Duration::from_millis(250);
/// A check costs a fetch for each partition. librdkafka mostly tells of a new log at once anyway.
const VERIFY_EVERY: Duration = Duration::from_secs(15);

pub struct Claims {
    checkpoints: Arc<Checkpoints>,
    probe: LogProbe,
    /// Assignments that wait for an operator to change the row of this generation.
    waiting: HashMap<AssignmentId, i64>,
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
            waiting: HashMap::new(),
            failing: false,
            reading: None,
        }
    }

    pub async fn run(mut self) {
        loop {
            let _ = timeout(INTERVAL, self.checkpoints.consumer.assigned.notified()).await;
            let progress = self.checkpoints.consumer.offsets().progress();
            if let Err(error) = self.start_partitions(&progress).await {
                self.checkpoints
                    .engine
                    .attempt::<()>("start on the partitions", Err(error));
            }
            self.note_reading();
            self.verify_one(&progress).await;
        }
    }

    fn note_reading(&mut self) {
        let Checkpoints {
            engine, consumer, ..
        } = &*self.checkpoints;
        let is_waiting = |id| self.waiting.contains_key(&id);
        if self.reading.is_none() && consumer.offsets().is_reading_all(is_waiting) {
            self.reading = Some(engine.inbox.health.reading());
        }
    }

    async fn start_partitions(&mut self, progress: &[PartitionProgress]) -> sqlx::Result<()> {
        let checkpoints = self.checkpoints.clone();
        let mut places = checkpoints.places().await;
        let still_waiting = progress.iter().filter_map(|each| {
            let generation = *self.waiting.get(&each.id)?;
            (places.stored.get(&each.partition)?.generation == generation)
                .then_some((each.id, generation))
        });
        self.waiting = still_waiting.collect();
        let due = progress
            .iter()
            .filter(|each| each.needs_start && !self.waiting.contains_key(&each.id));
        let due: Vec<PartitionProgress> = due.cloned().collect();
        if due.is_empty() {
            return Ok(());
        }
        // This stores how far they had got, and reads their rows.
        checkpoints.store(&mut places, Vec::new(), &[]).await?;
        let stored = places.stored.clone();
        drop(places);
        let (mut starts, failure) = match self.decide(&due, &stored).await {
            Ok(Answers { found, failure }) => (found, failure),
            Err(error) => (HashMap::new(), Some(format!("its partitions: {error}"))),
        };

        let (mut writes, mut unread, mut decided) = (Vec::new(), Vec::new(), Vec::new());
        for PartitionProgress { id, partition, .. } in due {
            let Some(start) = starts.remove(&partition) else {
                continue;
            };
            let read_generation = stored.get(&partition).map_or(0, |row| row.generation);
            unread.extend(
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
            writes.extend(start.read.iter().map(|(row, _)| OffsetWrite {
                partition: partition.clone(),
                read_generation,
                row: row.clone(),
            }));
            decided.push((id, read_generation, start.read));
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
        checkpoints.store(&mut places, writes, &unread).await?;
        telemetry::unread(&checkpoints.engine.inbox.name, &unread);
        for (id, generation, read) in decided {
            places.owned.remove(&id);
            let Some((row, offset)) = read else {
                self.waiting.insert(id, generation);
                continue;
            };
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
        let now = self.checkpoints.engine.clock.now();
        let remembered_since = now - time_delta(self.checkpoints.engine.inbox.limits.remember_ids);
        let decide = |partition: &TopicPartition, log: &Log| {
            let stored = stored.get(partition);
            let fingerprints = stored.map(|row| row.fingerprints).unwrap_or_default();
            let mut start = decide_start(&Sources {
                stored,
                group: groups.found.get(partition).copied().flatten(),
                log: log.bounds,
                check: check_log(log, fingerprints)?,
                remembered_since,
                now,
            });
            if let Some((row, _)) = &mut start.read {
                let fingerprints = &mut row.fingerprints;
                fingerprints.verified = fingerprints.latest.or(fingerprints.verified);
                if fingerprints.verified.is_none() && row.next > log.bounds.start {
                    // A transaction's marker may be the last before it.
                    fingerprints.verified =
                        log.record_from((row.next - 2).max(log.bounds.start))?;
                }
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
        let Fingerprints { verified, latest } = owned.row.fingerprints;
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
            latest: None,
        };
        let bounds = HashMap::from([(partition.clone(), bounds)]);
        let checked = decide_each(&self.probe, bounds, |_, log| check_log(log, older)).await;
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
