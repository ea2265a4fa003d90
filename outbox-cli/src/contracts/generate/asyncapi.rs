//! Finds the events in an AsyncAPI 3 document: one for each message of each channel.

use anyhow::{Context, Result, bail, ensure};
use heck::ToPascalCase;
use outbox_contracts::__private::wire_names as names;
use serde_json::Value;

use super::documents::Documents;
use super::event::Event;
use super::shape::{Shape, members};

pub fn events<'a>(
    documents: &'a Documents,
    address: &str,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Event<'a>>> {
    let root = documents.get(address)?;
    match text(&root["asyncapi"]) {
        Some(version) if version.starts_with('3') => {}
        Some(version) => bail!("is AsyncAPI {version}; convert it to 3 with `asyncapi convert`"),
        None => bail!(
            "is neither an AsyncAPI document nor an exported contract; name one, or an exported folder"
        ),
    }
    let mut events = Vec::new();
    for (id, channel) in members(&root["channels"]) {
        let channel = documents.resolve(channel)?;
        let topic = topic(documents, channel)?;
        if !is_wanted(topic.as_deref().unwrap_or_default()) {
            continue;
        }
        for (name, message) in members(&channel["messages"]) {
            let found = || {
                let topic = topic.as_deref().context(
                    "the channel has no `address`; give it the topic's name, or leave it out with --topic",
                )?;
                Message::new(documents, name, message)?.events(topic)
            };
            events.extend(found().with_context(|| format!("message `{name}` of channel `{id}`"))?);
        }
    }
    // The inbox deals with the placeholder itself.
    events.retain(|event| event.event_type != names::DISCARDED);
    Ok(events)
}

fn topic(documents: &Documents, channel: &Value) -> Result<Option<String>> {
    let kafka = &documents.resolve(&channel["bindings"])?["kafka"];
    let mut topic = text(&kafka["topic"]).or_else(|| text(&channel["address"]));
    for (name, parameter) in members(&channel["parameters"]) {
        if let Some(value) = text(&documents.resolve(parameter)?["default"]) {
            topic = topic.map(|topic| topic.replace(&format!("{{{name}}}"), &value));
        }
    }
    Ok(topic)
}

struct Message<'a> {
    documents: &'a Documents,
    /// What the document calls it, surest first.
    names: Vec<String>,
    /// The message and then its traits, in the order in which they take precedence.
    layers: Vec<&'a Value>,
}

impl<'a> Message<'a> {
    fn new(documents: &'a Documents, id: &str, entry: &'a Value) -> Result<Self> {
        let message = documents.resolve(entry)?;
        let mut layers = vec![message];
        for layer in message["traits"].as_array().into_iter().flatten().rev() {
            layers.push(documents.resolve(layer)?);
        }
        let component = entry["$ref"].as_str().and_then(|to| documents.name(to));
        let names = (layers.iter().filter_map(|layer| text(&layer["name"])))
            .chain(component)
            .chain([id.to_owned()])
            .collect();
        Ok(Self {
            documents,
            names,
            layers,
        })
    }

    fn all(&self, key: &str) -> impl Iterator<Item = &'a Value> {
        self.layers.iter().filter_map(move |layer| layer.get(key))
    }

    fn events(&self, topic: &str) -> Result<Vec<Event<'a>>> {
        let (value, headers) = (self.schemas("payload")?, self.schemas("headers")?);
        let headers = Shape::new(self.documents, &headers)?;
        let record = Shape::new(self.documents, &value)?;
        // A union of envelopes is several events, and any other union is one.
        let choices = record.choices()?;
        if choices.is_empty() || choices.iter().any(|choice| enclosed(choice).is_none()) {
            return Ok(vec![self.event(topic, [&record, &headers], value)?]);
        }
        let event = |choice| {
            self.event(
                topic,
                [choice, &headers],
                enclosed(choice).unwrap_or_default(),
            )
        };
        choices.iter().map(event).collect()
    }

    fn schemas(&self, key: &str) -> Result<Vec<&'a Value>> {
        let schema = |entry| {
            let found = self.documents.resolve(entry)?;
            let format = found["schemaFormat"].as_str();
            let is_readable = |format: &str| {
                ["asyncapi", "openapi", "application/schema+"]
                    .iter()
                    .any(|kind| format.contains(kind))
            };
            ensure!(
                format.is_none_or(is_readable),
                "the schema is {}, and only JSON Schema is read; leave the channel out with --topic",
                found["schemaFormat"]
            );
            Ok(found.get("schema").unwrap_or(entry))
        };
        self.all(key).map(schema).collect()
    }

    /// `record` is the shape of the record's value, and that of its headers.
    fn event(
        &self,
        topic: &str,
        record: [&Shape<'a>; 2],
        payload: Vec<&'a Value>,
    ) -> Result<Event<'a>> {
        // The values that the first of these fields or headers is limited to.
        let allowed = |fields: &[&str]| -> Result<Vec<String>> {
            for (shape, field) in record
                .iter()
                .flat_map(|shape| fields.iter().map(move |field| (shape, field)))
            {
                if let Some(values) = shape.property(field)?.values() {
                    return Ok(values.into_iter().filter_map(text).collect());
                }
            }
            Ok(Vec::new())
        };
        let only =
            |fields: &[&str]| allowed(fields).map(|mut all| all.pop().filter(|_| all.is_empty()));

        let mut type_fields = [&names::EVENT_TYPE[..], &["ce_type"]].concat();
        type_fields.extend(is_cloud_event(record[0]).then_some("type"));
        let (stem, topics_version) = match topic.rsplit_once(".v") {
            Some((stem, digits)) if digits.parse::<u64>().is_ok() => (stem, Some(digits)),
            _ => (topic, None),
        };
        let version = only(&[&names::EVENT_VERSION[..], &names::SCHEMA_VERSION].concat())?;
        let version = version.as_deref().or(topics_version).unwrap_or("1");
        let major = version.trim_start_matches(['v', 'V']).split('.').next();
        let topics_aggregate = match stem.split('.').collect::<Vec<_>>()[..] {
            [_, aggregate, _] => aggregate,
            _ => stem,
        };
        let shape = Shape::new(self.documents, &payload)?;
        let description = self.all("description").chain(self.all("summary")).next();
        Ok(Event {
            topic: topic.to_owned(),
            event_type: self.event_type(record[0], &allowed(&type_fields)?)?,
            version: (major.and_then(|major| major.parse().ok()))
                .with_context(|| format!("the version `{version}` is no number; correct it"))?,
            aggregate: only(&names::AGGREGATE_TYPE)?.unwrap_or_else(|| topics_aggregate.to_owned()),
            aliases: Vec::new(),
            sequenced: true,
            partition_key: self.key(&shape)?,
            aggregate_id: Vec::new(),
            description: description.and_then(Value::as_str).or(shape.description()),
            payload,
        })
    }

    fn event_type(&self, record: &Shape<'a>, allowed: &[String]) -> Result<String> {
        let mut names = record.branch.iter().chain(&self.names);
        let named = |name: &String| {
            let name = name.to_pascal_case();
            allowed.iter().find(|one| one.to_pascal_case() == name)
        };
        let found = match allowed {
            [] => names.next(),
            [only] => Some(only),
            _ => names.find_map(named),
        };
        found.cloned().context(
            "the message may have several event types, and is named after none; give it its type as its `name`",
        )
    }

    /// AsyncAPI gives the key's type, and leaves it to words which field it comes from.
    fn key(&self, payload: &Shape<'a>) -> Result<Vec<String>> {
        for bindings in self.all("bindings") {
            let key = &self.documents.resolve(bindings)?["kafka"]["key"];
            let Some(words) = Shape::new(self.documents, &[key])?.description() else {
                continue;
            };
            let words = words.trim().trim_end_matches('.');
            // As the export writes it.
            if let Some(fields) = words.strip_prefix("Made from: ") {
                return Ok(fields.split(", ").map(str::to_owned).collect());
            }
            let quoted: Vec<_> = words.split('`').skip(1).step_by(2).collect();
            let field = if let [field] = quoted[..] {
                field
            } else {
                words
            };
            if payload.properties().contains_key(field) {
                return Ok(vec![field.to_owned()]);
            }
        }
        Ok(Vec::new())
    }
}

/// The payload's schemas, if the record is an envelope around it.
fn enclosed<'a>(record: &Shape<'a>) -> Option<Vec<&'a Value>> {
    let mut fields = record.properties();
    if is_cloud_event(record) {
        return fields.remove("data");
    }
    let has_type = names::EVENT_TYPE
        .iter()
        .any(|name| fields.contains_key(name));
    fields.remove(names::PAYLOAD[0]).filter(|_| has_type)
}

fn is_cloud_event(record: &Shape<'_>) -> bool {
    record.properties().contains_key("specversion")
}

/// YAML makes a number of `3.0`.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
