//! Reads the settings of topics, and has the cluster make those that are missing. Every call blocks.

use std::collections::HashMap;
use std::time::Duration;

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::error::KafkaResult;
use tokio::runtime::Handle;

use super::config::Kafka;
use super::diagnostics::Diagnostics;
use crate::error::Error;

/// The configuration of a topic or a broker. It is empty for a user who may not read it.
#[derive(Default)]
pub struct Settings(HashMap<String, String>);

impl Settings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.0.get(name)?.parse().ok()
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| value == "true")
    }

    pub fn is_compacted(&self) -> bool {
        self.0
            .get("cleanup.policy")
            .is_some_and(|policy| policy.contains("compact"))
    }
}

pub struct Cluster {
    client: AdminClient<Diagnostics>,
    kafka: Kafka,
    options: AdminOptions,
    runtime: Handle,
}

impl Cluster {
    /// `None` with a token hook, which rdkafka's admin client never calls.
    pub fn connect(kafka: &Kafka, timeout: Duration) -> Result<Option<Self>, Error> {
        if kafka.has_token_hook() {
            return Ok(None);
        }
        Ok(Some(Self {
            client: kafka.create(&kafka.config(&[]), Diagnostics::new(kafka))?,
            kafka: kafka.clone(),
            options: AdminOptions::new().request_timeout(Some(timeout)),
            runtime: Handle::current(),
        }))
    }

    pub fn topic_settings(&self, topic: &str) -> KafkaResult<Settings> {
        self.settings(ResourceSpecifier::Topic(&self.kafka.prefixed(topic)))
    }

    fn settings(&self, of: ResourceSpecifier<'_>) -> KafkaResult<Settings> {
        let described = self
            .runtime
            .block_on(self.client.describe_configs([&of], &self.options))?;
        let entries = described
            .into_iter()
            .flatten()
            .flat_map(|resource| resource.entries);
        Ok(Settings(
            entries
                .filter_map(|entry| Some((entry.name, entry.value?)))
                .collect(),
        ))
    }

    /// Makes the topic if the broker would on demand. That would give it one replica by default, and
    /// the events would be lost with one disk.
    pub fn create_on_demand(&self, topic: &str, broker: i32, brokers: usize) -> KafkaResult<()> {
        let defaults = self.settings(ResourceSpecifier::Broker(broker))?;
        if !defaults.is_on("auto.create.topics.enable") {
            return Ok(());
        }
        let at_least = |name, least: i64| defaults.number(name).unwrap_or(1).max(least);
        let replicas = at_least("default.replication.factor", brokers.min(3) as i64);
        let (name, in_sync) = (
            self.kafka.prefixed(topic),
            at_least("min.insync.replicas", 2).to_string(),
        );
        let topic = NewTopic::new(&name, -1, TopicReplication::Fixed(replicas as i32));
        let topic = topic.set("min.insync.replicas", &in_sync);
        self.runtime
            .block_on(self.client.create_topics([&topic], &self.options))
            .map(drop)
    }
}
