//! Looks into payloads. A place in one is a JSON Pointer.

use std::collections::BTreeSet;

use chrono::DateTime;
use serde_json::Value;

pub fn child(parent: &str, name: &str) -> String {
    format!("{parent}/{}", name.replace('~', "~0").replace('/', "~1"))
}

/// The parent's pointer, and the name within it.
pub fn split(pointer: &str) -> (&str, String) {
    let (parent, name) = pointer.rsplit_once('/').unwrap_or_default();
    (parent, name.replace("~1", "/").replace("~0", "~"))
}

/// The payload with a value set, or with `None` removed. A place without a parent is passed over.
pub fn with(payload: &Value, pointer: &str, value: Option<Value>) -> Value {
    let mut payload = payload.clone();
    let (parent, name) = split(pointer);
    match (payload.pointer_mut(parent), value) {
        (Some(whole), Some(value)) if pointer.is_empty() => *whole = value,
        (Some(Value::Object(members)), Some(value)) => drop(members.insert(name, value)),
        (Some(Value::Object(members)), None) => drop(members.remove(&name)),
        (Some(list), Some(value)) => {
            if let Some(item) = list.pointer_mut(&child("", &name)) {
                *item = value;
            }
        }
        _ => {}
    }
    payload
}

/// Every value in a payload with its place, parents first.
pub fn places(payload: &Value) -> Vec<(String, &Value)> {
    let mut all = vec![(String::new(), payload)];
    let mut next = 0;
    while let Some((pointer, value)) = all.get(next) {
        let children: Vec<_> = match value {
            Value::Object(members) => (members.iter())
                .map(|(name, member)| (child(pointer, name), member))
                .collect(),
            Value::Array(items) => (items.iter().enumerate())
                .map(|(index, item)| (format!("{pointer}/{index}"), item))
                .collect(),
            _ => Vec::new(),
        };
        all.extend(children);
        next += 1;
    }
    all
}

/// A member of an object. Two variants of an enum can each have a field of one name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field {
    pub pointer: String,
    pub variant: String,
}

/// The names of the members that say which variant an object is.
pub struct Tags(BTreeSet<String>);

impl Tags {
    pub fn of(schema: &Value) -> Self {
        let names = places(schema).into_iter().filter_map(|(pointer, value)| {
            let (parent, name) = split(&pointer);
            (parent.ends_with("/properties") && value["const"].is_string()).then_some(name)
        });
        Self(names.collect())
    }

    pub fn field(&self, payload: &Value, pointer: &str) -> Field {
        let parent = payload.pointer(split(pointer).0).unwrap_or(&Value::Null);
        let tags: Vec<_> = (self.0.iter().filter_map(|tag| parent[tag].as_str())).collect();
        Field {
            pointer: pointer.to_owned(),
            variant: tags.join(" "),
        }
    }

    pub fn fields<'a>(&self, payloads: impl IntoIterator<Item = &'a Value>) -> BTreeSet<Field> {
        let mut fields = BTreeSet::new();
        for payload in payloads {
            let members = places(payload).into_iter().skip(1);
            fields.extend(members.map(|(pointer, _)| self.field(payload, &pointer)));
        }
        fields
    }
}

/// Tells whether a payload shows anything that earlier ones did not.
#[derive(Default)]
pub struct Seen(BTreeSet<(String, String)>);

impl Seen {
    pub fn is_new(&mut self, payload: &Value) -> bool {
        let before = self.0.len();
        for (pointer, value) in places(payload) {
            let outline = match value {
                Value::Object(members) => format!("{:?}", BTreeSet::from_iter(members.keys())),
                Value::Array(items) => format!("[{}]", items.len()),
                scalar => scalar.to_string(),
            };
            self.0.insert((pointer, outline));
        }
        self.0.len() > before
    }
}

/// The places whose values are missing from `after`, or are other values there.
pub fn differences(before: &Value, after: &Value) -> Vec<String> {
    fn walk(before: &Value, after: Option<&Value>, pointer: &str) -> Vec<String> {
        match (before, after) {
            (_, Some(after)) if before == after => Vec::new(),
            (Value::Object(old), Some(Value::Object(new))) => (old.iter())
                .flat_map(|(name, value)| walk(value, new.get(name), &child(pointer, name)))
                .collect(),
            (Value::Array(old), Some(Value::Array(new))) if old.len() == new.len() => {
                // A set is written in any order.
                let is_kept = |item| new.iter().any(|new| walk(item, Some(new), "").is_empty());
                (old.iter().enumerate().filter(|(_, item)| !is_kept(item)))
                    .flat_map(|(at, item)| walk(item, new.get(at), &format!("{pointer}/{at}")))
                    .collect()
            }
            (_, Some(after)) if is_respelt(before, after) => Vec::new(),
            _ => vec![pointer.to_owned()],
        }
    }
    let mut found = walk(before, Some(after), "");
    found.sort_unstable();
    found
}

/// Whether two scalars are one number or one instant.
fn is_respelt(one: &Value, other: &Value) -> bool {
    let [a, b] = [one, other].map(|v| v.as_str().map_or_else(|| v.to_string(), str::to_owned));
    if let (Ok(a), Ok(b)) = (a.parse::<i128>(), b.parse::<i128>()) {
        a == b
    } else if let (Ok(a), Ok(b)) = (a.parse::<f64>(), b.parse::<f64>()) {
        a == b
    } else {
        let [a, b] = [a, b].map(|text| DateTime::parse_from_rfc3339(&text).ok());
        a.is_some() && a == b
    }
}

/// Whether a value is one that types commonly leave out when they write.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(set) => !set,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.values().all(is_blank),
    }
}
