//! The consumer's thread: reads records while there is room, and stores the offsets that are safe.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use rdkafka::Offset;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::message::{BorrowedMessage, Headers, Message};
use tokio::sync::mpsc::UnboundedSender;

use super::callbacks::Consumer;
use super::offsets::AckId;
use crate::error::Error;
use crate::model::record::Record;
use crate::model::time::Time;

const TICK: Duration = Duration::from_millis(200);
/// Records are handed over in chunks, so that an aggregate's events meet in memory.
const CHUNK: usize = 500;

pub type Arrivals<T> = Vec<(T, AckId)>;

pub fn run<T>(
    consumer: &Consumer,
    decode: &impl Fn(Record) -> Option<T>,
    arrivals: UnboundedSender<Arrivals<T>>,
) -> Result<(), Error> {
    let context = consumer.context();
    let mut paused = false;
    let mut stored_at = Instant::now();
    while !context.shared.is_stopped() {
        // Pausing throws away what was prefetched, so a short wait for room comes first.
        // The polls must go on all the same, or the group would expel this member.
        let full = context.shared.wait_while(TICK, |offsets| offsets.is_full());
        if full || paused {
            paused = set_paused(consumer, full).map_or(true, |()| full);
        }
        let chunk = read_chunk(consumer, decode, if full { Duration::ZERO } else { TICK });
        if !chunk.is_empty() && arrivals.send(chunk).is_err() {
            break;
        }
        if let Some((code, reason)) = consumer.client().fatal_error() {
            let reason = context.kafka.redact(&reason);
            return Err(Error::Kafka(format!(
                "the consumer failed for good: {code}: {reason}; fix that and start it again"
            )));
        }
        if stored_at.elapsed() >= TICK {
            note_positions(consumer);
            context.store_offsets(consumer);
            stored_at = Instant::now();
        }
    }
    context.store_offsets(consumer);
    Ok(())
}

fn set_paused(consumer: &Consumer, paused: bool) -> KafkaResult<()> {
    let partitions = consumer.assignment()?;
    if paused {
        consumer.pause(&partitions)
    } else {
        consumer.resume(&partitions)
    }
}

fn note_positions(consumer: &Consumer) {
    let Ok(positions) = consumer.position() else {
        return;
    };
    let mut offsets = consumer.context().shared.offsets();
    for partition in positions.elements() {
        if let Offset::Offset(position) = partition.offset() {
            offsets.reached(partition.topic(), partition.partition(), position);
        }
    }
}

fn read_chunk<T>(
    consumer: &Consumer,
    decode: &impl Fn(Record) -> Option<T>,
    mut wait: Duration,
) -> Arrivals<T> {
    let context = consumer.context();
    let mut chunk = Vec::new();
    for _ in 0..CHUNK {
        let record = match consumer.poll(std::mem::take(&mut wait)) {
            Some(Ok(message)) => copy(&message),
            Some(Err(error)) => {
                report(&context.consumer, &error);
                break;
            }
            None => break,
        };
        let (ack_id, full) = {
            let mut offsets = context.shared.offsets();
            (
                offsets.track(
                    &record.topic,
                    record.partition,
                    record.offset,
                    size(&record),
                ),
                offsets.is_full(),
            )
        };
        if let Some(decoded) = decode(record) {
            chunk.push((decoded, ack_id));
        } else {
            context.shared.offsets().ack(ack_id);
        }
        if full {
            break;
        }
    }
    chunk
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

fn copy(message: &BorrowedMessage<'_>) -> Record {
    let (topic, partition, offset) = (message.topic(), message.partition(), message.offset());
    let mut headers = Vec::new();
    if let Some(all) = message.headers() {
        for index in 0..all.count() {
            // rdkafka panics on a name that is not UTF-8, and has no other way to read one.
            match catch_unwind(AssertUnwindSafe(|| all.try_get(index))) {
                Ok(Some(header)) => {
                    headers.push((header.key.to_owned(), header.value.map(<[u8]>::to_vec)))
                }
                _ => tracing::warn!(
                    topic,
                    partition,
                    offset,
                    "left out a header whose name is not UTF-8"
                ),
            }
        }
    }
    Record {
        topic: topic.to_owned(),
        partition,
        offset,
        timestamp: message
            .timestamp()
            .to_millis()
            .and_then(Time::from_timestamp_millis),
        key: message.key().map(<[u8]>::to_vec),
        value: message.payload().map(<[u8]>::to_vec),
        headers,
    }
}
