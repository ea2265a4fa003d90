//! The consumer's thread: reads records while there is room, and stores the offsets that are safe.
//!
//! Each partition has a queue of its own, and librdkafka stops fetching for one that is left unread.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use chrono::Utc;
use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::consumer::{CommitMode, Consumer as _};
use rdkafka::error::KafkaError;
use rdkafka::{Message as _, Offset, TopicPartitionList};
use tokio::sync::mpsc::UnboundedSender;

use super::callbacks::{Callbacks, Consumer};
use super::commit::commit_list;
use super::merge::{Head, Polled, merge};
use super::offsets::{AckId, AssignmentId};
use crate::error::Error;
use crate::kafka::log::{Fingerprint, TopicPartition};
use crate::kafka::message::copy_message;
use crate::wire::record::Record;

const TICK: Duration = Duration::from_millis(200);
/// Records are handed over in chunks, so that an aggregate's events meet in memory.
const CHUNK: usize = 500;

pub type Arrivals<T> = Vec<(T, AckId)>;

/// What the consumer's user has made of a record.
pub struct Decoded<T> {
    pub event: T,
    /// These two place it in the merge of the partitions.
    pub occurred_ms: Option<i64>,
    pub sequence: Option<i64>,
}

/// Gives `None` for a record that needs no handling.
pub type Decode<T> = dyn Fn(Record) -> Option<Decoded<T>> + Send;

struct Fetched<T> {
    fingerprint: Fingerprint,
    bytes: usize,
    event: Option<T>,
}

struct Partition<T> {
    name: TopicPartition,
    queue: PartitionQueue<Callbacks>,
    head: Head<Fetched<T>>,
}

type Partitions<T> = BTreeMap<AssignmentId, Partition<T>>;

pub fn run<T>(
    consumer: &Arc<Consumer>,
    decode: &Decode<T>,
    arrivals: UnboundedSender<Arrivals<T>>,
) -> Result<(), Error> {
    let context = consumer.context();
    let shared = &context.shared;
    let (mut partitions, mut stored_at) = (Partitions::new(), Instant::now());
    while !shared.is_stopped() {
        partitions.retain(|id, _| shared.offsets().is_reading(*id));
        seek_started(consumer, &mut partitions);
        let chunk = read_chunk(consumer, &mut partitions, decode);
        let positions = (stored_at.elapsed() >= TICK).then(|| positions(consumer, &partitions));
        // Between reading and tracking, since the news of a jump in a log comes on this queue.
        serve_main_queue(consumer);

        let (is_idle, mut tracked) = (chunk.is_empty(), Vec::new());
        let mut offsets = shared.offsets();
        for (id, fetched) in chunk {
            match (
                offsets.track(id, fetched.fingerprint, fetched.bytes),
                fetched.event,
            ) {
                (Some(ack_id), Some(event)) => tracked.push((event, ack_id)),
                (Some(ack_id), None) => offsets.ack(ack_id),
                (None, _) => {}
            }
        }
        for &(id, position) in positions.iter().flatten() {
            offsets.reached(id, position);
        }
        drop(offsets);
        if !tracked.is_empty() && arrivals.send(tracked).is_err() {
            break;
        }
        if let Some((code, reason)) = consumer.client().fatal_error() {
            let reason = context.kafka.redact(&reason);
            return Err(Error::Kafka(format!(
                "the consumer failed for good: {code}: {reason}; fix that and start it again"
            )));
        }
        if positions.is_some() {
            context.store_offsets(consumer);
            stored_at = Instant::now();
        }
        if is_idle {
            thread::park_timeout(TICK);
        }
    }
    context.store_offsets(consumer);
    Ok(())
}

/// A poll gives `None` both for an empty queue and after a callback, so the callbacks are counted.
fn serve_main_queue(consumer: &Consumer) {
    let (context, mut quiet_polls) = (consumer.context(), 0);
    // Twice, since the refresh of a token is not counted.
    while quiet_polls < 2 {
        let served = context.served();
        let polled = consumer.poll(Duration::ZERO);
        let is_quiet = polled.is_none() && context.served() == served;
        quiet_polls = if is_quiet { quiet_polls + 1 } else { 0 };
        match polled {
            // Its partition has no queue of its own, so it is started again.
            Some(Ok(message)) => context.shared.offsets().suspend(|_, each| {
                (&*each.topic, each.partition)
                    == (
                        context.kafka.unprefixed(message.topic()),
                        message.partition(),
                    )
            }),
            Some(Err(error)) => report(&context.consumer, &error),
            None => {}
        }
    }
}

fn seek_started<T>(consumer: &Arc<Consumer>, partitions: &mut Partitions<T>) {
    let Callbacks { shared, kafka, .. } = &**consumer.context();
    let seeks = shared.offsets().seeks();
    for (id, (name, next, first)) in seeks {
        let topic = kafka.prefixed(&name.topic).into_owned();
        let Some(mut queue) = consumer.split_partition_queue(&topic, name.partition) else {
            continue;
        };
        let mut list = TopicPartitionList::new();
        list.add_partition(&topic, name.partition);
        let sought = consumer.seek(&topic, name.partition, Offset::Offset(next), TICK);
        if let Err(error) = sought.and_then(|()| consumer.resume(&list)) {
            tracing::debug!(partition = ?name, %error, "could not seek yet");
            continue;
        }
        shared.offsets().sought(id);
        // By itself, librdkafka commits no offset below its last.
        let _ = commit_list(kafka, &name, next, first)
            .and_then(|list| consumer.commit(&list, CommitMode::Async));
        // Before the callback is set, since dropping another handle on the queue removes it.
        partitions.retain(|_, old| old.name != name);
        let reader = thread::current();
        queue.set_nonempty_callback(move || reader.unpark());
        let head = Head::new(Utc::now().timestamp_millis());
        partitions.insert(id, Partition { name, queue, head });
    }
}

/// librdkafka's position also passes offsets that hold no record. It is past a head too, which has
/// not been tracked yet.
fn positions<T>(consumer: &Consumer, partitions: &Partitions<T>) -> Vec<(AssignmentId, i64)> {
    let all = consumer.position().unwrap_or_default();
    let position = |(id, Partition { name, head, .. }): (&AssignmentId, &Partition<T>)| match all
        .find_partition(
            &consumer.context().kafka.prefixed(&name.topic),
            name.partition,
        )?
        .offset()
    {
        Offset::Offset(position) if head.is_empty() => Some((*id, position)),
        _ => None,
    };
    partitions.iter().filter_map(position).collect()
}

fn read_chunk<T>(
    consumer: &Consumer,
    partitions: &mut Partitions<T>,
    decode: &Decode<T>,
) -> Vec<(AssignmentId, Fetched<T>)> {
    let context = consumer.context();
    let (records, mut bytes) = context.shared.offsets().room();
    if records == 0 || bytes == 0 {
        return Vec::new();
    }
    let paused = context.shared.paused_topics.borrow().clone();
    let (queues, mut heads): (Vec<_>, Vec<_>) = partitions
        .iter_mut()
        .filter(|(_, each)| !paused.contains(&each.name.topic))
        .map(|(id, each)| ((*id, &each.queue), &mut each.head))
        .unzip();
    let now_ms = Utc::now().timestamp_millis();
    let poll = |index: usize| loop {
        match queues[index].1.poll(Duration::ZERO)? {
            Ok(message) => {
                break Some(fetched(
                    copy_message(&message, &context.kafka),
                    decode,
                    now_ms,
                ));
            }
            Err(KafkaError::PartitionEOF(_)) => break Some(Polled::End),
            Err(error) => report(&context.consumer, &error),
        }
    };
    let mut chunk = Vec::new();
    merge(&mut heads, now_ms, poll, |index, fetched| {
        bytes = bytes.saturating_sub(fetched.bytes);
        chunk.push((queues[index].0, fetched));
        chunk.len() < records.min(CHUNK) && bytes > 0
    });
    chunk
}

fn fetched<T>(record: Record, decode: &Decode<T>, now_ms: i64) -> Polled<Fetched<T>> {
    let (fingerprint, bytes) = (Fingerprint::of(&record), size(&record));
    let decoded = decode(record);
    let meta = decoded.as_ref();
    // The earliest of these, or an event dated in the future would hold its partition back.
    let times = [
        meta.and_then(|meta| meta.occurred_ms),
        fingerprint.timestamp_ms,
    ];
    let time = times.into_iter().flatten().fold(now_ms, i64::min);
    let sequence = meta.and_then(|meta| meta.sequence).unwrap_or(0);
    Polled::Record(
        (time, sequence),
        Fetched {
            fingerprint,
            bytes,
            event: decoded.map(|decoded| decoded.event),
        },
    )
}

/// The context has already logged these errors in full.
fn report(consumer: &str, error: &KafkaError) {
    tracing::debug!(consumer, %error, "a poll failed");
}

fn size(record: &Record) -> usize {
    let length = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len);
    let headers: usize = record
        .headers()
        .map(|(name, value)| name.len() + length(value))
        .sum();
    headers + length(record.key()) + length(record.value())
}
