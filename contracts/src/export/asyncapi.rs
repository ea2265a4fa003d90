//! The AsyncAPI 3 document: a channel for each topic and a message for each event.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::contract::Contract;
use super::{MARKER, schema};

const KAFKA_BINDINGS: &str = "0.5.0";

pub(super) fn document(title: &str, contracts: &[Contract]) -> Value {
    let (mut channels, mut operations) = (Map::new(), Map::new());
    let (mut messages, mut schemas) = (Map::new(), Map::new());
    schemas.insert("Envelope".to_owned(), embedded(schema::envelope()));
    schemas.insert("Headers".to_owned(), headers());

    for contract in contracts {
        let id = message_id(contract, &messages);
        let topic = contract.event.info.topic.as_str();
        let channel = channels.entry(topic).or_insert_with(|| {
            json!({
                "address": topic,
                "bindings": {"kafka": {"topic": topic, "bindingVersion": KAFKA_BINDINGS}},
            })
        });
        channel["messages"][&id] = json!({"$ref": format!("#/components/messages/{id}")});
        operations.insert(
            format!("send.{topic}"),
            json!({"action": "send", "channel": {"$ref": format!("#/channels/{topic}")}}),
        );
        messages.insert(id.clone(), message(contract, &id));
        schemas.insert(id.clone(), payload(contract, &id));
    }
    json!({
        "asyncapi": "3.0.0",
        "x-generated": MARKER,
        // Each event has its own version. The package's would make this file stale on every release.
        "info": {"title": title, "version": "1"},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
        "components": {"messages": messages, "schemas": schemas},
    })
}

/// A component's name may hold only letters, digits, `.`, `-` and `_`.
fn message_id(contract: &Contract, taken: &Map<String, Value>) -> String {
    let stem = contract.path.trim_end_matches(".json");
    let mut id = stem.replace('/', ".").replace('%', "_");
    while taken.contains_key(&id) {
        id.push('_');
    }
    id
}

fn message(contract: &Contract, id: &str) -> Value {
    let info = &contract.event.info;
    let key = format!("Made from: {}.", contract.event.partition_key.join(", "));
    let mut message = json!({
        "name": info.event_type,
        "title": format!("{} v{}", info.event_type, info.version),
        "headers": {"$ref": "#/components/schemas/Headers"},
        "payload": {"allOf": [
            {"$ref": "#/components/schemas/Envelope"},
            {"type": "object", "properties": {
                "eventType": {"const": info.event_type},
                "eventVersion": {"const": info.version},
                "aggregateType": {"const": info.aggregate_type},
                "payload": {"$ref": format!("#/components/schemas/{id}")},
            }},
        ]},
        "bindings": {"kafka": {
            "key": {"type": "string", "description": key},
            "bindingVersion": KAFKA_BINDINGS,
        }},
    });
    if let Some(description) = contract.writes.get("description") {
        message["description"] = description.clone();
    }
    message
}

/// AsyncAPI's schemas are draft-07, and a reference in one starts from the document's root.
fn payload(contract: &Contract, id: &str) -> Value {
    let home = format!("#/components/schemas/{id}");
    let rebase = move |schema: &mut Schema| {
        if let Some(Value::String(reference)) = schema.get_mut("$ref")
            && let Some(rest) = reference.strip_prefix('#')
        {
            *reference = format!("{home}{rest}");
        }
    };
    let settings = SchemaSettings::draft07()
        .for_serialize()
        .with_transform(schemars::transform::RecursiveTransform(rebase));
    embedded(schema::generate(contract.event, &settings))
}

fn embedded(mut schema: Value) -> Value {
    if let Some(keywords) = schema.as_object_mut() {
        keywords.remove("$schema");
    }
    schema
}

fn headers() -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    json!({
        "type": "object",
        "properties": {
            "eventId": text("The envelope's eventId."),
            "eventType": text("The envelope's eventType."),
            "traceparent": text("W3C trace context, when it is known."),
            "tracestate": text("W3C trace state, when it is known."),
        },
        "required": ["eventId", "eventType"],
    })
}
