//! The events that are timed.

use std::iter::repeat_with;

use outbox_runtime::OutboxEvent;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize, OutboxEvent)]
#[topic = "shop.order.noted"]
#[outbox(no_contract)]
pub struct Noted {
    #[partition_key]
    pub order: String,
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize, OutboxEvent)]
#[topic = "shop.order.noted.v2"]
#[outbox(no_contract, event_type = "Noted")]
pub struct NotedV2 {
    #[partition_key]
    pub order: String,
    pub notes: Vec<String>,
}

/// A consumer of [`Noted`] cannot read it, and gives an error that quotes its `notes`.
#[derive(Serialize, OutboxEvent)]
#[topic = "shop.order.noted"]
#[outbox(no_contract, event_type = "Noted")]
pub struct Misnoted {
    #[partition_key]
    pub order: String,
    pub notes: u64,
}

/// Its payload has about so many bytes, in strings of random hex.
pub fn noted(order: u64, bytes: usize) -> Noted {
    let note = || format!("{:016x}", fastrand::u64(..));
    Noted {
        order: key(order),
        notes: repeat_with(note)
            .take(bytes.saturating_sub(30) / 19)
            .collect(),
    }
}

/// Keys are in no order, as random ids would be.
pub fn key(order: u64) -> String {
    format!(
        "{:010x}",
        order.wrapping_mul(0x9E37_79B9_7F4B) & 0xFF_FFFF_FFFF
    )
}
