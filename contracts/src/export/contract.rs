//! One event's contract: its schemas, and the file that holds them.

use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::samples::fresh::{self, Fresh};
use super::samples::open;
use super::samples::stored::Type;
use super::samples::values::Tags;
use super::schema;

use crate::registry::Registration;

pub(super) struct Contract {
    pub event: &'static Registration,
    /// Relative to the export's folder.
    pub path: String,
    /// As schemars gives it.
    declared: Value,
    /// The same, with the enums opened that take unknown variants.
    reads: Value,
    pub writes: Value,
    fresh: Option<Fresh>,
}

impl Contract {
    pub fn new(event: &'static Registration) -> Self {
        let info = &event.info;
        let settings = SchemaSettings::draft2020_12;
        let declared = schema::generate(event, &settings().for_deserialize());
        let writes = schema::generate(event, &settings().for_serialize());
        let fresh = Fresh::new(&event.codec, &declared, &writes);
        let reads = match &fresh {
            Some(fresh) => open::opened(&declared, &event.codec, &fresh.keys),
            None => declared.clone(),
        };
        Self {
            event,
            path: path(info.aggregate_type, info.event_type, info.version.into()),
            declared,
            reads,
            writes,
            fresh,
        }
    }

    /// Whether the contract is among these files as it is. Format 1 opened no enum.
    pub fn is_in(&self, files: &BTreeMap<String, String>) -> bool {
        let has_samples = files.contains_key(&samples_path(&self.path));
        files.get(&self.path).is_some_and(|text| {
            *text == schema::text(self.document())
                || !has_samples && *text == schema::text(self.document_of(&self.declared))
        })
    }

    /// Where the event was among these files, which is elsewhere if it has been renamed.
    pub fn earlier_path(&self, files: &BTreeMap<String, String>) -> String {
        let info = &self.event.info;
        let mut paths = ([&info.event_type].into_iter().chain(info.aliases))
            .map(|name| path(info.aggregate_type, name, info.version.into()));
        (paths.find(|path| files.contains_key(path))).unwrap_or_else(|| self.path.clone())
    }

    /// `None` if no sample can be run through the type.
    pub fn as_type(&self) -> Option<Type<'_>> {
        let converters = self.event.converters.iter();
        Some(Type {
            codec: &self.event.codec,
            fresh: self.fresh.as_ref()?,
            tags: Tags::of(&self.declared),
            converters: converters.map(|&(a, b)| (a.into(), b.into())).collect(),
        })
    }

    /// Whether readers take this payload, as far as the schema says.
    pub fn allows(&self, payload: &Value) -> bool {
        fresh::allows(&self.reads, payload)
    }

    pub fn document(&self) -> Value {
        self.document_of(&self.reads)
    }

    fn document_of(&self, reads: &Value) -> Value {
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
        if self.writes != *reads {
            facts["writes"] = self.writes.clone();
        }
        let mut document = schema::marked(reads.clone());
        document["x-outbox"] = facts;
        document
    }
}

/// Whether a file's name is of the form `<aggregate>/<type>.v<N>.json`.
pub(super) fn is_contract(name: &str) -> bool {
    let version = name
        .strip_suffix(".json")
        .and_then(|it| it.rsplit_once(".v"));
    name.contains('/') && version.is_some_and(|(_, version)| version.parse::<u32>().is_ok())
}

pub(super) fn samples_path(contract: &str) -> String {
    format!("{}.samples.json", contract.trim_end_matches(".json"))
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
pub(super) fn file_name(name: &str) -> String {
    let encode = |(index, byte): (usize, u8)| {
        if byte.is_ascii_alphanumeric() || b"-_".contains(&byte) || (byte == b'.' && index > 0) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    name.bytes().enumerate().map(encode).collect()
}
