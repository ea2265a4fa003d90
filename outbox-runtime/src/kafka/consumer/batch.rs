//! Questions about many partitions, in few requests. A partition that fails does not fail the others.
//! Every call blocks.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::topic_partition_list::TopicPartitionListElem;
use rdkafka::{Message as _, Offset, TopicPartitionList};

use super::commit::group_offset;
use crate::kafka::config::Kafka;
use crate::kafka::diagnostics::{Diagnostics, describe};
use crate::kafka::log::{Fingerprint, GroupOffset, LogBounds, TopicPartition};
use crate::kafka::message::copy_message;

pub const TIMEOUT: Duration = Duration::from_secs(5);
/// A broker exceeds a partition's limit on bytes for only one partition in a fetch. So large record
/// batches take a fetch each, which names all the partitions that are being read.
const FETCHED_AT_ONCE: usize = 100;

type Consumer = BaseConsumer<Diagnostics>;

pub struct Answers<T> {
    pub found: HashMap<TopicPartition, T>,
    /// One of the partitions that have no answer, and why.
    pub failure: Option<String>,
}

impl<T> Default for Answers<T> {
    fn default() -> Self {
        Self {
            found: HashMap::new(),
            failure: None,
        }
    }
}

impl<T> Answers<T> {
    fn add(&mut self, partition: TopicPartition, answer: KafkaResult<T>) {
        match answer {
            Ok(answer) => _ = self.found.insert(partition, answer),
            Err(error) => self.fail(&partition, &error),
        }
    }

    fn fail(&mut self, TopicPartition { topic, partition }: &TopicPartition, error: &KafkaError) {
        self.failure.get_or_insert_with(|| {
            format!("partition {partition} of {topic}: {}", describe(error))
        });
    }
}

pub fn group_offsets(
    consumer: &Consumer,
    partitions: &[TopicPartition],
) -> KafkaResult<Answers<Option<GroupOffset>>> {
    let (kafka, mut answers) = (consumer.context().kafka(), Answers::default());
    let asked = list(kafka, partitions.iter().map(|each| (each, Offset::Invalid)))?;
    for element in consumer.committed_offsets(asked, TIMEOUT)?.elements() {
        answers.add(name(kafka, &element), group_offset(&element));
    }
    Ok(answers)
}

/// Asks each leader apart, since librdkafka gives no answer at all if one is silent.
pub fn bounds(consumer: &Consumer, partitions: &[TopicPartition]) -> Answers<LogBounds> {
    let mut answers = Answers::default();
    let (mut topics, mut by_leader) = (HashMap::new(), BTreeMap::<_, Vec<_>>::new());
    for each in partitions {
        let leaders = topics
            .entry(&each.topic)
            .or_insert_with(|| leaders(consumer, &each.topic));
        match leaders.as_ref().map(|all| all.get(&each.partition)) {
            Ok(Some(leader)) => by_leader.entry(*leader).or_default().push(each),
            Ok(None) => answers.fail(
                each,
                &KafkaError::MetadataFetch(RDKafkaErrorCode::LeaderNotAvailable),
            ),
            Err(error) => answers.fail(each, error),
        }
    }
    for led in by_leader.values() {
        let (began, mut parts) = (Instant::now(), vec![&led[..]]);
        while let Some(part) = parts.pop() {
            match bounds_of_all(consumer, part) {
                Ok(found) => answers.found.extend(found),
                // One partition's error also fails the call, so halving finds the others.
                Err(_) if part.len() > 1 && began.elapsed() < TIMEOUT => {
                    parts.extend(part.chunks(part.len().div_ceil(2)));
                }
                Err(error) => part.iter().for_each(|each| answers.fail(each, &error)),
            }
        }
    }
    answers
}

/// Leaves out the partitions that have none.
fn leaders(consumer: &Consumer, topic: &str) -> KafkaResult<HashMap<i32, i32>> {
    let on_cluster = consumer.context().kafka().prefixed(topic);
    let mut leaders = HashMap::new();
    for topic in consumer
        .fetch_metadata(Some(&on_cluster), TIMEOUT)?
        .topics()
    {
        if let Some(error) = topic.error() {
            return Err(KafkaError::MetadataFetch(error.into()));
        }
        let led = topic.partitions().iter().filter(|each| each.leader() >= 0);
        leaders.extend(led.map(|each| (each.id(), each.leader())));
    }
    Ok(leaders)
}

fn bounds_of_all(
    consumer: &Consumer,
    partitions: &[&TopicPartition],
) -> KafkaResult<Vec<(TopicPartition, LogBounds)>> {
    let kafka = consumer.context().kafka();
    let ask = |which| {
        let asked = list(kafka, partitions.iter().map(|each| (*each, which)))?;
        consumer.offsets_for_times(asked, TIMEOUT)
    };
    // The start first, or it could be past the end. librdkafka fills in the lists that it is given.
    let (starts, ends) = (ask(Offset::Beginning)?, ask(Offset::End)?);
    let pairs = starts.elements().into_iter().zip(ends.elements());
    pairs
        .map(|(first, last)| {
            first.error().and(last.error())?;
            match (first.offset(), last.offset()) {
                (Offset::Offset(start), Offset::Offset(end)) => {
                    Ok((name(kafka, &first), LogBounds { start, end }))
                }
                _ => Err(KafkaError::OffsetFetch(
                    RDKafkaErrorCode::OffsetNotAvailable,
                )),
            }
        })
        .collect()
}

/// The first record at or after each offset. It takes over the consumer's assignment.
pub fn records_from(
    consumer: &Consumer,
    offsets: &BTreeMap<TopicPartition, i64>,
) -> KafkaResult<Answers<Option<Fingerprint>>> {
    let (kafka, mut answers) = (consumer.context().kafka(), Answers::default());
    let offsets: Vec<_> = offsets
        .iter()
        .map(|(each, offset)| (each, Offset::Offset(*offset)))
        .collect();
    // A topic at a time, since the news of a partition's end does not name its topic.
    let topics = offsets.chunk_by(|(one, _), (other, _)| one.topic == other.topic);
    for part in topics.flat_map(|topic| topic.chunks(FETCHED_AT_ONCE)) {
        consumer.assign(&list(kafka, part.iter().copied())?)?;
        let open = part.iter().map(|(each, _)| (each.partition, *each));
        read_first_records(consumer, open.collect(), &mut answers);
        consumer.unassign()?;
    }
    Ok(answers)
}

fn read_first_records(
    consumer: &Consumer,
    mut open: HashMap<i32, &TopicPartition>,
    answers: &mut Answers<Option<Fingerprint>>,
) {
    let kafka = consumer.context().kafka();
    let mut answered_at = Instant::now();
    let mut last_error = KafkaError::MessageConsumption(RDKafkaErrorCode::OperationTimedOut);
    while !open.is_empty() && answered_at.elapsed() < TIMEOUT {
        let (number, record) = match consumer.poll(Duration::from_millis(100)) {
            Some(Ok(message)) => {
                let (topic, number) = (message.topic(), message.partition());
                let is_open = |each: &&TopicPartition| kafka.prefixed(&each.topic) == topic;
                if !open.get(&number).is_some_and(is_open) {
                    // Or it would be read to its end while the others are awaited.
                    let mut done = TopicPartitionList::new();
                    done.add_partition(topic, number);
                    let _ = consumer.incremental_unassign(&done);
                    continue;
                }
                (
                    number,
                    Some(Fingerprint::of(&copy_message(&message, kafka))),
                )
            }
            Some(Err(KafkaError::PartitionEOF(number))) => (number, None),
            Some(Err(error)) => {
                last_error = error;
                continue;
            }
            None => continue,
        };
        if let Some(partition) = open.remove(&number) {
            answers.found.insert(partition.clone(), record);
            answered_at = Instant::now();
        }
    }
    open.values()
        .for_each(|each| answers.fail(each, &last_error));
}

/// rdkafka's `add_partition_offset` searches the list for each partition that it adds.
pub fn list<'a>(
    kafka: &Kafka,
    offsets: impl IntoIterator<Item = (&'a TopicPartition, Offset)>,
) -> KafkaResult<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    for (TopicPartition { topic, partition }, offset) in offsets {
        list.add_partition(&kafka.prefixed(topic), *partition)
            .set_offset(offset)?;
    }
    Ok(list)
}

pub fn name(kafka: &Kafka, element: &TopicPartitionListElem<'_>) -> TopicPartition {
    TopicPartition {
        topic: kafka.unprefixed(element.topic()).to_owned(),
        partition: element.partition(),
    }
}
