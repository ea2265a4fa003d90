//! How far each partition has been read.

use std::collections::{BTreeMap, HashMap};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::db::by_key::ByKey;
use crate::db::row::Row;
use crate::db::statement::sql;
use crate::db::store::Session;
use crate::db::value::{row, to_json};
use crate::kafka::log::{Fingerprint, TopicPartition};
use crate::time::Time;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprints {
    /// A record of the log in which reading began. It is replaced only once it has been found there
    /// again, since the consumer slides into a new log of the same name without a sign.
    pub verified: Option<Fingerprint>,
    /// The last record that was read.
    pub latest: Option<Fingerprint>,
    /// A digest of the topic's id, for when no record can tell.
    pub topic_id: Option<u32>,
}

/// A partition's row in the database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredOffset {
    /// Every record below this is applied or held.
    pub next: i64,
    /// Where reading began.
    pub first: i64,
    /// Rises when the offset is moved other than by reading.
    pub generation: i64,
    /// An operator has just set it.
    pub sought: bool,
    pub fingerprints: Fingerprints,
    pub stored_at: Time,
}

/// Takes effect if the row is missing, or is still of `read_generation` and not further on.
#[derive(Clone, Debug)]
pub struct OffsetWrite {
    pub partition: TopicPartition,
    pub read_generation: i64,
    pub row: StoredOffset,
}

impl OffsetWrite {
    /// An operator's move.
    pub fn seek(
        partition: TopicPartition,
        stored: &HashMap<TopicPartition, StoredOffset>,
        to: i64,
        now: Time,
    ) -> Self {
        let read_generation = stored.get(&partition).map_or(0, |row| row.generation);
        let row = StoredOffset {
            next: to,
            first: to,
            generation: read_generation + 1,
            sought: true,
            fingerprints: Fingerprints::default(),
            stored_at: now,
        };
        Self {
            partition,
            read_generation,
            row,
        }
    }
}

/// The rows are sorted, so that two callers cannot deadlock.
pub async fn write_offsets(
    tx: &mut Session,
    group: &str,
    writes: &[OffsetWrite],
) -> sqlx::Result<()> {
    debug_assert!(writes.is_sorted_by_key(|write| &write.partition));
    let offset = |OffsetWrite { partition, row, .. }: &'_ OffsetWrite| {
        row! {
            consumer_group: group,
            topic: partition.topic.clone(),
            partition_id: partition.partition,
            next_offset: row.next,
            first_offset: row.first,
            generation: row.generation,
            sought: row.sought,
            fingerprints: to_json(&row.fingerprints),
            stored_at: row.stored_at,
        }
    };
    // MySQL's upsert can have no condition, so this one only makes or locks the row.
    let lock = sql(
        "INSERT INTO {table_offsets} {values} {upsert consumer_group, topic, partition_id} topic = {new topic}",
    );
    let offsets = ByKey {
        table: "{table_offsets}",
        key: &["consumer_group", "topic", "partition_id"],
    };
    let update = offsets.update(
        "next_offset = given_next_offset, first_offset = given_first_offset, generation = given_generation,
         sought = given_sought, fingerprints = given_fingerprints, stored_at = given_stored_at",
        "generation = given_read AND (generation, next_offset) <= (given_generation, given_next_offset)",
    );
    let updates = writes
        .iter()
        .map(|write| [offset(write), row! { read: write.read_generation }].concat());
    tx.run_all(&[lock.rows(writes.iter().map(offset)), update.rows(updates)])
        .await
        .map(drop)
}

pub async fn stored_offsets(
    session: &mut Session,
    group: &str,
) -> sqlx::Result<HashMap<TopicPartition, StoredOffset>> {
    let offsets = sql("SELECT * FROM {table_offsets} WHERE consumer_group = $1").bind(group);
    session.run(offsets).await?.map(stored_offset)
}

/// Each group that has a stored offset.
pub async fn groups(session: &mut Session) -> sqlx::Result<Vec<String>> {
    let groups = sql("SELECT DISTINCT consumer_group FROM {table_offsets} ORDER BY 1");
    session.run(groups).await?.map(|row| row.at(0))
}

fn stored_offset(row: &Row) -> sqlx::Result<(TopicPartition, StoredOffset)> {
    let partition = TopicPartition {
        topic: row.get("topic")?,
        partition: row.get("partition_id")?,
    };
    let stored = StoredOffset {
        next: row.get("next_offset")?,
        first: row.get("first_offset")?,
        generation: row.get("generation")?,
        sought: row.get("sought")?,
        fingerprints: row.json("fingerprints")?,
        stored_at: row.get("stored_at")?,
    };
    Ok((partition, stored))
}

/// A running instance renews its rows every few seconds.
pub async fn last_stored_at(session: &mut Session) -> sqlx::Result<Option<Time>> {
    session
        .run(sql("SELECT max(stored_at) FROM {table_offsets}"))
        .await?
        .value()
}

/// The sum of each topic's offsets. A topic whose rows are no longer renewed with the others has been left.
pub async fn read_topics(session: &mut Session) -> sqlx::Result<BTreeMap<String, u64>> {
    let rows = session
        .run(sql(
            "SELECT topic, next_offset, stored_at FROM {table_offsets}",
        ))
        .await?;
    let rows: Vec<(String, i64, Time)> =
        rows.map(|row| Ok((row.at(0)?, row.at(1)?, row.at(2)?)))?;
    let long_ago = rows.iter().map(|row| row.2 - TimeDelta::hours(1)).max();
    let mut topics = BTreeMap::new();
    for (topic, next, _) in rows.into_iter().filter(|row| Some(row.2) > long_ago) {
        *topics.entry(topic).or_default() += next.max(0).unsigned_abs();
    }
    Ok(topics)
}
