//! Asks the cluster about a topic.

use std::time::Duration;

use outbox_contracts::Topic;
use rdkafka::ClientContext;
use rdkafka::client::Client;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::diagnostics::{ConnectError, Diagnostics};

/// The topic's count of partitions, or why it cannot be used; or why nobody answered. It blocks.
pub fn look_up(
    client: &Client<impl ClientContext>,
    diagnostics: &Diagnostics,
    name: &str,
    timeout: Duration,
) -> Result<Result<usize, String>, ConnectError> {
    if let Err(error) = Topic::check(name) {
        return Ok(Err(error.to_string()));
    }
    let metadata = client.fetch_metadata(Some(name), timeout);
    let metadata = metadata.map_err(|error| diagnostics.explain(&error))?;
    let missing = || format!("topic `{name}` does not exist; create it");
    let Some(topic) = metadata.topics().first() else {
        return Ok(Err(missing()));
    };
    Ok(match topic.error().map(Code::from) {
        None => Some(topic.partitions().len())
            .filter(|count| *count > 0)
            .ok_or_else(missing),
        Some(Code::UnknownTopicOrPartition | Code::UnknownTopic) => Err(missing()),
        Some(code) => Err(format!(
            "topic `{name}` cannot be used: {code}; check it, and who may write to it"
        )),
    })
}
