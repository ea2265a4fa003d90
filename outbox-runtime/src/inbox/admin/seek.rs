//! Moves a consumer on purpose.

use std::collections::HashMap;

use serde::Serialize;

use super::handle::InboxAdmin;
use crate::error::Error;
use crate::inbox::entry::SkipReason;
use crate::inbox::ordering::write_set::{Skipped, WriteSet};
use crate::inbox::sql::offsets::{
    OffsetWrite, StoredOffset, groups, stored_offsets, write_offsets,
};
use crate::inbox::sql::write::write_changes;
use crate::kafka::config::Kafka;
use crate::kafka::consumer::probe::LogProbe;
use crate::kafka::log::{LogBounds, TopicPartition};

/// Where to [seek](InboxAdmin::seek) to, in each partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SeekTo {
    /// The oldest record that Kafka has.
    Earliest,
    /// Past every record that Kafka has now.
    Latest,
    /// The consumer group's offset in Kafka.
    Group,
    /// This offset.
    Offset(i64),
}

/// What a [`Seek`] does to one partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Move {
    /// The partition.
    pub partition: i32,
    /// The stored offset, or else the group's, if there is either.
    pub from: Option<i64>,
    /// The next offset to be read.
    pub to: i64,
}

/// Offsets that are about to be moved.
#[derive(Debug)]
#[must_use = "nothing moves until this is run"]
pub struct Seek {
    admin: InboxAdmin,
    topic: String,
    moves: Vec<Move>,
}

impl InboxAdmin {
    /// Refuses a group that is not the inbox's, for which a change would do nothing.
    pub(super) async fn stored_offsets(
        &self,
    ) -> Result<HashMap<TopicPartition, StoredOffset>, Error> {
        let (mut session, group) = (self.connect().await?, &self.group);
        let groups = groups(&mut session).await?;
        if !groups.is_empty() && !groups.contains(group) {
            return Err(Error::Refused(format!(
                "the inbox has no offsets of group {group:?}; name one of {groups:?}"
            )));
        }
        Ok(stored_offsets(&mut session, group).await?)
    }

    /// Works out how to move one partition of a topic, or all. Nothing changes until [`Seek::run`].
    ///
    /// Moving forward gives up the records between. Moving back reads records again, and drops them
    /// as repeats.
    pub async fn seek(
        &self,
        kafka: &Kafka,
        topic: &str,
        partition: Option<i32>,
        to: SeekTo,
    ) -> Result<Seek, Error> {
        let stored = self.stored_offsets().await?;
        let probe = LogProbe::new(kafka, &self.group)?;
        let count = probe
            .partitions(topic)
            .await?
            .map_err(|problem| Error::Kafka(problem.message))?;
        let all = 0..i32::try_from(count).unwrap_or(i32::MAX);
        if let Some(number) = partition.filter(|number| !all.contains(number)) {
            return Err(Error::Refused(format!(
                "topic `{topic}` has no partition {number}; it has 0 to {}",
                all.end - 1
            )));
        }
        let mut moves = Vec::new();
        for number in all.filter(|number| partition.is_none_or(|wanted| wanted == *number)) {
            let partition = TopicPartition {
                topic: topic.to_owned(),
                partition: number,
            };
            let of_group = probe
                .group_offset(&partition)
                .await?
                .map(|offset| offset.next);
            let LogBounds { start, end } = probe.bounds(&partition).await?;
            let to = match to {
                SeekTo::Earliest => start,
                SeekTo::Latest => end,
                SeekTo::Group => of_group.map_or(start, |offset| offset.max(start)),
                SeekTo::Offset(offset) => offset,
            };
            if !(start..=end).contains(&to) {
                return Err(Error::Refused(format!(
                    "offset {to} is not in partition {number} of `{topic}`; give {start} to {end}"
                )));
            }
            moves.push(Move {
                partition: number,
                from: stored.get(&partition).map(|row| row.next).or(of_group),
                to,
            });
        }
        Ok(Seek {
            admin: self.clone(),
            topic: topic.to_owned(),
            moves,
        })
    }
}

impl Seek {
    /// What it does to each partition.
    pub fn moves(&self) -> &[Move] {
        &self.moves
    }

    /// Moves the offsets, and records each move forward among the skips. Running instances first
    /// handle what they have read, and follow within a few seconds.
    pub async fn run(self) -> Result<(), Error> {
        let InboxAdmin { store, group, .. } = &self.admin;
        let mut tx = store.begin().await?;
        let now = tx.now().await?;
        let stored = stored_offsets(&mut tx, group).await?;
        let (mut writes, mut changes) = (Vec::new(), WriteSet::default());
        for &Move {
            partition,
            from,
            to,
        } in &self.moves
        {
            if let Some(from) = from.filter(|from| *from < to) {
                changes.skips.push(Skipped::offsets(
                    &self.topic,
                    partition,
                    from..to,
                    SkipReason::Operator,
                ));
            }
            let partition = TopicPartition {
                topic: self.topic.clone(),
                partition,
            };
            writes.push(OffsetWrite::seek(partition, &stored, to, now));
        }

        write_offsets(&mut tx, group, &writes).await?;
        write_changes(&mut tx, &changes, now).await?;
        let stored = stored_offsets(&mut tx, group).await?;
        if writes.iter().any(|write| {
            stored
                .get(&write.partition)
                .is_none_or(|row| !row.sought || row.next != write.row.next)
        }) {
            return Err(Error::Refused(
                "the offsets were moved by someone else meanwhile; seek again".to_owned(),
            ));
        }
        Ok(tx.commit().await?)
    }
}
