//! Finds the events in a folder that the export wrote.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use outbox_contracts::compare::Documents;
use serde::Deserialize;

use super::event::Event;

/// A contract's `x-outbox` section.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Facts {
    topic: String,
    event_type: String,
    version: u64,
    aggregate_type: String,
    #[serde(default)]
    partition_key: Vec<String>,
    #[serde(default)]
    aggregate_id: Vec<String>,
    #[serde(default)]
    aliases: BTreeSet<String>,
    sequenced: Option<bool>,
}

pub fn events(documents: &Documents, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Event<'_>>> {
    let mut events = Vec::new();
    for address in &documents.named {
        let contract = documents.get(address)?;
        let section = &contract["x-outbox"];
        // The folder also holds files that are no event's contract.
        if section["topic"].is_null() && section["eventType"].is_null() {
            continue;
        }
        let mut facts = Facts::deserialize(section).with_context(|| {
            let name = documents.name(address).unwrap_or_default();
            format!("`x-outbox` of `{name}` is malformed; export the contracts again")
        })?;
        facts.aliases.remove(&facts.event_type);
        if is_wanted(&facts.topic) {
            events.push(Event {
                topic: facts.topic,
                event_type: facts.event_type,
                version: facts.version,
                aggregate: facts.aggregate_type,
                aliases: facts.aliases.into_iter().collect(),
                sequenced: facts.sequenced != Some(false),
                partition_key: facts.partition_key,
                aggregate_id: facts.aggregate_id,
                description: contract["description"].as_str(),
                // Not `writes`: only the schema for reading also fits events that are older.
                payload: vec![contract],
            });
        }
    }
    Ok(events)
}
