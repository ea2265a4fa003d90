//! Makes up payloads from a schema, the same on every run.
//!
//! Each part of a schema gives a list of values, from the most filled to the least. An object takes
//! the first of each field, then the second of each, and so on. So a few payloads show every variant.

use serde_json::{Map, Value, json};

use super::keys::{Keys, placeholder};
pub use super::scalars::Fill;
use super::scalars::scalar;
use super::values::child;

/// After this many subschemas, only what is required is filled.
const BUDGET: usize = 5_000;

/// Whether a part of the schema that has `examples` takes its values from them.
#[derive(Clone, Copy, PartialEq)]
pub enum Examples {
    Used,
    Ignored,
}

/// The keys of maps are placeholders. Each `fill` gives payloads of the same shapes.
pub fn payloads(schema: &Value, fill: Fill, examples: Examples) -> Vec<Value> {
    let mut maker = Maker {
        root: schema,
        fill,
        examples,
        entered: vec![""],
        visited: 0,
    };
    maker.values(schema, "", "")
}

/// Payloads that fit the schema. With no type to ask what keys it takes, the maps are empty.
pub fn without_a_type(schema: &Value, fill: Fill) -> Vec<Value> {
    let options = jsonschema::options().should_validate_formats(true);
    let validator = options.build(schema).ok();
    (payloads(schema, fill, Examples::Used).iter())
        .map(|payload| Keys::default().fill(payload))
        .filter(|payload| validator.as_ref().is_some_and(|it| it.is_valid(payload)))
        .collect()
}

struct Maker<'a> {
    root: &'a Value,
    fill: Fill,
    examples: Examples,
    /// The references that lead here.
    entered: Vec<&'a str>,
    visited: usize,
}

impl<'a> Maker<'a> {
    /// `site` is the schema's place in the root, and `name` is the field's.
    fn values(&mut self, schema: &'a Value, site: &str, name: &str) -> Vec<Value> {
        self.visited += 1;
        let examples = schema["examples"].as_array();
        let examples = examples.filter(|all| self.examples == Examples::Used && !all.is_empty());
        if let Some(listed) = examples.or(schema["enum"].as_array()) {
            return listed.clone();
        } else if let Some(constant) = schema.get("const") {
            return vec![constant.clone()];
        } else if *schema == false {
            return Vec::new();
        }

        let mut parts = Vec::new();
        if let Some(reference) = schema["$ref"].as_str() {
            parts.push(self.follow(reference, name));
        }
        for (index, part) in listed(&schema["allOf"]).iter().enumerate() {
            parts.push(self.values(part, &format!("{site}/allOf/{index}"), name));
        }
        for keyword in ["oneOf", "anyOf"] {
            if let Some(branches) = schema[keyword].as_array() {
                parts.push(self.either(branches, &child(site, keyword), name));
            }
        }
        if let Some(kinds) = schema.get("type") {
            let kinds = listed(kinds).iter().filter_map(Value::as_str);
            let own = kinds.flat_map(|kind| match kind {
                "object" => self.objects(schema, site, name),
                "array" => self.arrays(schema, site, name),
                _ => Vec::from_iter(scalar(schema, kind, name, self.fill)),
            });
            parts.push(own.collect());
        }
        let anything = || vec![self.fill.pick(json!("any"), json!(0), json!([true]))];
        parts.into_iter().reduce(merged).unwrap_or_else(anything)
    }

    /// Whether to make only the least value, as inside a type that holds itself.
    fn is_sparing(&self) -> bool {
        let repeats = |(at, target)| self.entered[..at].contains(target);
        self.visited > BUDGET || self.entered.iter().enumerate().any(repeats)
    }

    fn follow(&mut self, reference: &'a str, name: &str) -> Vec<Value> {
        let target = reference.trim_start_matches('#');
        let site = percent_encoding::percent_decode_str(target).decode_utf8_lossy();
        let depth = self.entered.iter().filter(|it| **it == target).count();
        let Some(schema) = self.root.pointer(&site).filter(|_| depth < 2) else {
            return Vec::new();
        };
        self.entered.push(target);
        let values = self.values(schema, &site, name);
        self.entered.pop();
        values
    }

    fn either(&mut self, branches: &'a [Value], site: &str, name: &str) -> Vec<Value> {
        let is_sparing = self.is_sparing();
        let each = branches.iter().enumerate();
        let mut each = each.map(|(at, branch)| self.values(branch, &format!("{site}/{at}"), name));
        if is_sparing {
            Vec::from_iter(each.find_map(|mut values| values.pop()))
        } else {
            each.flatten().collect()
        }
    }

    fn objects(&mut self, schema: &'a Value, site: &str, name: &str) -> Vec<Value> {
        let is_sparing = self.is_sparing();
        let mut fields = Vec::new();
        for (field, part) in schema["properties"].as_object().into_iter().flatten() {
            let is_required = listed(&schema["required"]).iter().any(|it| it == field);
            if is_required || !(is_sparing || part["writeOnly"] == true) {
                let values = self.values(part, &child(&child(site, "properties"), field), field);
                fields.push((field.clone(), values, is_required));
            }
        }
        let patterns = schema["patternProperties"]
            .as_object()
            .into_iter()
            .flatten();
        let others = ["additionalProperties", "unevaluatedProperties"].map(|it| schema.get(it));
        let others = others.into_iter().flatten().map(|part| ("", part));
        for (pattern, part) in patterns.map(|(it, part)| (it.as_str(), part)).chain(others) {
            if !is_sparing {
                let values = self.values(part, &child(site, pattern), name);
                fields.push((placeholder(site, pattern), values, false));
            }
        }

        let longest = fields.iter().map(|(_, values, _)| values.len()).max();
        let object = |index| {
            let mut members = Map::new();
            for (field, values, is_required) in &fields {
                let least = values.last().filter(|_| *is_required);
                match values.get(index).or(least) {
                    Some(value) => drop(members.insert(field.clone(), value.clone())),
                    None if *is_required => return None,
                    None => {}
                }
            }
            Some(Value::Object(members))
        };
        let has_optional = (fields.iter()).any(|(_, all, required)| !required && !all.is_empty());
        let count = (longest.unwrap_or(0) + usize::from(has_optional)).max(1);
        (0..count).filter_map(object).collect()
    }

    fn arrays(&mut self, schema: &'a Value, site: &str, name: &str) -> Vec<Value> {
        let least = schema["minItems"].as_u64().unwrap_or(0).min(1 << 10);
        let mut columns = Vec::new();
        if let Some(tuple) = schema["prefixItems"].as_array() {
            for (at, item) in tuple.iter().enumerate() {
                columns.push(self.values(item, &format!("{site}/{at}"), &format!("{name}{at}")));
            }
        } else if schema["maxItems"] != 0 && (least > 0 || !self.is_sparing()) {
            let item = schema.get("items").unwrap_or(&Value::Bool(true));
            // Each has a name of its own, so that the items of a set differ.
            for at in 0..least.max(1) {
                columns.push(self.values(item, &child(site, "items"), &format!("{name}{at}")));
            }
        }
        let longest = columns.iter().map(Vec::len).max().unwrap_or(0);
        let row = |index| {
            let cell = |column: &Vec<Value>| column.get(index).or(column.last()).cloned();
            columns.iter().map(cell).collect::<Option<Value>>()
        };
        let empty = (least == 0).then(|| json!([]));
        (0..longest).filter_map(row).chain(empty).collect()
    }
}

/// Joins what two parts of one schema ask for, such as a struct and an enum flattened into it.
fn merged(one: Vec<Value>, other: Vec<Value>) -> Vec<Value> {
    let pair = |index| {
        let [one, other] = [&one, &other].map(|all| all.get(index).or(all.last()).cloned());
        Some(match (one?, other?) {
            (Value::Object(one), Value::Object(other)) => other.into_iter().chain(one).collect(),
            (_, object @ Value::Object(_)) => object,
            (one, _) => one,
        })
    };
    (0..one.len().max(other.len())).filter_map(pair).collect()
}

pub fn listed(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}
