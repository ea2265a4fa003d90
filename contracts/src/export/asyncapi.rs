//! The AsyncAPI 3 document: a channel for each topic and a message for each event.

use serde_json::{Map, Value, json};

use super::contract::file_name;
use super::published::Published;
use super::service::{Named, Workspace};
use super::wire::Wire;
use super::{MARKER, portable};
use crate::__private::wire_names::{AGGREGATE_TYPE, DISCARDED, EVENT_TYPE, EVENT_VERSION, PAYLOAD};

const KAFKA_BINDINGS: &str = "0.5.0";

#[derive(Default)]
struct Parts {
    channels: Map<String, Value>,
    operations: Map<String, Value>,
    messages: Map<String, Value>,
    schemas: Map<String, Value>,
}

/// A look of records, and the ending of its components' names.
type Look<'a> = (&'a Wire, String);

pub(super) fn document(workspace: &Workspace) -> Value {
    let mut parts = Parts::default();
    let wires = workspace.wires();
    let look = |wire: &Wire| match wires.iter().position(|it| *it == wire).unwrap_or(0) {
        0 => (wires[0], String::new()),
        index => (wires[index], (index + 1).to_string()),
    };
    for wire in &wires {
        parts.add_look(&look(wire));
    }
    // The messages of each event: its own, and the placeholder that may stand in for it.
    let mut known = Vec::new();
    for event in &workspace.events {
        let senders = workspace.who(|it| &it.sends, event);
        let look = look(senders.first().map_or(wires[0], |it| &it.wire));
        known.push((
            event,
            [
                parts.add_event(event, &look),
                format!("{DISCARDED}{}", look.1),
            ],
        ));
    }
    for service in &workspace.services {
        let name = (workspace.services.len() > 1).then_some(service.name.as_str());
        for (action, events) in [("send", &service.sends), ("receive", &service.receives)] {
            for named in events {
                let ids = match known.iter().find(|(event, _)| named.is(event)) {
                    Some((_, ids)) => ids.to_vec(),
                    None => vec![parts.add_unknown(named)],
                };
                for id in ids {
                    parts.add_operation(name, action, &named.topic, &id);
                }
            }
        }
    }
    json!({
        "asyncapi": "3.0.0",
        "x-generated": MARKER,
        // Each event has its own version. The package's would make this file stale on every release.
        "info": {"title": workspace.title(), "version": "1"},
        "defaultContentType": "application/json",
        "channels": parts.channels,
        "operations": parts.operations,
        "components": {"messages": parts.messages, "schemas": parts.schemas},
    })
}

impl Parts {
    fn add_look(&mut self, look: &Look<'_>) {
        let (wire, ending) = look;
        let envelope = wire.has_envelope().then(|| ("Envelope", wire.envelope()));
        for (name, schema) in envelope.into_iter().chain([("Headers", wire.headers())]) {
            let id = format!("{name}{ending}");
            self.schemas
                .insert(id.clone(), portable::schema(&schema, &id, &id));
        }
        let mut placeholder = message(look, DISCARDED, 1, json!({"type": "null"}), None);
        placeholder["description"] =
            "Stands in for an event that an operator discarded, and keeps its place in the order."
                .into();
        self.messages
            .insert(format!("{DISCARDED}{ending}"), placeholder);
    }

    fn add_event(&mut self, event: &Published, look: &Look<'_>) -> String {
        let mut id = component_name(&event.path.trim_end_matches(".json").replace('/', "."));
        while self.messages.contains_key(&id) {
            id.push('_');
        }
        let payload = component("schemas", &id);
        let mut message = message(look, &event.event_type, event.version, payload, Some(event));
        let key = format!("Made from: {}.", event.partition_key.join(", "));
        message["bindings"] = json!({"kafka": {
            "key": {"type": "string", "description": key},
            "bindingVersion": KAFKA_BINDINGS,
        }});
        if let Some(description) = event.writes.get("description") {
            message["description"] = description.clone();
        }
        self.messages.insert(id.clone(), message);
        let schema = portable::schema(&event.writes, &id, &event.event_type);
        self.schemas.insert(id.clone(), schema);
        id
    }

    /// An event whose contract is not in this folder.
    fn add_unknown(
        &mut self,
        Named {
            topic,
            event_type,
            version,
            ..
        }: &Named,
    ) -> String {
        let id = component_name(&format!("{topic}.{}.v{version}", file_name(event_type)));
        let message = json!({"name": event_type, "title": format!("{event_type} v{version}")});
        self.messages.entry(&id).or_insert(message);
        id
    }

    /// `service` is named where the document has several.
    fn add_operation(&mut self, service: Option<&str>, action: &str, topic: &str, id: &str) {
        let channel = self.channels.entry(topic).or_insert_with(|| {
            json!({
                "address": topic,
                "bindings": {"kafka": {"topic": topic, "bindingVersion": KAFKA_BINDINGS}},
            })
        });
        channel["messages"][id] = component("messages", id);

        let prefix = service.map(|it| component_name(&file_name(it)) + ".");
        let name = format!("{}{action}.{topic}", prefix.unwrap_or_default());
        let channel = json!({"$ref": format!("#/channels/{topic}")});
        let empty = json!({"action": action, "channel": channel, "messages": []});
        let operation = self.operations.entry(name).or_insert(empty);
        if let Some(service) = service {
            operation["tags"] = json!([{ "name": service }]);
        }
        let message = json!({"$ref": format!("#/channels/{topic}/messages/{id}")});
        if let Value::Array(messages) = &mut operation["messages"]
            && !messages.contains(&message)
        {
            messages.push(message);
        }
    }
}

/// A component's name may hold only letters, digits, `.`, `-` and `_`.
fn component_name(file_name: &str) -> String {
    file_name.replace('%', "_")
}

fn component(kind: &str, id: &str) -> Value {
    json!({"$ref": format!("#/components/{kind}/{id}")})
}

fn message(
    look: &Look<'_>,
    name: &str,
    version: u32,
    mut value: Value,
    event: Option<&Published>,
) -> Value {
    let (wire, ending) = look;
    if wire.has_envelope() {
        let title = format!("{name} v{version} record");
        let mut own = json!({"type": "object", "properties": {
            wire.spell(EVENT_TYPE): {"const": name},
            wire.spell(EVENT_VERSION): {"type": "integer", "const": version},
        }});
        if let Some(event) = event {
            own["properties"][wire.spell(AGGREGATE_TYPE)] = json!({"const": event.aggregate_type});
            if let Some(required) = wire.fields.get("required") {
                own["required"] = required.clone();
            }
        }
        portable::entitle(&mut own, &title);
        own["properties"][wire.spell(PAYLOAD)] = value;
        let envelope = component("schemas", &format!("Envelope{ending}"));
        value = json!({"title": title, "allOf": [envelope, own]});
    }
    json!({
        "name": name,
        "title": format!("{name} v{version}"),
        "headers": component("schemas", &format!("Headers{ending}")),
        "payload": value,
    })
}
