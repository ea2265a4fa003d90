//! An order's events. `scripts/compat` replaces `compat-run` with a name that no other run has.

use outbox_runtime::OutboxEvent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! event {
    ($name:ident, $(#[$($attribute:tt)*])+) => {
        #[derive(Serialize, Deserialize, JsonSchema, OutboxEvent)]
        $(#[$($attribute)*])+
        pub struct $name {
            #[partition_key]
            pub order_id: i64,
            /// The writer's own name for the event, so that the checks need nothing of the envelope's.
            pub id: i64,
        }
    };
}

event!(Placed, #[topic = "compat-run.order.placed"]);
event!(Paid, #[topic = "compat-run.order.paid"]);
event!(Shipped, #[topic = "compat-run.order.shipped"]);
event!(Viewed, #[topic = "compat-run.order.viewed"] #[outbox(unsequenced)]);
#[cfg(feature = "twins")]
event!(PlacedV2, #[topic = "compat-run.order.placed.v2"]);
