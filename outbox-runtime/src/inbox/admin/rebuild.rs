//! Has one consumer forget its progress, and read its topics again.

use serde::Serialize;

use super::handle::InboxAdmin;
use crate::error::Error;
use crate::inbox::liveness::crashes::has_crashed;
use crate::inbox::sql::admin::forget_events;
use crate::inbox::sql::offsets::{OffsetWrite, stored_offsets, write_offsets};
use crate::inbox::sql::workers::other_workers;
use crate::kafka::config::Kafka;
use crate::kafka::consumer::probe::LogProbe;
use crate::kafka::log::{LogBounds, TopicPartition};

/// What a [`Rebuild`] reads of one topic.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RebuildTopic {
    /// The topic.
    pub topic: String,
    /// About how many records Kafka has.
    pub records: u64,
    /// About how many older ones it has deleted. Their events will be missing.
    pub expired: u64,
}

/// A consumer that is about to start over.
#[must_use = "nothing changes until this is run"]
pub struct Rebuild {
    admin: InboxAdmin,
    probe: LogProbe,
    /// Sorted.
    logs: Vec<(TopicPartition, LogBounds)>,
    deleted: Vec<String>,
}

impl InboxAdmin {
    /// Prepares to have every event handled again, for a projection that is built anew. No other
    /// consumer is affected. It is refused while an instance runs. Nothing changes until
    /// [`Rebuild::run`].
    pub async fn rebuild(&self, kafka: &Kafka) -> Result<Rebuild, Error> {
        let mut partitions: Vec<TopicPartition> =
            self.stored_offsets().await?.into_keys().collect();
        if partitions.is_empty() {
            return Err(Error::Refused(
                "the inbox has stored no offsets, so its topics are not known; run it once"
                    .to_owned(),
            ));
        }
        let mut session = self.store.acquire().await?;
        if !other_workers(&mut session, "")
            .await?
            .iter()
            .all(has_crashed)
        {
            return Err(still_running());
        }
        drop(session);
        partitions.sort();
        let (probe, mut logs) = (LogProbe::new(kafka, &self.group)?, Vec::new());
        let mut deleted = Vec::new();
        for topic in partitions
            .chunk_by(|one, next| one.topic == next.topic)
            .map(|own| &own[0].topic)
        {
            deleted.extend(
                probe
                    .partitions(topic)
                    .await?
                    .is_err_and(|problem| problem.is_missing)
                    .then(|| topic.clone()),
            );
        }
        for partition in partitions
            .into_iter()
            .filter(|each| !deleted.contains(&each.topic))
        {
            let bounds = match probe.bounds(&partition).await {
                Ok(bounds) => bounds,
                Err(error) => {
                    return Err(Error::Kafka(format!(
                        "cannot look at topic `{}`: {error}",
                        partition.topic
                    )));
                }
            };
            logs.push((partition, bounds));
        }
        Ok(Rebuild {
            admin: self.clone(),
            probe,
            logs,
            deleted,
        })
    }
}

impl Rebuild {
    /// The topics that the consumer has read.
    pub fn topics(&self) -> Vec<RebuildTopic> {
        let topics = self.logs.chunk_by(|one, next| one.0.topic == next.0.topic);
        let topic = |logs: &[(TopicPartition, LogBounds)]| RebuildTopic {
            topic: logs[0].0.topic.clone(),
            records: logs
                .iter()
                .map(|(_, log)| log.end.abs_diff(log.start))
                .sum(),
            expired: logs.iter().map(|(_, log)| log.start.unsigned_abs()).sum(),
        };
        topics.map(topic).collect()
    }

    /// The topics that it has read, and that no longer exist. They are passed over.
    pub fn deleted_topics(&self) -> &[String] {
        &self.deleted
    }

    /// Deletes the held events, cursors and ids, and moves every offset to the start of its log.
    /// The handlers' own tables are yours to empty.
    pub async fn run(self) -> Result<(), Error> {
        // Kafka refuses this while the group has a member.
        for (partition, log) in &self.logs {
            if !self.probe.commit(partition, log.start).await? {
                return Err(still_running());
            }
        }
        let InboxAdmin { store, group, .. } = &self.admin;
        let mut tx = store.begin().await?;
        let stored = stored_offsets(&mut tx, group).await?;
        let now = tx.now().await?;
        let seek = |(partition, log): (TopicPartition, LogBounds)| {
            OffsetWrite::seek(partition, &stored, log.start, now)
        };
        let writes: Vec<OffsetWrite> = self.logs.into_iter().map(seek).collect();
        write_offsets(&mut tx, group, &writes).await?;
        forget_events(&mut tx).await?;
        if !other_workers(&mut tx, "").await?.iter().all(has_crashed) {
            return Err(still_running());
        }
        Ok(tx.commit().await?)
    }
}

impl std::fmt::Debug for Rebuild {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rebuild")
            .field("topics", &self.topics())
            .finish_non_exhaustive()
    }
}

fn still_running() -> Error {
    Error::Refused(
        "an instance of the consumer is running; stop them all, or wait a minute if one was killed"
            .to_owned(),
    )
}
