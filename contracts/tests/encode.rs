//! What `encode` writes, and what it refuses.

use std::collections::BTreeMap;

use outbox_contracts::{Encode, OutboxEvent};
use serde::Serialize;

/// Encodes an event whose field `x` has this value, and gives the payload or the error's text.
macro_rules! encode {
    ($(#[$attribute:meta])* $ty:ty = $value:expr) => {{
        #[derive(Serialize, OutboxEvent)]
        #[topic = "a.b.c"]
        #[outbox(no_contract)]
        struct Priced {
            #[partition_key]
            z: u8,
            $(#[$attribute])*
            x: $ty,
        }

        match (Priced { z: 1, x: $value }).encode() {
            Ok(encoded) => encoded.payload,
            Err(error) => error.to_string(),
        }
    }};
}

#[derive(Serialize)]
enum Price {
    Fixed(f32),
    Range(f64, f64),
    Taxed { net: f64 },
}

#[track_caller]
fn assert_refused(outcome: &str, culprit: &str) {
    let expected =
        format!("event `Priced` holds {culprit}, which JSON cannot carry; use a finite number");
    assert_eq!(outcome, expected);
}

#[test]
fn the_payload_is_what_serde_wrote() {
    assert_eq!(
        encode!(&'static str = "\0null"),
        r#"{"z":1,"x":"\u0000null"}"#
    );
    assert_eq!(
        encode!((Option<f64>, f64, u128) = (None, 1.5, 2)),
        r#"{"z":1,"x":[null,1.5,2]}"#
    );
}

#[test]
fn a_float_that_is_not_finite_is_refused_with_its_path() {
    use Price::{Fixed, Range, Taxed};
    let (nan, inf) = (f64::NAN, f64::INFINITY);

    assert_refused(&encode!(f64 = nan), "NaN at `payload.x`");
    assert_refused(&encode!(Option<f64> = Some(inf)), "inf at `payload.x`");
    assert_refused(
        &encode!(Vec<f64> = vec![1.0, -inf]),
        "-inf at `payload.x[1]`",
    );
    assert_refused(
        &encode!(Price = Fixed(f32::NAN)),
        "NaN at `payload.x.Fixed`",
    );
    assert_refused(
        &encode!(Price = Range(0.0, inf)),
        "inf at `payload.x.Range[1]`",
    );
    assert_refused(
        &encode!(Price = Taxed { net: nan }),
        "NaN at `payload.x.Taxed.net`",
    );
    assert_refused(
        &encode!(BTreeMap<u8, f64> = [(3, nan)].into()),
        "NaN at `payload.x.3`",
    );
    let flattened = encode!(#[serde(flatten)] BTreeMap<&'static str, f64> = [("a\n", nan)].into());
    assert_refused(&flattened, r"NaN at `payload.a\n`");
}

#[test]
fn a_skipped_float_is_no_fault() {
    assert_eq!(
        encode!(
            #[serde(skip)]
            #[expect(dead_code)]
            f64 = f64::NAN
        ),
        r#"{"z":1}"#
    );
}

#[test]
fn a_failure_of_serde_names_the_event_and_the_cause() {
    let outcome = encode!(BTreeMap<(u8, u8), u8> = [((1, 2), 3)].into());
    assert!(
        outcome.starts_with("event `Priced` cannot be serialized: key must be a string"),
        "{outcome}"
    );
}
