//! Each payload rule has a change that it reports, and a look-alike that it lets pass.

use serde_json::{Value, json};

use crate::compare::check::{check, check_strict};

/// An object whose one required field `a` has this schema.
fn field(schema: Value) -> Value {
    let mut object = json!({"type": "object", "required": ["a"]});
    object["properties"]["a"] = schema;
    object
}

/// `narrow` refuses something of `wide`, under the first id one way and the second the other way.
/// `alike` differs from `wide` in a similar way, but means the same to a reader.
#[track_caller]
fn rule([backward, forward]: [&str; 2], path: &str, [wide, narrow, alike]: &[Value; 3]) {
    check(
        wide,
        narrow,
        &[format!("backward {backward} {path}").trim()],
    );
    check(narrow, wide, &[format!("forward {forward} {path}").trim()]);
    assert_ne!(wide, alike);
    check(wide, alike, &[]);
}

#[test]
fn required_field_added_and_removed() {
    let schemas = [
        json!({"type": "object"}),
        field(json!(true)),
        json!({"type": "object", "properties": {"a": true}}),
    ];
    rule(
        ["required_field_added", "required_field_removed"],
        "/a",
        &schemas,
    );
}

#[test]
fn field_made_required_and_optional() {
    let optional = json!({"type": "object", "properties": {"a": {"type": "string"}}});
    let alike = json!({"type": "object", "properties": {"a": {"type": "string"}}, "required": []});
    rule(
        ["field_made_required", "field_made_optional"],
        "/a",
        &[optional, field(json!({"type": "string"})), alike],
    );
}

#[test]
fn field_removed_and_added() {
    let schemas = [
        json!({"type": "object", "properties": {"a": true}, "additionalProperties": false}),
        json!({"type": "object", "additionalProperties": false}),
        json!({"type": "object"}),
    ];
    rule(["field_removed", "field_added"], "/a", &schemas);
}

#[test]
fn optional_field_added_and_removed() {
    let map = json!({"type": "object", "additionalProperties": {"type": "number"}});
    let with = |kind| json!({"type": "object", "additionalProperties": {"type": "number"}, "properties": {"a": {"type": kind}}});
    rule(
        ["optional_field_added", "optional_field_removed"],
        "/a",
        &[map, with("integer"), with("number")],
    );
}

#[test]
fn keys_narrowed_and_widened() {
    let map = |keys: &str| json!({"type": "object", "patternProperties": {keys: true}, "additionalProperties": false});
    rule(
        ["keys_narrowed", "keys_widened"],
        "/a",
        &[map("^[ab]$"), map("^b$"), map("^(b|a)$")],
    );
    let closed = json!({"type": "object", "additionalProperties": false});
    check_strict(
        &json!({"type": "object"}),
        &closed,
        &["backward keys_narrowed /abc"],
    );
}

#[test]
fn nullable_removed_and_added() {
    let schemas = [
        json!({"type": ["string", "null"]}),
        json!({"type": "string"}),
        json!({"anyOf": [{"type": "null"}, {"type": "string"}]}),
    ];
    rule(
        ["nullable_removed", "nullable_added"],
        "/a",
        &schemas.map(field),
    );
}

#[test]
fn type_changed() {
    let schemas = [
        json!({"type": "number"}),
        json!({"type": "integer"}),
        json!({"type": ["integer", "number"]}),
    ];
    rule(["type_changed"; 2], "/a", &schemas.map(field));
}

#[test]
fn enum_variant_removed_and_added() {
    let schemas = [
        json!({"enum": [1, 2]}),
        json!({"const": 1}),
        json!({"oneOf": [{"const": 2.0}, {"const": 1}]}),
    ];
    rule(
        ["enum_variant_removed", "enum_variant_added"],
        "/a",
        &schemas.map(field),
    );
}

#[test]
fn variants_overlap() {
    let branches =
        |low| json!([{"type": "integer", "maximum": 5}, {"type": "integer", "minimum": low}]);
    let schemas = [
        json!({"anyOf": branches(5)}),
        json!({"oneOf": branches(5)}),
        json!({"oneOf": branches(6)}),
    ];
    rule(["variants_overlap"; 2], "/a", &schemas.map(field));
}

#[test]
fn range_narrowed_and_widened() {
    let schemas = [
        json!({"type": "integer", "maximum": 10}),
        json!({"type": "integer", "exclusiveMaximum": 10}),
        json!({"type": "integer", "exclusiveMaximum": 11}),
    ];
    rule(
        ["range_narrowed", "range_widened"],
        "/a",
        &schemas.map(field),
    );
}

#[test]
fn length_narrowed_and_widened() {
    let text = |most| json!({"type": "string", "format": "uuid", "maxLength": most});
    check(&text(36), &text(99), &[]);
    let list = |most| json!({"type": "array", "prefixItems": [true, true], "items": false, "maxItems": most});
    rule(
        ["length_narrowed", "length_widened"],
        "/a",
        &[list(3), list(1), list(2)].map(field),
    );
}

#[test]
fn pattern_changed() {
    let text = |pattern| field(json!({"type": "string", "pattern": pattern}));
    rule(
        ["pattern_changed"; 2],
        "/a",
        &[
            r"^[A-Z]{2}\d+$",
            r"^[A-Z]{2}\d{1,20}$",
            "^[A-Z][A-Z][0-9][0-9]*$",
        ]
        .map(text),
    );
}

#[test]
fn format_changed() {
    let text = |format| json!({"type": "string", "format": format});
    let alike = json!({"anyOf": [text("uri"), text("uri-reference")]});
    rule(
        ["format_changed"; 2],
        "/a",
        &[text("uri-reference"), text("uri"), alike].map(field),
    );
}

#[test]
fn constraint_tightened_and_loosened() {
    let schemas = [
        json!({"type": "number", "multipleOf": 0.1}),
        json!({"type": "number", "multipleOf": 0.3}),
        json!({"type": "number", "multipleOf": 0.1, "allOf": [{"multipleOf": 0.05}]}),
    ];
    rule(
        ["constraint_tightened", "constraint_loosened"],
        "/a",
        &schemas.map(field),
    );
}

#[test]
fn undecided() {
    let text = |format, title| field(json!({"type": "string", "format": format, "title": title}));
    let report = check(
        &text("iban", ""),
        &text("bic", ""),
        &["backward undecided /a", "forward undecided /a"],
    );
    assert!(
        report.findings()[0]
            .message
            .ends_with("format `bic` is not known"),
        "{report}"
    );
    assert_eq!(report.verdict().to_string(), "undecided");
    check(&text("iban", "Account"), &text("iban", "IBAN"), &[]);
}
