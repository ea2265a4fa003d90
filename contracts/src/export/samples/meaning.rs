//! What a type takes its numbers for. Seconds that are read as milliseconds are written again as
//! they came, so only `Debug` shows the change.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::codec::Codec;
use super::values::{Tags, places, with};

/// For each number's place and variant, a value and what `Debug` shows of it.
pub type Meanings = BTreeMap<String, BTreeMap<String, (Value, String)>>;

pub fn of_numbers(codec: &Codec, samples: &[Value], tags: &Tags) -> Meanings {
    let (mut meanings, mut tried) = (Meanings::new(), BTreeSet::new());
    for sample in samples {
        let mut numbers = places(sample);
        numbers.retain(|(at, value)| value.is_number() && tried.insert(tags.field(sample, at)));
        if numbers.is_empty() {
            continue;
        }
        let (Some(shown), Some(again)) = (codec.show(sample), codec.show(sample)) else {
            continue;
        };
        // What differs between two calls comes from a clock, or is random.
        let varying = without(figures(&shown), figures(&again));
        let steady = without(figures(&shown), varying);
        for (pointer, number) in numbers {
            let next = match number.as_i64() {
                Some(whole) => json!(whole.saturating_add(1)),
                None => json!(number.as_f64().map(|fraction| fraction + 1.0)),
            };
            let other = codec.show(&with(sample, &pointer, Some(next)));
            let own = other.map(|other| without(steady.clone(), figures(&other)).join(" "));
            if let Some(own) = own.filter(|own| !own.is_empty()) {
                let variant = tags.field(sample, &pointer).variant;
                (meanings.entry(pointer).or_default()).insert(variant, (number.clone(), own));
            }
        }
    }
    meanings
}

/// The numbers, dates and durations in a `Debug` text, in order of their text. Names may change.
fn figures(shown: &str) -> Vec<&str> {
    let words = shown.split(|c: char| !(c.is_alphanumeric() || "_:.-+".contains(c)));
    let is_figure =
        |word: &&str| (word.trim_start_matches(['-', '+'])).starts_with(char::is_numeric);
    let mut figures: Vec<_> = words.filter(is_figure).collect();
    figures.sort_unstable();
    figures
}

fn without<'a>(mut all: Vec<&'a str>, others: Vec<&str>) -> Vec<&'a str> {
    for other in others {
        if let Ok(index) = all.binary_search(&other) {
            all.remove(index);
        }
    }
    all
}
