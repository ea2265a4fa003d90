//! What `encode` accepts, `decode` reads back.

use std::collections::BTreeMap;

use outbox_contracts::{Decode, Encode, Envelope, OutboxEvent};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

macro_rules! events {
    ($($name:ident: $body:ty),+) => {$(
        #[derive(Serialize, Deserialize, OutboxEvent)]
        #[topic = "lab.sample.taken"]
        #[outbox(no_contract)]
        struct $name {
            #[partition_key]
            id: u8,
            body: $body,
        }
    )+};
}
events!(Floats: (f64, f32), Any: Value, Raw: Box<RawValue>, Flat: Flattened);

#[derive(Serialize, Deserialize)]
struct Flattened {
    name: u8,
    #[serde(flatten)]
    rest: BTreeMap<String, u8>,
}

fn read_back<T: Encode + Decode>(event: &T) -> Result<T, String> {
    let encoded = event.encode().map_err(|error| error.to_string())?;
    Ok(T::decode(encoded.info.event_type(), 1, &encoded.payload)
        .unwrap()
        .unwrap())
}

#[test]
fn floats_keep_their_bits() {
    let mut random = fastrand::Rng::with_seed(1);
    let random = std::iter::repeat_with(|| f64::from_bits(random.u64(..)));
    let known = [94.95886283158103, -0.0, f64::MAX, f64::MIN_POSITIVE, 5e-324];
    for wide in known
        .into_iter()
        .chain(random.filter(|wide| wide.is_finite()).take(5000))
    {
        let narrow = Some(f32::from_bits(wide.to_bits() as u32))
            .filter(|narrow| narrow.is_finite())
            .unwrap_or(0.1);
        let read = read_back(&Floats {
            id: 1,
            body: (wide, narrow),
        })
        .unwrap()
        .body;
        assert_eq!(
            (read.0.to_bits(), read.1.to_bits()),
            (wide.to_bits(), narrow.to_bits()),
            "{wide:e}"
        );
        let envelope = json!({"eventId": "1", "eventType": "T", "weight": wide, "payload": 1});
        let envelope: Envelope = serde_json::from_str(&envelope.to_string()).unwrap();
        assert_eq!(
            envelope.extra["weight"].as_f64().map(f64::to_bits),
            Some(wide.to_bits())
        );
    }
}

#[test]
fn nesting_is_refused_exactly_where_reading_would_fail() {
    let nested = |levels| Any {
        id: 1,
        body: (1..levels).fold(json!(0), |inner, _| json!([inner])),
    };
    assert_eq!(read_back(&nested(127)).unwrap().body, nested(127).body);
    let refusal = read_back(&nested(128)).err().unwrap();
    assert!(refusal.contains("at most 127 levels"), "{refusal}");
}

#[test]
fn other_json_that_cannot_be_read_is_refused() {
    let raw = |text: &str| Raw {
        id: 1,
        body: RawValue::from_string(text.to_owned()).unwrap(),
    };
    for good in [
        r#""\ud83d\ude00\u0000""#,
        "1e308",
        "340282366920938463463374607431768211455",
        r#"{"a": {"a": 1}}"#,
    ] {
        assert_eq!(read_back(&raw(good)).unwrap().body.get(), good);
    }
    let rest = [("name".to_owned(), 2)].into();
    let refusals = [
        read_back(&raw(r#""\ud800""#)).err(),
        read_back(&raw("[1e999]")).err(),
        read_back(&Any {
            id: 1,
            body: json!({"$serde_json::private::RawValue": 1}),
        })
        .err(),
        read_back(&Flat {
            id: 1,
            body: Flattened { name: 1, rest },
        })
        .err(),
    ];
    for refusal in refusals {
        assert!(refusal.unwrap().contains("no consumer could read"));
    }
}
