//! What the tests, the benchmark and the fault runs share. It uses none of the product's code.

mod proxy;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use backon::{BlockingRetryable, ConstantBuilder};
use rdkafka::admin::{
    AdminClient, AdminOptions, AlterConfig, NewTopic, ResourceSpecifier, TopicReplication,
};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaResult;
use rdkafka::message::BorrowedMessage;
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

pub use proxy::Proxy;

/// How long one request to a healthy server may take on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until the condition holds, and fails at the deadline or on its first error.
pub async fn wait_until(
    what: &str,
    limit: Duration,
    mut condition: impl AsyncFnMut() -> Result<bool>,
) -> Result<()> {
    let deadline = Instant::now() + limit;
    while !condition().await? {
        ensure!(
            Instant::now() < deadline,
            "waited {limit:?} in vain until {what}"
        );
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

/// A topic. The methods that are not async block.
pub struct KafkaTopic {
    name: String,
    partitions: i32,
    config: ClientConfig,
    admin: AdminClient<DefaultClientContext>,
}

impl KafkaTopic {
    /// Creates it with the cluster's replication factor, and waits until every partition answers.
    pub async fn create(
        brokers: &str,
        name: &str,
        partitions: i32,
        settings: &[(&str, &str)],
    ) -> Result<Self> {
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", brokers)
            .set("reconnect.backoff.max.ms", "500");
        let admin: AdminClient<_> = config.create()?;
        let mut new = NewTopic::new(name, partitions, TopicReplication::Fixed(-1));
        new.config = settings.to_vec();
        for outcome in admin.create_topics([&new], &admin_options()).await? {
            outcome
                .map_err(|(_, code)| anyhow!("cannot create {name}: {code}; use a new cluster"))?;
        }
        let topic = Self {
            name: name.to_owned(),
            partitions,
            config,
            admin,
        };
        topic.bounds()?;
        Ok(topic)
    }

    /// Each partition's first offset, and the one after its last.
    pub fn bounds(&self) -> Result<Vec<(i64, i64)>> {
        let client = self.admin.inner();
        let bounds = |partition| retry(|| client.fetch_watermarks(&self.name, partition, PATIENCE));
        (0..self.partitions).map(bounds).collect()
    }

    /// How many records it holds.
    pub fn records(&self) -> Result<u64> {
        Ok(self
            .bounds()?
            .iter()
            .map(|(first, end)| end.abs_diff(*first))
            .sum())
    }

    /// Deletes every record.
    pub async fn clear(&self) -> Result<()> {
        let ends = self.partitions_at(Offset::End)?;
        let outcomes = self.admin.delete_records(&ends, &admin_options()).await?;
        Ok(outcomes
            .elements()
            .iter()
            .try_for_each(|partition| partition.error())?)
    }

    /// Deletes the topic itself.
    pub async fn delete(&self) -> Result<()> {
        for outcome in self
            .admin
            .delete_topics(&[&self.name], &admin_options())
            .await?
        {
            outcome.map_err(|(name, code)| anyhow!("cannot delete {name}: {code}"))?;
        }
        Ok(())
    }

    /// Gives it this setting, and the cluster's defaults for all others.
    pub async fn configure(&self, setting: &str, value: &str) -> Result<()> {
        let change = AlterConfig::new(ResourceSpecifier::Topic(&self.name)).set(setting, value);
        for outcome in self
            .admin
            .alter_configs([&change], &admin_options())
            .await?
        {
            outcome
                .map_err(|(_, code)| anyhow!("cannot set {setting} of {}: {code}", self.name))?;
        }
        Ok(())
    }

    /// The id of the broker that leads a partition, if one does.
    pub fn leader(&self, partition: i32) -> Result<Option<i32>> {
        let metadata = self
            .admin
            .inner()
            .fetch_metadata(Some(&self.name), PATIENCE)?;
        let mut partitions = metadata
            .topics()
            .iter()
            .flat_map(|topic| topic.partitions());
        let leader = partitions
            .find(|found| found.id() == partition)
            .map(|found| found.leader());
        Ok(leader.filter(|id| *id >= 0))
    }

    /// How many records lie beyond the offsets that a group has committed.
    pub fn lag(&self, group: &str) -> Result<u64> {
        let bounds = self.bounds()?;
        let consumer: BaseConsumer = self.config.clone().set("group.id", group).create()?;
        let partitions = self.partitions_at(Offset::Invalid)?;
        let committed = retry(|| consumer.committed_offsets(partitions.clone(), PATIENCE))?;
        let lags = committed
            .elements()
            .into_iter()
            .zip(bounds)
            .map(|(partition, (first, end))| {
                let next = partition
                    .offset()
                    .to_raw()
                    .unwrap_or(first)
                    .clamp(first, end);
                end.abs_diff(next)
            });
        Ok(lags.sum())
    }

    /// A consumer of every partition from its start, which commits nothing.
    pub fn reader(&self) -> Result<BaseConsumer> {
        let reader: BaseConsumer = self
            .config
            .clone()
            .set("group.id", "reader")
            .set("enable.auto.commit", "false")
            // By default a full queue pauses fetching for a second.
            .set("fetch.queue.backoff.ms", "10")
            .set("fetch.wait.max.ms", "100")
            .create()?;
        reader.assign(&self.partitions_at(Offset::Beginning)?)?;
        Ok(reader)
    }

    /// Visits every record that is there now, each partition's in order.
    pub fn read(&self, mut visit: impl FnMut(&BorrowedMessage) -> Result<()>) -> Result<()> {
        let bounds = (0..)
            .zip(self.bounds()?)
            .filter(|(_, (first, end))| first < end);
        let mut unread: BTreeMap<i32, i64> = bounds.map(|(id, (_, end))| (id, end)).collect();
        let reader = self.reader()?;
        while !unread.is_empty() {
            let record = next_record(&reader)?;
            let Some(&end) = unread.get(&record.partition()) else {
                continue;
            };
            visit(&record)?;
            if record.offset() + 1 >= end {
                unread.remove(&record.partition());
            }
        }
        Ok(())
    }

    fn partitions_at(&self, offset: Offset) -> Result<TopicPartitionList> {
        let mut list = TopicPartitionList::new();
        for partition in 0..self.partitions {
            list.add_partition_offset(&self.name, partition, offset)?;
        }
        Ok(list)
    }
}

/// Blocks until a record comes, and fails if none does.
pub fn next_record(reader: &BaseConsumer) -> Result<BorrowedMessage<'_>> {
    let deadline = Instant::now() + PATIENCE;
    // A poll also ends after a rebalance or a commit.
    let mut polls =
        std::iter::from_fn(|| Some(reader.poll(deadline.checked_duration_since(Instant::now())?)))
            .flatten();
    Ok(polls
        .next()
        .context("a record that was expected did not arrive")??)
}

/// A partition that is new, or is changing its leader, answers with an error for a moment.
fn retry<T>(request: impl FnMut() -> KafkaResult<T>) -> Result<T> {
    let deadline = Instant::now() + PATIENCE;
    let pauses = ConstantBuilder::new()
        .with_delay(Duration::from_millis(100))
        .without_max_times();
    let attempts = request.retry(pauses).sleep(std::thread::sleep);
    Ok(attempts.when(|_| Instant::now() < deadline).call()?)
}

fn admin_options() -> AdminOptions {
    AdminOptions::new()
        .request_timeout(Some(PATIENCE))
        .operation_timeout(Some(PATIENCE))
}
