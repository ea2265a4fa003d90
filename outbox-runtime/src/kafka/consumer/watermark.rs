//! Measures the lag, and up to what time the whole group has dealt with its topics. No gap is skipped
//! or reported on time alone, for the missing event may be on a partition that someone has yet to read.

use std::collections::HashMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{Offset, TopicPartitionList};
use tokio::sync::watch;

use super::batch::{list, name};
use super::callbacks::Consumer;
use crate::kafka::log::TopicPartition;
use crate::time::{Clock, Time};

const TIMEOUT: Duration = Duration::from_secs(2);

type Offsets = HashMap<TopicPartition, i64>;

/// Ends when the sender of `running` is dropped.
pub fn watch(
    consumer: &Consumer,
    topics: &[String],
    caught_up: &watch::Sender<Option<Time>>,
    clock: &Clock,
    interval: Duration,
    running: Receiver<()>,
) {
    let context = consumer.context();
    let (mut goal, mut failures) = (None, 0);
    while running.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
        match measure(consumer, topics, clock.now(), &mut goal) {
            Ok(time) => {
                failures = 0;
                time.map(|time| caught_up.send_replace(Some(time)));
            }
            Err(error) => {
                failures += 1;
                if failures == 3 {
                    tracing::warn!(consumer = context.consumer, %error, "cannot tell how far the group has read, so the lag is stale and no gap is skipped or reported");
                }
            }
        }
    }
}

/// The goal is the ends of all partitions at some time, and is kept until the group reaches it.
fn measure(
    consumer: &Consumer,
    topics: &[String],
    now: Time,
    goal: &mut Option<(Time, Offsets)>,
) -> KafkaResult<Option<Time>> {
    let context = consumer.context();
    let all = partitions(consumer, topics)?;
    // librdkafka does not join the group until one of the topics exists.
    context.shared.offsets().knows_assignment |= all.is_empty();
    let (ends, starts) = (
        bounds(consumer, &all, Offset::End)?,
        bounds(consumer, &all, Offset::Beginning)?,
    );
    let committed = ask(consumer, &all, Offset::Invalid, |list| {
        consumer.committed_offsets(list, TIMEOUT)
    })?;
    let stored = context.shared.stored.borrow().clone();
    // The group's offset is ahead of a database that has gone back.
    let done = |partition: &TopicPartition| {
        let stored = stored.as_ref().and_then(|stored| stored.get(partition));
        let read = committed
            .get(partition)
            .map(|committed| stored.map_or(committed, |stored| stored.min(committed)));
        starts.get(partition).max(read).copied().unwrap_or(0)
    };

    let progress = context.shared.offsets().progress();
    for topic in topics {
        let own = progress
            .iter()
            .filter(|each| each.partition.topic == *topic);
        let lag = own.filter_map(|each| {
            Some(
                (ends.get(&each.partition)? - each.safe.unwrap_or_else(|| done(&each.partition)))
                    .max(0),
            )
        });
        context.listener.lag(topic, lag.sum());
    }

    let (time, goals) = goal.take().unwrap_or_else(|| (now, ends.clone()));
    // A log that has been replaced may never reach the goal again.
    let reached = |(partition, goal): (&TopicPartition, &i64)| {
        ends.get(partition)
            .is_none_or(|end| done(partition) >= *goal.min(end))
    };
    if stored.is_some() && goals.iter().all(reached) {
        return Ok(Some(time));
    }
    *goal = Some((time, goals));
    Ok(None)
}

fn partitions(consumer: &Consumer, topics: &[String]) -> KafkaResult<Vec<TopicPartition>> {
    let mut partitions = Vec::new();
    for name in topics {
        let on_cluster = consumer.context().kafka.prefixed(name);
        for topic in consumer
            .fetch_metadata(Some(&on_cluster), TIMEOUT)?
            .topics()
        {
            match topic.error() {
                // A topic that does not exist holds nothing to catch up with.
                None | Some(RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) => {}
                Some(error) => return Err(KafkaError::MetadataFetch(error.into())),
            }
            partitions.extend(topic.partitions().iter().map(|partition| TopicPartition {
                topic: name.clone(),
                partition: partition.id(),
            }));
        }
    }
    Ok(partitions)
}

fn bounds(
    consumer: &Consumer,
    partitions: &[TopicPartition],
    which: Offset,
) -> KafkaResult<Offsets> {
    let offsets = ask(consumer, partitions, which, |list| {
        consumer.offsets_for_times(list, TIMEOUT)
    })?;
    if offsets.len() < partitions.len() {
        return Err(KafkaError::OffsetFetch(
            RDKafkaRespErr::RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE.into(),
        ));
    }
    Ok(offsets)
}

fn ask(
    consumer: &Consumer,
    partitions: &[TopicPartition],
    offset: Offset,
    request: impl FnOnce(TopicPartitionList) -> KafkaResult<TopicPartitionList>,
) -> KafkaResult<Offsets> {
    let (kafka, mut offsets) = (&consumer.context().kafka, Offsets::new());
    if partitions.is_empty() {
        return Ok(offsets);
    }
    let asked = list(kafka, partitions.iter().map(|each| (each, offset)))?;
    for answer in request(asked)?.elements() {
        answer.error()?;
        if let Offset::Offset(offset) = answer.offset() {
            offsets.insert(name(kafka, &answer), offset);
        }
    }
    Ok(offsets)
}
