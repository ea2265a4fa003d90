//! Asks the cluster about a topic.

use std::time::Duration;

use outbox_contracts::Topic;
use rdkafka::ClientContext;
use rdkafka::client::Client;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::diagnostics::{ConnectError, Diagnostics};

#[derive(Clone, Copy)]
pub struct TopicShape {
    pub partitions: usize,
    /// Of the partition with the fewest.
    pub replicas: usize,
    /// In the whole cluster.
    pub brokers: usize,
}

/// Why a topic cannot be used.
pub struct TopicProblem {
    pub message: String,
    pub is_missing: bool,
    /// The ids of the cluster's brokers.
    pub brokers: Vec<i32>,
}

/// The topic's shape, or why it cannot be used; or why nobody answered. It blocks.
pub fn look_up(
    client: &Client<impl ClientContext>,
    diagnostics: &Diagnostics,
    name: &str,
    timeout: Duration,
) -> Result<Result<TopicShape, TopicProblem>, ConnectError> {
    let name = &*diagnostics.kafka().prefixed(name);
    if let Err(error) = Topic::check(name) {
        return Ok(Err(TopicProblem {
            message: error.to_string(),
            is_missing: true,
            brokers: Vec::new(),
        }));
    }
    let metadata = client.fetch_metadata(Some(name), timeout);
    let metadata = metadata.map_err(|error| diagnostics.explain(&error))?;
    let brokers = || {
        metadata
            .brokers()
            .iter()
            .map(|broker| broker.id())
            .collect()
    };
    let problem = |message, is_missing| {
        Ok(Err(TopicProblem {
            message,
            is_missing,
            brokers: brokers(),
        }))
    };
    let topic = metadata.topics().first();
    let partitions = topic.map_or(&[][..], |topic| topic.partitions());
    let replicas = partitions
        .iter()
        .map(|partition| partition.replicas().len())
        .min();
    match (
        topic.and_then(|topic| topic.error()).map(Code::from),
        replicas,
    ) {
        (None, Some(replicas)) => Ok(Ok(TopicShape {
            partitions: partitions.len(),
            replicas,
            brokers: metadata.brokers().len(),
        })),
        (None | Some(Code::UnknownTopicOrPartition | Code::UnknownTopic), _) => {
            problem(format!("topic `{name}` does not exist; create it"), true)
        }
        (Some(code @ Code::TopicAuthorizationFailed), _) => problem(
            format!(
                "topic `{name}` cannot be used: {code}; allow this user Describe on it, and Write to send or Read to read"
            ),
            false,
        ),
        (Some(code), _) => problem(
            format!("topic `{name}` cannot be used: {code}; check it and its brokers"),
            false,
        ),
    }
}
