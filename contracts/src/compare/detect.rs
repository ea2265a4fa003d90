//! Tells a schema from other JSON, such as AsyncAPI or a payload.
//!
//! JSON Schema ignores the keywords that it does not know. So nearly any object is a valid schema
//! that accepts everything, and two of them would be compatible.

use jsonschema::Draft;
use serde_json::Value;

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

/// Keywords that say nothing of a value, and that a payload may as well have as fields.
const NOTES: [&str; 5] = ["title", "description", "default", "deprecated", "examples"];

pub(super) fn is_schema(document: &Value) -> bool {
    let Some(members) = document.as_object() else {
        return document.is_boolean();
    };
    let text = |key| members.get(key).and_then(Value::as_str).unwrap_or_default();
    let is_keyword = |(key, value): (&String, &Value)| match (key.as_str(), value) {
        // Many a payload has `items` too.
        ("items", Value::Array(items)) => items.iter().all(is_schema),
        ("$schema", _) => members.len() > 1,
        (key, _) => {
            NOTES.contains(&key)
                || Draft::Draft202012.is_known_keyword(key)
                || ["$comment", "readOnly", "writeOnly"].contains(&key)
                || key.starts_with("x-") && members.keys().any(|key| !key.starts_with("x-"))
        }
    };
    api(document).is_none()
        && (text("$schema").contains("json-schema.org")
            || TYPES.contains(&text("type"))
            || document["type"].is_array()
            || TELLING.iter().any(|&key| members.contains_key(key))
            || members.iter().all(is_keyword))
}

/// Why a file that was named on its own cannot be compared with `other`, if it cannot.
pub(super) fn objection(document: &Value, other: &Value) -> Option<String> {
    let is_all_notes = |document: &Value| {
        document.as_object().is_some_and(|members| {
            !members.is_empty() && members.keys().all(|key| NOTES.contains(&key.as_str()))
        })
    };
    if let Some(api) = api(document) {
        Some(format!(
            "is an {api} document, not a JSON Schema; compare the schemas of its payloads"
        ))
    } else if !is_schema(document) || is_all_notes(document) && is_all_notes(other) {
        Some(
            "does not look like a JSON Schema; name a schema and not a payload, or add \
             `\"$schema\": \"https://json-schema.org/draft/2020-12/schema\"` if it is one"
                .to_owned(),
        )
    } else {
        None
    }
}

fn api(document: &Value) -> Option<&'static str> {
    let kinds = [
        ("asyncapi", "AsyncAPI"),
        ("openapi", "OpenAPI"),
        ("swagger", "OpenAPI"),
    ];
    (kinds.into_iter()).find_map(|(key, kind)| document.get(key).map(|_| kind))
}
