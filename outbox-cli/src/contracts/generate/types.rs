//! Reduces payloads to plain draft-07 schemas, in which each struct and enum has a name of its own.
//!
//! typify panics on some valid schemas, knows no discriminators, and makes types that refuse a
//! record for an unknown field or a broken pattern. So it is given only what decides a type.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, ensure};
use heck::ToPascalCase;
use outbox_contracts::compare::Documents;
use serde_json::{Map, Value, json};

use super::event::Event;
use super::shape::{Identity, Kind, Shape, listed, members};
use super::union;

/// Types within each other.
const DEEPEST: usize = 100;

/// Fields, items and variants in all. References can multiply them.
const MOST_VALUES: usize = 100_000;

/// Rust's standard traits end here.
const LONGEST_TUPLE: usize = 12;

/// Names that the generated code uses for something else.
const RESERVED: [&str; 13] = [
    "Box",
    "Default",
    "Deserialize",
    "Err",
    "None",
    "Ok",
    "Option",
    "OutboxEvent",
    "Self",
    "Serialize",
    "Some",
    "String",
    "Vec",
];

/// Definitions that stand for the Rust types of these names, which typify does not know.
pub const WIDE_INTEGERS: [(&str, &str); 2] = [("Int128", "i128"), ("Uint128", "u128")];

pub struct Types {
    /// The name of each event's definition, in the order of the events.
    pub events: Vec<String>,
    pub definitions: BTreeMap<String, Value>,
}

pub fn define(documents: &Documents, events: &[Event<'_>]) -> Result<Types> {
    let mut reducer = Reducer {
        documents,
        definitions: Vec::new(),
        known: HashMap::new(),
        depth: 0,
        values: 0,
    };
    for (name, _) in WIDE_INTEGERS {
        reducer.reserve(name);
    }
    let wishes: Vec<_> = events.iter().map(event_name).collect();
    let mut places = Vec::new();
    for (event, wish) in events.iter().zip(&wishes) {
        let mut namesakes = events
            .iter()
            .zip(&wishes)
            .filter(|(_, other)| *other == wish);
        let prefix = namesakes
            .any(|(other, _)| other.aggregate != event.aggregate)
            .then_some(&*event.aggregate);
        places.push(reducer.reserve(&format!("{} {wish}", prefix.unwrap_or_default())));
    }
    for (event, &place) in events.iter().zip(&places) {
        (event.check().and_then(|()| reducer.event(event, place)))
            .with_context(|| format!("event `{}`", event.event_type))?;
    }
    let names = places
        .iter()
        .map(|&place| reducer.definitions[place].name.clone());
    Ok(Types {
        events: names.collect(),
        definitions: (reducer.definitions.into_iter())
            .map(|one| (one.name, one.schema))
            .collect(),
    })
}

fn event_name(event: &Event<'_>) -> String {
    let name = type_name(&event.event_type);
    let suffix = format!("V{}", event.version);
    if event.version == 1 || name.ends_with(&suffix) {
        name
    } else {
        name + &suffix
    }
}

/// A name that typify leaves as it is. A Java class loses its package.
fn type_name(text: &str) -> String {
    let class = text
        .rsplit('.')
        .next()
        .filter(|last| last.starts_with(char::is_uppercase) && last.contains(char::is_lowercase));
    let mut name = class
        .unwrap_or(text)
        .replace(|c: char| !c.is_ascii_alphanumeric(), " ");
    if !name.trim_start().starts_with(char::is_alphabetic) {
        name.insert_str(0, "Type ");
    }
    // `a b` becomes `AB`, and only then `Ab`.
    while name != name.to_pascal_case() {
        name = name.to_pascal_case();
    }
    name
}

struct Definition {
    name: String,
    /// The name that it would have had, if that had been free.
    wish: String,
    schema: Value,
}

struct Reducer<'a> {
    documents: &'a Documents,
    definitions: Vec<Definition>,
    /// The definition that was made of these schemas.
    known: HashMap<Vec<Identity>, usize>,
    depth: usize,
    values: usize,
}

impl<'a> Reducer<'a> {
    fn reserve(&mut self, wish: &str) -> usize {
        let wish = type_name(wish);
        let is_taken = |name: &str| {
            RESERVED.contains(&name) || self.definitions.iter().any(|one| one.name == name)
        };
        let mut name = wish.clone();
        let mut number = 1 + self
            .definitions
            .iter()
            .filter(|one| one.wish == wish)
            .count()
            .max(1);
        while is_taken(&name) {
            name = format!("{wish}{number}");
            number += 1;
        }
        self.definitions.push(Definition {
            name,
            wish,
            schema: json!({}),
        });
        self.definitions.len() - 1
    }

    /// An event has a type of its own, even where its payload's schema is used elsewhere too.
    fn event(&mut self, event: &Event<'a>, place: usize) -> Result<()> {
        let name = self.definitions[place].name.clone();
        let choices = Shape::new(self.documents, &event.payload)?.choices()?;
        let schema = if choices.iter().any(|choice| choice.kind == Some(Kind::Null)) {
            self.value(&event.payload, &format!("{name}Payload"))?
        } else {
            self.reduce(&choices, &name)?
        };
        self.definitions[place].schema = described(schema, event.description);
        Ok(())
    }

    /// The schema for a field or an item. `place` names its type, if the contract does not.
    fn value(&mut self, schemas: &[&'a Value], place: &str) -> Result<Value> {
        (self.depth, self.values) = (self.depth + 1, self.values + 1);
        ensure!(
            self.depth <= DEEPEST,
            "types are nested more than {DEEPEST} deep; flatten them"
        );
        ensure!(
            self.values <= MOST_VALUES,
            "the types have more than {MOST_VALUES} fields; take fewer with --topic"
        );
        let shape = Shape::new(self.documents, schemas)?;
        let (nulls, choices): (Vec<_>, Vec<_>) =
            (shape.choices()?.into_iter()).partition(|choice| choice.kind == Some(Kind::Null));
        // In a union of null and a reference, the name is in the branch.
        let named = choices
            .first()
            .filter(|_| !nulls.is_empty())
            .unwrap_or(&shape);
        let wish = named.name().unwrap_or_else(|| place.to_owned());
        let schema = self.named(&choices, &wish, named.own_description())?;
        self.depth -= 1;
        Ok(if nulls.is_empty() {
            schema
        } else {
            optional(schema)
        })
    }

    /// A reference, if the choices make a struct or an enum.
    fn named(
        &mut self,
        choices: &[Shape<'a>],
        wish: &str,
        description: Option<&str>,
    ) -> Result<Value> {
        let is_nominal = match choices {
            [one] if one.kind == Some(Kind::Object) => !one.properties().is_empty(),
            [one] => one.kind == Some(Kind::String) && one.values().is_some(),
            _ => true,
        };
        if !is_nominal {
            return self.reduce(choices, wish);
        }
        let identity: Vec<_> = choices.iter().map(Shape::identity).collect();
        if let Some(&place) = self.known.get(&identity) {
            return Ok(reference(&self.definitions[place].name));
        }
        let mut place = self.reserve(wish);
        self.known.insert(identity.clone(), place);
        let wish = self.definitions[place].wish.clone();
        let schema = self.reduce(choices, &wish)?;
        if ["properties", "oneOf"]
            .iter()
            .all(|key| schema.get(key).is_none())
        {
            // No enum could be made, and then nothing else was defined either.
            self.known.remove(&identity);
            self.definitions.pop();
            return Ok(schema);
        }
        self.definitions[place].schema = described(schema, description);
        // Each exported contract has its own copy of a type that several events share.
        if let Some(twin) = self.twin(place) {
            self.definitions.pop();
            self.known.insert(identity, twin);
            place = twin;
        }
        Ok(reference(&self.definitions[place].name))
    }

    /// An earlier definition that equals this one, if no later one can refer to this one.
    fn twin(&self, place: usize) -> Option<usize> {
        let text = |one: &Definition| {
            (one.schema.to_string()).replace(&reference(&one.name)["$ref"].to_string(), "")
        };
        let (last, earlier) = self.definitions.split_last()?;
        let twin = earlier
            .iter()
            .position(|one| one.wish == last.wish && text(one) == text(last));
        twin.filter(|_| place == earlier.len())
    }

    fn reduce(&mut self, choices: &[Shape<'a>], name: &str) -> Result<Value> {
        let any = json!({});
        let all_are = |kind| choices.iter().all(|choice| choice.kind == Some(kind));
        Ok(match choices {
            [] => any,
            _ if choices.iter().any(|choice| choice.kind.is_none()) => any,
            [one] if !all_are(Kind::String) || one.values().is_none() => self.single(one, name)?,
            _ => match self.union(choices, name)? {
                Some(variants) => json!({"oneOf": variants}),
                None if all_are(Kind::String) => json!({"type": "string"}),
                None if all_are(Kind::Integer)
                    && choices.iter().all(|one| one.values().is_some()) =>
                {
                    json!({"type": "integer"})
                }
                None => any,
            },
        })
    }

    fn union(&mut self, choices: &[Shape<'a>], name: &str) -> Result<Option<Vec<Value>>> {
        let mut variants = Vec::new();
        // What every choice says describes the enum, and not a variant.
        let own = |choice: &Shape<'a>| {
            let is_shared = |text| {
                choices
                    .iter()
                    .all(|other| other.all("description").any(|its| its == text))
            };
            choice
                .all("description")
                .find(|text| !is_shared(*text))?
                .as_str()
        };
        if let Some(found) = union::externally_tagged(choices) {
            for (tag, choice) in found {
                let variant = match choice
                    .properties()
                    .get(&*tag)
                    .filter(|_| choice.kind == Some(Kind::Object))
                {
                    Some(content) => {
                        let content = self.value(content, &format!("{name} {tag}"))?;
                        json!({"type": "object", "properties": {&tag: content}, "required": [tag]})
                    }
                    None => json!({"type": "string", "enum": [tag]}),
                };
                variants.push(described(variant, own(choice)));
            }
        } else if let Some((field, found)) = union::internally_tagged(choices) {
            for (tag, choice) in found {
                let (mut fields, mut required) =
                    self.fields(choice, &format!("{name} {tag}"), Some(field))?;
                if !fields.is_empty() {
                    // A field that is never there keeps typify from taking a lone other field for
                    // the content of an adjacent tag, which would cost it its name.
                    fields.entry("\0").or_insert(false.into());
                }
                fields.insert(field.to_owned(), json!({"type": "string", "enum": [tag]}));
                required.push(field);
                let variant = json!({"type": "object", "properties": fields, "required": required});
                variants.push(described(variant, own(choice)));
            }
        } else if let Some(found) = union::untagged(choices).filter(|found| found.len() > 1) {
            for choice in found {
                let wish = choice
                    .branch
                    .clone()
                    .unwrap_or_else(|| format!("{name} choice"));
                variants.push(self.named(std::slice::from_ref(choice), &wish, own(choice))?);
            }
        }
        Ok(Some(variants).filter(|variants| !variants.is_empty()))
    }

    fn single(&mut self, shape: &Shape<'a>, name: &str) -> Result<Value> {
        let format = shape
            .all("format")
            .find_map(Value::as_str)
            .unwrap_or_default();
        Ok(match shape.kind {
            Some(Kind::Boolean) => json!({"type": "boolean"}),
            Some(Kind::Integer) => integer(shape, format),
            Some(Kind::Number) if format.starts_with("int") => integer(shape, format),
            Some(Kind::Number) => json!({"type": "number"}),
            Some(Kind::String) if ["uuid", "date", "date-time"].contains(&format) => {
                json!({"type": "string", "format": format})
            }
            Some(Kind::String) => json!({"type": "string"}),
            Some(Kind::Array) => self.array(shape, name)?,
            Some(Kind::Object) => self.object(shape, name)?,
            Some(Kind::Null) | None => json!({}),
        })
    }

    fn array(&mut self, shape: &Shape<'a>, name: &str) -> Result<Value> {
        let name = format!("{name} item");
        let positions =
            (shape.all("prefixItems").chain(shape.all("items"))).find(|items| items.is_array());
        let Some(positions) = positions.map(listed) else {
            let items: Vec<_> = shape.all("items").collect();
            return Ok(json!({"type": "array", "items": self.value(&items, &name)?}));
        };
        let count = positions.len();
        let is_exact = ["minItems", "maxItems"]
            .iter()
            .all(|key| shape.all(key).any(|n| n == count));
        if !is_exact || !(1..=LONGEST_TUPLE).contains(&count) {
            return Ok(json!({"type": "array", "items": {}}));
        }
        let items = positions.iter().map(|item| self.value(&[item], &name));
        let items = items.collect::<Result<Vec<_>>>()?;
        Ok(json!({"type": "array", "items": items, "minItems": count, "maxItems": count}))
    }

    fn object(&mut self, shape: &Shape<'a>, name: &str) -> Result<Value> {
        let (fields, required) = self.fields(shape, name, None)?;
        let patterns = shape
            .all("patternProperties")
            .flat_map(members)
            .map(|(_, schema)| schema);
        let others: Vec<_> = (shape.all("additionalProperties").chain(patterns))
            .filter(|schema| *schema != false)
            .collect();
        let mut schema = json!({"type": "object"});
        if let [only] = others[..] {
            schema["additionalProperties"] = self.value(&[only], &format!("{name} value"))?;
        } else if fields.is_empty() || !others.is_empty() {
            schema["additionalProperties"] = json!({});
        }
        if !fields.is_empty() {
            (schema["properties"], schema["required"]) = (fields.into(), required.into());
        }
        Ok(schema)
    }

    fn fields(
        &mut self,
        shape: &Shape<'a>,
        name: &str,
        tag: Option<&str>,
    ) -> Result<(Map<String, Value>, Vec<&'a str>)> {
        let (mut fields, mut required) = (Map::new(), shape.required());
        required.retain(|field| Some(*field) != tag);
        for (field, schemas) in shape.properties() {
            if Some(field) == tag {
                continue;
            }
            let mut schema = self.value(&schemas, &format!("{name} {field}"))?;
            if is_optional(&schema) {
                // Then `None` is written as null, as a Rust producer does. It may still be absent.
                required.insert(field);
            } else if !required.contains(field) {
                // Also a list: Jackson writes null for whatever is absent.
                schema = optional(schema);
            }
            let shape = Shape::new(self.documents, &schemas)?;
            let default = shape.all("default").find(|default| !default.is_null());
            let default = default.map(|default| format!("The contract's default is {default}."));
            let words: Vec<_> = shape
                .description()
                .into_iter()
                .chain(default.as_deref())
                .collect();
            fields.insert(
                field.to_owned(),
                described(schema, Some(&words.join("\n\n"))),
            );
        }
        Ok((fields, required.into_iter().collect()))
    }
}

fn integer(shape: &Shape<'_>, format: &str) -> Value {
    let is_unsigned = shape
        .all("minimum")
        .any(|least| least.as_f64() >= Some(0.0));
    let format = match format {
        "int128" | "uint128" => return reference(&format.to_pascal_case()),
        "int8" | "int16" | "int32" | "uint8" | "uint16" | "uint32" | "uint64" => format,
        // Java has no unsigned type, so `int64` also stands for one.
        _ if is_unsigned => "uint64",
        _ => "int64",
    };
    json!({"type": "integer", "format": format})
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/definitions/{name}")})
}

fn optional(schema: Value) -> Value {
    json!({"oneOf": [schema, {"type": "null"}]})
}

/// A field's enum is behind a reference, so its only union is the one with null.
fn is_optional(field: &Value) -> bool {
    field.get("oneOf").is_some()
}

fn described(mut schema: Value, description: Option<&str>) -> Value {
    if let Some(text) = description.filter(|text| !text.trim().is_empty()) {
        schema["description"] = plain(text).into();
    }
    schema
}

/// Markdown that shows as this text. rustdoc would run a code block, and pass HTML on.
fn plain(text: &str) -> String {
    let mut lines = Vec::new();
    for line in text.trim().lines() {
        // Indentation makes a code block too.
        let line = crate::print::harmless(&line.split_whitespace().collect::<Vec<_>>().join(" "));
        let mut escaped = String::new();
        for c in line.chars() {
            let is_special = match c {
                '\\' | '`' | '~' | '<' | '>' | '[' | ']' | '*' | '#' | '&' | '|' => true,
                '_' => !escaped.ends_with(char::is_alphanumeric),
                '-' | '+' | '=' => escaped.is_empty(),
                '.' | ')' => !escaped.is_empty() && escaped.chars().all(|c| c.is_ascii_digit()),
                _ => false,
            };
            escaped.extend(is_special.then_some('\\').into_iter().chain([c]));
        }
        lines.push(escaped);
    }
    lines.join("\n")
}
