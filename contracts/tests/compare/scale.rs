//! Large schemas are decided within the limit on work, and worse ones stop at it.

use outbox_contracts::compare::{Comparison, Direction, Verdict};
use serde_json::{Map, Value, json};

use crate::compare::check::check;

fn object(properties: impl IntoIterator<Item = (impl Into<String>, Value)>) -> Value {
    let properties: Map<_, _> = properties
        .into_iter()
        .map(|(name, value)| (name.into(), value))
        .collect();
    json!({"type": "object", "required": properties.keys().collect::<Vec<_>>(), "properties": properties})
}

fn reference(index: usize) -> Value {
    json!({"$ref": format!("#/$defs/{index}")})
}

fn definitions(count: usize, define: impl Fn(usize) -> Value) -> Value {
    let all: Map<_, _> = (0..count)
        .map(|index| (index.to_string(), define(index)))
        .collect();
    json!({"$ref": "#/$defs/0", "$defs": all})
}

/// `build` puts a leaf somewhere in a large schema. A harmless change to it must pass, and a
/// breaking one must give one finding.
#[track_caller]
fn decides(build: impl Fn(Value) -> Value) {
    let leaf = |most: u8| object([("n", json!({"type": "integer", "maximum": most}))]);
    let old = build(leaf(9));
    let mut with_note = leaf(9);
    with_note["properties"]["note"] = json!({"type": "string"});
    check(&old, &build(with_note), &[]);
    let report = Comparison::new().schemas(&old, &build(leaf(5))).unwrap();
    let rules: Vec<_> = report
        .findings()
        .iter()
        .map(|finding| finding.rule)
        .collect();
    assert_eq!(rules, ["range_narrowed"], "{report}");
}

#[test]
fn a_struct_of_2000_fields() {
    decides(|leaf| {
        let fields = (0..2000).map(|index| (format!("f{index}"), json!({"type": "string"})));
        object(fields.chain([("leaf".to_owned(), leaf)]))
    });
}

#[test]
fn an_enum_of_5000_documented_names() {
    let names = |count| json!({"oneOf": (0..count).map(|n| json!({"const": format!("v{n}")})).collect::<Value>()});
    check(&names(5000), &names(5001), &["forward enum_variant_added"]);
}

#[test]
fn a_recursive_tagged_enum_of_100_variants() {
    decides(|leaf| {
        let variant = |tag: usize, data| object([("type", json!({"const": tag})), ("data", data)]);
        let others =
            (1..100).map(|tag| variant(tag, json!({"type": "array", "items": {"$ref": "#"}})));
        json!({"oneOf": others.chain([variant(0, leaf)]).collect::<Value>()})
    });
}

#[test]
fn an_externally_tagged_enum_of_500_variants() {
    decides(|leaf| {
        let variants = (0..500).map(|index| {
            let mut variant = object([(
                format!("v{index}"),
                if index == 250 {
                    leaf.clone()
                } else {
                    json!(true)
                },
            )]);
            variant["additionalProperties"] = false.into();
            variant
        });
        json!({"oneOf": variants.collect::<Value>()})
    });
}

#[test]
fn twenty_enums_flattened_into_one_struct() {
    decides(|leaf| {
        let enums = (0..20).map(|e| {
            let data = |v| {
                if (e, v) == (10, 3) {
                    leaf.clone()
                } else {
                    json!({"type": "string"})
                }
            };
            let variant = |v| {
                object([
                    (format!("t{e}"), json!({"const": v})),
                    (format!("d{e}"), data(v)),
                ])
            };
            json!({"oneOf": (0..5).map(variant).collect::<Value>()})
        });
        json!({"type": "object", "allOf": enums.collect::<Value>()})
    });
}

#[test]
fn enums_nested_40_deep_that_share_their_insides() {
    decides(|leaf| {
        definitions(41, |index| {
            let variant = |tag| {
                object([
                    ("type", json!({"const": tag})),
                    ("data", reference(index + 1)),
                ])
            };
            if index == 40 {
                leaf.clone()
            } else {
                json!({"oneOf": [variant(0), variant(1), variant(2)]})
            }
        })
    });
}

#[test]
fn unions_nested_30_deep_on_one_value() {
    decides(|leaf| {
        definitions(32, |index| {
            let tagged = |tag| object([(format!("t{index}"), json!({"const": tag}))]);
            let variant = |tag| json!({"allOf": [tagged(tag), reference(index + 1)]});
            match index {
                31 => leaf.clone(),
                30 => object([("leaf", reference(31))]),
                _ => json!({"oneOf": [variant(0), variant(1)]}),
            }
        })
    });
}

#[test]
fn a_hundred_types_that_refer_to_each_other() {
    decides(|leaf| {
        definitions(100, |index| {
            let link = |step: usize| json!({"anyOf": [reference((index * step + 1) % 100), {"type": "null"}]});
            let data = if index == 70 {
                leaf.clone()
            } else {
                json!({"const": index})
            };
            object([
                ("a", link(1)),
                ("b", link(7)),
                ("c", link(11)),
                ("data", data),
            ])
        })
    });
}

#[test]
fn a_chain_too_long_for_an_example_is_undecided_and_overflows_nothing() {
    let chain = |most: u8| {
        definitions(3000, |index| match index {
            2999 => json!({"maximum": most}),
            _ => json!({"items": reference(index + 1)}),
        })
    };
    let backward = Comparison::new().direction(Direction::Backward);
    assert_eq!(
        backward.schemas(&chain(9), &chain(5)).unwrap().verdict(),
        Verdict::Undecided
    );
}

#[test]
fn an_example_that_would_fill_memory_is_not_built() {
    let list = |least: u64| json!({"type": "array", "maxItems": least});
    check(&list(u64::MAX - 1), &list(1 << 40), &["backward undecided"]);
    let doubling = |kind: &str| {
        definitions(61, |index| match index {
            60 => json!({"type": kind}),
            _ => object([("l", reference(index + 1)), ("r", reference(index + 1))]),
        })
    };
    let report = Comparison::new()
        .schemas(&doubling("number"), &doubling("integer"))
        .unwrap();
    assert_eq!(report.verdict(), Verdict::Undecided, "{report}");
}

#[test]
fn findings_stop_at_100() {
    let wide =
        |kind: &str| object((0..150).map(|index| (format!("f{index}"), json!({"type": kind}))));
    let report = Comparison::new()
        .schemas(&wide("number"), &wide("integer"))
        .unwrap();
    assert_eq!(report.findings().len(), 100);
}

#[test]
fn too_many_subschemas_are_an_error() {
    let error = Comparison::new()
        .schemas(&json!({"anyOf": vec![true; 50_001]}), &json!({}))
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "the old schema: has more than 50000 subschemas; split it"
    );
}

#[test]
fn too_many_definitions_are_an_error() {
    let chain = definitions(
        5001,
        |index| json!({"items": reference((index + 1) % 5001)}),
    );
    let error = Comparison::new().schemas(&chain, &chain).unwrap_err();
    assert!(
        error.to_string().contains("more than 5000 definitions"),
        "{error}"
    );
}
