//! Accepting one finding by name, with a reason.

use outbox_contracts::compare::{Comparison, Verdict};
use serde_json::json;

use crate::support::{History, assert_mentions, json, states};

states! {
    "small.order.placed" struct E { #[partition_key] id: u8, count: u8, size: u8 }
    "larger.order.placed" struct E { #[partition_key] id: u8, count: u16, size: u8 }
    "largest.order.placed" struct E { #[partition_key] id: u8, count: u32, size: u8 }
    "both.order.placed" struct E { #[partition_key] id: u8, count: u16, size: u16 }
}

const COUNT: &str = "order/Placed.v1:range_widened:/count";

#[test]
fn an_accepted_finding_is_recorded_with_its_reason_and_covers_no_later_change() {
    let mut history = History::of(&["small"]);
    assert_mentions(history.refusal("larger"), &[COUNT]);
    let export = history.at("larger").accept(COUNT, "all readers use u64");
    export.write().unwrap();
    assert!(export.write().unwrap().is_empty());
    history.at("larger").check().unwrap();
    assert_eq!(
        json(history.folder.path().join("accepted.json"))["accepted"],
        json!([{"finding": COUNT, "reason": "all readers use u64"}])
    );
    assert_mentions(history.refusal("largest"), &[COUNT]);
}

#[test]
fn other_findings_are_still_refused() {
    let mut history = History::of(&["small"]);
    let error = history.at("both").accept(COUNT, "so").write().unwrap_err();
    assert_mentions(&error, &["range_widened:/size"]);
    assert!(!error.to_string().contains("/count"), "{error}");
}

#[test]
fn a_name_that_no_finding_has_is_an_error() {
    let mut history = History::of(&["small"]);
    let error = history.at("larger").accept("count", "so").write();
    assert_mentions(error.unwrap_err(), &["no finding \"count\"", COUNT]);
}

#[test]
fn a_field_that_was_not_renamed_is_reserved_once_the_user_says_so() {
    let mut history = History::of(&["coupon"]);
    let name = "order/Placed.v1:field_renamed:/coupon";
    let export = history.at("coupon-code").accept(name, "unrelated");
    export.write().unwrap();
    assert_mentions(history.refusal("coupon"), &["reserved_name_used:/coupon"]);
}

#[test]
fn a_comparison_of_folders_passes_over_what_was_accepted_between_them() {
    let accepted = || {
        let mut history = History::of(&["small"]);
        history.at("larger").accept(COUNT, "so").write().unwrap();
        history
    };
    let verdict = |old: &mut History, new: &History, state| {
        drop(old.at(state));
        let report = Comparison::new().paths(old.folder.path(), new.folder.path());
        report.unwrap().verdict()
    };
    let mut new = accepted();
    let first = verdict(&mut History::of(&["small"]), &new, "larger");
    assert_eq!(first, Verdict::Compatible);
    new.at("largest").force(true).write().unwrap();
    assert_eq!(verdict(&mut accepted(), &new, "largest"), Verdict::Breaking);
}
