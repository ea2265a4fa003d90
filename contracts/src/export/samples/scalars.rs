//! Makes up one string, number or boolean for a schema.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};

use crate::compare::{Comparison, Direction, string_format};

/// Where in its range a value lies.
#[derive(Clone, Copy, PartialEq)]
pub enum Fill {
    Typical,
    Low,
    High,
    /// Typical, but for integers, which are one too large for their width.
    TooWide,
}

impl Fill {
    pub fn pick<T>(self, typical: T, low: T, high: T) -> T {
        match self {
            Self::Typical | Self::TooWide => typical,
            Self::Low => low,
            Self::High => high,
        }
    }
}

/// The value depends on the field's `name` alone, so that other fields can come and go.
pub fn scalar(schema: &Value, kind: &str, name: &str, fill: Fill) -> Option<Value> {
    let seed = (name.bytes()).fold(0, |sum, byte| (sum * 31 + u32::from(byte)) % 89) + 10;
    let value = match kind {
        "null" => return Some(Value::Null),
        "boolean" => return Some((fill != Fill::Low).into()),
        "integer" => integer(schema, seed, fill)?,
        "number" => {
            let [low, high] = ["minimum", "maximum"].map(|bound| schema[bound].as_f64());
            let value = fill.pick(f64::from(seed) + 0.5, -1.5, 1e9);
            json!(
                value
                    .max(low.unwrap_or(value))
                    .min(high.unwrap_or(f64::MAX))
            )
        }
        _ => string(schema, seed, fill).into(),
    };
    if HARD.iter().any(|keyword| schema.get(keyword).is_some()) {
        fitted(schema, kind, value)
    } else {
        Some(value)
    }
}

fn integer(schema: &Value, seed: u32, fill: Fill) -> Option<Value> {
    let format = schema["format"].as_str().unwrap_or_default();
    let (sign, bits) = format.split_once("int").unwrap_or_default();
    let bits = bits.parse().unwrap_or(64_u32).clamp(8, 64);
    let (low, high) = match sign {
        "u" => (0, (1_i128 << bits) - 1),
        _ => (-(1_i128 << (bits - 1)), (1 << (bits - 1)) - 1),
    };
    let bound = |name: &str| schema[name].as_number()?.as_i128();
    if fill == Fill::TooWide && bits < 64 && bound("maximum").is_none_or(|most| most == high) {
        return serde_json::Number::from_i128(high + 1).map(Value::Number);
    }
    let low = bound("minimum").unwrap_or(low);
    let high = bound("maximum").unwrap_or(high);
    let value = fill.pick(i128::from(seed).max(low).min(high), low, high);
    serde_json::Number::from_i128(value).map(Value::Number)
}

fn string(schema: &Value, seed: u32, fill: Fill) -> String {
    if let Some(format) = schema["format"].as_str().and_then(string_format) {
        return format.samples[fill.pick(0, 0, 1)].to_owned();
    }
    // Four digits also pass for a number in a string, for hex and for base64.
    let text = fill.pick(format!("10{seed}"), String::new(), " Zoë, \"x\"".to_owned());
    let length = |bound: &str| usize::try_from(schema[bound].as_u64()?).ok();
    let least = length("minLength").unwrap_or(0).min(1 << 16);
    let cut: String = (text.chars().take(length("maxLength").unwrap_or(usize::MAX))).collect();
    let padding = "1".repeat(least.saturating_sub(cut.chars().count()));
    cut + &padding
}

const HARD: [&str; 5] = [
    "pattern",
    "multipleOf",
    "not",
    "exclusiveMinimum",
    "exclusiveMaximum",
];

/// The value if it fits, or else one that the comparison finds.
fn fitted(schema: &Value, kind: &str, value: Value) -> Option<Value> {
    // Compiling a pattern is slow, and many events share theirs.
    static KNOWN: Mutex<BTreeMap<String, Option<Value>>> = Mutex::new(BTreeMap::new());
    let mut own = json!({ "type": kind });
    let easy = ["format", "minimum", "maximum", "minLength", "maxLength"];
    for keyword in HARD.into_iter().chain(easy) {
        if let Some(setting) = schema.get(keyword) {
            own[keyword] = setting.clone();
        }
    }
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let search = known.entry(format!("{own}{value}")).or_insert_with(|| {
        if jsonschema::validator_for(&own).ok()?.is_valid(&value) {
            return Some(value);
        }
        let backward = Comparison::new().direction(Direction::Backward);
        let report = backward.schemas(&own, &false.into()).ok()?;
        report.findings().iter().find_map(|it| it.example.clone())
    });
    search.clone()
}
