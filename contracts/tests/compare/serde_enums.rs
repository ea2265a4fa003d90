//! Changes to enums in each of serde's representations, on real schemars output.

use crate::compare::check::{check, contract, evolve, types};

types! {
    struct Field<T> { a: T }
    struct Card { last4: u16 }
    struct CardWithNote { last4: u16, note: Option<String> }
}

#[test]
fn a_variant_added_breaks_forward_removed_breaks_backward_and_order_is_nothing() {
    types! {
        enum Two { Open, Paid }
        enum Three { Open, Paid, Void }
        enum Documented {
            /// Settled.
            Paid,
            /// Not yet.
            Open,
        }
    }
    let report = evolve::<Field<Two>, Field<Three>>(&["forward enum_variant_added /a"]);
    assert_eq!(
        report.findings()[0].message,
        "new writers may send the variant \"Void\" for `a`, which old readers do not know"
    );
    evolve::<Field<Option<Three>>, Field<Option<Documented>>>(&[
        "backward enum_variant_removed /a",
    ]);
    evolve::<Field<Two>, Field<Documented>>(&[]);
    evolve::<Field<Two>, Field<String>>(&["forward constraint_loosened /a"]);
}

/// The same changes under one representation. `$inside` is the path to a variant's fields.
macro_rules! representation {
    ($name:ident, $inside:literal, $(#[$serde:meta])*) => {
        mod $name {
            use super::*;

            types! {
                $(#[$serde])* enum Old { Cash, Card(Card), Wire { iban: String, fee: u8 } }
                $(#[$serde])* enum Reordered { Wire { fee: u8, iban: String }, Card(Card), Cash }
                $(#[$serde])* enum Added { Cash, Card(Card), Wire { iban: String, fee: u8 }, Gift { code: u8 } }
                $(#[$serde])* enum Fewer { Cash, Card(Card) }
                $(#[$serde])* enum Wider { Cash, Card(Card), Wire { iban: String, fee: u16 } }
                $(#[$serde])* enum Needier { Cash, Card(Card), Wire { iban: String, fee: u8, bic: String } }
                $(#[$serde])* enum Optional { Cash, Card(CardWithNote), Wire { iban: String, fee: u8, note: Option<u8> } }
                struct Flat<T> { id: u8, #[serde(flatten)] how: T }
            }

            #[test]
            fn harmless_changes_pass() {
                evolve::<Field<Old>, Field<Reordered>>(&[]);
                evolve::<Field<Option<Old>>, Field<Option<Optional>>>(&[]);
                evolve::<Flat<Old>, Flat<Optional>>(&[]);
            }

            #[test]
            fn a_variant_is_added_or_removed() {
                evolve::<Field<Old>, Field<Added>>(&["forward enum_variant_added /a"]);
                evolve::<Field<Option<Old>>, Field<Option<Fewer>>>(&["backward enum_variant_removed /a"]);
                evolve::<Flat<Old>, Flat<Added>>(&["forward enum_variant_added"]);
            }

            #[test]
            fn a_change_inside_a_variant_is_found_at_its_field() {
                evolve::<Field<Old>, Field<Wider>>(&[concat!("forward range_widened /a", $inside, "/fee")]);
                evolve::<Flat<Old>, Flat<Wider>>(&[concat!("forward range_widened ", $inside, "/fee")]);
                evolve::<Vec<Old>, Vec<Needier>>(&[concat!("backward required_field_added /0", $inside, "/bic")]);
            }
        }
    };
}

representation!(external, "/Wire",);
representation!(internal, "", #[serde(tag = "type")]);
representation!(adjacent, "/data", #[serde(tag = "type", content = "data")]);
representation!(untagged, "", #[serde(untagged)]);

#[test]
fn the_first_variant_with_data_and_the_first_without_are_variants_too() {
    types! {
        enum Units { Cash }
        enum Mixed { Cash, Card(Card) }
        enum Data { Card(Card) }
    }
    evolve::<Field<Units>, Field<Mixed>>(&["forward enum_variant_added /a"]);
    evolve::<Field<Mixed>, Field<Data>>(&["backward enum_variant_removed /a"]);
}

#[test]
fn a_renamed_variant_is_one_removed_and_one_added() {
    types! {
        #[serde(tag = "type")] enum Old { Cash, Card(Card) }
        #[serde(tag = "type")] enum New { Cash, Plastic(Card) }
    }
    evolve::<Old, New>(&[
        "backward enum_variant_removed",
        "forward enum_variant_added",
    ]);
}

#[test]
fn the_same_change_in_two_variants_is_two_findings_that_name_them() {
    types! {
        #[serde(tag = "type")] enum Move<T> { In { amount: T }, Out { amount: T } }
    }
    let report = evolve::<Move<u8>, Move<u16>>(&["forward range_widened /amount"; 2]);
    assert!(
        report.findings()[0]
            .message
            .starts_with("in variant \"In\", "),
        "{report}"
    );
    assert!(
        report.findings()[1]
            .message
            .starts_with("in variant \"Out\", "),
        "{report}"
    );
}

#[test]
fn a_variant_may_gain_a_field_whose_name_another_variant_uses() {
    types! {
        #[serde(tag = "type")] enum Old { A { x: String }, B {} }
        #[serde(tag = "type")] enum New { A { x: String }, B { x: Option<u8> } }
    }
    evolve::<Old, New>(&[]);
}

#[test]
fn a_flattened_enum_under_deny_unknown_fields() {
    types! {
        #[serde(tag = "type")] enum How<T> { Cash, Card(T) }
        #[schemars(deny_unknown_fields)] struct Closed<T> { id: u8, #[serde(flatten)] how: How<T> }
    }
    let (old, new) = (
        contract::<Closed<Card>>(),
        contract::<Closed<CardWithNote>>(),
    );
    check(&old, &new, &["forward field_added /note"]);
}

#[test]
fn an_optional_flattened_enum_may_be_added() {
    types! {
        #[serde(tag = "type")] enum How { Cash, Card(Card) }
        struct New { a: u8, #[serde(flatten)] how: Option<How> }
    }
    evolve::<Field<u8>, New>(&[]);
}

#[test]
fn a_recursive_enum() {
    types! {
        #[serde(tag = "op", content = "of")]
        enum Sum<T> { Add(Box<Sum<T>>, Box<Sum<T>>), All(Vec<Sum<T>>), Just(T) }
    }
    evolve::<Sum<Card>, Sum<CardWithNote>>(&[]);
    evolve::<Sum<u8>, Sum<i8>>(&["backward range_narrowed /of", "forward range_widened /of"]);
}

#[test]
fn a_change_of_representation_breaks_both_ways() {
    types! {
        enum External { Card(Card), Wire { fee: u8 } }
        #[serde(tag = "type")] enum Internal { Card(Card), Wire { fee: u8 } }
    }
    let (removed, added) = (
        "backward enum_variant_removed",
        "forward enum_variant_added",
    );
    evolve::<External, Internal>(&[removed, removed, added, added]);
}
