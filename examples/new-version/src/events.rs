//! An order's total was a number of cents. It now needs a currency, which no old reader would notice.

use outbox_runtime::OutboxEvent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.order.placed"]
pub struct OrderPlaced {
    #[partition_key]
    pub order_id: i64,
    pub total_cents: i64,
}

/// The topic's ending makes this version 2 of `OrderPlaced`.
#[derive(Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.order.placed.v2"]
#[outbox(event_type = "OrderPlaced")]
pub struct OrderPlacedV2 {
    #[partition_key]
    pub order_id: i64,
    pub total: Money,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Money {
    pub cents: i64,
    pub currency: String,
}
