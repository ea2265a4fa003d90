//! Finds keys that a type's maps take, since their schemas do not say what type a key has.

use std::collections::BTreeMap;

use serde_json::Value;

use super::codec::Codec;
use super::scalars::{Fill, scalar};

/// The key of a map that takes any.
pub const ANY_KEY: &str = "any Key.é";

/// The first that a map takes tells its type of key, so each list starts with the most demanding.
const TEXTS: [&str; 7] = [
    ANY_KEY,
    "67e55044-10b1-426f-9247-bb680e5fe0c8",
    "2026-01-02",
    "2026-01-02T03:04:05Z",
    "192.0.2.1",
    "true",
    "1",
];
const UNSIGNED: [&str; 4] = ["18446744073709551615", "4294967295", "65535", "255"];
const SIGNED: [&str; 4] = ["-9223372036854775808", "-2147483648", "-32768", "-128"];

/// Stands for a key of the map at `site` in the schema.
pub fn placeholder(site: &str, pattern: &str) -> String {
    format!("\0{site}\0{pattern}")
}

/// The key for each placeholder.
#[derive(Default)]
pub struct Keys(BTreeMap<String, String>);

impl Keys {
    /// The payload with real keys, and without the entries that have none yet.
    pub fn fill(&self, payload: &Value) -> Value {
        match payload {
            Value::Object(members) => (members.iter())
                .filter_map(|(name, value)| Some((self.name(name)?.clone(), self.fill(value))))
                .collect(),
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            scalar => scalar.clone(),
        }
    }

    /// Chooses a key for each map in the payload. Returns the attempts that the type refused.
    pub fn learn(&mut self, codec: &Codec, payload: &Value) -> Vec<Value> {
        let mut refused = Vec::new();
        while let Some(placeholder) = self.first_unknown(payload) {
            let mut attempt = |key: &str| {
                self.0.insert(placeholder.clone(), key.to_owned());
                let filled = self.fill(payload);
                codec.rewrite(&filled).map_err(|why| (filled, why.cause))
            };
            let mut keys = candidates(placeholder);
            // Where the key is an enum, serde's error lists the variants.
            if let Err((_, cause)) = attempt(&keys[0]) {
                keys.extend(cause.split('`').nth(3).map(str::to_owned));
            }
            let failures = keys.iter().map_while(|key| Some(attempt(key).err()?.0));
            let failures: Vec<_> = failures.collect();
            if failures.len() < keys.len() {
                refused.extend(failures);
            } else {
                self.0.insert(placeholder.clone(), keys.swap_remove(0));
            }
        }
        refused
    }

    fn name<'a>(&'a self, name: &'a String) -> Option<&'a String> {
        (self.0.get(name)).or(Some(name).filter(|name| !name.starts_with('\0')))
    }

    fn first_unknown<'a>(&self, payload: &'a Value) -> Option<&'a String> {
        match payload {
            Value::Object(members) => members.iter().find_map(|(name, value)| {
                (self.name(name)).map_or(Some(name), |_| self.first_unknown(value))
            }),
            Value::Array(items) => items.iter().find_map(|item| self.first_unknown(item)),
            _ => None,
        }
    }
}

fn candidates(placeholder: &str) -> Vec<String> {
    match placeholder.rsplit('\0').next().unwrap_or_default() {
        "" => TEXTS.map(str::to_owned).into(),
        r"^\d+$" => UNSIGNED.map(str::to_owned).into(),
        r"^-?\d+$" => SIGNED.map(str::to_owned).into(),
        pattern => {
            let schema = serde_json::json!({ "pattern": pattern });
            let key = scalar(&schema, "string", "", Fill::Typical).unwrap_or_default();
            vec![key.as_str().unwrap_or_default().to_owned()]
        }
    }
}
