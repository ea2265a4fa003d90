//! What people write and schemars does not, and schemas that cannot be compared.

use outbox_contracts::compare::Comparison;
use serde_json::{Value, json};

use crate::compare::check::{check, check_strict};

const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";

#[test]
fn drafts_are_compared_by_meaning() {
    let new = json!({"prefixItems": [{"format": "uuid"}], "items": false, "dependentRequired": {"a": ["b"]}});
    let mut old = json!({"items": [{"format": "uuid"}], "additionalItems": false, "dependencies": {"a": ["b"]}});
    check_strict(&old, &new, &[]);
    old["$schema"] = DRAFT_7.into();
    check_strict(&old, &new, &[]);
    let draft_4 = json!({"$schema": "http://json-schema.org/draft-04/schema#", "minimum": 1, "exclusiveMinimum": true});
    check_strict(&draft_4, &json!({"exclusiveMinimum": 1}), &[]);
}

#[test]
fn draft_7_ignores_what_stands_beside_a_reference() {
    let new =
        json!({"$ref": "#/definitions/n", "maximum": 5, "definitions": {"n": {"type": "integer"}}});
    let mut old = new.clone();
    old["$schema"] = DRAFT_7.into();
    check(&old, &new, &["backward range_narrowed"]);
}

#[test]
fn anchors_and_embedded_ids_are_followed() {
    let old = json!({
        "$id": "https://example.com/root", "items": {"$ref": "inner#n"},
        "$defs": {"i": {"$id": "inner", "$defs": {"n": {"$anchor": "n", "$ref": "#/$defs/m"}, "m": {"type": "integer"}}}},
    });
    check_strict(&old, &json!({"items": {"type": "integer"}}), &[]);
}

#[test]
fn an_id_may_be_relative() {
    let old = json!({"$id": "events/a.json", "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "number"}}});
    check(
        &old,
        &json!({"items": {"type": "integer"}}),
        &["backward type_changed /0"],
    );
}

#[test]
fn properties_spread_over_all_of_are_declared_together() {
    let part = |name: &str, kind: &str| json!({"properties": {"data": {"properties": {name: {"type": kind}}}}});
    let whole = |kind| json!({"type": "object", "allOf": [{"properties": {"data": true}}, part("x", "string"), part("y", kind)]});
    check(
        &whole("number"),
        &whole("integer"),
        &["backward type_changed /data/y"],
    );
    let mut more = whole("number");
    more["allOf"]
        .as_array_mut()
        .unwrap()
        .push(part("z", "string"));
    check(&whole("number"), &more, &[]);
}

#[test]
fn a_writer_that_needs_undeclared_properties_is_not_taken_to_write_nothing() {
    let text = json!({"type": "string"});
    for old in [
        json!({"type": "object", "minProperties": 1}),
        json!({"type": "object", "not": {"maxProperties": 0}}),
        json!({"type": "object", "const": {"a": 1}}),
    ] {
        check(
            &old,
            &text,
            &["backward type_changed", "forward type_changed"],
        );
    }
}

#[test]
fn a_condition_is_compared() {
    let schema = |then: Value| {
        json!({
            "type": "object", "required": ["country"], "properties": {"country": {"type": "string"}, "zip": {"type": "string"}},
            "if": {"properties": {"country": {"const": "US"}}}, "then": then,
        })
    };
    let zip = |pattern| schema(json!({"properties": {"zip": {"pattern": pattern}}}));
    let report = check(
        &zip(r"^\d+$"),
        &zip(r"^\d{5}$"),
        &["backward pattern_changed /zip"],
    );
    assert_eq!(
        report.findings()[0].example.as_ref().unwrap()["country"],
        "US"
    );
    check(
        &schema(json!({})),
        &schema(json!({"required": ["zip"]})),
        &["backward field_made_required /zip"],
    );
}

#[test]
fn what_is_not_understood_is_undecided_unless_it_is_unchanged() {
    let text = |pattern| json!({"type": "string", "pattern": pattern});
    check(
        &text("^(?!b)a"),
        &text("^a(?<!b)"),
        &["backward undecided", "forward undecided"],
    );
    let dynamic =
        |title| json!({"title": title, "$dynamicAnchor": "n", "items": {"$dynamicRef": "#n"}});
    check(&dynamic("a"), &dynamic("a"), &[]);
    check(
        &dynamic("a"),
        &dynamic("b"),
        &["backward undecided /0", "forward undecided /0"],
    );
}

#[test]
fn a_schema_that_cannot_be_compared_is_an_error_that_names_the_cause() {
    let deep = (0..200).fold(json!({}), |inner, _| json!({"items": inner}));
    for (schema, cause) in [
        (
            json!({"type": "strng"}),
            "at `#/type`: \"strng\" is not a type",
        ),
        (json!([1]), "not a valid JSON Schema at `#`"),
        (json!({"pattern": "("}), "("),
        (
            json!({"$ref": "#/$defs/gone"}),
            "refers to `#/$defs/gone`, which does not exist",
        ),
        (
            json!({"$ref": "other.json"}),
            "refers to `other.json`, and references are never fetched",
        ),
        (json!({"anyOf": [{"$ref": "#"}]}), "leads back to itself"),
        (json!({"$schema": "urn:mine"}), "not a known draft"),
        (
            json!({"x-outbox": {"topic": "a.b.c"}}),
            "`x-outbox` is malformed: missing field",
        ),
        (deep, "nested more than 127 levels"),
    ] {
        let error = Comparison::new()
            .schemas(&json!({}), &schema)
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("the new schema: ") && error.contains(cause),
            "{error}"
        );
    }
}
