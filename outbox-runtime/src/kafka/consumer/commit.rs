//! What our commits say beside the offset.

use rdkafka::error::KafkaResult;
use rdkafka::topic_partition_list::TopicPartitionListElem;
use rdkafka::{Offset, TopicPartitionList};

use crate::kafka::config::Kafka;
use crate::kafka::log::{GroupOffset, TopicPartition};

/// Shows that the offset is also in a database, and from where that has the partition's events.
const FIRST_OFFSET: &str = "outbox first-offset=";

pub fn commit_list(
    kafka: &Kafka,
    partition: &TopicPartition,
    next: i64,
    first: i64,
) -> KafkaResult<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    let mut element = list.add_partition(&kafka.prefixed(&partition.topic), partition.partition);
    element.set_offset(Offset::Offset(next))?;
    element.set_metadata(format!("{FIRST_OFFSET}{first}"));
    Ok(list)
}

pub fn group_offset(element: &TopicPartitionListElem<'_>) -> KafkaResult<Option<GroupOffset>> {
    element.error()?;
    let first = element
        .metadata()
        .strip_prefix(FIRST_OFFSET)
        .and_then(|first| first.parse().ok());
    Ok(match element.offset() {
        Offset::Offset(next) => Some(GroupOffset { next, first }),
        _ => None,
    })
}
