//! The rules about an event's name, topic and keys, and how two sets are paired.

use std::collections::BTreeMap;

use outbox_contracts::compare::{Comparison, Direction, Report};
use serde_json::{Value, json};

use crate::compare::check::{check, event, expect};

/// The event with some of its facts replaced.
fn with(facts: &Value) -> Value {
    let mut contract = event(json!({"type": "object"}));
    contract["x-outbox"]
        .as_object_mut()
        .unwrap()
        .extend(facts.as_object().unwrap().clone());
    contract
}

fn placed() -> Value {
    with(&json!({}))
}

fn sets(old: &[(&str, Value)], new: &[(&str, Value)]) -> Report {
    let set = |documents: &[(&str, Value)]| -> BTreeMap<_, _> {
        documents
            .iter()
            .map(|(name, document)| ((*name).to_owned(), document.clone()))
            .collect()
    };
    Comparison::new().sets(&set(old), &set(new)).unwrap()
}

#[test]
fn a_changed_route_breaks_in_any_direction_and_has_no_example() {
    for (facts, rule) in [
        (json!({"topic": "order.order.made"}), "topic_changed"),
        (json!({"version": 2}), "version_changed"),
        (json!({"partitionKey": ["shop"]}), "partition_key_changed"),
        (
            json!({"partitionKey": ["shop"], "aggregateId": ["shop"]}),
            "partition_key_changed",
        ),
        (json!({"aggregateType": "cart"}), "aggregate_changed"),
        (json!({"aggregateId": ["cart_id"]}), "aggregate_changed"),
        (json!({"sequenced": false}), "sequencing_removed"),
    ] {
        let report = check(&placed(), &with(&facts), &[&format!("forward {rule}")]);
        assert_eq!(report.findings()[0].example, None);
        let backward = Comparison::new().direction(Direction::Backward);
        expect(
            &backward.schemas(&placed(), &with(&facts)).unwrap(),
            &[&format!("backward {rule}")],
        );
    }
}

#[test]
fn changes_that_leave_the_route_alone_pass() {
    check(&with(&json!({"sequenced": false})), &placed(), &[]);
    check(&placed(), &with(&json!({"aggregateId": []})), &[]);
    check(
        &placed(),
        &with(&json!({"aliases": ["OrderMade"], "addedLater": 1})),
        &[],
    );
}

#[test]
fn a_renamed_event_needs_an_alias_on_each_side() {
    let renamed = with(&json!({"eventType": "OrderMade"}));
    check(
        &placed(),
        &renamed,
        &["backward event_type_changed", "forward event_type_changed"],
    );
    let aliased = with(&json!({"eventType": "OrderMade", "aliases": ["OrderPlaced"]}));
    let new = [("made.json", aliased.clone())];
    expect(
        &sets(&[("placed.json", placed())], &new),
        &["forward event_type_changed"],
    );
    expect(
        &sets(
            &[("placed.json", with(&json!({"aliases": ["OrderMade"]})))],
            &new,
        ),
        &[],
    );
    check(&aliased, &renamed, &["backward alias_removed"]);
}

#[test]
fn a_removed_event_breaks_and_a_moved_or_added_one_does_not() {
    let old = [("order/a.json", placed())];
    let second = ("order/b.json", with(&json!({"version": 2})));
    let report = sets(&old, std::slice::from_ref(&second));
    expect(&report, &["backward event_removed"]);
    assert!(
        report.findings()[0]
            .message
            .starts_with("order/a.json: version 1 of `OrderPlaced`")
    );
    expect(&sets(&old, &[("moved.json", placed()), second]), &[]);
}

#[test]
fn an_event_that_moves_to_another_aggregates_folder_is_one_finding() {
    let new = [("cart/a.json", with(&json!({"aggregateType": "cart"})))];
    expect(
        &sets(&[("order/a.json", placed())], &new),
        &["forward aggregate_changed"],
    );
}

#[test]
fn events_of_one_name_in_two_aggregates_are_kept_apart() {
    let other = (
        "cart/a.json",
        with(&json!({"aggregateType": "cart", "topic": "order.cart.placed"})),
    );
    let kept = [("order/a.json", placed())];
    expect(
        &sets(&[other, kept[0].clone()], &kept),
        &["backward event_removed"],
    );
}

#[test]
fn a_new_event_must_read_its_own_output() {
    let mut contract = with(&json!({"writes": {"type": "object"}}));
    contract["required"] = json!(["id"]);
    expect(
        &sets(&[], &[("a.json", contract)]),
        &["backward unreadable_output /id"],
    );
}

#[test]
fn plain_schemas_are_paired_by_path_and_other_json_is_passed_over() {
    let old = [
        ("a.json", json!({"type": "number"})),
        ("b.json", json!({"type": "string"})),
        ("asyncapi.json", json!({"asyncapi": "3.0.0"})),
        (
            "package.json",
            json!({"name": "contracts", "type": "module"}),
        ),
        ("samples.json", json!([1, 2])),
    ];
    let report = sets(&old, &[("a.json", json!({"type": "integer"}))]);
    expect(
        &report,
        &["backward type_changed", "backward event_removed"],
    );
}

#[test]
fn a_schema_may_refer_to_its_neighbours_by_path_or_id() {
    let set = |most: u8| {
        [
            (
                "by id.json",
                json!({"$ref": "https://example.com/money#/$defs/cents"}),
            ),
            (
                "order/by_path.json",
                json!({"items": {"$ref": "../shared%20types/money.json#/$defs/cents"}}),
            ),
            (
                "shared types/money.json",
                json!({"$id": "https://example.com/money", "$defs": {"cents": {"type": "integer", "maximum": most}}}),
            ),
        ]
    };
    expect(
        &sets(&set(9), &set(5)),
        &["backward range_narrowed", "backward range_narrowed /0"],
    );
}
