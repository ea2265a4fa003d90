//! Compares two sets of documents: which are schemas, and which is a version of which.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use jsonschema::Draft;
use serde_json::Value;

use super::event::Event;
use super::pair::Document;
use super::schema::Neighbours;
use super::{Comparison, Error, Finding, accepted};

/// Documents by relative path, and what errors call the folder that they came from.
pub(super) struct Set<'a> {
    pub label: &'a str,
    pub documents: &'a BTreeMap<String, Value>,
}

impl<'a> Set<'a> {
    pub fn label_of(&self, name: &str) -> String {
        Path::new(self.label).join(name).display().to_string()
    }

    /// What was a schema on one side is one on the other, however odd it looks there.
    fn schemas(&self, other: &Self) -> Result<Vec<Document<'a>>, Error> {
        let neighbours = Arc::new(Neighbours::new(self.documents));
        let documents = self.documents.iter();
        documents
            .filter(|(name, value)| {
                is_schema(value) || other.documents.get(*name).is_some_and(is_schema)
            })
            .map(|(name, value)| {
                Document::new(name, self.label_of(name), value, Arc::clone(&neighbours))
            })
            .collect()
    }
}

/// Tells a schema from the other JSON that a folder may hold, such as AsyncAPI or sample payloads.
pub(super) fn is_schema(document: &Value) -> bool {
    const TYPES: [&str; 7] = [
        "object", "array", "string", "number", "integer", "boolean", "null",
    ];
    const TELLING: [&str; 10] = [
        "x-outbox",
        "$ref",
        "$defs",
        "definitions",
        "properties",
        "allOf",
        "anyOf",
        "oneOf",
        "enum",
        "const",
    ];
    let Some(members) = document.as_object() else {
        return document.is_boolean();
    };
    let text = |key| members.get(key).and_then(Value::as_str).unwrap_or_default();
    let is_api = ["asyncapi", "openapi", "swagger"]
        .iter()
        .any(|&key| members.contains_key(key));
    !is_api
        && (text("$schema").contains("json-schema.org")
            || TYPES.contains(&text("type"))
            || document["type"].is_array()
            || TELLING.iter().any(|&key| members.contains_key(key))
            || members
                .keys()
                .all(|key| Draft::Draft202012.is_known_keyword(key) && key != "$schema"))
}

/// Ways to tell that two documents are one contract, surest first.
const MATCHES: [fn(&Document<'_>, &Document<'_>) -> bool; 6] = [
    |old, new| {
        old.name == new.name && same_event(old, new, |old, new| old.event_type == new.event_type)
    },
    |old, new| {
        same_event(old, new, |old, new| {
            old.event_type == new.event_type && old.topic == new.topic
        })
    },
    |old, new| {
        same_event(old, new, |old, new| {
            new.reads(&old.event_type) && old.topic == new.topic
        })
    },
    |old, new| {
        same_event(old, new, |old, new| {
            new.reads(&old.event_type) && old.aggregate_type == new.aggregate_type
        })
    },
    |old, new| same_event(old, new, |old, new| new.reads(&old.event_type)),
    |old, new| old.name == new.name,
];

fn same_event(old: &Document<'_>, new: &Document<'_>, test: fn(&Event, &Event) -> bool) -> bool {
    let events = old.event.as_ref().zip(new.event.as_ref());
    events.is_some_and(|(old, new)| old.version == new.version && test(old, new))
}

impl Comparison {
    pub(super) fn set(self, old: &Set<'_>, new: &Set<'_>) -> Result<Vec<Finding>, Error> {
        let mut added = new.schemas(old)?;
        let mut pairs: Vec<_> = old
            .schemas(new)?
            .into_iter()
            .map(|old| (old, None))
            .collect();
        for matches in MATCHES {
            for (old, new) in pairs.iter_mut().filter(|(_, new)| new.is_none()) {
                *new = added
                    .iter()
                    .position(|new| matches(old, new))
                    .map(|index| added.remove(index));
            }
        }
        let mut findings = Vec::new();
        let mut add = |name: &str, found: Vec<Finding>| {
            let named = |finding: Finding| Finding {
                message: format!("{name}: {}", finding.message),
                ..finding
            };
            findings.extend(found.into_iter().map(named));
        };
        for (old, new) in &pairs {
            if let Some(new) = new {
                add(new.name, self.pair(Some(old), new)?);
            } else {
                old.check()?;
                let what = old
                    .event
                    .as_ref()
                    .map_or_else(|| "the schema".to_owned(), Event::describe);
                add(old.name, vec![self.removed(&what)]);
            }
        }
        for new in &added {
            add(new.name, self.pair(None, new)?);
        }
        findings.retain(|finding| !accepted::is_between(finding, [old.documents, new.documents]));
        Ok(findings)
    }
}
