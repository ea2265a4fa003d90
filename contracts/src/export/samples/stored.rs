//! The file of samples beside a contract. They stand for the events that were written earlier.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::codec::Codec;
use super::fresh::Fresh;

use super::make::{self, Fill};
use super::meaning::Meanings;
use super::values::{Field, Seen, Tags, differences, is_blank, places, split, with};
use crate::compare::{Direction, Finding, quoted, shortened};

pub const FALSE_CONTRACT: &str = "false_contract";
pub const OLD_EVENT_UNREADABLE: &str = "old_event_unreadable";
pub const FIELD_RENAMED: &str = "field_renamed";
pub const RESERVED_NAME_USED: &str = "reserved_name_used";

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Stored {
    pub samples: Vec<Sample>,
    /// Payloads that the schema allows and the type did not read.
    refused: Vec<Value>,
    /// The places where the schema was already known to be false of the type.
    pub false_at: BTreeSet<String>,
    read_as: Meanings,
    /// The functions that serde's attributes name, by field. Unknown before the first samples.
    converters: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sample {
    pub payload: Value,
    /// The fields of the payload that the type has since lost.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    reserved: Vec<String>,
}

impl Sample {
    fn new(payload: Value) -> Self {
        let reserved = Vec::new();
        Self { payload, reserved }
    }

    /// The payload without the fields that were removed.
    pub fn current(&self) -> Value {
        (self.reserved.iter()).fold(self.payload.clone(), |rest, at| with(&rest, at, None))
    }
}

/// An event's type as it is now.
pub struct Type<'a> {
    pub codec: &'a Codec,
    pub fresh: &'a Fresh,
    pub tags: Tags,
    pub converters: BTreeMap<String, String>,
}

impl Stored {
    /// Stands in for the samples of a contract that has none.
    pub fn made_up(contract: &Value) -> Self {
        let writes = contract["x-outbox"].get("writes").unwrap_or(contract);
        let samples = make::without_a_type(writes, Fill::Typical).into_iter();
        Self {
            samples: samples.map(Sample::new).collect(),
            ..Self::default()
        }
    }

    /// What the type breaks, and the samples to keep if it is written all the same.
    pub fn review(&self, now: &Type<'_>) -> (Vec<Finding>, Self) {
        let before: Vec<_> = self.samples.iter().map(Sample::current).collect();
        let mut review = Review {
            now,
            old_fields: now.tags.fields(&before),
            new_fields: now.tags.fields(&now.fresh.samples),
            findings: Vec::new(),
        };
        let mut samples: Vec<_> = self
            .samples
            .iter()
            .filter_map(|it| review.sample(it))
            .collect();
        review.refusals(self);
        review.meanings(self);

        let mut seen = Seen::default();
        samples.retain(|sample| seen.is_new(&sample.payload) || !sample.reserved.is_empty());
        let added = now.fresh.samples.iter().filter(|it| seen.is_new(it));
        samples.extend(added.cloned().map(Sample::new));
        let next = Self {
            samples,
            refused: now.fresh.refused.clone(),
            false_at: (now.fresh.faults.iter().map(|(_, it)| it.pointer.clone())).collect(),
            read_as: now.fresh.meanings.clone(),
            converters: Some(now.converters.clone()),
        };
        (review.findings, next)
    }

    /// Whether `next` knows nothing more of the type. Further values alone make no file stale, or
    /// a default that follows the clock would.
    pub fn is_as_good_as(&self, next: &Self, tags: &Tags) -> bool {
        let fields =
            |it: &Self| tags.fields(&Vec::from_iter(it.samples.iter().map(Sample::current)));
        fields(self) == fields(next)
            && self.false_at == next.false_at
            && self.converters == next.converters
            && self.read_as.keys().eq(next.read_as.keys())
    }

    /// JSON with a line for each sample, so that a change reads well in a review.
    pub fn text(&self, marker: &str) -> String {
        let line = |mut value: Value| {
            value.sort_all_objects();
            value.to_string()
        };
        let block = |[open, close]: [char; 2], lines: Vec<String>| match lines.join(",\n    ") {
            lines if lines.is_empty() => format!("{open}{close}"),
            lines => format!("{open}\n    {lines}\n  {close}"),
        };
        let samples = self.samples.iter().map(|it| line(json!(it)));
        let refused = self.refused.iter().cloned().map(line);
        let read_as = (self.read_as.iter()).map(|(at, it)| format!("{}: {}", json!(at), json!(it)));
        let members = [
            ("$comment", json!(marker).to_string()),
            ("samples", block(['[', ']'], samples.collect())),
            ("refused", block(['[', ']'], refused.collect())),
            ("falseAt", json!(self.false_at).to_string()),
            ("readAs", block(['{', '}'], read_as.collect())),
            ("converters", json!(self.converters).to_string()),
        ];
        let members = members.map(|(name, value)| format!("  \"{name}\": {value}"));
        format!("{{\n{}\n}}\n", members.join(",\n"))
    }
}

pub fn finding(rule: &'static str, at: &str, message: String, example: Option<&Value>) -> Finding {
    Finding {
        rule,
        direction: Direction::Backward,
        path: at.to_owned(),
        message,
        example: example.cloned(),
        document: None,
    }
}

struct Review<'a> {
    now: &'a Type<'a>,
    old_fields: BTreeSet<Field>,
    new_fields: BTreeSet<Field>,
    findings: Vec<Finding>,
}

impl Review<'_> {
    /// The sample as it is to be kept, unless the type no longer reads it as it was meant.
    fn sample(&mut self, sample: &Sample) -> Option<Sample> {
        let (codec, payload) = (self.now.codec, sample.current());
        let mut report = |rule, at: &str, message| {
            (self.findings).push(finding(rule, at, message, Some(&sample.payload)));
        };
        let written = match codec.rewrite(&payload) {
            Ok(Some(written)) => written,
            Ok(None) => return Some(sample.clone()),
            Err(why) => {
                let message = format!("the type no longer reads an old event: {}", why.cause);
                report(OLD_EVENT_UNREADABLE, &why.pointer, message);
                return None;
            }
        };
        let mut kept = Sample::new(sample.payload.clone());
        for pointer in &sample.reserved {
            let old = with(&payload, pointer, sample.payload.pointer(pointer).cloned());
            if old == payload || codec.ignores(&old, pointer) {
                kept.reserved.push(pointer.clone());
            } else {
                let name = quoted(&split(pointer).1);
                let message = format!("{name} was removed earlier, and old events still carry it");
                report(RESERVED_NAME_USED, pointer, message);
                kept.payload = with(&kept.payload, pointer, None);
            }
        }

        let mut is_whole = true;
        for pointer in differences(&payload, &written) {
            let old = payload.pointer(&pointer).unwrap_or(&Value::Null);
            let field = self.now.tags.field(&payload, &pointer);
            let is_ignored = || codec.ignores(&payload, &pointer);
            if let Some(new) = written.pointer(&pointer) {
                let (old, new) = (shortened(old), shortened(new));
                let message = format!("an old event's {old} is read, and written again as {new}");
                report("value_changed", &pointer, message);
                is_whole = false;
            } else if is_ignored() || !(is_blank(old) || self.new_fields.contains(&field)) {
                let added = self.new_fields.difference(&self.old_fields);
                if let Some(new) = added.into_iter().find(|new| may_replace(new, &field)) {
                    let (old, new) = (quoted(&pointer), quoted(&new.pointer));
                    let message = format!(
                        "{old} is gone and {new} is new; if that is a rename, one side loses the other's value"
                    );
                    report(FIELD_RENAMED, &pointer, message);
                }
                if is_ignored() {
                    kept.reserved.push(pointer);
                } else {
                    // It is still read, as under an alias.
                    kept.payload = with(&kept.payload, &pointer, None);
                }
            }
        }
        is_whole.then_some(kept)
    }

    /// Old readers are gone, but what they refused is known.
    fn refusals(&mut self, old: &Stored) {
        for payload in &old.refused {
            if let Ok(Some(written)) = self.now.codec.rewrite(payload)
                && differences(payload, &written).is_empty()
            {
                let message = "new writers may send this, which old readers refuse".to_owned();
                self.findings.push(Finding {
                    direction: Direction::Forward,
                    ..finding("new_event_unreadable", "", message, Some(&written))
                });
            }
        }
    }

    fn meanings(&mut self, old: &Stored) {
        let mut report =
            |at: &str, text| (self.findings).push(finding("meaning_changed", at, text, None));
        let new = &self.now.fresh.meanings;
        let mut shown = BTreeSet::new();
        for (pointer, variants) in &old.read_as {
            for (variant, (number, was)) in variants {
                if let Some((same, is)) = new.get(pointer).and_then(|it| it.get(variant))
                    && same == number
                {
                    shown.insert(split(pointer).1);
                    if was != is {
                        report(
                            pointer,
                            format!("{number} was read as {was}, and is now read as {is}"),
                        );
                    }
                }
            }
        }

        // Where `Debug` shows nothing, another function is taken to give another meaning.
        let (Some(was), is) = (&old.converters, &self.now.converters) else {
            return;
        };
        for name in BTreeSet::from_iter(was.keys().chain(is.keys())) {
            let (was, is) = (was.get(name), is.get(name));
            if was == is || shown.contains(name) {
                continue;
            }
            let mut values = old.samples.iter().flat_map(|it| places(&it.payload));
            let found = values.find(|(at, value)| {
                split(at).1 == *name
                    && self.new_fields.iter().any(|field| field.pointer == *at)
                    && (value.is_number() || was.is_some() && is.is_some())
            });
            if let Some((pointer, _)) = found {
                let [was, is] =
                    [was, is].map(|it| it.map_or("serde alone".into(), |it| quoted(it)));
                report(
                    &pointer,
                    format!("the field was converted by {was}, and now is by {is}"),
                );
            }
        }
    }
}

/// Whether a new field stands beside one that is gone, or has its name in another place.
fn may_replace(new: &Field, gone: &Field) -> bool {
    let ((new_parent, new_name), (parent, name)) = (split(&new.pointer), split(&gone.pointer));
    (new_parent == parent && new.variant == gone.variant)
        || (new_parent != parent && new_name == name)
}
