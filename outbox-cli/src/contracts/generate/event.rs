//! What a contract says of one event, whichever kind of contract it is.

use anyhow::{Result, ensure};
use outbox_contracts::Topic;
use serde_json::Value;

#[derive(Clone, PartialEq)]
pub struct Event<'a> {
    pub topic: String,
    pub event_type: String,
    pub version: u64,
    pub aggregate: String,
    pub aliases: Vec<String>,
    pub sequenced: bool,
    /// The names of payload fields; none if the contract does not say.
    pub partition_key: Vec<String>,
    /// Likewise; none if it is the partition key.
    pub aggregate_id: Vec<String>,
    pub description: Option<&'a str>,
    /// The schemas that the payload satisfies, all at once.
    pub payload: Vec<&'a Value>,
}

impl Event<'_> {
    /// What an inbox picks a handler by.
    pub fn identity(&self) -> (&str, &str, u64) {
        (&self.topic, &self.event_type, self.version)
    }

    /// Refuses what the derive would, so that the error names the contract and not generated code.
    pub fn check(&self) -> Result<()> {
        Topic::check(&self.topic)?;
        ensure!(
            (1..=i32::MAX as u64).contains(&self.version),
            "version {} is out of range; use a number from 1 to {}",
            self.version,
            i32::MAX
        );
        for name in self
            .aliases
            .iter()
            .chain([&self.event_type, &self.aggregate])
        {
            ensure!(
                !name.is_empty() && name.trim() == name && !name.contains(char::is_control),
                "the name `{name}` is empty, or holds a control character or a space at one end; correct it"
            );
        }
        Ok(())
    }
}
