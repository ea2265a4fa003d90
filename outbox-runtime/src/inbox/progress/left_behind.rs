//! Reports events that a consumer left unread on one version's topic when it moved to another's, if
//! they have no twin there. An aggregate may have no later event that would wait for them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;

use crate::backoff;
use crate::error::Error;
use crate::inbox::engine::Engine;
use crate::inbox::sql::offsets::stored_offsets;
use crate::inbox::sql::reports::{add_unread, list_unread, remove_unread};
use crate::inbox::views::{Unread, UnreadCause};
use crate::kafka::config::Kafka;
use crate::kafka::inspector::Inspector;
use crate::kafka::log::{LogBounds, TopicPartition};
use crate::wire::record::Record;
use crate::wire::twins::{Twins, topic_version};

/// So many records of each partition are looked at. The topic goes on growing, with twins alone.
const MOST_RECORDS: i64 = 10_000;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// Looks again and again, since other instances may still be reading the topic, and the producer may
/// not send twins yet. Ends when there is no such topic, or it has been deleted.
pub async fn watch(engine: Arc<Engine>, kafka: Kafka) {
    for round in 0.. {
        match report(&engine, &kafka).await {
            Ok(false) => return,
            Ok(true) => {}
            Err(error) => tracing::warn!(
                consumer = engine.inbox.name, %error,
                "cannot look for events left on an older version's topic"
            ),
        }
        tokio::time::sleep(backoff::delay(FIRST_PAUSE, LONGEST_PAUSE, round, None)).await;
    }
}

/// Says whether there is a topic to watch.
async fn report(engine: &Engine, kafka: &Kafka) -> Result<bool, Error> {
    let topics = engine.inbox.rules.topics.clone();
    let mut session = engine.store.acquire().await?;
    let stored = stored_offsets(&mut session, &engine.inbox.group).await?;
    let mut reported = list_unread(&mut session).await?;
    drop(session);
    reported.retain(|unread| unread.cause == UnreadCause::NoTwin);

    let is_left = |topic: &String| {
        !topics.contains(topic)
            && topics
                .iter()
                .any(|own| topic_version(own).0 == topic_version(topic).0)
    };
    let left = stored
        .into_iter()
        .filter(|(partition, _)| is_left(&partition.topic));
    let left: Vec<_> = left.map(|(partition, row)| (partition, row.next)).collect();
    let (mut found, mut deleted) = (Vec::new(), BTreeSet::new());
    if !left.is_empty() {
        let left = left.clone();
        (found, deleted) = Inspector::run(kafka, move |inspector| {
            for (partition, next) in left {
                match inspector.shape(&partition.topic)? {
                    Err(problem) if problem.is_missing => _ = deleted.insert(partition.topic),
                    _ => found.extend(without_twins(inspector, partition, next, &topics)?),
                }
            }
            Ok((found, deleted))
        })
        .await?;
    }

    let is_same = |one: &Unread, other: &Unread| {
        (&one.topic, one.partition, one.first_offset)
            == (&other.topic, other.partition, other.first_offset)
    };
    let mut session = engine.store.acquire().await?;
    for unread in &found {
        add_unread(&mut session, unread).await?;
        if !reported.iter().any(|old| is_same(old, unread)) {
            tracing::error!(consumer = engine.inbox.name, "{}", unread.problem());
        }
    }
    // Only reading or a seek ends a report. Events that have expired wait to be acknowledged.
    for old in &reported {
        let is_behind = |(partition, next): &(TopicPartition, i64)| {
            (&partition.topic, partition.partition) == (&old.topic, old.partition)
                && *next <= old.first_offset
        };
        if !left.iter().any(is_behind) {
            remove_unread(&mut session, old).await?;
        }
    }
    Ok(left
        .iter()
        .any(|(partition, _)| !deleted.contains(&partition.topic)))
}

fn without_twins(
    inspector: &Inspector,
    TopicPartition { topic, partition }: TopicPartition,
    next: i64,
    subscribed: &BTreeSet<String>,
) -> Result<Option<Unread>, Error> {
    let log = inspector.bounds(&topic, partition)?;
    let start = next.max(log.start);
    let end = log.end.min(start.saturating_add(MOST_RECORDS));
    let has_twin = |record: &Record| {
        let twins = Twins::of_record(record, record.header("eventId").unwrap_or_default());
        twins.topics().any(|topic| subscribed.contains(topic))
    };
    let mut range = None;
    let ranges = HashMap::from([(partition, LogBounds { start, end })]);
    inspector.read_ranges(&topic, ranges, |record| {
        if !record.is_tombstone() && !has_twin(&record) {
            range.get_or_insert((record.offset, 0)).1 = record.offset + 1;
        }
    })?;
    Ok(range.map(|(first_offset, end_offset)| Unread {
        topic,
        partition,
        cause: UnreadCause::NoTwin,
        first_offset,
        end_offset,
        noticed_at: Utc::now(),
    }))
}
