//! Changes that the schemas do not show, or show wrongly.

use std::collections::BTreeMap;
use std::fs;

use chrono::serde::{ts_milliseconds, ts_seconds, ts_seconds_option};
use chrono::{DateTime, Utc};
use outbox_contracts::compare::{Comparison, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::support::{History, assert_mentions, states};

macro_rules! parts {
    ($($part:item)*) => {$(#[derive(Debug, Serialize, Deserialize, JsonSchema)] $part)*};
}

parts! {
    #[serde(untagged)] enum FullFirst { Full { a: u8, b: u8 }, Short { a: u8 } }
    #[serde(untagged)] enum ShortFirst { Short { a: u8 }, Full { a: u8, b: u8 } }

    struct Seconds { #[serde(with = "ts_seconds")] #[schemars(with = "i64")] at: DateTime<Utc> }
    struct Millis { #[serde(with = "ts_milliseconds")] #[schemars(with = "i64")] at: DateTime<Utc> }

    struct Extras { coupon: Option<String> }

    #[serde(tag = "by")] enum Notes { Card { note: Option<u8> }, Cash { note: Option<u8>, memo: Option<u8> } }
    #[serde(tag = "by")] enum Memos { Card { memo: Option<u8> }, Cash { note: Option<u8>, memo: Option<u8> } }
    #[serde(tag = "by")] enum Fewer { Card {}, Cash { note: Option<u8>, memo: Option<u8> } }

    enum Plain1 { Gold, #[serde(other)] Unknown }
    enum Plain2 { Gold, /** New. */ Silver, #[serde(other)] Unknown }
    enum Closed1 { Gold, Unknown }
    enum Closed2 { Gold, Silver, Unknown }
    enum WithData { Gold, Silver(u8), #[serde(other)] Unknown }
    #[serde(tag = "by")] enum Tag1 { Card { last: u8 }, #[serde(other)] Unknown }
    #[serde(tag = "by")] enum Tag2 { Card { last: u8 }, Bank { last: String }, #[serde(other)] Unknown }
    #[serde(tag = "t", content = "c")] enum Beside1 { Card(u8), #[serde(other)] Unknown }
    #[serde(tag = "t", content = "c")] enum Beside2 { Card(u8), Cash, #[serde(other)] Unknown }
    #[serde(tag = "t", content = "c")] enum Beside3 { Card(u8), Bank(u8), #[serde(other)] Unknown }
}

states! {
    "bare.order.placed" struct E { #[partition_key] id: u8 }
    "coupon.order.placed" struct E { #[partition_key] id: u8, coupon: Option<String> }
    "coupon-code.order.placed" struct E { #[partition_key] id: u8, coupon_code: Option<String> }
    "coupon-alias.order.placed"
    struct E { #[partition_key] id: u8, #[serde(alias = "coupon")] code: Option<String> }
    "coupon-kept.order.placed"
    struct E { #[partition_key] id: u8, #[serde(rename = "coupon")] code: Option<String> }
    "coupon-skipped.order.placed"
    struct E { #[partition_key] id: u8, #[serde(skip_serializing_if = "Option::is_none")] coupon: Option<String> }
    "coupon-moved.order.placed" struct E { #[partition_key] id: u8, extras: Option<Extras> }
    "coupon-flat.order.placed" struct E { #[partition_key] id: u8, #[serde(flatten)] extras: Extras }
    "coupon-required.order.placed" struct E { #[partition_key] id: u8, #[serde(default)] coupon: String }
    "coupon-undefaulted.order.placed" struct E { #[partition_key] id: u8, coupon: String }

    "snake.order.placed" struct E { #[partition_key] id: u8, #[serde(default)] discount_cents: u32 }
    "camel.order.placed"
    #[serde(rename_all = "camelCase")]
    struct E { #[partition_key] id: u8, #[serde(default)] discount_cents: u32 }

    "with.order.placed"
    struct E {
        #[partition_key] id: u8,
        #[serde(with = "ts_seconds_option")] #[schemars(with = "Option<i64>")] at: Option<DateTime<Utc>>,
    }
    "with-default.order.placed"
    struct E {
        #[partition_key] id: u8,
        #[serde(default, with = "ts_seconds_option")] #[schemars(with = "Option<i64>")] at: Option<DateTime<Utc>>,
    }

    "text-time.order.placed" struct E { #[partition_key] id: u8, at: DateTime<Utc> }
    "number-time.order.placed"
    struct E {
        #[partition_key] id: u8,
        #[serde(serialize_with = "ts_milliseconds::serialize", deserialize_with = "ts_milliseconds::deserialize")]
        at: DateTime<Utc>,
    }
    "seconds.order.placed"
    struct E { #[partition_key] id: u8, #[serde(with = "ts_seconds")] #[schemars(with = "i64")] at: DateTime<Utc> }
    "seconds-moved.order.placed"
    struct E { #[partition_key] id: u8, #[serde(with = "chrono::serde::ts_seconds")] #[schemars(with = "i64")] at: DateTime<Utc> }
    "millis.order.placed"
    struct E { #[partition_key] id: u8, #[serde(with = "ts_milliseconds")] #[schemars(with = "i64")] at: DateTime<Utc> }
    "inner-seconds.order.placed" #[derive(Debug)] struct E { #[partition_key] id: u8, times: Vec<Seconds> }
    "inner-millis.order.placed" #[derive(Debug)] struct E { #[partition_key] id: u8, times: Vec<Millis> }

    "text-keys.order.placed" struct E { #[partition_key] id: u8, stock: BTreeMap<String, u8> }
    "uuid-keys.order.placed" struct E { #[partition_key] id: u8, stock: BTreeMap<Uuid, u8> }
    "short-keys.order.placed" struct E { #[partition_key] id: u8, stock: BTreeMap<u16, u8> }
    "long-keys.order.placed" struct E { #[partition_key] id: u8, stock: BTreeMap<u64, u8> }

    "full-first.order.placed" struct E { #[partition_key] id: u8, size: FullFirst }
    "short-first.order.placed" struct E { #[partition_key] id: u8, size: ShortFirst }
    "hidden.order.placed" struct E { #[partition_key] id: u8, #[schemars(skip)] shop: u8 }
    "narrow.order.placed" struct E { #[partition_key] id: u8, total: u32 }
    "secretly-wide.order.placed" struct E { #[partition_key] id: u8, #[schemars(with = "u32")] total: u64 }
    "discount.order.placed" struct E { #[partition_key] id: u8, discount: Option<u32> }
    "discount-text.order.placed" struct E { #[partition_key] id: u8, discount: Option<String> }

    "notes.order.placed" struct E { #[partition_key] id: u8, paid: Notes }
    "memos.order.placed" struct E { #[partition_key] id: u8, paid: Memos }
    "fewer.order.placed" struct E { #[partition_key] id: u8, paid: Fewer }

    "plain1.order.placed" struct E { #[partition_key] id: u8, tier: Option<Plain1> }
    "plain2.order.placed" struct E { #[partition_key] id: u8, tier: Option<Plain2> }
    "closed1.order.placed" struct E { #[partition_key] id: u8, tier: Option<Closed1> }
    "closed2.order.placed" struct E { #[partition_key] id: u8, tier: Option<Closed2> }
    "with-data.order.placed" struct E { #[partition_key] id: u8, tier: Option<WithData> }
    "tag1.order.placed" struct E { #[partition_key] id: u8, paid: Vec<Tag1> }
    "tag2.order.placed" struct E { #[partition_key] id: u8, paid: Vec<Tag2> }
    "flat1.order.placed" struct E { #[partition_key] id: u8, #[serde(flatten)] paid: Tag1 }
    "flat2.order.placed" struct E { #[partition_key] id: u8, #[serde(flatten)] paid: Tag2 }
    "beside1.order.placed" struct E { #[partition_key] id: u8, paid: Beside1 }
    "beside2.order.placed" struct E { #[partition_key] id: u8, paid: Beside2 }
    "beside3.order.placed" struct E { #[partition_key] id: u8, paid: Beside3 }
}

/// The last state is refused for this finding.
#[track_caller]
fn assert_refused(states: &[&'static str], finding: &str) {
    let (last, earlier) = states.split_last().unwrap();
    let name = format!("order/Placed.v1:{finding}");
    assert_mentions(History::of(earlier).refusal(last), &[&name]);
}

#[test]
fn renaming_an_optional_field_is_refused() {
    for renamed in ["coupon-code", "coupon-alias", "coupon-moved"] {
        assert_refused(&["coupon", renamed], "field_renamed:/coupon");
    }
    assert_refused(&["snake", "camel"], "field_renamed:/discount_cents");
    assert_refused(&["notes", "memos"], "field_renamed:/paid/note");
}

#[test]
fn changes_that_keep_every_value_are_accepted() {
    History::of(&[
        "bare",
        "coupon",
        "coupon-kept",
        "coupon-skipped",
        "coupon-flat",
        "bare",
        "discount",
    ]);
    History::of(&["coupon-required", "coupon-undefaulted"]);
    History::of(&["seconds", "seconds-moved"]);
    History::of(&["notes", "fewer"]);
}

#[test]
fn a_new_option_with_a_converter_needs_a_default() {
    assert_refused(&["bare", "with"], "old_event_unreadable:/at");
    History::of(&["bare", "with-default"]);
}

#[test]
fn a_time_that_becomes_a_number_behind_the_schema_is_refused() {
    assert_refused(&["text-time", "number-time"], "old_event_unreadable:/at");
}

#[test]
fn seconds_that_become_milliseconds_are_refused() {
    assert_refused(&["seconds", "millis"], "meaning_changed:/at");
    assert_refused(
        &["inner-seconds", "inner-millis"],
        "meaning_changed:/times/0/at",
    );
}

#[test]
fn another_type_of_map_key_is_refused_in_both_directions() {
    for [wide, narrow] in [["text-keys", "uuid-keys"], ["long-keys", "short-keys"]] {
        assert_refused(&[wide, narrow], "old_event_unreadable:/stock");
        assert_refused(&[narrow, wide], "new_event_unreadable");
    }
}

#[test]
fn untagged_variants_that_swap_places_are_refused() {
    assert_refused(&["full-first", "short-first"], "false_contract:/size/b");
}

#[test]
fn a_required_field_that_the_schema_hides_is_refused() {
    assert_refused(&["bare", "hidden"], "old_event_unreadable:/shop");
}

#[test]
fn the_name_of_a_removed_field_stays_reserved() {
    for back in ["discount-text", "discount"] {
        let states = ["discount", "bare", "coupon", "bare", back];
        assert_refused(&states, "reserved_name_used:/discount");
    }
}

#[test]
fn events_from_before_a_field_was_added_must_still_be_read() {
    let states = ["bare", "coupon-required", "coupon-undefaulted"];
    assert_refused(&states, "old_event_unreadable:/coupon");
}

#[test]
fn an_enum_with_serde_other_can_gain_a_variant() {
    for states in [
        ["plain1", "plain2"],
        ["tag1", "tag2"],
        ["flat1", "flat2"],
        ["beside1", "beside2"],
    ] {
        let (mut old, new) = (History::of(&states[..1]), History::of(&states));
        drop(old.at(states[1]));
        let report = Comparison::new().paths(old.folder.path(), new.folder.path());
        assert_eq!(report.unwrap().verdict(), Verdict::Compatible);
    }
}

#[test]
fn a_variant_that_serde_other_would_not_catch_is_refused() {
    for states in [
        ["closed1", "closed2"],
        ["plain1", "with-data"],
        ["beside1", "beside3"],
    ] {
        assert_mentions(History::of(&states[..1]).refusal(states[1]), &["(forward)"]);
    }
}

#[test]
fn an_open_enum_cannot_lose_a_variant() {
    assert_refused(&["plain2", "plain1"], "value_changed:/tier");
}

#[test]
fn damaged_samples_are_named_and_replaced_only_by_force() {
    let mut history = History::of(&["coupon"]);
    let path = history.folder.path().join("order/Placed.v1.samples.json");
    let whole = fs::read_to_string(&path).unwrap();
    fs::write(&path, format!("<<<<<<< HEAD\n{whole}")).unwrap();
    assert_mentions(history.refusal("coupon"), &["samples.json", "is not JSON"]);
    history.at("coupon").force(true).write().unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), whole);
}

#[test]
fn a_number_that_widens_behind_the_schema_is_refused() {
    assert_refused(&["narrow", "secretly-wide"], "false_contract:/total");
}
