//! One event's contract: its schemas, and the file that holds them.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::schema;
use crate::registry::Registration;

pub(super) struct Contract {
    pub event: &'static Registration,
    /// Relative to the export's folder.
    pub path: String,
    pub reads: Value,
    pub writes: Value,
}

impl Contract {
    pub fn new(event: &'static Registration) -> Self {
        let info = &event.info;
        let settings = SchemaSettings::draft2020_12;
        Self {
            event,
            path: path(info.aggregate_type, info.event_type, info.version.into()),
            reads: schema::generate(event, &settings().for_deserialize()),
            writes: schema::generate(event, &settings().for_serialize()),
        }
    }

    pub fn document(&self) -> Value {
        let info = &self.event.info;
        let mut aliases = info.aliases.to_vec();
        aliases.sort_unstable();
        let mut facts = json!({
            "topic": info.topic.as_str(),
            "eventType": info.event_type,
            "version": info.version,
            "aggregateType": info.aggregate_type,
            "partitionKey": self.event.partition_key,
            "aggregateId": self.event.aggregate_id,
            "aliases": aliases,
            "sequenced": info.sequenced,
        });
        if self.writes != self.reads {
            facts["writes"] = self.writes.clone();
        }
        let mut document = schema::marked(self.reads.clone());
        document["x-outbox"] = facts;
        document
    }
}

/// Where an exported document belongs, by its own account.
pub(super) fn path_of(document: &Value) -> Option<String> {
    let facts = document.get("x-outbox")?;
    Some(path(
        facts["aggregateType"].as_str()?,
        facts["eventType"].as_str()?,
        facts["version"].as_u64()?,
    ))
}

fn path(aggregate: &str, event_type: &str, version: u64) -> String {
    // Without dots, an aggregate's folder cannot take the name of one of the shared files.
    let folder = file_name(aggregate).replace('.', "%2E");
    format!("{folder}/{}.v{version}.json", file_name(event_type))
}

/// Percent-encodes whatever a file system might act on, so that distinct names stay distinct.
fn file_name(name: &str) -> String {
    let encode = |(index, byte): (usize, u8)| {
        if byte.is_ascii_alphanumeric() || b"-_".contains(&byte) || (byte == b'.' && index > 0) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    name.bytes().enumerate().map(encode).collect()
}
