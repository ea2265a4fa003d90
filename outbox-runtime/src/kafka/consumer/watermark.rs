//! Finds out up to what time the whole group has dealt with its topics. No gap is skipped on
//! time alone, for the missing event may be on a partition that someone has yet to read.

use std::collections::HashMap;
use std::time::Duration;

use chrono::Utc;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{Offset, TopicPartitionList};
use tokio::sync::watch;

use super::callbacks::Consumer;
use crate::model::time::Time;

const INTERVAL: Duration = Duration::from_millis(500);
const TIMEOUT: Duration = Duration::from_secs(2);

type Offsets = HashMap<(String, i32), i64>;

pub fn watch(consumer: &Consumer, topics: &[String], caught_up: &watch::Sender<Option<Time>>) {
    let context = consumer.context();
    let mut goal = None;
    while !context.shared.is_stopped() {
        match check(consumer, topics, &mut goal) {
            Ok(Some(time)) => _ = caught_up.send_replace(Some(time)),
            Ok(None) => {}
            Err(error) => {
                tracing::warn!(consumer = context.consumer, %error, "cannot tell how far the group has read, so no gap is skipped");
                goal = None;
            }
        }
        context.shared.wait_while(INTERVAL, |_| true);
    }
}

/// The goal is the ends of all partitions at some time, and is kept until the group reaches it.
fn check(
    consumer: &Consumer,
    topics: &[String],
    goal: &mut Option<(Time, Offsets)>,
) -> KafkaResult<Option<Time>> {
    let (time, ends) = match goal.take() {
        Some(goal) => goal,
        None => (
            Utc::now(),
            bounds(consumer, &partitions(consumer, topics)?, Offset::End)?,
        ),
    };
    let all: Vec<_> = ends.keys().cloned().collect();
    let starts = bounds(consumer, &all, Offset::Beginning)?;
    let committed = ask(&all, Offset::Invalid, |list| {
        consumer.committed_offsets(list, TIMEOUT)
    })?;
    let reached =
        |(partition, end)| starts.get(partition).max(committed.get(partition)) >= Some(end);
    if ends.iter().all(reached) {
        return Ok(Some(time));
    }
    *goal = Some((time, ends));
    Ok(None)
}

fn partitions(consumer: &Consumer, topics: &[String]) -> KafkaResult<Vec<(String, i32)>> {
    let mut partitions = Vec::new();
    for name in topics {
        for topic in consumer.fetch_metadata(Some(name), TIMEOUT)?.topics() {
            match topic.error() {
                // A topic that does not exist holds nothing to catch up with.
                None | Some(RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) => {}
                Some(error) => return Err(KafkaError::MetadataFetch(error.into())),
            }
            partitions.extend(
                topic
                    .partitions()
                    .iter()
                    .map(|partition| (name.clone(), partition.id())),
            );
        }
    }
    Ok(partitions)
}

fn bounds(
    consumer: &Consumer,
    partitions: &[(String, i32)],
    which: Offset,
) -> KafkaResult<Offsets> {
    let offsets = ask(partitions, which, |list| {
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
    partitions: &[(String, i32)],
    offset: Offset,
    request: impl FnOnce(TopicPartitionList) -> KafkaResult<TopicPartitionList>,
) -> KafkaResult<Offsets> {
    let mut offsets = Offsets::new();
    if partitions.is_empty() {
        return Ok(offsets);
    }
    let mut list = TopicPartitionList::new();
    for (topic, partition) in partitions {
        list.add_partition_offset(topic, *partition, offset)?;
    }
    for answer in request(list)?.elements() {
        answer.error()?;
        if let Offset::Offset(offset) = answer.offset() {
            offsets.insert((answer.topic().to_owned(), answer.partition()), offset);
        }
    }
    Ok(offsets)
}
