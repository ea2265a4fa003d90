//! What our commits say beside the offset.

use rdkafka::error::KafkaResult;
use rdkafka::topic_partition_list::TopicPartitionListElem;
use rdkafka::{Offset, TopicPartitionList};

use super::offsets::PartitionOffset;
use crate::kafka::config::Kafka;
use crate::kafka::log::GroupOffset;

/// Shows that the offset is also in a database, and from where that has the partition's events.
const FIRST_OFFSET: &str = "outbox first-offset=";

pub fn commit_list(kafka: &Kafka, offsets: &[PartitionOffset]) -> KafkaResult<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    for (name, next, first) in offsets {
        let mut element = list.add_partition(&kafka.prefixed(&name.topic), name.partition);
        element.set_offset(Offset::Offset(*next))?;
        element.set_metadata(format!("{FIRST_OFFSET}{first}"));
    }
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
