//! Asks about partitions and reads single records, on a client apart from the group's member, whose
//! fetches would keep each question waiting.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer as _};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::{Message as _, Offset, TopicPartitionList};

use super::commit;
use crate::error::Error;
use crate::kafka::config::Kafka;
use crate::kafka::diagnostics::{Diagnostics, describe, serve_callbacks};
use crate::kafka::log::{Fingerprint, GroupOffset, LogBounds, TopicPartition};
use crate::kafka::message::copy_message;
use crate::kafka::metadata::look_up;

const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct LogProbe(Arc<Client>);

struct Client {
    kafka: Kafka,
    group: String,
    /// Empty only while this is dropped.
    consumer: Option<BaseConsumer<Diagnostics>>,
    /// It has one assignment at a time.
    fetching: Mutex<()>,
}

impl LogProbe {
    /// It reads the group's offsets, and never joins it.
    pub fn new(kafka: &Kafka, group: &str) -> Result<Self, Error> {
        let mut config = kafka.consumer_config(group);
        config
            .set("allow.auto.create.topics", "false")
            .set("enable.partition.eof", "true")
            .set("fetch.wait.max.ms", "10")
            .set("max.partition.fetch.bytes", "1024")
            .set("queued.min.messages", "1")
            .set("fetch.queue.backoff.ms", "10")
            .set("statistics.interval.ms", "0")
            .remove("group.instance.id");
        let consumer = config.create_with_context(Diagnostics::new(kafka));
        let consumer = Some(consumer.map_err(|error| kafka.config_error(&error))?);
        Ok(Self(Arc::new(Client {
            kafka: kafka.clone(),
            group: group.to_owned(),
            consumer,
            fetching: Mutex::default(),
        })))
    }

    pub fn renewed(&self) -> Result<Self, Error> {
        Self::new(&self.0.kafka, &self.0.group)
    }

    /// Sets the group's offsets. Says `false` if Kafka refuses that because the group has members.
    pub async fn commit(&self, partition: &TopicPartition, offset: i64) -> Result<bool, Error> {
        let partition = partition.clone();
        self.run(move |client, consumer| {
            let list = commit::commit_list(&client.kafka, &partition, offset, offset)?;
            match consumer.commit(&list, CommitMode::Sync) {
                Err(KafkaError::ConsumerCommit(
                    RDKafkaErrorCode::UnknownMemberId
                    | RDKafkaErrorCode::IllegalGeneration
                    | RDKafkaErrorCode::RebalanceInProgress,
                )) => Ok(false),
                committed => committed.map(|()| true),
            }
        })
        .await
    }

    pub async fn partitions(&self, topic: &str) -> Result<usize, Error> {
        let topic = topic.to_owned();
        let found = self.run(move |_, consumer| {
            Ok(look_up(
                consumer.client(),
                consumer.context(),
                &topic,
                TIMEOUT,
            ))
        });
        let shape = found.await?.map_err(|error| Error::Kafka(error.message))?;
        Ok(shape
            .map_err(|problem| Error::Kafka(problem.message))?
            .partitions)
    }

    pub async fn bounds(&self, partition: &TopicPartition) -> Result<LogBounds, Error> {
        let (topic, partition) = self.on_cluster(partition);
        let (start, end) = self
            .run(move |_, consumer| consumer.fetch_watermarks(&topic, partition, TIMEOUT))
            .await?;
        Ok(LogBounds { start, end })
    }

    pub async fn group_offset(
        &self,
        partition: &TopicPartition,
    ) -> Result<Option<GroupOffset>, Error> {
        let (mut list, (topic, partition)) =
            (TopicPartitionList::new(), self.on_cluster(partition));
        list.add_partition(&topic, partition);
        self.run(move |_, consumer| {
            let answer = consumer.committed_offsets(list, TIMEOUT)?;
            answer
                .elements()
                .first()
                .map_or(Ok(None), commit::group_offset)
        })
        .await
    }

    /// The first record at or after the offset.
    pub async fn record_from(
        &self,
        partition: &TopicPartition,
        offset: i64,
    ) -> Result<Option<Fingerprint>, Error> {
        let (topic, partition) = self.on_cluster(partition);
        self.run(move |client, consumer| {
            let _alone = client.fetching.lock();
            let mut list = TopicPartitionList::new();
            list.add_partition_offset(&topic, partition, Offset::Offset(offset))?;
            consumer.assign(&list)?;
            let (began, mut last_error) = (
                Instant::now(),
                KafkaError::MessageConsumption(RDKafkaErrorCode::OperationTimedOut),
            );
            let found = loop {
                match consumer.poll(Duration::from_millis(100)) {
                    Some(Ok(message))
                        if (message.topic(), message.partition()) == (&topic, partition) =>
                    {
                        break Ok(Some(Fingerprint::of(&copy_message(
                            &message,
                            &client.kafka,
                        ))));
                    }
                    Some(Err(KafkaError::PartitionEOF(_))) => break Ok(None),
                    Some(Err(error)) => last_error = error,
                    _ => {}
                }
                if began.elapsed() > TIMEOUT {
                    break Err(last_error);
                }
            };
            consumer.unassign().and(found)
        })
        .await
    }

    fn on_cluster(&self, partition: &TopicPartition) -> (String, i32) {
        (
            self.0.kafka.prefixed(&partition.topic).into_owned(),
            partition.partition,
        )
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Client, &BaseConsumer<Diagnostics>) -> KafkaResult<T> + Send + 'static,
    ) -> Result<T, Error> {
        let client = self.0.clone();
        let done = tokio::task::spawn_blocking(move || {
            let consumer = client.consumer.as_ref().ok_or(KafkaError::Canceled)?;
            // Whoever is fetching polls anyway.
            if client.kafka.has_token_hook()
                && let Some(_alone) = client.fetching.try_lock()
            {
                serve_callbacks(consumer);
            }
            work(&client, consumer)
        });
        let answer = done
            .await
            .map_err(|error| Error::Kafka(error.to_string()))?;
        answer.map_err(|error| Error::Kafka(describe(&error)))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Dropping a consumer blocks. Outside a runtime it has to block here.
        let consumer = self.consumer.take();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn_blocking(move || drop(consumer));
        }
    }
}
