//! Three kinds of event of one aggregate, each on a topic of its own, and who consumes which. `placed`
//! is always published in two versions.

use outbox_runtime::OutboxEvent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub const SERVICE: &str = "faults";
pub const PARTITIONS: i32 = 3;
pub const TOPICS: [&str; 4] = [
    Placed::TOPIC.as_str(),
    Paid::TOPIC.as_str(),
    Shipped::TOPIC.as_str(),
    PlacedV2::TOPIC.as_str(),
];
/// Each kind of event goes by the topic of its first version.
pub const KINDS: [&str; 3] = [TOPICS[0], TOPICS[1], TOPICS[2]];
const UNPAID: &[&str] = &[KINDS[0], KINDS[2]];

pub struct Consumer {
    pub name: &'static str,
    pub kinds: &'static [&'static str],
    pub takes: Takes,
    pub takes_batches: bool,
    pub processes: usize,
}

/// The versions of `placed` for which a consumer has a handler.
#[derive(Clone, Copy)]
pub enum Takes {
    First,
    Second,
    Both,
    /// The first or the second, as the fault `switch-version` last left it.
    Either,
}

pub const CONSUMERS: [Consumer; 4] = [
    Consumer {
        name: "everything",
        kinds: &KINDS,
        takes: Takes::Both,
        takes_batches: true,
        processes: 2,
    },
    Consumer {
        name: "first",
        kinds: UNPAID,
        takes: Takes::First,
        takes_batches: false,
        processes: 1,
    },
    Consumer {
        name: "second",
        kinds: UNPAID,
        takes: Takes::Second,
        takes_batches: false,
        processes: 1,
    },
    Consumer {
        name: "switching",
        kinds: UNPAID,
        takes: Takes::Either,
        takes_batches: true,
        processes: 1,
    },
];

impl Consumer {
    pub fn topics(&self, has_switched: bool) -> Vec<&'static str> {
        let placed: &[&str] = match (self.takes, has_switched) {
            (Takes::First, _) | (Takes::Either, false) => &[TOPICS[0]],
            (Takes::Second, _) | (Takes::Either, true) => &[TOPICS[3]],
            (Takes::Both, _) => &[TOPICS[0], TOPICS[3]],
        };
        [placed, &self.kinds[1..]].concat()
    }
}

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
event!(PlacedV2, "faults.order.placed.v2");
event!(Paid, "faults.order.paid");
event!(Shipped, "faults.order.shipped");
