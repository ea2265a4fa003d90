//! The consumer's thread: reads records while there is room, and stores the offsets that are safe.
//!
//! Each partition has a queue of its own, and librdkafka stops fetching for one that is left unread.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use chrono::Utc;
use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::consumer::{CommitMode, Consumer as _};
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::{Message as _, Offset};
use tokio::sync::mpsc::UnboundedSender;

use super::batch::list;
use super::callbacks::{Callbacks, Consumer};
use super::commit::commit_list;
use super::merge::{Head, Polled, merge};
use super::offsets::{AckId, AssignmentId, PartitionOffset};
use crate::error::Error;
use crate::kafka::log::{Fingerprint, TopicPartition};
use crate::kafka::message::copy_message;
use crate::wire::record::Record;

const TICK: Duration = Duration::from_millis(200);
/// A seek waits for no broker, only for librdkafka's own thread.
const SEEK_TIMEOUT: Duration = Duration::from_secs(5);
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
    /// `None` in the place of a batch that could not be read.
    fingerprint: Option<Fingerprint>,
    bytes: usize,
    event: Option<T>,
}

struct Partition<T> {
    name: TopicPartition,
    queue: PartitionQueue<Callbacks>,
    /// The queue may hold something. Polling each idle one for every chunk would cost more than the chunk.
    has_news: Arc<AtomicBool>,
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
        let seeks = {
            // Under one lock, so that a partition's old handle on its queue is gone before it gets a
            // new one. Dropping either removes the queue's callback.
            let mut offsets = shared.offsets();
            partitions.retain(|id, _| offsets.is_reading(*id));
            offsets.seeks()
        };
        if let Err(error) = seek_started(consumer, seeks, &mut partitions) {
            tracing::debug!(consumer = context.consumer, %error, "could not seek yet");
        }
        let is_tick = stored_at.elapsed() >= TICK;
        if is_tick {
            // A poll can give nothing though its queue is not empty, and then no callback follows.
            for each in partitions.values() {
                each.has_news.store(true, Ordering::SeqCst);
            }
        }
        let chunk = read_chunk(consumer, &mut partitions, decode);
        let positions = is_tick.then(|| positions(consumer, &partitions));
        // Between reading and tracking, since the news of a jump in a log comes on this queue.
        serve_main_queue(consumer);

        let (is_idle, mut tracked) = (chunk.is_empty(), Vec::new());
        let mut offsets = shared.offsets();
        for (id, fetched) in chunk {
            let Some(fingerprint) = fetched.fingerprint else {
                offsets.suspend_damaged(id);
                continue;
            };
            match (offsets.track(id, fingerprint, fetched.bytes), fetched.event) {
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
        if is_tick {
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
            Some(Ok(message)) => context.shared.offsets().suspend_one(
                context.kafka.unprefixed(message.topic()),
                message.partition(),
            ),
            Some(Err(error)) => report(&context.consumer, &error),
            None => {}
        }
    }
}

/// All in one go, since each call has librdkafka go through every partition. Those that fail are
/// tried again.
fn seek_started<T>(
    consumer: &Arc<Consumer>,
    seeks: Vec<(AssignmentId, PartitionOffset)>,
    partitions: &mut Partitions<T>,
) -> KafkaResult<()> {
    let Callbacks { shared, kafka, .. } = &**consumer.context();
    let split = |(id, offset): (AssignmentId, PartitionOffset)| {
        let (name, ..) = &offset;
        let queue = consumer.split_partition_queue(&kafka.prefixed(&name.topic), name.partition)?;
        Some((offset, (id, queue)))
    };
    let seeks: Vec<_> = seeks.into_iter().filter_map(split).collect();
    if seeks.is_empty() {
        return Ok(());
    }
    let targets = seeks
        .iter()
        .map(|((name, next, _), _)| (name, Offset::Offset(*next)));
    let answers = consumer.seek_partitions(list(kafka, targets)?, SEEK_TIMEOUT)?;
    let answers = answers.elements();
    let (offsets, queues): (Vec<_>, Vec<_>) = seeks
        .into_iter()
        .zip(&answers)
        .filter_map(|(seek, answer)| answer.error().is_ok().then_some(seek))
        .unzip();
    if !offsets.is_empty() {
        let sought = commit_list(kafka, &offsets)?;
        consumer.resume(&sought)?;
        // By itself, librdkafka commits no offset below its last.
        let _ = consumer.commit(&sought, CommitMode::Async);
    }
    let now_ms = Utc::now().timestamp_millis();
    for ((name, ..), (id, mut queue)) in offsets.into_iter().zip(queues) {
        shared.offsets().sought(id);
        let has_news = Arc::new(AtomicBool::new(true));
        let (news, reader) = (has_news.clone(), thread::current());
        queue.set_nonempty_callback(move || {
            news.store(true, Ordering::SeqCst);
            reader.unpark();
        });
        let head = Head::new(now_ms);
        partitions.insert(
            id,
            Partition {
                name,
                queue,
                has_news,
                head,
            },
        );
    }
    answers.iter().try_for_each(|answer| answer.error())
}

/// librdkafka's position also passes offsets that hold no record. It is past a head too, which has
/// not been tracked yet.
fn positions<T>(consumer: &Consumer, partitions: &Partitions<T>) -> Vec<(AssignmentId, i64)> {
    let all = consumer.position().unwrap_or_default().to_topic_map();
    let position = |(id, Partition { name, head, .. }): (&AssignmentId, &Partition<T>)| {
        let topic = consumer.context().kafka.prefixed(&name.topic).into_owned();
        match all.get(&(topic, name.partition))? {
            Offset::Offset(position) if head.is_empty() => Some((*id, *position)),
            _ => None,
        }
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
        .map(|(id, each)| ((*id, &each.queue, &each.has_news), &mut each.head))
        .unzip();
    let now_ms = Utc::now().timestamp_millis();
    let poll = |index: usize| loop {
        let (_, queue, has_news) = queues[index];
        // Cleared before the poll, so that what comes just after it is not missed.
        if !has_news.swap(false, Ordering::SeqCst) {
            break None;
        }
        let polled = queue.poll(Duration::ZERO)?;
        has_news.store(true, Ordering::SeqCst);
        match polled {
            Ok(message) => {
                break Some(fetched(
                    copy_message(&message, &context.kafka),
                    decode,
                    now_ms,
                ));
            }
            Err(KafkaError::PartitionEOF(_)) => break Some(Polled::End),
            // librdkafka goes on with the next batch.
            Err(KafkaError::MessageConsumption(
                Code::BadMessage
                | Code::BadCompression
                | Code::NotImplemented
                | Code::InvalidMessage,
            )) => {
                break Some(Polled::Record(
                    (i64::MIN, 0),
                    Fetched {
                        fingerprint: None,
                        bytes: 0,
                        event: None,
                    },
                ));
            }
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
            fingerprint: Some(fingerprint),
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
