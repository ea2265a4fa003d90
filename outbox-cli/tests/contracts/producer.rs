//! A producer whose events use much of what serde offers. `generated/parcels.rs` is made from them.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use outbox_contracts::OutboxEvent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

/// A parcel was packed.
#[derive(Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "depot.parcel.packed"]
#[outbox(alias = "ParcelBoxed")]
#[serde(rename_all = "camelCase")]
pub struct Packed {
    // The key's fields are not in the order of the alphabet.
    #[partition_key]
    region: String,
    #[partition_key]
    depot: u16,
    #[aggregate_id]
    parcel_id: Uuid,
    packed_at: DateTime<Utc>,
    due: Option<NaiveDate>,
    size: (u8, f64),
    serial: u64,
    offset: isize,
    postage: Money,
    stamps: BTreeMap<u32, Option<i64>>,
    carriers: Vec<Carrier>,
    events: Vec<Scan>,
    labels: Vec<Label>,
    contents: Content,
    extra: Value,
}

#[derive(Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "depot.parcel.ended"]
#[serde(tag = "outcome")]
pub enum Ended {
    /// Handed over.
    Delivered {
        #[partition_key]
        parcel: u64,
    },
    Lost {
        #[partition_key]
        parcel: u64,
    },
}

#[derive(Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "Parcels"]
#[outbox(
    custom_topic,
    aggregate = "parcel",
    event_type = "Ended",
    version = 2,
    unsequenced
)]
pub struct EndedV2 {
    #[partition_key]
    parcel: u128,
    refund: Option<Money>,
}

#[derive(Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "depot.van.left"]
#[outbox(partition_key = Self::key)]
pub struct Left(u64, String);

impl Left {
    fn key(&self) -> u64 {
        self.0 % 10
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Money {
    cents: i64,
    currency: Currency,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Currency {
    /// The euro.
    Eur,
    Nok,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Carrier {
    Post,
    Courier { name: String },
    Pair(u8, u8),
    Relay(Vec<Carrier>),
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", content = "data")]
enum Scan {
    Missed,
    Weighed(u32),
    Seen { by: String },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Label {
    Full { a: u8, b: u8 },
    Short { a: u8 },
    Text(String),
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Content {
    inner: Option<Box<Content>>,
    #[serde(flatten)]
    marks: BTreeMap<String, bool>,
}

pub fn packed() -> Packed {
    let content = |inner| Content {
        inner,
        marks: [("fragile".into(), true)].into(),
    };
    Packed {
        region: "north:1".into(),
        depot: 7,
        parcel_id: Uuid::new_v4(),
        packed_at: Utc::now(),
        due: NaiveDate::from_ymd_opt(2026, 1, 31),
        size: (255, 0.1),
        serial: u64::MAX,
        offset: isize::MIN,
        postage: Money {
            cents: -1,
            currency: Currency::Nok,
        },
        stamps: [(1, None), (2, Some(i64::MIN))].into(),
        carriers: vec![
            Carrier::Pair(1, 2),
            Carrier::Relay(vec![Carrier::Post, Carrier::Courier { name: "a".into() }]),
        ],
        events: vec![
            Scan::Missed,
            Scan::Weighed(5),
            Scan::Seen { by: "b".into() },
        ],
        labels: vec![
            Label::Short { a: 1 },
            Label::Full { a: 1, b: 2 },
            Label::Text("c".into()),
        ],
        contents: content(Some(Box::new(content(None)))),
        extra: json!({"any": [1, null]}),
    }
}

pub fn ended_v2() -> EndedV2 {
    let refund = Some(Money {
        cents: 5,
        currency: Currency::Eur,
    });
    EndedV2 {
        parcel: u128::MAX,
        refund,
    }
}

pub fn left() -> Left {
    Left(17, "north".into())
}
