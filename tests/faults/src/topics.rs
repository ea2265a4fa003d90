//! The topics of a run, with a memory of what was in those that it has deleted.

use anyhow::{Result, ensure};
use outbox_rig::{KafkaTopic, PATIENCE};
use rdkafka::message::BorrowedMessage;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message};
use serde_json::Value;
use uuid::Uuid;

use crate::checker::Sighting;
use crate::events::{Consumer, PARTITIONS, TOPICS};

const SIZE_LIMIT: &str = "max.message.bytes";
/// The key of the tombstones that `refill` writes.
const FILLER: &str = "filler";

/// A topic is named by its index in `TOPICS`. The methods that are not async block.
pub struct Topics {
    brokers: String,
    live: Vec<KafkaTopic>,
    deleted: [Vec<Sighting>; TOPICS.len()],
    /// It only rises, or a repeat of a record that was let through would be refused.
    size_limit: usize,
    /// The consumer that switches is on the second version.
    pub has_switched: bool,
}

impl Topics {
    pub async fn create(brokers: String) -> Result<Self> {
        let mut topics = Self {
            brokers,
            live: Vec::new(),
            deleted: Default::default(),
            size_limit: 1 << 20,
            has_switched: false,
        };
        for name in TOPICS {
            topics.live.push(topics.create_one(name).await?);
            KafkaTopic::create(&topics.brokers, &format!("{name}.dlq"), 1, &[]).await?;
        }
        Ok(topics)
    }

    async fn create_one(&self, name: &str) -> Result<KafkaTopic> {
        let limit = self.size_limit.to_string();
        KafkaTopic::create(&self.brokers, name, PARTITIONS, &[(SIZE_LIMIT, &limit)]).await
    }

    pub fn get(&self, topic: usize) -> &KafkaTopic {
        &self.live[topic]
    }

    /// How many records lie beyond the offsets that the consumer has committed.
    pub fn lag(&self, consumer: &Consumer) -> Result<u64> {
        let topics = TOPICS.iter().zip(&self.live);
        let taken = topics.filter(|(name, _)| consumer.topics(self.has_switched).contains(name));
        taken.map(|(_, topic)| topic.lag(consumer.name)).sum()
    }

    pub fn size_limit(&self) -> usize {
        self.size_limit
    }

    pub async fn raise_size_limit(&mut self, bytes: usize) -> Result<()> {
        self.size_limit = bytes;
        for topic in &self.live {
            topic.configure(SIZE_LIMIT, &bytes.to_string()).await?;
        }
        Ok(())
    }

    /// Every event that has been on a topic of this name, each partition's in order.
    pub fn sightings(&self, topic: usize) -> Result<Vec<Sighting>> {
        let mut sightings = self.deleted[topic].clone();
        self.live[topic].read(|record| {
            sightings.extend(sighting(record));
            Ok(())
        })?;
        Ok(sightings)
    }

    /// Gives the offset at which each partition ended. Keep producers away meanwhile, or the
    /// checker would not know of their last records.
    pub async fn delete(&mut self, topic: usize) -> Result<Vec<i64>> {
        loop {
            let bounds = self.live[topic].bounds()?;
            let sightings = self.sightings(topic)?;
            // A request may have been under way.
            if self.live[topic].bounds()? == bounds {
                self.live[topic].delete().await?;
                self.deleted[topic] = sightings;
                return Ok(bounds.into_iter().map(|(_, end)| end).collect());
            }
        }
    }

    pub async fn create_again(&mut self, topic: usize) -> Result<()> {
        self.live[topic] = self.create_one(TOPICS[topic]).await?;
        Ok(())
    }

    /// Writes tombstones, which an inbox passes over, until the first partitions have grown past
    /// these offsets.
    pub fn refill(&self, topic: usize, old_ends: &[i64]) -> Result<()> {
        let producer: BaseProducer = ClientConfig::new()
            .set("bootstrap.servers", &self.brokers)
            .set("queue.buffering.max.messages", "0")
            .create()?;
        let shortfalls = || -> Result<Vec<i64>> {
            let ends = old_ends.iter().zip(self.live[topic].bounds()?);
            Ok(ends.map(|(old, (_, end))| old + 1 - end).collect())
        };
        for (partition, shortfall) in (0..).zip(shortfalls()?) {
            for _ in 0..shortfall {
                let tombstone = BaseRecord::<_, ()>::to(TOPICS[topic]).key(FILLER);
                producer
                    .send(tombstone.partition(partition))
                    .map_err(|(error, _)| error)?;
            }
        }
        producer.flush(PATIENCE)?;
        ensure!(
            shortfalls()?.iter().all(|shortfall| *shortfall <= 0),
            "could not refill {}; see the brokers' logs",
            TOPICS[topic]
        );
        Ok(())
    }
}

fn sighting(record: &BorrowedMessage) -> Option<Sighting> {
    let aggregate = String::from_utf8_lossy(record.key().unwrap_or_default()).into_owned();
    (aggregate != FILLER).then(|| Sighting {
        // No event has the nil id, so an unreadable record counts as a phantom.
        id: record.payload().and_then(payload_id).unwrap_or_default(),
        aggregate,
        partition: record.partition(),
    })
}

pub fn payload_id(value: &[u8]) -> Option<Uuid> {
    serde_json::from_slice::<Value>(value).ok()?["payload"]["id"]
        .as_str()?
        .parse()
        .ok()
}
