//! Contracts that the first release exported, which have no samples.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::support::{History, assert_mentions, contents, folder, json, states};

/// What that release wrote for the events in `samples`.
pub fn copy() -> TempDir {
    let copy = folder();
    for (name, text) in contents(Path::new(env!("CARGO_MANIFEST_DIR")).join("first-release")) {
        let path = copy.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    copy
}

#[derive(Serialize, Deserialize, schemars::JsonSchema)]
enum Tier {
    Gold,
    #[serde(other)]
    Unknown,
}

states! {
    "address.order.placed" struct E { #[partition_key] id: u8, from: std::net::SocketAddr }
    "tiered.order.placed" struct E { #[partition_key] id: u8, tier: Tier }
}

/// The folder of a state, with only the files that the first release wrote.
fn released(state: &'static str) -> History {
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
fn a_type_that_refuses_made_up_values_still_passes_and_can_be_written() {
    let mut history = released("address");
    history.at("address").check().unwrap();
    history.at("address").write().unwrap();
    let warnings = history.at("address").warnings().unwrap();
    assert_mentions(warnings.concat(), &["/from", "only in part"]);
}

#[test]
fn an_enum_that_was_exported_as_closed_still_passes() {
    let mut history = released("tiered");
    let path = history.folder.path().join("order/Placed.v1.json");
    let mut contract = json(&path);
    let facts = contract["x-outbox"].as_object_mut().unwrap();
    contract["$defs"] = facts.remove("writes").unwrap()["$defs"].take();
    contract.sort_all_objects();
    fs::write(&path, format!("{contract:#}\n")).unwrap();
    history.at("tiered").check().unwrap();
    history.at("tiered").write().unwrap();
    assert_ne!(json(&path), contract);
}

#[test]
fn a_rename_is_refused_before_there_are_samples() {
    let refusal = released("coupon").refusal("coupon-code");
    assert_mentions(refusal, &["field_renamed:/coupon"]);
}

#[test]
fn a_changed_event_is_still_stale() {
    let error = released("bare").at("coupon").check().unwrap_err();
    assert_mentions(error, &["stale", "order/Placed.v1.json"]);
}
