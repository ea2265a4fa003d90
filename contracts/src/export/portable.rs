//! Restates a schema for AsyncAPI, and for the code generators of other languages that read it.

use schemars::Schema;
use schemars::transform::{
    RecursiveTransform, RemoveRefSiblings, ReplaceBoolSchemas, ReplacePrefixItems,
    ReplaceUnevaluatedProperties, Transform,
};
use serde_json::{Value, json};

/// The schema in draft 7, for its place `id` among the document's components.
pub(super) fn schema(source: &Value, id: &str, title: &str) -> Value {
    let mut schema = Schema::try_from(source.clone()).unwrap_or_default();
    schema.remove("$schema");
    schema.remove("$comment");
    let mut booleans = ReplaceBoolSchemas::default();
    booleans.skip_additional_properties = true;
    ReplaceUnevaluatedProperties::default().transform(&mut schema);
    RemoveRefSiblings::default().transform(&mut schema);
    ReplacePrefixItems::default().transform(&mut schema);
    booleans.transform(&mut schema);
    RecursiveTransform(widen_integer).transform(&mut schema);
    // A reference starts from the root of the AsyncAPI document.
    RecursiveTransform(|schema: &mut Schema| {
        if let Some(Value::String(reference)) = schema.get_mut("$ref")
            && let Some(rest) = reference.strip_prefix('#')
        {
            let rest = rest.replacen("/$defs/", "/definitions/", 1);
            *reference = format!("#/components/schemas/{id}{rest}");
        }
    })
    .transform(&mut schema);
    if let Some(definitions) = schema.remove("$defs") {
        schema.insert("definitions".to_owned(), definitions);
    }
    let mut schema = schema.to_value();
    entitle(&mut schema, title);
    schema
}

/// Generators know only `int32` and `int64`, and take any other integer for 32 bits.
fn widen_integer(schema: &mut Schema) {
    let kinds = schema.get("type").unwrap_or(&Value::Null);
    if kinds != "integer"
        && !kinds
            .as_array()
            .is_some_and(|it| it.contains(&"integer".into()))
    {
        return;
    }
    let format = match schema.get("format").and_then(Value::as_str) {
        Some("int8" | "uint8" | "int16" | "uint16" | "int32") => "int32",
        Some("uint32") => {
            schema
                .ensure_object()
                .entry("maximum")
                .or_insert(json!(u32::MAX));
            "int64"
        }
        None | Some("uint64" | "uint" | "int") => "int64",
        Some(_) => return,
    };
    schema.insert("format".to_owned(), format.into());
}

/// Gives a title to each schema that becomes a class, or it would be called `AnonymousSchema_5`.
pub(super) fn entitle(schema: &mut Value, title: &str) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    let classes = ["properties", "enum", "const", "oneOf", "anyOf"];
    if classes.iter().any(|it| keywords.contains_key(*it))
        || keywords
            .get("type")
            .is_some_and(|it| it == "object" || it.is_array())
    {
        keywords.entry("title").or_insert(title.into());
    }
    let title = keywords
        .get("title")
        .and_then(Value::as_str)
        .unwrap_or(title)
        .to_owned();
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("definitions", Value::Object(all)) => {
                all.iter_mut().for_each(|(name, it)| entitle(it, name))
            }
            ("properties", Value::Object(all)) => {
                all.iter_mut()
                    .for_each(|(name, it)| entitle(it, &format!("{title} {name}")));
            }
            ("patternProperties", Value::Object(all)) => {
                all.values_mut()
                    .for_each(|it| entitle(it, &format!("{title} item")));
            }
            ("oneOf" | "anyOf" | "items", Value::Array(all)) => {
                for (index, branch) in all.iter_mut().enumerate() {
                    let name = variant_name(branch).unwrap_or_else(|| (index + 1).to_string());
                    entitle(branch, &format!("{title} {name}"));
                }
            }
            ("items" | "additionalProperties", item) => entitle(item, &format!("{title} item")),
            _ => {}
        }
    }
}

/// A variant is named by its tag, or by its only field.
fn variant_name(branch: &Value) -> Option<String> {
    let fields = branch["properties"].as_object();
    let mut parts = fields
        .into_iter()
        .flat_map(|it| it.values())
        .chain([branch]);
    let tag = parts.find_map(|it| it["const"].as_str());
    let only = fields
        .filter(|it| it.len() == 1)
        .and_then(|it| it.keys().next());
    tag.map(str::to_owned).or(only.cloned())
}
