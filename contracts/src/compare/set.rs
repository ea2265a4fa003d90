//! Compares two sets of documents, and finds which is a version of which.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::detect::is_schema;
use super::event::Event;
use super::pair::Document;
use super::schema::Neighbours;
use super::{Comparison, Error, Finding, accepted};

/// Documents by relative path, and what errors call the folder that they came from.
pub(super) struct Set<'a> {
    pub label: &'a str,
    pub documents: &'a BTreeMap<String, Value>,
    pub neighbours: Arc<Neighbours>,
}

impl<'a> Set<'a> {
    pub fn label_of(&self, name: &str) -> String {
        Path::new(self.label).join(name).display().to_string()
    }

    /// What was a schema on one side is one on the other, however odd it looks there.
    fn schemas(&self, other: &Self) -> Result<Vec<Document<'a>>, Error> {
        let documents = self.documents.iter();
        documents
            .filter(|(name, value)| {
                is_schema(value) || other.documents.get(*name).is_some_and(is_schema)
            })
            .map(|(name, value)| {
                Document::new(
                    name,
                    self.label_of(name),
                    value,
                    Arc::clone(&self.neighbours),
                )
            })
            .collect()
    }
}

/// Ways to tell that two documents are one contract, surest first.
const MATCHES: [fn(&Document<'_>, &Document<'_>) -> bool; 7] = [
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
    // The same schema, rewritten from JSON to YAML or back.
    |old, new| Path::new(old.name).with_extension("") == Path::new(new.name).with_extension(""),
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
                document: Some(name.to_owned()),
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
