//! Compares two AsyncAPI documents, message by message.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::documents::{Documents, Read};
use super::event::{finding, whichever};
use super::messages::{Message, channels};
use super::pair::Document;
use super::rule::UNDECIDED;
use super::schema::Neighbours;
use super::text::quoted;
use super::{Comparison, Direction, Error, Finding};

pub(super) struct Api {
    label: String,
    pub documents: Documents,
}

type Listed<'a> = (String, Message<'a>);

/// Ways to tell that two messages of one topic are the same, surest first. A `name` may be the event's type.
const MATCHES: [fn(&Message<'_>, &Message<'_>) -> bool; 3] = [
    |old, new| old.id == new.id && old.all("name").next() == new.all("name").next(),
    |old, new| old.names.first() == new.names.first(),
    |old, new| {
        old.all("name").chain(new.all("name")).next().is_none()
            && old.all("payload").eq(new.all("payload"))
    },
];

impl Api {
    pub fn new(name: &str, label: String, document: &Value, read: Read<'_>) -> Self {
        Self {
            label,
            documents: Documents::of(vec![(name.into(), document.clone())], read),
        }
    }

    /// Each with its topic.
    fn messages(&self) -> Result<Vec<Listed<'_>>, Error> {
        let all = || {
            let mut all = Vec::new();
            for channel in channels(&self.documents, self.documents.get("0#")?)? {
                let topic = channel
                    .address
                    .clone()
                    .unwrap_or_else(|| channel.id.to_owned());
                all.extend(
                    channel
                        .messages(&self.documents)?
                        .into_iter()
                        .map(|message| (topic.clone(), message)),
                );
            }
            Ok(all)
        };
        all().map_err(|error: Error| Error::new(&self.label, error))
    }

    /// The schema of a part of the record, or else its format with all that the document says of it.
    fn schema(
        &self,
        message: &Message<'_>,
        part: &str,
    ) -> Result<Result<Value, (String, Option<Value>)>, Error> {
        let documents = &self.documents;
        if part == "key" {
            let bindings = message
                .all("bindings")
                .map(|bindings| documents.resolve(bindings))
                .collect::<Result<Vec<_>, _>>()?;
            return documents
                .bundle(&Vec::from_iter(
                    bindings
                        .iter()
                        .filter_map(|binding| binding["kafka"].get("key")),
                ))
                .map(Ok);
        }
        match message.schemas(documents, part)? {
            Ok(schemas) if part == "headers" => documents
                .bundle(&[&schemas[..], &[&json!({"type": "object"})]].concat())
                .map(Ok),
            Ok(schemas) => documents.bundle(&schemas).map(Ok),
            Err(format) => Ok(Err((
                format.to_owned(),
                documents.verbatim(message.all(part)),
            ))),
        }
    }
}

impl Comparison {
    /// A document that is missing has no messages.
    pub(super) fn apis(self, old: Option<&Api>, new: Option<&Api>) -> Result<Vec<Finding>, Error> {
        let (before, mut added) = (
            old.map(Api::messages).transpose()?,
            new.map(Api::messages).transpose()?.unwrap_or_default(),
        );
        let mut pairs = Vec::from_iter(before.into_iter().flatten().map(|old| (old, None)));
        for matches in MATCHES {
            for ((topic, old), new) in pairs.iter_mut().filter(|(_, new)| new.is_none()) {
                *new = added
                    .iter()
                    .position(|new| new.0 == *topic && matches(old, &new.1))
                    .map(|index| added.remove(index).1);
            }
        }
        let mut findings = Vec::new();
        for ((topic, message), later) in &pairs {
            let what = format!("message {} on {}", quoted(&message.id), quoted(topic));
            match (old, new.zip(later.as_ref())) {
                (Some(old), Some(new)) => {
                    for part in ["payload", "headers", "key"] {
                        findings.extend(self.part(
                            &format!("the {part} of {what}"),
                            part,
                            [(old, message), new],
                        )?);
                    }
                }
                _ => findings.push(self.removed(&what)),
            }
        }
        Ok(findings)
    }

    fn part(
        self,
        what: &str,
        part: &str,
        sides: [(&Api, &Message<'_>); 2],
    ) -> Result<Vec<Finding>, Error> {
        let label = |api: &Api| format!("{}: {what}", api.label);
        let [old, new] = sides.map(|(api, message)| {
            api.schema(message, part)
                .map_err(|error| Error::new(label(api), error))
        });
        let (old, new) = match (old?, new?) {
            (Ok(old), Ok(new)) => (old, new),
            (Err(old), Err(new)) if old == new && old.1.is_some() => return Ok(Vec::new()),
            (Err((format, _)), _) | (_, Err((format, _))) => {
                return Ok(vec![
                    self.not_compared(&format!("{what} is {}, and", quoted(&format))),
                ]);
            }
        };
        let none = Arc::new(Neighbours::new(Path::new(""), &BTreeMap::new(), self.draft));
        let [old, new] = [(&old, sides[0].0), (&new, sides[1].0)]
            .map(|(schema, api)| Document::new("", label(api), schema, Arc::clone(&none)));
        let named = |found: Finding| Finding {
            message: format!("{what}: {}", found.message),
            ..found
        };
        Ok(self
            .pair(Some(&old?), &new?)?
            .into_iter()
            .map(named)
            .collect())
    }

    pub(super) fn not_compared(self, what: &str) -> Finding {
        let message = format!(
            "{what} may have changed, but only JSON Schema is compared; check it by other means"
        );
        finding(
            UNDECIDED,
            whichever(self.direction, Direction::Backward),
            message,
        )
    }
}
