//! New events whose schema is not true of their type, and odd ones whose schema is.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::{IpAddr, SocketAddr};
use std::num::NonZero;
use std::time::Duration;

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::support::{History, assert_mentions, contents, states};

macro_rules! parts {
    ($($part:item)*) => {$(#[derive(Serialize, Deserialize, JsonSchema)] $part)*};
}

parts! {
    #[serde(tag = "kind")]
    enum Tagged { Plain, Counted { counts: BTreeMap<u32, u8> } }

    #[serde(tag = "kind", content = "data")]
    enum Adjacent { Plain, Counted(BTreeMap<u32, u128>) }

    struct Wide { total: u128 }

    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Side {
        /// Documented, so that its map's schema lists no keys.
        Left,
        Right,
    }

    enum Tree { Pair(Box<Tree>, Box<Tree>), Many(Vec<Tree>), Leaf(u8), #[serde(skip_serializing)] Old }

    #[serde(tag = "pay")]
    enum Pay { Cash, Card { last: String }, Other(Note) }

    struct Note { note: Option<String> }
}

fn panics<'de, D: Deserializer<'de>>(_: D) -> Result<u8, D::Error> {
    panic!("on purpose")
}

fn is_one(number: &u8) -> bool {
    *number == 1
}

fn one() -> u8 {
    1
}

states! {
    "tagged-keys.order.placed" struct E { #[partition_key] id: u8, stock: Tagged }
    "flat-wide.order.placed" struct E { #[partition_key] id: u8, #[serde(flatten)] wide: Wide }
    "mistyped.order.placed"
    struct E { #[partition_key] id: u8, #[schemars(with = "String")] total: u64 }
    "panicking.order.placed"
    struct E { #[partition_key] id: u8, #[serde(deserialize_with = "panics")] size: u8 }
    "field-example.order.placed"
    struct E { #[partition_key] id: u8, #[schemars(example = &"192.0.2.1:80")] from: SocketAddr }
    "bad-example.order.placed"
    struct E { #[partition_key] id: u8, #[schemars(example = &"nowhere")] from: SocketAddr }
    "whole-example.order.placed"
    #[schemars(example = json!({"id": 7, "from": "192.0.2.1:80"}))]
    struct E { #[partition_key] id: u8, from: SocketAddr }

    "borrowing.order.placed"
    struct E<'a> { #[partition_key] id: &'a str, #[serde(borrow)] note: Cow<'a, str> }

    "ordinary.order.placed"
    struct E {
        #[partition_key] id: Uuid,
        times: (DateTime<Utc>, DateTime<FixedOffset>, NaiveDate, NaiveDateTime, NaiveTime),
        #[serde(with = "chrono::serde::ts_seconds")] #[schemars(with = "i64")] at: DateTime<Utc>,
        numbers: (f32, f64, i128, u128, usize, NonZero<i8>, NonZero<u64>, Duration),
        others: (char, IpAddr, (), [u8; 3], Value),
        set: BTreeSet<String>,
        outcome: Result<u8, String>,
        by_id: HashMap<Uuid, BTreeMap<i16, Option<bool>>>,
        by_more: (BTreeMap<NaiveDate, u8>, BTreeMap<Side, u8>, BTreeMap<char, u8>),
        #[schemars(regex(pattern = r"^[A-Z]{2}-\d+$"), length(min = 5))] sku: String,
        #[schemars(email)] mail: String,
        #[serde(default = "one", skip_serializing_if = "is_one")] #[schemars(range(min = 1))] count: u8,
        #[serde(default, skip_serializing)] _secret: String,
        #[serde(skip_deserializing)] computed: u8,
        adjacent: Adjacent,
        tree: Tree,
        #[serde(flatten)] pay: Pay,
    }
}

#[test]
fn a_tagged_enum_that_holds_a_map_with_number_keys_is_refused() {
    let refusal = History::new().refusal("tagged-keys");
    assert_mentions(refusal, &["false_contract:/stock", "expected u32"]);
}

#[test]
fn a_flattened_u128_is_refused() {
    let refusal = History::new().refusal("flat-wide");
    assert_mentions(refusal, &["false_contract", "u128 is not supported"]);
}

#[test]
fn a_schema_of_another_type_is_refused() {
    let refusal = History::new().refusal("mistyped");
    assert_mentions(refusal, &["false_contract:/total"]);
}

#[test]
fn a_panic_on_a_sample_is_a_refusal() {
    assert_mentions(History::new().refusal("panicking"), &["its code panicked"]);
}

#[test]
fn a_type_that_checks_its_values_needs_an_example_that_passes() {
    for state in ["address", "bad-example"] {
        let expected = ["false_contract:/from", "#[schemars(example"];
        assert_mentions(History::new().refusal(state), &expected);
    }
    for state in ["field-example", "whole-example"] {
        let files = contents(History::of(&[state]).folder);
        assert_mentions(&files["order/Placed.v1.samples.json"], &["192.0.2.1:80"]);
    }
}

#[test]
fn ordinary_types_need_no_example_and_give_the_same_samples_each_time() {
    for state in ["ordinary", "borrowing"] {
        let mut history = History::of(&[state]);
        assert_eq!(history.at(state).warnings().unwrap(), [""; 0]);
        assert_eq!(
            contents(&history.folder),
            contents(History::of(&[state]).folder)
        );
    }
}

#[test]
fn samples_show_every_variant_and_the_bounds() {
    assert_mentions(
        &contents(History::of(&["ordinary"]).folder)["order/Placed.v1.samples.json"],
        &[
            "Cash",
            "Card",
            "Other",
            "Pair",
            "Many",
            "Leaf",
            "Counted",
            "\"Left\":",
            "-128",
            "18446744073709551615",
        ],
    );
}
