//! Looks at a cluster without changing it. Every call blocks, so all run on one spare thread.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{Message, Offset, TopicPartitionList};
use tokio_util::sync::CancellationToken;

use super::admin::{Cluster, Settings};
use super::config::Kafka;
use super::diagnostics::{ConnectError, Diagnostics, serve_callbacks};
use super::log::LogBounds;
use super::message::copy_message;
use super::metadata::{TopicProblem, TopicShape, look_up};
use crate::error::Error;
use crate::wire::record::Record;

const TIMEOUT: Duration = Duration::from_secs(10);
/// One try at connecting, after which the caller may have left.
const ATTEMPT: Duration = Duration::from_secs(1);

impl Kafka {
    /// Connects once, and gives the reason if the broker is there and TLS or the credentials fail.
    ///
    /// A relay and an inbox wait out that failure like any other, so call this to stop early on a
    /// wrong password. A broker that is out of reach for 10 seconds is no error here.
    pub async fn check_credentials(&self) -> Result<(), Error> {
        Inspector::run(self, |inspector| match inspector.try_to_connect() {
            Err(error) if error.is_denial => Err(Error::Kafka(error.message)),
            _ => Ok(()),
        })
        .await
    }
}

pub struct Inspector {
    kafka: Kafka,
    consumer: BaseConsumer<Diagnostics>,

    /// The future of [`run`](Self::run) has been dropped.
    abandoned: CancellationToken,
}

impl Inspector {
    pub async fn run<T: Send + 'static>(
        kafka: &Kafka,
        work: impl FnOnce(&Self) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let kafka = kafka.clone();
        let abandoned = CancellationToken::new();
        let _abandon = abandoned.clone().drop_guard();
        let done = tokio::task::spawn_blocking(move || {
            // Reading needs a group's name, but this never joins it.
            let mut config = kafka.consumer_config("outbox-audit");
            config.set("allow.auto.create.topics", "false");
            config.set("enable.partition.eof", "true");
            // A range's start may expire before it is read.
            config.set("auto.offset.reset", "earliest");
            let consumer = kafka.create(&config, Diagnostics::new(&kafka))?;
            serve_callbacks(&consumer);
            work(&Self {
                kafka,
                consumer,
                abandoned,
            })
        });
        done.await
            .map_err(|error| Error::Kafka(error.to_string()))?
    }

    pub fn connect(&self) -> Result<(), Error> {
        self.try_to_connect()
            .map_err(|error| Error::Kafka(error.message))
    }

    fn try_to_connect(&self) -> Result<(), ConnectError> {
        let began = Instant::now();
        loop {
            // Any topic will do, and asking for all of them can be slow.
            let asked = self
                .consumer
                .fetch_metadata(Some("__consumer_offsets"), ATTEMPT);
            let Err(error) = asked else {
                return Ok(());
            };
            let error = self.explain(&error);
            if error.is_denial || self.abandoned.is_cancelled() || began.elapsed() > TIMEOUT {
                return Err(error);
            }
        }
    }

    fn explain(&self, error: &KafkaError) -> ConnectError {
        // The causes are queued as events.
        serve_callbacks(&self.consumer);
        self.consumer.context().explain(error)
    }

    fn failed(&self, error: &KafkaError) -> Error {
        Error::Kafka(self.explain(error).message)
    }

    pub fn shape(&self, topic: &str) -> Result<Result<TopicShape, TopicProblem>, Error> {
        let lookup = look_up(
            self.consumer.client(),
            self.consumer.context(),
            topic,
            TIMEOUT,
        );
        lookup.map_err(|error| Error::Kafka(error.message))
    }

    /// `None` with a token hook.
    pub fn settings(&self, topic: &str) -> Result<Option<Settings>, Error> {
        let name = self.kafka.prefixed(topic);
        let Some(cluster) = Cluster::connect(&self.kafka, TIMEOUT)? else {
            tracing::warn!(
                "the size limit, retention and durability of topic `{name}` cannot be read with a token hook; check them by other means"
            );
            return Ok(None);
        };
        match cluster
            .topic_settings(topic)
            .map_err(|error| self.failed(&error))?
        {
            settings if settings.is_empty() => Err(Error::Kafka(format!(
                "cannot read the settings of topic `{name}`; allow this user DescribeConfigs on it"
            ))),
            settings => Ok(Some(settings)),
        }
    }

    /// Reads the topic from its start to where it ends now. If records have been deleted from its
    /// start, gives a time by which they all had been written.
    pub fn read(
        &self,
        topic: &str,
        partitions: usize,
        mut each: impl FnMut(Record),
    ) -> Result<Option<DateTime<Utc>>, Error> {
        let (mut ranges, mut trimmed) = (HashMap::new(), HashSet::new());
        for partition in (0..).take(partitions) {
            let bounds = self.bounds(topic, partition)?;
            trimmed.extend((bounds.start > 0).then_some(partition));
            ranges.insert(partition, bounds);
        }
        let mut trimmed_until = None;
        self.read_ranges(topic, ranges, |record| {
            if trimmed.remove(&record.partition) {
                trimmed_until = trimmed_until.max(record.timestamp);
            }
            each(record);
        })?;
        Ok(if trimmed.is_empty() {
            trimmed_until
        } else {
            Some(Utc::now())
        })
    }

    pub fn bounds(&self, topic: &str, partition: i32) -> Result<LogBounds, Error> {
        let marks = self
            .consumer
            .fetch_watermarks(&self.kafka.prefixed(topic), partition, TIMEOUT);
        let (start, end) = marks.map_err(|error| self.failed(&error))?;
        Ok(LogBounds { start, end })
    }

    /// Reads a range of each of these partitions, and perhaps some records beyond.
    pub fn read_ranges(
        &self,
        topic: &str,
        mut ranges: HashMap<i32, LogBounds>,
        mut each: impl FnMut(Record),
    ) -> Result<(), Error> {
        let topic = &*self.kafka.prefixed(topic);
        ranges.retain(|_, range| range.start < range.end);
        let mut assignment = TopicPartitionList::new();
        for (&partition, range) in &ranges {
            let added =
                assignment.add_partition_offset(topic, partition, Offset::Offset(range.start));
            added.map_err(|error| self.failed(&error))?;
        }
        self.consumer
            .assign(&assignment)
            .map_err(|error| self.failed(&error))?;
        let mut progress_at = Instant::now();
        let mut last_error = KafkaError::MessageConsumption(RDKafkaErrorCode::OperationTimedOut);
        while !ranges.is_empty() && !self.abandoned.is_cancelled() {
            match self.consumer.poll(Duration::from_millis(100)) {
                Some(Ok(message)) if message.topic() == topic => {
                    let (partition, offset) = (message.partition(), message.offset());
                    if ranges
                        .get(&partition)
                        .is_some_and(|range| offset + 1 >= range.end)
                    {
                        ranges.remove(&partition);
                    }
                    each(copy_message(&message, &self.kafka));
                    progress_at = Instant::now();
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => _ = ranges.remove(&partition),
                Some(Err(KafkaError::MessageConsumption(
                    RDKafkaErrorCode::TopicAuthorizationFailed,
                ))) => {
                    return Err(Error::Kafka(format!(
                        "cannot read topic `{topic}`; allow this user Read on it"
                    )));
                }
                _ if progress_at.elapsed() > TIMEOUT * 3 => return Err(self.failed(&last_error)),
                Some(Err(error)) => last_error = error,
                Some(Ok(_)) | None => {}
            }
        }
        Ok(())
    }
}
