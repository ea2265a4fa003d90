//! Looks for what will go wrong, before it does.

use std::collections::BTreeMap;
use std::time::Duration;

use super::handle::Admin;
use super::server::{mysql, postgres};
use super::views::Check;
use crate::db::dialect::Dialect;
use crate::error::Error;
use crate::kafka::admin::Settings;
use crate::kafka::config::Kafka;
use crate::kafka::inspector::Inspector;
use crate::kafka::metadata::TopicShape;

/// librdkafka's default for `message.max.bytes`.
const PRODUCER_LIMIT: u64 = 1_000_000;

impl Admin {
    /// Checks the connections, the tables, that they can be written, that events have a relay and
    /// are not blocked, the topics in use with their size limits and what they can lose, and
    /// transactions that have been open for longer than `long_transaction`.
    pub async fn doctor(&self, kafka: &Kafka, long_transaction: Duration) -> Vec<Check> {
        let mut checks = Vec::new();
        let topics = self.check_database(&mut checks, long_transaction).await;
        let topics = topics.unwrap_or_else(|error| {
            let problem = format!("{error}; check the URL, the server and the role's grants");
            checks.insert(0, Check::new("database", Some(problem)));
            BTreeMap::new()
        });
        let kafka = &match self.cluster(kafka).await {
            Ok(kafka) => kafka,
            Err(error) => {
                // Any other error has been reported above.
                checks.extend(
                    matches!(error, Error::Config(_))
                        .then(|| Check::new("topic prefix", Some(error.to_string()))),
                );
                kafka.clone()
            }
        };
        let writer_limit = self.max_event_bytes.map(|bytes| bytes as u64);
        let producer_limit = kafka
            .get("message.max.bytes")
            .and_then(|bytes| bytes.parse().ok());
        let producer_limit = producer_limit.unwrap_or(PRODUCER_LIMIT);
        let inspect = move |inspector: &Inspector| {
            inspector.connect()?;
            let mut checks = vec![Check::new("Kafka", None)];
            for (topic, largest) in topics {
                let shape = inspector.shape(&topic)?;
                checks.push(Check::new(
                    format!("topic {topic}"),
                    shape.as_ref().err().map(|problem| problem.message.clone()),
                ));
                let Ok(shape) = shape else { continue };
                let size_limit = format!("size limit of {topic}");
                match inspector.settings(&topic) {
                    Ok(None) => {}
                    Ok(Some(settings)) => {
                        let limit = settings
                            .number("max.message.bytes")
                            .map_or(u64::MAX, i64::unsigned_abs);
                        checks.push(Check::new(
                            size_limit,
                            size_problem(limit, producer_limit, largest, writer_limit),
                        ));
                        checks.push(Check::new(
                            format!("durability of {topic}"),
                            durability_problem(&settings, shape),
                        ));
                    }
                    Err(error) => checks.push(Check::new(size_limit, Some(error.to_string()))),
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
        match self.table.check().await {
            Ok(()) => {
                checks.push(Check::new("schema version", None));
                let store = self.table.store();
                checks.extend(match store.dialect() {
                    Dialect::Postgres => postgres::checks(store, long).await?,
                    Dialect::MySql => mysql::checks(store, long).await?,
                    Dialect::Sqlite => Vec::new(),
                });
                checks.extend(self.table.checks().await?);
                checks.extend(self.flow().await?.1);
                for (topic, bytes) in self.table.topics().await? {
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

/// A cluster of one broker has no replica to lose an event to, and is not for production anyway.
fn durability_problem(settings: &Settings, shape: TopicShape) -> Option<String> {
    let in_sync = settings
        .number("min.insync.replicas")
        .map_or(1, i64::unsigned_abs);
    let replicas = shape.replicas as u64;
    let problems = [
        settings.is_compacted().then(|| "it is compacted, so all but the last event of each key can be deleted unread; set `cleanup.policy=delete`".to_owned()),
        settings.is_on("unclean.leader.election.enable").then(|| "a replica that is behind may become leader, and lose acknowledged events; set `unclean.leader.election.enable=false`".to_owned()),
        (shape.brokers > 1 && in_sync.min(replicas) < 2).then(|| format!(
            "one broker alone may acknowledge an event, which is lost with that broker; it has {replicas} replicas and `min.insync.replicas={in_sync}`, so give it 3 and 2"
        )),
        (in_sync > replicas).then(|| format!("it has {replicas} replicas and `min.insync.replicas={in_sync}`, which cannot be met; add replicas, or lower the setting")),
    ];
    let problems: Vec<String> = problems.into_iter().flatten().collect();
    (!problems.is_empty()).then(|| problems.join(". Also, "))
}
