//! What the three services tell each other.

use outbox_runtime::OutboxEvent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The envelope's field that names the tenant.
pub const TENANT: &str = "tenantId";

#[derive(Debug, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.order.placed"]
pub struct OrderPlaced {
    #[partition_key]
    pub order_id: i64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.order.expired"]
pub struct PaymentTimedOut {
    #[partition_key]
    pub order_id: i64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.order.confirmed"]
pub struct OrderConfirmed {
    #[partition_key]
    pub order_id: i64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.order.cancelled"]
pub struct OrderCancelled {
    #[partition_key]
    pub order_id: i64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "payment.payment.received"]
pub struct PaymentReceived {
    #[partition_key]
    pub order_id: i64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.refund.requested"]
pub struct RefundRequested {
    #[partition_key]
    pub order_id: i64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "shipping.parcel.sent"]
pub struct ParcelSent {
    #[partition_key]
    pub order_id: i64,
}
