//! The event that every contender sends.

use std::iter::repeat_with;
use std::sync::LazyLock;

use outbox_runtime::OutboxEvent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const PAYLOAD_BYTES: usize = 500;
pub const AGGREGATES: u64 = 1_000;

#[derive(Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "bench.order.placed"]
pub struct Placed {
    #[partition_key]
    pub order: String,
    /// Counts each order's events from 1.
    pub n: u64,
    text: String,
}

/// Words from a small vocabulary: it compresses, as real events do, but not to nothing.
static PROSE: LazyLock<String> = LazyLock::new(|| {
    let mut random = fastrand::Rng::with_seed(1);
    let words: Vec<String> = (0..1_000)
        .map(|index| {
            repeat_with(|| random.lowercase())
                .take(3 + index % 8)
                .collect()
        })
        .collect();
    (0..200_000)
        .flat_map(|_| [&words[random.usize(..words.len())], " "])
        .collect()
});

pub fn prose(seed: u64, bytes: usize) -> &'static str {
    let start = fastrand::Rng::with_seed(seed).usize(..PROSE.len() - bytes);
    &PROSE[start..start + bytes]
}

impl Placed {
    /// The event at `index` in a stream that goes round `aggregates` orders.
    pub fn at(index: u64, aggregates: u64) -> Self {
        let (order, n) = (
            format!("order-{}", index % aggregates),
            index / aggregates + 1,
        );
        let frame = r#"{"order":"","n":,"text":""}"#.len() + order.len() + n.to_string().len();
        Self {
            order,
            n,
            text: prose(index, PAYLOAD_BYTES)[frame..].to_owned(),
        }
    }

    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("strings and numbers can be serialized")
    }

    /// Reads a record's value: our envelope, or a peer's bare payload.
    pub fn from_record(value: &[u8]) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Envelope {
            payload: Placed,
        }
        if value.len() == PAYLOAD_BYTES {
            serde_json::from_slice(value)
        } else {
            serde_json::from_slice(value).map(|envelope: Envelope| envelope.payload)
        }
    }
}

#[test]
fn every_payload_has_the_stated_size() {
    for index in [0, 999, 1_000, 4_999_999] {
        assert_eq!(Placed::at(index, AGGREGATES).json().len(), PAYLOAD_BYTES);
    }
}
