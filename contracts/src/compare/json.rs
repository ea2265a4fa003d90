//! Turns a file's bytes into JSON, refusing whatever could be read in two ways.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::limits::{FILE_SIZE, NESTING};
use super::text::quoted;

const YAML: [&str; 2] = ["yaml", "yml"];
/// Other languages for schemas. Their files are read as text, only to see whether they have changed.
const FOREIGN: [&str; 4] = ["avsc", "avdl", "proto", "xsd"];

/// Whether a file of this name is read as part of a folder, or when a schema refers to it.
pub(super) fn is_readable(name: &Path) -> bool {
    ends_in(name, &["json"])
        || ends_in(name, &FOREIGN)
        || cfg!(feature = "yaml") && ends_in(name, &YAML)
}

fn ends_in(name: &Path, endings: &[&str]) -> bool {
    let found = name.extension().unwrap_or_default();
    (endings.iter()).any(|ending| found.eq_ignore_ascii_case(ending))
}

pub(super) fn check_size(bytes: u64) -> Result<(), String> {
    if bytes > FILE_SIZE {
        return Err(format!(
            "is larger than {} MiB; split the schema",
            FILE_SIZE >> 20
        ));
    }
    Ok(())
}

pub(super) fn parse(name: &Path, bytes: &[u8]) -> Result<Value, String> {
    check_size(bytes.len() as u64)?;
    if ends_in(name, &FOREIGN) {
        return Ok(String::from_utf8_lossy(bytes).replace("\r\n", "\n").into());
    }
    let mut document = parse_text(name, bytes)?;
    relate(&mut document);
    Ok(document)
}

/// `file://name.json` would name a host. Those who write it mean the file beside theirs.
fn relate(value: &mut Value) {
    if let Some(Value::String(reference)) = value.get_mut("$ref")
        && let Some(path) = reference
            .strip_prefix("file://")
            .or(reference.strip_prefix("file:"))
        && !path.starts_with('/')
    {
        *reference = path.to_owned();
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(relate),
        Value::Object(members) => members.values_mut().for_each(relate),
        _ => {}
    }
}

fn parse_text(name: &Path, bytes: &[u8]) -> Result<Value, String> {
    // A byte order mark is dropped, and overrides the encoding.
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        return Err("is not UTF-8 text; save it as UTF-8".to_owned());
    } else if text.trim().is_empty() {
        return Err("is empty; write a JSON Schema in it".to_owned());
    }
    // A pipe has no name to go by.
    #[cfg(feature = "yaml")]
    if ends_in(name, &YAML) || !is_readable(name) && !text.trim_start().starts_with(['{', '[']) {
        return super::yaml::parse(&text);
    }
    #[cfg(not(feature = "yaml"))]
    if ends_in(name, &YAML) && !text.trim_start().starts_with('{') {
        return Err("is YAML; turn on the feature `yaml` of outbox-contracts".to_owned());
    }
    let describe = |error: serde_json::Error| {
        if error.to_string().starts_with("recursion limit") {
            return too_deep();
        }
        // The line itself shows a comment or a `NaN` for what it is.
        let line = text
            .lines()
            .nth(error.line().saturating_sub(1))
            .unwrap_or_default();
        format!("is not valid JSON: {error}, in {}", quoted(line.trim()))
    };
    serde_json::from_str::<DistinctKeys>(&text).map_err(describe)?;
    serde_json::from_str(&text).map_err(describe)
}

/// Holds a document that was built in memory to the limit that parsing applies.
pub(super) fn check_nesting(document: &Value) -> Result<(), String> {
    let mut stack = vec![(document, 0)];
    while let Some((value, depth)) = stack.pop() {
        match value {
            Value::Array(_) | Value::Object(_) if depth == NESTING => return Err(too_deep()),
            Value::Array(items) => stack.extend(items.iter().map(|item| (item, depth + 1))),
            Value::Object(members) => {
                stack.extend(members.values().map(|member| (member, depth + 1)))
            }
            _ => {}
        }
    }
    Ok(())
}

fn too_deep() -> String {
    format!("is nested more than {NESTING} levels deep; move inner schemas to `$defs`")
}

/// Any JSON in which no object has a key twice. `Value` would keep the last one in silence.
struct DistinctKeys;

impl<'de> Deserialize<'de> for DistinctKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($visit:ident($($scalar:ty)?)),+) => {
        $(fn $visit<E>(self $(, _: $scalar)?) -> Result<Self, E> {
            Ok(self)
        })+
    };
}

impl<'de> Visitor<'de> for DistinctKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::new();
        while let Some(key) = members.next_key::<String>()? {
            if let Some(key) = seen.replace(key) {
                return Err(de::Error::custom(format!("duplicate key {}", quoted(&key))));
            }
            members.next_value::<Self>()?;
        }
        Ok(self)
    }
}
