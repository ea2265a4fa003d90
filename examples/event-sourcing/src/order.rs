//! An order's events, and the rules for which may follow which.

use outbox_runtime::OutboxEvent;
use outbox_runtime::history::Aggregate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.order.placed"]
pub struct OrderPlaced {
    #[partition_key]
    pub order_id: u64,
    pub total_cents: u64,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.order.paid"]
pub struct OrderPaid {
    #[partition_key]
    pub order_id: u64,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.order.shipped"]
pub struct OrderShipped {
    #[partition_key]
    pub order_id: u64,
}

#[derive(Clone, OutboxEvent)]
pub enum OrderEvent {
    Placed(OrderPlaced),
    Paid(OrderPaid),
    Shipped(OrderShipped),
}

#[derive(Debug, PartialEq)]
pub enum Order {
    Placed { due_cents: u64 },
    Paid,
    Shipped,
}

#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error("it is not paid yet")]
    NotPaid,
    #[error("it was never placed")]
    NotPlaced,
    #[error("that has been done already")]
    DoneAlready,
}

impl Aggregate for Order {
    type Event = OrderEvent;
    type Rejection = Rejection;

    fn apply(state: Option<Self>, event: OrderEvent) -> Result<Self, Rejection> {
        match (state, event) {
            (None, OrderEvent::Placed(placed)) => Ok(Self::Placed {
                due_cents: placed.total_cents,
            }),
            (None, _) => Err(Rejection::NotPlaced),
            (Some(Self::Placed { .. }), OrderEvent::Paid(_)) => Ok(Self::Paid),
            (Some(Self::Placed { .. }), OrderEvent::Shipped(_)) => Err(Rejection::NotPaid),
            (Some(Self::Paid), OrderEvent::Shipped(_)) => Ok(Self::Shipped),
            (Some(_), _) => Err(Rejection::DoneAlready),
        }
    }
}
