//! Contracts that a release exported, as `tests/formats/` keeps them. Format 1 has no samples.

use std::fs;
use std::path::Path;

use chrono::serde::{ts_milliseconds, ts_seconds};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::support::{History, assert_mentions, contents, folder, json, states};

fn copy(format: u8, to: &TempDir) {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    for (name, text) in contents(package.join(format!("../formats/{format}/contracts"))) {
        let path = to.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

/// The export of the events in `samples`, in format 1.
pub fn format_1() -> TempDir {
    let folder = folder();
    copy(1, &folder);
    folder
}

#[derive(Debug, Serialize, Deserialize, schemars::JsonSchema)]
enum Tier {
    Gold,
    #[serde(other)]
    Unknown,
}

states! {
    "address.order.placed" struct E { #[partition_key] id: u8, from: std::net::SocketAddr }
    "tiered.order.placed" struct E { #[partition_key] id: u8, tier: Tier }
}

/// The folder of a state, with only the files that format 1 has.
fn in_format_1(state: &'static str) -> History {
    let mut history = History::new();
    history.at(state).force(true).write().unwrap();
    for name in contents(&history.folder).keys() {
        if name.ends_with(".samples.json") || name.ends_with(".service.json") {
            fs::remove_file(history.folder.path().join(name)).unwrap();
        }
    }
    history
}

#[test]
fn a_type_that_refuses_made_up_values_can_be_written() {
    let mut history = in_format_1("address");

    history.at("address").write().unwrap();
    let warnings = history.at("address").warnings().unwrap();
    assert_mentions(warnings.concat(), &["/from", "only in part"]);
}

#[test]
fn an_enum_that_was_exported_as_closed_can_be_written_as_open() {
    let mut history = in_format_1("tiered");
    let path = history.folder.path().join("order/Placed.v1.json");
    let mut contract = json(&path);
    let facts = contract["x-outbox"].as_object_mut().unwrap();
    contract["$defs"] = facts.remove("writes").unwrap()["$defs"].take();
    contract.sort_all_objects();
    fs::write(&path, format!("{contract:#}\n")).unwrap();

    history.at("tiered").write().unwrap();
    assert_ne!(json(&path), contract);
}

#[test]
fn a_rename_is_refused_before_there_are_samples() {
    let refusal = in_format_1("coupon").refusal("coupon-code");
    assert_mentions(refusal, &["field_renamed:/coupon"]);
}

#[test]
fn a_changed_event_is_still_stale() {
    let error = in_format_1("bare").at("coupon").check().unwrap_err();
    assert_mentions(error, &["stale", "order/Placed.v1.json"]);
}

/// Declares states of the event in the folder of format 2. Each differs from `stored` in one way.
macro_rules! stored_states {
    ($($topic:tt $time:tt { $($fields:tt)* })*) => {
        states! {$(
            $topic
            #[derive(Debug)]
            struct E {
                #[partition_key]
                id: u8,
                tier: Tier,
                #[serde(with = $time)]
                #[schemars(with = "i64")]
                at: DateTime<Utc>,
                $($fields)*
            }
        )*}
    };
}

stored_states! {
    "stored.order.placed" "ts_seconds" { count: u16, coupon: Option<String> }
    "stored-grown.order.placed" "ts_seconds" { count: u16, coupon: Option<String>, note: Option<String> }
    "stored-wider.order.placed" "ts_seconds" { count: u32, coupon: Option<String> }
    "stored-renamed.order.placed" "ts_seconds" { count: u16, voucher: Option<String> }
    "stored-reused.order.placed" "ts_seconds" { count: u16, coupon: Option<String>, discount: Option<u8> }
    "stored-millis.order.placed" "ts_milliseconds" { count: u16, coupon: Option<String> }
}

/// Before `stored`, the event had a `discount`, and a narrower `count` whose widening was accepted.
fn format_2() -> History {
    let mut history = History::new();
    // While the folder is empty, since this renames the topic in its files.
    drop(history.at("stored"));
    copy(2, &history.folder);
    history
}

#[test]
fn format_2_passes_as_it_is_and_takes_a_compatible_change() {
    let mut history = format_2();
    history.at("stored").check().unwrap();
    assert_eq!(history.at("stored").warnings().unwrap(), [""; 0]);
    assert_mentions(history.at("stored-grown").check().unwrap_err(), &["stale"]);
    history.at("stored-grown").write().unwrap();
    history.at("stored-grown").check().unwrap();
}

#[test]
fn format_2_refuses_a_breaking_change() {
    for (state, finding) in [
        ("stored-wider", "range_widened:/count"),
        ("stored-renamed", "field_renamed:/coupon"),
        ("stored-reused", "reserved_name_used:/discount"),
        ("stored-millis", "meaning_changed"),
    ] {
        assert_mentions(format_2().refusal(state), &[finding]);
    }
}
