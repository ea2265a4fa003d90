//! What the two services tell others.

use outbox_runtime::OutboxEvent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// A customer has placed an order.
#[derive(Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "checkout.order.placed"]
pub struct OrderPlaced {
    /// Chosen by the client.
    #[partition_key]
    pub order_id: Uuid,
    /// What the customer owes.
    pub total_cents: u32,
}

/// Billing has opened the invoice for an order.
#[derive(Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "billing.invoice.opened"]
pub struct InvoiceOpened {
    /// The invoice's number.
    #[partition_key]
    pub invoice_id: i64,
    /// The order that it is for.
    pub order_id: Uuid,
    /// What it asks for.
    pub total_cents: u32,
}
