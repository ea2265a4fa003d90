//! Gets schemas from schemars, in a form that is the same on every run.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema};
use serde_json::Value;

use super::MARKER;

use crate::registry::Registration;

pub(super) fn generate(event: &Registration, settings: &SchemaSettings) -> Value {
    let once = || {
        let mut schema = (event.schema)(settings.clone().into_generator());
        RecursiveTransform(settle_default).transform(&mut schema);
        let mut schema = schema.to_value();
        schema.sort_all_objects();
        schema
    };
    // schemars calls a `#[serde(default = "…")]` function, which may make an id or read the clock.
    let mut schema = once();
    drop_varying_defaults(&mut schema, &once());
    schema
}

/// The schema of a user's own fields of the envelope, with no references in it.
pub(super) fn inlined<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| {
        it.inline_subschemas = true;
        it.meta_schema = None;
    });
    let mut schema = settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value();
    schema.sort_all_objects();
    schema
}

/// A document as its file holds it.
pub(super) fn text(mut document: Value) -> String {
    // Another crate in the build may have turned on serde_json's `preserve_order`.
    document.sort_all_objects();
    format!("{document:#}\n")
}

/// Marks a schema as ours, and keeps a comment that it has.
pub(super) fn marked(mut schema: Value) -> Value {
    schema["$comment"] = match schema["$comment"].as_str() {
        Some(comment) => format!("{MARKER} {comment}").into(),
        None => MARKER.into(),
    };
    schema
}

/// Deals with the defaults that two calls in a row may agree on by chance.
fn settle_default(schema: &mut Schema) {
    let format = schema.get("format").and_then(Value::as_str);
    if format.is_some_and(|format| format.contains("date") || format.contains("time")) {
        schema.remove("default");
    }
    if schema.get("uniqueItems") == Some(&Value::Bool(true))
        && let Some(Value::Array(set)) = schema.get_mut("default")
    {
        set.sort_by_cached_key(Value::to_string);
    }
}

fn drop_varying_defaults(schema: &mut Value, again: &Value) {
    match schema {
        Value::Object(keywords) => keywords.retain(|name, value| {
            // Among properties, `default` is a field's name and not the keyword.
            if let ("properties", Value::Object(fields)) = (name.as_str(), &mut *value) {
                for (field, schema) in fields {
                    drop_varying_defaults(schema, &again[name][field]);
                }
            } else if name == "default" {
                return *value == again[name];
            } else {
                drop_varying_defaults(value, &again[name]);
            }
            true
        }),
        Value::Array(schemas) => {
            for (index, schema) in schemas.iter_mut().enumerate() {
                drop_varying_defaults(schema, &again[index]);
            }
        }
        _ => {}
    }
}
