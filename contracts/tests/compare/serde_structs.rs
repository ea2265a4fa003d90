//! Everyday changes to structs, on the schemas that schemars really makes.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};
use std::num::NonZeroU32;

use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use outbox_contracts::compare::Comparison;
use serde_json::Value;
use uuid::Uuid;

use crate::compare::check::{check, contract, evolve, expect, types};

types! {
    struct Order { id: Uuid }
    struct WithNote { id: Uuid, note: Option<String> }
    struct WithTotal { id: Uuid, total: u64 }
    struct Field<T> { a: T }
}

#[test]
fn an_optional_field_is_added() {
    types! {
        struct WithDefault { id: Uuid, #[serde(default)] lines: Vec<Order> }
        struct Nothing {}
        struct OnlyNote { note: Option<String> }
    }
    evolve::<Order, WithNote>(&[]);
    evolve::<WithNote, Order>(&[]);
    evolve::<Order, WithDefault>(&[]);
    evolve::<Nothing, OnlyNote>(&[]);
}

#[test]
fn an_optional_field_is_added_at_any_depth() {
    type Deep<T> = Field<Option<Vec<BTreeMap<String, (u8, Option<Box<T>>)>>>>;
    evolve::<Deep<Order>, Deep<WithNote>>(&[]);
    evolve::<Deep<Order>, Deep<WithTotal>>(&["backward required_field_added /a/0/abc/1/total"]);
}

#[test]
fn an_optional_field_breaks_old_readers_that_deny_unknown_fields() {
    types! {
        #[serde(deny_unknown_fields)]
        struct Closed { id: Uuid }
    }
    evolve::<Closed, WithNote>(&["forward field_added /note"]);
    evolve::<WithNote, Closed>(&["backward field_removed /note"]);
    evolve::<Order, Closed>(&[]);
}

#[test]
fn a_required_field_added_breaks_backward_and_removed_breaks_forward() {
    let report = evolve::<Order, WithTotal>(&["backward required_field_added /total"]);
    assert_eq!(
        report.findings()[0].message,
        "new readers require `total`, which old writers do not send"
    );
    evolve::<WithTotal, Order>(&["forward required_field_removed /total"]);
}

#[test]
fn a_list_skipped_when_empty_with_no_default_cannot_be_read_by_its_own_type() {
    types! {
        struct Skipped { #[serde(skip_serializing_if = "Vec::is_empty")] a: Vec<u8> }
        struct Mended { #[serde(default, skip_serializing_if = "Vec::is_empty")] a: Vec<u8> }
    }
    let skipped = contract::<Skipped>();
    let report = check(&skipped, &skipped, &["backward unreadable_output /a"]);
    let written = serde_json::to_value(Skipped { a: Vec::new() }).unwrap();
    assert_eq!(report.findings()[0].example, Some(written));
    check(
        &contract::<Field<Vec<u8>>>(),
        &skipped,
        &["backward unreadable_output /a"],
    );
    evolve::<Mended, Mended>(&[]);
}

#[test]
fn a_recursive_type_is_compared() {
    types! {
        struct Tree<T> { value: T, children: Vec<Tree<T>>, parent: Option<Box<Branch<T>>> }
        struct Branch<T> { tree: Option<Tree<T>>, next: BTreeMap<String, Branch<T>> }
    }
    evolve::<Tree<Order>, Tree<WithNote>>(&[]);
    evolve::<Tree<u8>, Tree<u16>>(&["forward range_widened /value"]);
    evolve::<Branch<u8>, Branch<u16>>(&["forward range_widened /tree/value"]);
}

#[test]
fn an_option_is_wrapped_or_unwrapped() {
    evolve::<Field<u8>, Field<Option<u8>>>(&["forward nullable_added /a"]);
    evolve::<Field<Option<Order>>, Field<Order>>(&["backward nullable_removed /a"]);
    let reads = |mut contract: Value| {
        contract.as_object_mut().unwrap().remove("x-outbox");
        contract
    };
    let (optional, required) = (
        reads(contract::<Field<Option<u8>>>()),
        reads(contract::<Field<u8>>()),
    );
    check(&optional, &required, &["backward field_made_required /a"]);
}

#[test]
fn integer_widths_count() {
    evolve::<Field<u32>, Field<u64>>(&["forward range_widened /a"]);
    evolve::<Field<i64>, Field<i32>>(&["backward range_narrowed /a"]);
    check(
        &contract::<Field<u64>>(),
        &contract::<Field<u128>>(),
        &["forward range_widened /a"],
    );
    evolve::<Field<i64>, Field<u64>>(&["backward range_narrowed /a", "forward range_widened /a"]);
    evolve::<Field<u32>, Field<NonZeroU32>>(&["backward range_narrowed /a"]);
    evolve::<Field<i64>, Field<f64>>(&["forward type_changed /a"]);
    evolve::<Field<usize>, Field<u64>>(&[]);
    check(
        &contract::<Field<f32>>(),
        &contract::<Field<f64>>(),
        &["forward range_widened /a"],
    );
    check(
        &contract::<Field<i64>>(),
        &contract::<Field<i128>>(),
        &["forward range_widened /a"],
    );
}

#[test]
fn string_formats_count() {
    let both = ["backward format_changed /a", "forward format_changed /a"];
    evolve::<Field<String>, Field<Uuid>>(&both[..1]);
    evolve::<Field<DateTime<Utc>>, Field<String>>(&both[1..]);
    evolve::<Field<NaiveDate>, Field<DateTime<Utc>>>(&both);
    evolve::<Field<NaiveDateTime>, Field<DateTime<Utc>>>(&both);
    evolve::<Field<Ipv4Addr>, Field<IpAddr>>(&both[1..]);
    evolve::<Field<String>, Field<char>>(&["backward length_narrowed /a"]);
    evolve::<Field<Uuid>, Field<u64>>(&["backward type_changed /a", "forward type_changed /a"]);
}

#[test]
fn validation_attributes_count() {
    types! {
        struct Loose { #[schemars(range(max = 10))] n: u8, #[schemars(length(max = 9000))] s: String }
        struct Tight { #[schemars(range(max = 9))] n: u8, #[schemars(length(max = 8000))] s: String }
    }
    let expected = ["backward range_narrowed /n", "backward length_narrowed /s"];
    check(&contract::<Loose>(), &contract::<Tight>(), &expected);
}

#[test]
fn tuples_and_lists() {
    evolve::<Field<(u8, bool)>, Field<(u16, bool)>>(&["forward range_widened /a/0"]);
    evolve::<Field<(u8, u8)>, Field<(u8, u8, u8)>>(&[
        "backward length_narrowed /a",
        "forward length_widened /a",
    ]);
    evolve::<Field<(u8, u8)>, Field<[u8; 2]>>(&[]);
    evolve::<Field<(u8, u16)>, Field<[u8; 2]>>(&["backward range_narrowed /a/1"]);
    evolve::<Field<[u8; 2]>, Field<Vec<u8>>>(&["forward length_widened /a"]);
    let (list, set) = (
        contract::<Field<Vec<u8>>>(),
        contract::<Field<BTreeSet<u8>>>(),
    );
    check(&list, &set, &["backward constraint_tightened /a"]);
}

#[test]
fn maps() {
    type Map<K, V> = Field<BTreeMap<K, V>>;
    evolve::<Map<String, u8>, Map<String, u16>>(&["forward range_widened /a/abc"]);
    evolve::<Map<String, u8>, Map<u32, u8>>(&["backward keys_narrowed /a/abc"]);
    evolve::<Map<u32, Order>, Map<u32, WithNote>>(&[]);
    evolve::<Map<String, Value>, Map<String, u8>>(&["backward type_changed /a/abc"]);
}

#[test]
fn any_json_value_may_hold_anything() {
    evolve::<Field<Order>, Field<Value>>(&["forward type_changed /a"]);
}

#[test]
fn flattening_moves_nothing() {
    types! {
        struct Flat { #[serde(flatten)] order: Order, total: u64 }
        struct Extras<T> { #[serde(flatten)] known: T, #[serde(flatten)] rest: BTreeMap<String, String> }
        struct WithCount { id: Uuid, count: Option<u8> }
    }
    evolve::<WithTotal, Flat>(&[]);
    // The map may have held the new field's name, with a value of another type.
    evolve::<Extras<Order>, Extras<WithCount>>(&[
        "backward optional_field_added /count",
        "forward type_changed /count",
    ]);
}

#[test]
fn a_renamed_field_breaks_both_ways() {
    types! {
        struct Renamed { #[serde(rename = "a/b")] a: u8 }
    }
    evolve::<Field<u8>, Renamed>(&[
        "backward required_field_added /a~1b",
        "forward required_field_removed /a",
    ]);
}

#[test]
fn a_type_used_twice_is_one_cause_and_two_fields_are_two() {
    types! {
        struct Twice<T> { first: T, second: Option<T>, third: Vec<T> }
    }
    evolve::<Twice<Order>, Twice<WithTotal>>(&["backward required_field_added /first/total"]);
    evolve::<Twice<u8>, Twice<u16>>(&[
        "forward range_widened /first",
        "forward range_widened /second",
        "forward range_widened /third/0",
    ]);
}

#[test]
fn under_strict_an_old_writer_may_have_used_the_new_name() {
    let report = Comparison::new()
        .strict(true)
        .schemas(&contract::<Order>(), &contract::<WithNote>());
    expect(&report.unwrap(), &["backward optional_field_added /note"]);
}
