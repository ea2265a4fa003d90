use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use outbox_runtime::Kafka;
use rdkafka::admin::{AdminClient, AdminOptions, AlterConfig, NewTopic};
use rdkafka::admin::{ResourceSpecifier, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::{BorrowedMessage, Header, Headers, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use crate::metadata::{self, Metadata};
use crate::services::how_to_start;
use crate::{DEADLINE, eventually, service_variable, unique};

const CALL: Duration = Duration::from_secs(30);

/// A real Kafka cluster, seen through clients that share no code with ours.
#[derive(Clone)]
pub struct Broker {
    /// `host:port`.
    pub address: String,
    /// What stands before the name of each topic. Only [`apart`](Self::apart) sets one.
    pub prefix: String,
    variable: &'static str,
}

/// A record as it lies in a topic, or as it is to be sent.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Record {
    pub partition: i32,
    pub timestamp_ms: i64,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: BTreeMap<String, String>,
}

/// Keeps other tests off topics whose names are fixed at compile time.
#[must_use]
pub struct Topics(#[allow(dead_code)] Vec<OwnedMutexGuard<()>>);

impl Broker {
    /// The cluster at `KAFKA_BROKERS`.
    pub fn main() -> Self {
        Self::at("KAFKA_BROKERS")
    }

    /// Always a single broker of our own, with auto-creation off. It can stand behind a proxy.
    pub fn private() -> Self {
        Self::at("SECURE_KAFKA_PLAINTEXT_BROKERS")
    }

    /// A single broker of the oldest version that is supported.
    pub fn oldest() -> Self {
        Self::at("OLDEST_KAFKA_BROKERS")
    }

    /// A cluster that the test has started itself.
    pub fn own(address: &str) -> Self {
        Self {
            address: address.to_owned(),
            prefix: String::new(),
            variable: "KAFKA_BROKERS",
        }
    }

    fn at(variable: &'static str) -> Self {
        Self {
            variable,
            ..Self::own(&service_variable(variable))
        }
    }

    /// The same cluster under a topic prefix of the test's own, so that it queues for no topic.
    /// Every method here adds the prefix.
    pub fn apart(self) -> Self {
        let prefix = unique("test") + ".";
        Self { prefix, ..self }
    }

    /// A topic's name on the cluster, for a client of the test's own.
    pub fn full_name(&self, topic: &str) -> String {
        format!("{}{topic}", self.prefix)
    }

    /// For a relay or an inbox.
    pub fn kafka(&self) -> Kafka {
        let kafka = Kafka::new(&self.address);
        kafka.topic_prefix(&self.prefix).unwrap()
    }

    /// For a client of the test's own.
    pub fn config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.address);
        config
    }

    fn admin(&self) -> AdminClient<DefaultClientContext> {
        self.config().create().unwrap()
    }

    /// Creates a topic with a name of its own.
    pub async fn topic(&self, partitions: i32, settings: &[(&str, &str)]) -> String {
        let name = unique("test");
        self.create(&name, partitions, settings).await;
        name
    }

    /// Creates the topics anew, empty, and keeps other tests off them until the result is dropped.
    pub async fn reserve(&self, names: &[&str], partitions: i32) -> Topics {
        static LOCKS: Mutex<BTreeMap<String, Arc<AsyncMutex<()>>>> = Mutex::new(BTreeMap::new());
        let mut names = names.to_vec();
        names.sort_unstable();
        let mut guards = Vec::new();
        for &name in &names {
            let lock = LOCKS
                .lock()
                .unwrap()
                .entry(format!("{}/{}", self.address, self.full_name(name)))
                .or_default()
                .clone();
            guards.push(lock.lock_owned().await);
        }
        let renew = async |name: &&str| {
            self.delete(name).await;
            self.create(name, partitions, &[]).await;
        };
        join_all(names.iter().map(renew)).await;
        Topics(guards)
    }

    /// Creates a topic with the cluster's default number of replicas, and waits until every broker knows
    /// it and its partitions answer.
    pub async fn create(&self, name: &str, partitions: i32, settings: &[(&str, &str)]) {
        let name = &self.full_name(name);
        let mut topic = NewTopic::new(name, partitions, TopicReplication::Fixed(-1));
        topic.config = settings.to_vec();
        let admin = self.admin();
        let created = admin.create_topics([&topic], &options()).await;
        close(admin);
        created.unwrap_or_else(|error| self.unreachable(&error))[0]
            .as_ref()
            .unwrap();
        self.until_each_broker(name, |known| known.led_partitions == partitions)
            .await;
        let (this, name) = (self.clone(), name.to_owned());
        let consumer = blocking(move || {
            let (consumer, start) = (this.consumer(), Instant::now());
            let answers = |partition| consumer.fetch_watermarks(&name, partition, CALL).is_ok();
            while !(0..partitions).all(answers) {
                assert!(start.elapsed() < DEADLINE, "{name} has no leader");
                consumer.poll(Duration::from_millis(20));
            }
            consumer
        });
        close(consumer.await);
    }

    /// Deletes a topic if there is one, and waits until no broker knows it.
    pub async fn delete(&self, name: &str) {
        let (admin, name) = (self.admin(), &self.full_name(name));
        let deleted = admin.delete_topics(&[name.as_str()], &options()).await;
        close(admin);
        deleted.unwrap_or_else(|error| self.unreachable(&error));
        self.until_each_broker(name, |known| !known.exists).await;
    }

    /// The controller answers before the brokers have heard of its decision.
    async fn until_each_broker(&self, topic: &str, holds: impl Fn(&Metadata) -> bool) {
        let what = format!("each broker to hear of the change to {topic}");
        eventually(&what, async || {
            let answers = metadata::of_each_broker(&self.address, topic).await;
            answers.is_ok_and(|answers| answers.iter().all(&holds))
        })
        .await;
    }

    /// Deletes the records of partition 0 below this offset, as retention does.
    pub async fn expire(&self, topic: &str, below: i64) {
        self.expire_in(topic, 0, below).await;
    }

    /// Gives a topic so many partitions in all.
    pub async fn grow(&self, topic: &str, partitions: i32) {
        let name = self.full_name(topic);
        let more = rdkafka::admin::NewPartitions::new(&name, partitions as usize);
        self.admin()
            .create_partitions([&more], &options())
            .await
            .unwrap()[0]
            .as_ref()
            .unwrap();
        self.until_each_broker(&name, |known| known.led_partitions == partitions)
            .await;
    }

    /// As [`expire`](Self::expire), in any partition.
    pub async fn expire_in(&self, topic: &str, partition: i32, below: i64) {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.full_name(topic), partition, Offset::Offset(below))
            .unwrap();
        let deleted = self
            .admin()
            .delete_records(&list, &options())
            .await
            .unwrap();
        deleted.elements()[0].error().unwrap();
    }

    /// Deletes a group with its offsets, once its members have left.
    pub async fn delete_group(&self, group: &str) {
        eventually("the group to be deleted", async || {
            self.admin()
                .delete_groups(&[group], &options())
                .await
                .unwrap()[0]
                .is_ok()
        })
        .await;
    }

    /// Commits an offset of partition 0 for a group that has no members, as another program would.
    pub async fn commit(&self, group: &str, topic: &str, offset: i64) {
        let (mut config, mut list) = (self.config(), TopicPartitionList::new());
        list.add_partition_offset(&self.full_name(topic), 0, Offset::Offset(offset))
            .unwrap();
        config.set("group.id", group);
        blocking(move || {
            config
                .create::<BaseConsumer>()
                .unwrap()
                .commit(&list, CommitMode::Sync)
                .unwrap()
        })
        .await;
    }

    /// Replaces a topic's settings.
    pub async fn configure(&self, name: &str, setting: &str, value: &str) {
        let name = self.full_name(name);
        let change = AlterConfig::new(ResourceSpecifier::Topic(&name)).set(setting, value);
        let changed = self.admin().alter_configs([&change], &options()).await;
        changed.unwrap()[0].as_ref().unwrap();
    }

    fn unreachable(&self, error: &KafkaError) -> ! {
        panic!("{error}; {}", how_to_start(self.variable))
    }

    /// Sends records in order, each to its key's partition, and waits for the broker.
    pub async fn send(&self, topic: &str, records: impl IntoIterator<Item = Record>) {
        let (mut config, topic) = (self.config(), &self.full_name(topic));
        // This keeps the order too, and an idempotent producer waits half a second for its id.
        config.set("max.in.flight", "1");
        config.set("partitioner", "murmur2_random");
        let producer: FutureProducer = config.create().unwrap();
        let send = |record: Record| {
            let mut headers = OwnedHeaders::new();
            for (key, value) in &record.headers {
                let value = Some(value);
                headers = headers.insert(Header { key, value });
            }
            let mut message = FutureRecord::<[u8], [u8]>::to(topic).headers(headers);
            (message.key, message.payload) = (record.key.as_deref(), record.value.as_deref());
            let queued = producer.send_result(message);
            queued.map_err(|(error, _)| error).unwrap()
        };
        for delivery in records.into_iter().map(send).collect::<Vec<_>>() {
            delivery.await.unwrap().unwrap();
        }
        close(producer);
    }

    /// All that the topic holds now, each partition in its order.
    pub async fn read(&self, topic: &str) -> Vec<Record> {
        let (this, topic) = (self.clone(), self.full_name(topic));
        blocking(move || this.read_to_end(&topic)).await
    }

    /// [`read`](Self::read), once the topic holds at least `count` records.
    pub async fn wait_for(&self, topic: &str, count: usize) -> Vec<Record> {
        let mut records = Vec::new();
        eventually(&format!("{count} records in {topic}"), async || {
            records = self.read(topic).await;
            records.len() >= count
        })
        .await;
        records
    }

    fn consumer(&self) -> BaseConsumer {
        let mut config = self.config();
        config.set("group.id", unique("reader"));
        config.set("enable.auto.commit", "false");
        config.set("enable.partition.eof", "true");
        config.set("fetch.wait.max.ms", "10");
        config.create().unwrap()
    }

    fn read_to_end(&self, topic: &str) -> Vec<Record> {
        let consumer = self.consumer();
        let metadata = consumer.fetch_metadata(Some(topic), CALL);
        let metadata = metadata.unwrap_or_else(|error| self.unreachable(&error));
        let mut open: Vec<i32> = (0..)
            .take(metadata.topics()[0].partitions().len())
            .collect();
        let mut assignment = TopicPartitionList::new();
        for partition in &open {
            let added = assignment.add_partition_offset(topic, *partition, Offset::Beginning);
            added.unwrap();
        }
        consumer.assign(&assignment).unwrap();
        let (mut records, start) = (Vec::new(), Instant::now());
        while !open.is_empty() {
            assert!(start.elapsed() < DEADLINE, "{topic} has no end");
            match consumer.poll(Duration::from_millis(100)) {
                Some(Ok(message)) => records.push(Record::of(&message)),
                Some(Err(KafkaError::PartitionEOF(ended))) => open.retain(|p| *p != ended),
                Some(Err(_)) | None => {}
            }
        }
        records
    }
}

fn options() -> AdminOptions {
    let options = AdminOptions::new().request_timeout(Some(CALL));
    options.operation_timeout(Some(CALL))
}

/// Dropping a client takes a tenth of a second, for which the test's only thread would stand still.
fn close(client: impl Send + 'static) {
    tokio::task::spawn_blocking(|| drop(client));
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

impl Record {
    /// A record to send.
    pub fn new(key: &str, value: impl Into<Vec<u8>>) -> Self {
        Self {
            key: Some(key.into()),
            value: Some(value.into()),
            ..Self::default()
        }
    }

    fn of(message: &BorrowedMessage<'_>) -> Self {
        let text = |header: Header<'_, &[u8]>| {
            let value = String::from_utf8_lossy(header.value.unwrap_or_default());
            (header.key.to_owned(), value.into_owned())
        };
        let headers = message.headers().into_iter().flat_map(Headers::iter);
        Self {
            partition: message.partition(),
            timestamp_ms: message.timestamp().to_millis().unwrap_or(0),
            key: message.key().map(Vec::from),
            value: message.payload().map(Vec::from),
            headers: headers.map(text).collect(),
        }
    }

    /// The key as text.
    pub fn key_text(&self) -> &str {
        std::str::from_utf8(self.key.as_deref().unwrap_or_default()).unwrap()
    }

    /// The value as text.
    pub fn text(&self) -> &str {
        std::str::from_utf8(self.value.as_deref().unwrap_or_default()).unwrap()
    }

    /// The value as JSON.
    pub fn json(&self) -> serde_json::Value {
        let text = self.text();
        serde_json::from_str(text).expect(text)
    }
}
