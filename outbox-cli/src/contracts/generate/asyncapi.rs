//! Finds the events in an AsyncAPI document, or in a bare schema: one for each type that a message can have.

use anyhow::{Context, Result, anyhow, bail, ensure};
use heck::ToPascalCase;
use outbox_contracts::__private::wire_names as names;
use outbox_contracts::Topic;
use outbox_contracts::compare::messages::{Message, channels, text};
use outbox_contracts::compare::{Documents, objection};
use serde_json::Value;

use super::event::Event;
use super::shape::Shape;
use crate::target::pair;

/// What a document leaves open.
#[derive(clap::Args)]
pub struct Choices {
    /// Take only the events on this topic; may be repeated. For a bare schema, its topic
    #[arg(long = "topic", value_name = "TOPIC")]
    pub topics: Vec<String>,
    /// The topic of a channel whose address is missing, or is none of Kafka's; may be repeated
    #[arg(long = "address", value_name = "CHANNEL=TOPIC", value_parser = pair)]
    addresses: Vec<(String, String)>,
    /// The value of a {parameter} in addresses; may be repeated
    #[arg(long = "parameter", value_name = "NAME=VALUE", value_parser = pair)]
    parameters: Vec<(String, String)>,
    /// The type that a message's records have; may be repeated
    #[arg(long = "event-type", value_name = "MESSAGE=TYPE", value_parser = pair)]
    types: Vec<(String, String)>,
}

impl Choices {
    pub fn is_wanted(&self, topic: &str) -> bool {
        self.topics.is_empty() || self.topics.iter().any(|one| one == topic)
    }
}

pub fn events<'a>(
    documents: &'a Documents,
    address: &str,
    choices: &Choices,
) -> Result<Vec<Event<'a>>> {
    let root = documents.get(address)?;
    if root.get("asyncapi").is_none() {
        ensure!(
            objection(root, root).is_none(),
            "is neither an AsyncAPI document nor a JSON Schema; name one, or an exported folder"
        );
        let [topic] = &choices.topics[..] else {
            bail!("is a bare JSON Schema, which names no topic; give one with --topic");
        };
        let names = Vec::from_iter(
            text(&root["title"])
                .into_iter()
                .chain(documents.name(address)),
        );
        let message = Message {
            id: String::new(),
            names,
            layers: Vec::new(),
        };
        return Reader {
            documents,
            message,
            choices,
        }
        .events(topic, vec![root], &[]);
    }
    let (mut events, mut open) = (Vec::new(), Vec::new());
    for channel in channels(documents, root)? {
        let (id, given) = (
            channel.id,
            choices.addresses.iter().find(|(id, _)| id == channel.id),
        );
        let fill = |topic: String, (name, value): &(String, String)| {
            topic.replace(&format!("{{{name}}}"), value)
        };
        let topic = given
            .map(|(_, topic)| topic.clone())
            .or(channel.address.clone())
            .map(|topic| choices.parameters.iter().fold(topic, fill));
        if !choices.is_wanted(topic.as_deref().unwrap_or_default()) {
            continue;
        }
        let messages = channel
            .messages(documents)
            .with_context(|| format!("channel `{id}`"))?;
        let topic = match topic.map(|topic| (Topic::check(&topic), topic)) {
            _ if messages.is_empty() => continue,
            Some((Ok(()), topic)) => topic,
            unfit => {
                open.push(match unfit {
                    Some((Err(error), topic)) => {
                        let parameter = topic
                            .split(['{', '}'])
                            .nth(1)
                            .map(|name| format!("--parameter {name}=VALUE or "));
                        format!(
                            "channel `{id}`: {error}; give {}--address {id}=TOPIC",
                            parameter.unwrap_or_default()
                        )
                    }
                    _ => format!("channel `{id}` has no `address`; give --address {id}=TOPIC"),
                });
                continue;
            }
        };
        for message in messages {
            let context = format!("message `{}` of channel `{id}`", message.id);
            let [value, headers] = ["payload", "headers"].map(|part| {
                let foreign = |format| anyhow!("the schema is {format:?}, and only JSON Schema is read; leave the channel out with --topic");
                message.schemas(documents, part)?.map_err(foreign)
            });
            let found = || {
                Reader {
                    documents,
                    message,
                    choices,
                }
                .events(&topic, value?, &headers?)
            };
            events.extend(found().context(context)?);
        }
    }
    ensure!(
        open.is_empty(),
        "{}. Or leave such a channel out with --topic",
        open.join(". Also, ")
    );
    // The inbox deals with the placeholder itself.
    events.retain(|event| event.event_type != names::DISCARDED);
    Ok(events)
}

struct Reader<'a, 'c> {
    documents: &'a Documents,
    message: Message<'a>,
    choices: &'c Choices,
}

impl<'a> Reader<'a, '_> {
    fn events(
        &self,
        topic: &str,
        value: Vec<&'a Value>,
        headers: &[&'a Value],
    ) -> Result<Vec<Event<'a>>> {
        let headers = Shape::new(self.documents, headers)?;
        let record = Shape::new(self.documents, &value)?;
        // A union of envelopes is several events, and so is one of records that each name their type. Any other is one.
        let choices = record.choices()?;
        let is_typed = |choice: &Shape<'a>| {
            names::EVENT_TYPE.iter().any(|name| {
                choice
                    .property(name)
                    .is_ok_and(|field| field.values().is_some())
            })
        };
        if choices.is_empty()
            || !choices
                .iter()
                .all(|choice| enclosed(choice).is_some() || choices.len() > 1 && is_typed(choice))
        {
            return self.event(topic, [&record, &headers], value);
        }
        let event = |choice| {
            self.event(
                topic,
                [choice, &headers],
                enclosed(choice).unwrap_or_else(|| choice.schemas()),
            )
        };
        Ok(choices
            .iter()
            .map(event)
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    /// `record` is the shape of the record's value, and that of its headers.
    fn event(
        &self,
        topic: &str,
        record: [&Shape<'a>; 2],
        payload: Vec<&'a Value>,
    ) -> Result<Vec<Event<'a>>> {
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
        let description = self
            .message
            .all("description")
            .chain(self.message.all("summary"))
            .next();
        let event = Event {
            topic: topic.to_owned(),
            event_type: String::new(),
            version: (major.and_then(|major| major.parse().ok()))
                .with_context(|| format!("the version `{version}` is no number; correct it"))?,
            aggregate: only(&names::AGGREGATE_TYPE)?.unwrap_or_else(|| topics_aggregate.to_owned()),
            aliases: Vec::new(),
            sequenced: true,
            partition_key: self.key(&shape)?,
            aggregate_id: Vec::new(),
            description: description.and_then(Value::as_str).or(shape.description()),
            payload,
        };
        let types = self
            .event_types(record[0], allowed(&type_fields)?)
            .into_iter();
        Ok(types
            .map(|event_type| Event {
                event_type,
                ..event.clone()
            })
            .collect())
    }

    /// Of several types that it may have, a message has the one that it is named after, or else all.
    fn event_types(&self, record: &Shape<'a>, allowed: Vec<String>) -> Vec<String> {
        let names = || record.branch.iter().chain(&self.message.names);
        let given = self.choices.types.iter().filter(|(message, _)| {
            names()
                .chain([&self.message.id])
                .any(|name| name == message)
        });
        let given = Vec::from_iter(given.map(|(_, event_type)| event_type.clone()));
        let named = |name: &String| {
            allowed
                .iter()
                .find(|one| one.to_pascal_case() == name.to_pascal_case())
        };
        match names()
            .find_map(named)
            .or(names().next().filter(|_| allowed.is_empty()))
        {
            _ if !given.is_empty() => given,
            Some(only) => vec![only.clone()],
            None => allowed,
        }
    }

    /// AsyncAPI gives the key's type, and leaves it to words which field it comes from.
    fn key(&self, payload: &Shape<'a>) -> Result<Vec<String>> {
        for bindings in self.message.all("bindings") {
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
