//! Starts each partition that is assigned, and keeps checking that its log stays the same.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::{Instant, timeout};

use super::checkpoint::{Checkpoints, Owned};
use super::start::{LogCheck, Sources, Start, decide_start};
use super::verify::check_log;
use crate::error::Error;
use crate::inbox::sql::offsets::{Fingerprints, OffsetWrite, StoredOffset};
use crate::inbox::telemetry;
use crate::inbox::views::Unread;
use crate::kafka::consumer::offsets::{AssignmentId, PartitionProgress};
use crate::kafka::consumer::probe::LogProbe;
use crate::kafka::log::TopicPartition;
use crate::time::time_delta;

const INTERVAL: Duration = Duration::from_millis(250);
/// A check costs a fetch for each partition. librdkafka mostly tells of a new log at once anyway.
const VERIFY_EVERY: Duration = Duration::from_secs(15);
/// So that a partition with no leader keeps few others waiting.
const AT_ONCE: usize = 16;

pub struct Claims {
    checkpoints: Arc<Checkpoints>,
    probe: LogProbe,
    /// Assignments that wait for an operator to change the row of this generation.
    waiting: HashMap<AssignmentId, i64>,
    /// The last failure was logged.
    failing: bool,
}

impl Claims {
    pub fn new(checkpoints: Arc<Checkpoints>, probe: LogProbe) -> Self {
        Self {
            checkpoints,
            probe,
            waiting: HashMap::new(),
            failing: false,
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
            self.verify_one(&progress).await;
        }
    }

    async fn start_partitions(&mut self, progress: &[PartitionProgress]) -> sqlx::Result<()> {
        let checkpoints = self.checkpoints.clone();
        let mut places = checkpoints.places().await;
        self.waiting.retain(|id, generation| {
            progress.iter().any(|each| {
                each.id == *id
                    && places
                        .stored
                        .get(&each.partition)
                        .is_some_and(|row| row.generation == *generation)
            })
        });
        let due = progress
            .iter()
            .filter(|each| each.needs_start && !self.waiting.contains_key(&each.id));
        let due: Vec<PartitionProgress> = due.cloned().collect();
        if due.is_empty() {
            return Ok(());
        }
        // This stores how far they had got, and reads their rows.
        checkpoints.store(&mut places, Vec::new(), &[]).await?;
        let asks: Vec<_> = due
            .iter()
            .map(|each| self.decide(&each.partition, places.stored.get(&each.partition).cloned()))
            .collect();
        drop(places);
        let answers: Vec<_> = stream::iter(asks).buffered(AT_ONCE).collect().await;

        let (mut writes, mut unread, mut decided, mut failure) =
            (Vec::new(), Vec::new(), Vec::new(), None);
        for (PartitionProgress { id, partition, .. }, answer) in due.into_iter().zip(answers) {
            let (start, read_generation) = match answer {
                Ok(answer) => answer,
                Err(error) => {
                    failure = Some(format!(
                        "cannot start on partition {} of {}: {error}",
                        partition.partition, partition.topic
                    ));
                    continue;
                }
            };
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
            tracing::warn!(consumer = checkpoints.engine.inbox.name, "{failure}");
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

    /// Also gives the generation of the row that it went by.
    async fn decide(
        &self,
        partition: &TopicPartition,
        stored: Option<StoredOffset>,
    ) -> Result<(Start, i64), Error> {
        let probe = &self.probe;
        // The group's offset first, or it could be past the end.
        let (group, log) = (
            probe.group_offset(partition).await?,
            probe.bounds(partition).await?,
        );
        let fingerprints = stored
            .as_ref()
            .map(|row| row.fingerprints)
            .unwrap_or_default();
        let check = check_log(probe, partition, log, fingerprints).await?;
        let now = self.checkpoints.engine.clock.now();
        let remembered_since = now - time_delta(self.checkpoints.engine.inbox.limits.remember_ids);
        let mut start = decide_start(&Sources {
            stored: stored.as_ref(),
            group,
            log,
            check,
            remembered_since,
            now,
        });
        if let Some((
            StoredOffset {
                fingerprints, next, ..
            },
            _,
        )) = &mut start.read
        {
            fingerprints.verified = fingerprints.latest.or(fingerprints.verified);
            if fingerprints.verified.is_none() && *next > log.start {
                // A transaction's marker may be the last before it.
                fingerprints.verified = probe
                    .record_from(partition, (*next - 2).max(log.start))
                    .await?;
            }
        }
        Ok((start, stored.map_or(0, |row| row.generation)))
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
        let Ok(log) = self.probe.bounds(partition).await else {
            return;
        };
        // If the older record is still there, the later one was read from that same log.
        match check_log(
            &self.probe,
            partition,
            log,
            Fingerprints {
                verified,
                latest: None,
            },
        )
        .await
        {
            Ok(LogCheck::Same) => {
                if let Some(owned) = self.checkpoints.places().await.owned.get_mut(&id) {
                    owned.row.fingerprints.verified = latest.or(verified);
                }
            }
            Ok(_) => self
                .checkpoints
                .consumer
                .offsets()
                .suspend(|each, _| each == id),
            Err(error) => tracing::debug!(?partition, %error, "the log could not be checked"),
        }
    }
}
