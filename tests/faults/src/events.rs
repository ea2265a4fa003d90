//! Three kinds of event of one aggregate, each on a topic of its own, and who consumes which.

use outbox_runtime::OutboxEvent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub const SERVICE: &str = "faults";
pub const PARTITIONS: i32 = 3;
pub const TOPICS: [&str; 3] = [
    Placed::TOPIC.as_str(),
    Paid::TOPIC.as_str(),
    Shipped::TOPIC.as_str(),
];

pub struct Consumer {
    pub name: &'static str,
    pub topics: &'static [&'static str],
    pub processes: usize,
}

pub const CONSUMERS: [Consumer; 2] = [
    Consumer {
        name: "everything",
        topics: &TOPICS,
        processes: 2,
    },
    Consumer {
        name: "unpaid",
        topics: &[TOPICS[0], TOPICS[2]],
        processes: 1,
    },
];

/// What keeps an event from being sent or handled until an operator steps in.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub enum Flaw {
    /// Text that makes its record too large for the topic.
    Oversized(String),
    /// Handlers fail on it until its order is in the table `fixed_orders`.
    Poison,
}

macro_rules! event {
    ($name:ident, $topic:literal) => {
        #[derive(Serialize, Deserialize, JsonSchema, OutboxEvent)]
        #[topic = $topic]
        pub struct $name {
            #[partition_key]
            pub order: String,
            /// The writer's own name for the event, so that the checker needs nothing of the envelope's.
            pub id: Uuid,
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub flaw: Option<Flaw>,
        }
    };
}

event!(Placed, "faults.order.placed");
event!(Paid, "faults.order.paid");
event!(Shipped, "faults.order.shipped");
