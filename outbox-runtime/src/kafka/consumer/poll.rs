//! The consumer's thread: reads records while there is room, and stores the offsets that are safe.

use std::time::{Duration, Instant};

use rdkafka::consumer::{CommitMode, Consumer as _};
use rdkafka::error::KafkaError;
use rdkafka::{Offset, TopicPartitionList};
use tokio::sync::mpsc::UnboundedSender;

use super::callbacks::Consumer;
use super::commit::commit_list;
use super::offsets::AckId;
use crate::error::Error;
use crate::kafka::message::copy_message;
use crate::model::offsets::Fingerprint;
use crate::model::record::Record;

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
    let mut stored_at = Instant::now();
    while !context.shared.is_stopped() {
        // Pausing throws away what was prefetched, so a short wait for room comes first.
        // The polls must go on all the same, or the group would expel this member.
        let full = context.shared.wait_while(TICK, |offsets| offsets.is_full());
        seek_started(consumer);
        pause_and_resume(consumer, full);
        let wait = match context.shared.offsets().is_starting() {
            _ if full => Duration::ZERO,
            true => TICK / 10,
            false => TICK,
        };
        let chunk = read_chunk(consumer, decode, wait);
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

fn seek_started(consumer: &Consumer) {
    let shared = &consumer.context().shared;
    let seeks = shared.offsets().seeks();
    for (id, (partition, next, first)) in seeks {
        if let Err(error) = consumer.seek(
            &partition.topic,
            partition.partition,
            Offset::Offset(next),
            TICK,
        ) {
            tracing::debug!(?partition, %error, "could not seek yet");
            continue;
        }
        shared.offsets().sought(id);
        // By itself, librdkafka commits no offset below its last.
        let _ = commit_list(&partition, next, first)
            .and_then(|list| consumer.commit(&list, CommitMode::Async));
    }
}

fn pause_and_resume(consumer: &Consumer, full: bool) {
    for pause in [true, false] {
        let mut list = TopicPartitionList::new();
        for each in consumer
            .context()
            .shared
            .offsets()
            .take_changes(pause, full)
        {
            list.add_partition(&each.topic, each.partition);
        }
        let changed = match pause {
            _ if list.count() == 0 => continue,
            true => consumer.pause(&list),
            false => consumer.resume(&list),
        };
        if let Err(error) = changed {
            tracing::warn!(consumer = consumer.context().consumer, %error, pause, "could not pause or resume partitions");
        }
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
            Some(Ok(message)) => copy_message(&message),
            Some(Err(error)) => {
                report(&context.consumer, &error);
                break;
            }
            None => break,
        };
        let fingerprint = Fingerprint::of(&record);
        let (tracked, full) = {
            let mut offsets = context.shared.offsets();
            (
                offsets.track(&record.topic, record.partition, fingerprint, size(&record)),
                offsets.is_full(),
            )
        };
        let Some(ack_id) = tracked else { continue };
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
