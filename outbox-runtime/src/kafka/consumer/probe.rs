//! Asks about partitions and reads records, on a client apart from the group's member, whose fetches
//! would keep each question waiting.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer as _};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};

use super::batch;
use super::batch::{Answers, TIMEOUT};
use super::commit;
use crate::error::Error;
use crate::kafka::config::Kafka;
use crate::kafka::diagnostics::{Diagnostics, describe, serve_callbacks};
use crate::kafka::log::{Fingerprint, GroupOffset, LogBounds, TopicPartition};
use crate::kafka::metadata::{TopicProblem, look_up};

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
            // Room for a usual record batch, so that one fetch serves many partitions.
            .set("max.partition.fetch.bytes", "32768")
            .set("queued.min.messages", "1")
            .set("fetch.queue.backoff.ms", "10")
            .set("statistics.interval.ms", "0")
            .remove("group.instance.id");
        kafka.log_topic_ids(&mut config);
        let consumer = Some(kafka.create(&config, Diagnostics::new(kafka))?);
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
            let list = commit::commit_list(&client.kafka, &[(partition, offset, offset)])?;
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

    pub async fn partitions(&self, topic: &str) -> Result<Result<usize, TopicProblem>, Error> {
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
        Ok(shape.map(|shape| shape.partitions))
    }

    /// A digest of the id of each topic that [`Self::all_bounds`] has asked about.
    pub async fn topic_ids(&self) -> Result<HashMap<String, u32>, Error> {
        self.run(|_, consumer| Ok(consumer.context().topic_ids()))
            .await
    }

    /// The client id of each member of the group.
    pub async fn members(&self) -> Result<Vec<String>, Error> {
        self.run(|client, consumer| {
            let groups = consumer.fetch_group_list(Some(&client.group), Duration::from_secs(2))?;
            let members = groups.groups().iter().flat_map(|group| group.members());
            Ok(members
                .map(|member| member.client_id().to_owned())
                .collect())
        })
        .await
    }

    pub async fn bounds(&self, partition: &TopicPartition) -> Result<LogBounds, Error> {
        let topic = self.0.kafka.prefixed(&partition.topic).into_owned();
        let partition = partition.partition;
        let (start, end) = self
            .run(move |_, consumer| consumer.fetch_watermarks(&topic, partition, TIMEOUT))
            .await?;
        Ok(LogBounds { start, end })
    }

    pub async fn all_bounds(
        &self,
        partitions: Vec<TopicPartition>,
    ) -> Result<Answers<LogBounds>, Error> {
        self.run(move |_, consumer| Ok(batch::bounds(consumer, &partitions)))
            .await
    }

    pub async fn group_offset(
        &self,
        partition: &TopicPartition,
    ) -> Result<Option<GroupOffset>, Error> {
        let mut answers = self.group_offsets(vec![partition.clone()]).await?;
        match answers.failure {
            Some(failure) => Err(Error::Kafka(failure)),
            None => Ok(answers.found.remove(partition).flatten()),
        }
    }

    pub async fn group_offsets(
        &self,
        partitions: Vec<TopicPartition>,
    ) -> Result<Answers<Option<GroupOffset>>, Error> {
        self.run(move |_, consumer| batch::group_offsets(consumer, &partitions))
            .await
    }

    /// The first record at or after each offset.
    pub async fn records_from(
        &self,
        offsets: BTreeMap<TopicPartition, i64>,
    ) -> Result<Answers<Option<Fingerprint>>, Error> {
        self.run(move |client, consumer| {
            let _alone = client.fetching.lock();
            batch::records_from(consumer, &offsets)
        })
        .await
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Client, &BaseConsumer<Diagnostics>) -> KafkaResult<T> + Send + 'static,
    ) -> Result<T, Error> {
        let client = self.0.clone();
        let done = tokio::task::spawn_blocking(move || {
            let consumer = client.consumer.as_ref().ok_or(KafkaError::Canceled)?;
            // Whoever is fetching polls anyway.
            if let Some(_alone) = client.fetching.try_lock() {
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
