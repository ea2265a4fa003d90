//! Finds the messages of an AsyncAPI document, of version 2 or 3.

use std::ptr;

use serde_json::Value;

use super::Error;
use super::documents::Documents;

/// A union of messages within a union, this many in all.
const MOST_MESSAGES: usize = 10_000;

/// A channel of the document.
pub struct Channel<'a> {
    /// Its key in the document.
    pub id: &'a str,
    /// The topic, with the parameters that have only one value filled in.
    pub address: Option<String>,
    value: &'a Value,
    is_version_2: bool,
}

/// A message of a channel.
pub struct Message<'a> {
    /// Its key in the channel, or else its first name.
    pub id: String,
    /// What the document calls it, surest first.
    pub names: Vec<String>,
    /// The message and its traits, in the order in which they take precedence.
    pub layers: Vec<&'a Value>,
}

/// Every channel of the document.
pub fn channels<'a>(documents: &'a Documents, root: &'a Value) -> Result<Vec<Channel<'a>>, Error> {
    let version = text(&root["asyncapi"]).unwrap_or_default();
    if !version.starts_with(['2', '3']) {
        return Err(Error::of(format!(
            "is AsyncAPI {version}; convert it to 3 with `asyncapi convert`"
        )));
    }
    let is_version_2 = version.starts_with('2');
    let channel = |(id, entry): (&'a String, &'a Value)| {
        let value = documents.resolve(entry)?;
        let kafka = &documents.resolve(&value["bindings"])?["kafka"];
        let mut address = text(&kafka["topic"])
            .or(text(&value["address"]))
            .or(is_version_2.then(|| id.clone()));
        for (name, parameter) in members(&value["parameters"]) {
            let parameter = documents.resolve(parameter)?;
            let schema = documents.resolve(parameter.get("schema").unwrap_or(parameter))?;
            let only = schema["enum"]
                .as_array()
                .filter(|values| values.len() == 1)
                .map(|values| &values[0]);
            if let Some(value) = [&schema["default"], &schema["const"]]
                .into_iter()
                .chain(only)
                .find_map(text)
            {
                address = address.map(|address| address.replace(&format!("{{{name}}}"), &value));
            }
        }
        Ok(Channel {
            id,
            address,
            value,
            is_version_2,
        })
    };
    members(documents.resolve(&root["channels"])?)
        .map(channel)
        .collect()
}

impl<'a> Channel<'a> {
    /// Each once, however often it is listed.
    pub fn messages(&self, documents: &'a Documents) -> Result<Vec<Message<'a>>, Error> {
        let mut entries = Vec::from_iter(
            members(&self.value["messages"]).map(|(id, entry)| (Some(id.clone()), entry)),
        );
        let operations = [&self.value["subscribe"], &self.value["publish"]];
        entries.extend(
            operations
                .iter()
                .filter_map(|operation| Some((None, operation.get("message")?))),
        );
        let (mut messages, mut seen, mut next) = (Vec::new(), Vec::<&Value>::new(), 0);
        while let Some((id, entry)) = entries.get(next).cloned() {
            let message = documents.resolve(entry)?;
            next += 1;
            if next > MOST_MESSAGES {
                return Err(Error::of(format!(
                    "has more than {MOST_MESSAGES} messages in a channel; split it"
                )));
            } else if seen.iter().any(|other| {
                ptr::eq(*other, message) || id.is_none() && *other == message && entry == message
            }) {
                continue;
            }
            seen.push(message);
            if let Some(choices) = message["oneOf"].as_array() {
                entries.extend(choices.iter().map(|choice| (None, choice)));
                continue;
            }
            let traits = message["traits"].as_array().into_iter().flatten().rev();
            let mut layers = traits
                .map(|layer| documents.resolve(layer))
                .collect::<Result<Vec<_>, _>>()?;
            layers.insert(if self.is_version_2 { layers.len() } else { 0 }, message);
            let component = |value: &Value| documents.name(value["$ref"].as_str()?);
            let of_version_2 = [
                text(&message["messageId"]),
                component(&message["payload"]),
                text(&message["title"]),
            ];
            let names = layers
                .iter()
                .filter_map(|layer| text(&layer["name"]))
                .chain(component(entry))
                .chain(id.clone());
            let names = names.chain(
                of_version_2
                    .into_iter()
                    .flatten()
                    .filter(|_| self.is_version_2),
            );
            let names = Vec::from_iter(names.chain(id.is_none().then(|| self.id.to_owned())));
            messages.push(Message {
                id: id.or(component(entry)).unwrap_or_else(|| names[0].clone()),
                names,
                layers,
            });
        }
        Ok(messages)
    }
}

impl<'a> Message<'a> {
    /// What the message and its traits have under this key.
    pub fn all(&self, key: &str) -> impl Iterator<Item = &'a Value> {
        self.layers.iter().filter_map(move |layer| layer.get(key))
    }

    /// The schemas of its `payload` or `headers`, or else their format if that is not JSON Schema.
    pub fn schemas(
        &self,
        documents: &'a Documents,
        key: &str,
    ) -> Result<Result<Vec<&'a Value>, &'a str>, Error> {
        let is_foreign = |format: &&str| {
            !["asyncapi", "openapi", "application/schema+"]
                .iter()
                .any(|kind| format.contains(kind))
        };
        let mut schemas = Vec::new();
        let own = self.all("schemaFormat").next().filter(|_| key == "payload");
        if let Some(format) = own.and_then(Value::as_str).filter(is_foreign) {
            return Ok(Err(format));
        }
        for entry in self.all(key) {
            let found = documents.resolve(entry)?;
            match found["schemaFormat"].as_str().filter(is_foreign) {
                Some(format) => return Ok(Err(format)),
                None => schemas.push(found.get("schema").unwrap_or(entry)),
            }
        }
        Ok(Ok(schemas))
    }
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// YAML makes a number of `3.0`.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
