//! One topic for each thing that can happen to an order.

use outbox_runtime::OutboxEvent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// A customer has placed an order.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.order.placed"]
pub struct OrderPlaced {
    /// The order.
    #[partition_key]
    pub order_id: Uuid,
    /// What it costs, in cents.
    pub total_cents: u64,
}

/// The customer has paid, in advance or on delivery.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.order.paid"]
pub struct OrderPaid {
    /// The order.
    #[partition_key]
    pub order_id: Uuid,
    /// What was paid, in cents.
    pub amount_cents: u64,
}

/// The goods have left the warehouse.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.order.shipped"]
pub struct OrderShipped {
    /// The order.
    #[partition_key]
    pub order_id: Uuid,
    /// The carrier's number for the parcel.
    pub tracking_number: String,
}

/// The order will not be fulfilled.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.order.cancelled"]
pub struct OrderCancelled {
    /// The order.
    #[partition_key]
    pub order_id: Uuid,
    /// Why, if anyone said.
    pub reason: Option<String>,
}

/// Anything that can happen to an order.
#[derive(Clone, Debug, OutboxEvent)]
pub enum OrderEvent {
    /// See [`OrderPlaced`].
    Placed(OrderPlaced),
    /// See [`OrderPaid`].
    Paid(OrderPaid),
    /// See [`OrderShipped`].
    Shipped(OrderShipped),
    /// See [`OrderCancelled`].
    Cancelled(OrderCancelled),
}
