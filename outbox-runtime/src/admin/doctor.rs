//! Looks for what will go wrong, before it does.

use std::collections::BTreeMap;
use std::time::Duration;

use super::handle::Admin;
use crate::error::Error;
use crate::kafka::config::Kafka;
use crate::kafka::inspector::Inspector;
use crate::model::outbox_views::Check;

/// librdkafka's default for `message.max.bytes`.
const PRODUCER_LIMIT: u64 = 1_000_000;

impl Admin {
    /// Checks the connections, the tables, the index of pending rows, the topics in use, their size
    /// limits, and transactions that have been open for longer than `long_transaction`.
    pub async fn doctor(&self, kafka: &Kafka, long_transaction: Duration) -> Vec<Check> {
        let mut checks = Vec::new();
        let topics = self.check_database(&mut checks, long_transaction).await;
        let topics = topics.unwrap_or_else(|error| {
            let problem = format!("{error}; check the URL, the server and the role's grants");
            checks.insert(0, Check::new("database", Some(problem)));
            BTreeMap::new()
        });
        let writer_limit = self.max_event_bytes.map(|bytes| bytes as u64);
        let producer_limit = kafka
            .get("message.max.bytes")
            .and_then(|bytes| bytes.parse().ok());
        let producer_limit = producer_limit.unwrap_or(PRODUCER_LIMIT);
        let inspect = move |inspector: &Inspector| {
            inspector.connect()?;
            let mut checks = vec![Check::new("Kafka", None)];
            for (topic, largest) in topics {
                let missing = inspector.partitions(&topic)?.err();
                let exists = missing.is_none();
                checks.push(Check::new(format!("topic {topic}"), missing));
                if exists {
                    let problem = match inspector.settings(&topic) {
                        Ok(settings) => {
                            let limit = settings.number("max.message.bytes").map(i64::unsigned_abs);
                            size_problem(
                                limit.unwrap_or(u64::MAX),
                                producer_limit,
                                largest,
                                writer_limit,
                            )
                        }
                        Err(error) => Some(error.to_string()),
                    };
                    checks.push(Check::new(format!("size limit of {topic}"), problem));
                }
            }
            Ok(checks)
        };
        match Inspector::run(kafka, inspect).await {
            Ok(more) => checks.extend(more),
            Err(error) => checks.push(Check::new("Kafka", Some(error.to_string()))),
        }
        checks
    }

    /// Gives the topics in use, each with its largest unpublished payload.
    async fn check_database(
        &self,
        checks: &mut Vec<Check>,
        long: Duration,
    ) -> Result<BTreeMap<String, u64>, Error> {
        let mut topics = BTreeMap::new();
        match self.store.check().await {
            Ok(()) => {
                checks.push(Check::new("schema version", None));
                checks.extend(self.store.checks(long).await?);
                for (topic, bytes) in self.store.topics().await? {
                    let largest = topics.entry(topic).or_default();
                    *largest = bytes.max(*largest);
                }
            }
            Err(Error::Schema(problem)) => checks.push(Check::new("schema version", Some(problem))),
            Err(error) => return Err(error),
        }
        checks.insert(0, Check::new("database", None));
        Ok(topics)
    }
}

fn size_problem(
    topic_limit: u64,
    producer_limit: u64,
    largest: u64,
    writer_limit: Option<u64>,
) -> Option<String> {
    let (limit, setting) = if topic_limit < producer_limit {
        (topic_limit, "the topic's `max.message.bytes`")
    } else {
        (producer_limit, "the relay's `message.max.bytes`")
    };
    if largest > limit {
        return Some(format!(
            "an unpublished event has {largest} bytes, and {setting} is {limit}; raise it, or discard the event"
        ));
    }
    writer_limit.filter(|admitted| *admitted > limit).map(|admitted| {
        format!("the writer admits {admitted} bytes, and {setting} is {limit}; raise it, or lower `max_event_bytes`")
    })
}
