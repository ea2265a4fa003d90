//! Compares two sets of documents, and finds which is a version of which.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::asyncapi::Api;
use super::detect::{is_asyncapi, is_derived, is_foreign, is_schema};
use super::documents::Read;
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
    fn schemas(&self, other: &Self, apis: &Apis<'_>) -> Result<Vec<Document<'a>>, Error> {
        let documents = self.documents.iter();
        documents
            .filter(|(name, value)| {
                // A file of messages or components is compared where a document refers to it.
                let is_only_parts = ["payload", "components"]
                    .iter()
                    .any(|key| value.get(key).is_some())
                    && is_part(apis, name);
                !is_only_parts
                    && (is_schema(value) || other.documents.get(*name).is_some_and(is_schema))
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

/// The AsyncAPI documents of one side, by their paths without the ending.
type Apis<'a> = BTreeMap<PathBuf, (&'a str, Api)>;

fn apis<'a>((set, read): (&Set<'a>, Read<'_>)) -> Apis<'a> {
    let has_contracts = set
        .documents
        .values()
        .any(|document| document.get("x-outbox").is_some());
    let own = set
        .documents
        .iter()
        .filter(|(_, document)| is_asyncapi(document) && !(has_contracts && is_derived(document)));
    let mut apis = Apis::new();
    for (name, document) in own {
        let stem = Some(Path::new(name).with_extension("")).filter(|stem| !apis.contains_key(stem));
        apis.insert(
            stem.unwrap_or_else(|| name.into()),
            (&**name, Api::new(name, set.label_of(name), document, read)),
        );
    }
    apis
}

fn is_part(apis: &Apis<'_>, name: &str) -> bool {
    apis.values()
        .any(|(_, api)| api.documents.has(Path::new(name)))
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
    pub(super) fn set(self, sides: [(&Set<'_>, Read<'_>); 2]) -> Result<Vec<Finding>, Error> {
        let ([(old, _), (new, _)], [old_apis, new_apis]) = (sides, sides.map(apis));
        let mut added = new.schemas(old, &new_apis)?;
        let mut pairs: Vec<_> = old
            .schemas(new, &old_apis)?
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
        for (stem, (name, api)) in &old_apis {
            let later = new_apis.get(stem);
            add(
                later.map_or(name, |later| later.0),
                self.apis(Some(api), later.map(|later| &later.1))?,
            );
        }
        for (name, document) in old.documents {
            let is_compared = pairs.iter().any(|(old, _)| old.name == name)
                || is_part(&old_apis, name)
                || is_derived(document);
            if !is_compared
                && name != accepted::FILE
                && new
                    .documents
                    .get(name)
                    .map_or(is_foreign(document), |later| later != document)
            {
                add(name, vec![self.not_compared("the file")]);
            }
        }
        findings.retain(|finding| !accepted::is_between(finding, [old.documents, new.documents]));
        Ok(findings)
    }
}
