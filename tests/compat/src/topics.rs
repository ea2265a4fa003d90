//! The service's topics.

use anyhow::{Context, Result};
use outbox_rig::{KafkaTopic, PATIENCE};
use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::{ClientConfig, Message};
use serde_json::Value;

const EVENTS: [&str; 5] = ["placed", "placed.v2", "paid", "shipped", "viewed"];
const PARTITIONS: i32 = 2;

pub struct Topics {
    pub brokers: String,
    pub prefix: String,
    events: Vec<KafkaTopic>,
    /// Only `paid` is ever refused.
    dead_letters: KafkaTopic,
}

fn name(prefix: &str, event: &str) -> String {
    format!("{prefix}.order.{event}")
}

impl Topics {
    pub async fn create(brokers: &str, prefix: &str) -> Result<Self> {
        let create = async |event| {
            KafkaTopic::create(brokers, name(prefix, event).leak(), PARTITIONS, &[])
                .await
                .context("cannot create a topic; check KAFKA_BROKERS")
        };
        let mut events = Vec::new();
        for event in EVENTS {
            events.push(create(event).await?);
        }
        Ok(Self {
            brokers: brokers.to_owned(),
            prefix: prefix.to_owned(),
            events,
            dead_letters: create("paid.dlq").await?,
        })
    }

    pub async fn clear(&self) -> Result<()> {
        for topic in self.events.iter().chain([&self.dead_letters]) {
            topic.clear().await?;
        }
        Ok(())
    }

    pub fn dead_letters(&self) -> Result<u64> {
        self.dead_letters.records()
    }

    pub fn records(&self) -> Result<u64> {
        self.events.iter().map(KafkaTopic::records).sum()
    }

    /// How many records lie beyond the offsets that the group has committed.
    pub fn lag(&self, group: &str) -> Result<u64> {
        let topics = self.events.iter().zip(EVENTS);
        let subscribed = topics.filter(|(_, event)| !event.ends_with(".v2"));
        subscribed.map(|(topic, _)| topic.lag(group)).sum()
    }

    /// The writer's id of each record's event, with its topic; each partition's in order.
    pub fn read(&self) -> Result<Vec<(i64, &'static str)>> {
        let mut records = Vec::new();
        for (topic, event) in self.events.iter().zip(EVENTS) {
            topic.read(|record| {
                let value: Value = serde_json::from_slice(record.payload().unwrap_or_default())?;
                let id = value["payload"]["id"].as_i64();
                records.push((id.context("a record has no payload.id")?, event));
                Ok(())
            })?;
        }
        Ok(records)
    }

    pub async fn remove(self) -> Result<()> {
        let admin: AdminClient<_> = ClientConfig::new()
            .set("bootstrap.servers", &self.brokers)
            .create()?;
        let events = EVENTS.into_iter().chain(["paid.dlq"]);
        let names: Vec<_> = events.map(|event| name(&self.prefix, event)).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let options = AdminOptions::new().request_timeout(Some(PATIENCE));
        // A cluster that forbids deleting topics is no reason to fail the run.
        admin.delete_topics(&names, &options).await?;
        Ok(())
    }
}
