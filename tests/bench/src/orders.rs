//! Backlogs of orders on several topics, for the inbox. They are sent as the relay would send them,
//! without a database, which would take minutes to fill.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use outbox_rig::PATIENCE;
use outbox_runtime::{Envelope, OutboxEvent};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::engine::Engine;
use crate::event::prose;
use crate::lab::Lab;

macro_rules! steps {
    ($($name:ident $topic:literal),*) => {
        $(
            #[derive(Serialize, Deserialize, OutboxEvent)]
            #[topic = $topic]
            #[outbox(no_contract)]
            pub struct $name {
                #[partition_key]
                order: String,
                n: u64,
                #[serde(skip_deserializing)]
                text: String,
            }
        )*

        #[derive(OutboxEvent)]
        pub enum AnyStep {
            $($name($name)),*
        }

        impl AnyStep {
            pub fn place(&self) -> (&str, u64) {
                match self {
                    $(Self::$name(step) => (&step.order, step.n)),*
                }
            }
        }

        impl From<Step> for AnyStep {
            fn from(step: Step) -> Self {
                let (topic, Step { order, n, text }) = (step.topic(), step);
                match topic {
                    $($topic => Self::$name($name { order, n, text }),)*
                    _ => unreachable!("a step's topic is one of these"),
                }
            }
        }

        pub const TOPICS: [&str; 4] = [$($topic),*];
    };
}
steps!(Opened "bench.sale.opened", Paid "bench.sale.paid", Packed "bench.sale.packed", Shipped "bench.sale.shipped");

const TYPES: [&str; 4] = ["Opened", "Paid", "Packed", "Shipped"];
/// Of the text in each type of event.
const BYTES: [usize; 4] = [1_400, 60, 400, 120];
/// Short-lived orders whose events interleave.
const OPEN_AT_ONCE: u64 = 500;
const BUSY_ORDERS: u64 = 200;
const EVENTS_PER_MILLISECOND: u64 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Orders of four events, all on the first topic.
    OneTopic,
    /// The same events, each type on its own topic.
    FourTopics,
    /// A few orders that never end, whose events take the topics at random.
    Busy,
}

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub order: String,
    pub n: u64,
    text: String,
}

impl Step {
    /// The `n`th of an order's four events.
    pub fn new(order: u64, n: u64, seed: u64) -> Self {
        Self {
            order: format!("order-{order}"),
            n,
            text: prose(seed, BYTES[n as usize - 1]).to_owned(),
        }
    }

    pub fn topic(&self) -> &'static str {
        TOPICS[self.n as usize - 1]
    }
}

/// Leaves this backlog on the topics, and nothing else.
pub async fn fill(lab: &mut Lab<impl Engine>, shape: Shape, events: u64) -> Result<()> {
    if lab.orders == Some((shape, events)) {
        return Ok(());
    }
    lab.clear_orders().await?;
    lab.orders = Some((shape, events));
    let producer: BaseProducer = lab.producer_config().set("linger.ms", "50").create()?;
    let (start, mut random) = (
        Utc::now() - TimeDelta::hours(1),
        fastrand::Rng::with_seed(1),
    );
    let mut latest = vec![BTreeMap::new(); OPEN_AT_ONCE as usize];
    for index in 0..events {
        let (order, n, kind) = if shape == Shape::Busy {
            (
                index % BUSY_ORDERS,
                index / BUSY_ORDERS + 1,
                random.usize(..4),
            )
        } else {
            let round = index / OPEN_AT_ONCE;
            (
                round / 4 * OPEN_AT_ONCE + index % OPEN_AT_ONCE,
                round % 4 + 1,
                round as usize % 4,
            )
        };
        let previous = &mut latest[(order % OPEN_AT_ONCE) as usize];
        if n == 1 {
            previous.clear();
        }
        let (order, route) = (
            format!("order-{order}"),
            if shape == Shape::OneTopic { 0 } else { kind },
        );
        let step = Step {
            order: order.clone(),
            n,
            text: prose(index, BYTES[kind]).to_owned(),
        };
        let mut envelope = Envelope::new(Uuid::now_v7(), TYPES[route], step);
        (envelope.source, envelope.aggregate_type) = ("bench".to_owned(), "sale".to_owned());
        (envelope.aggregate_id, envelope.sequence) = (order.clone(), Some(n));
        envelope.occurred_at =
            Some(start + TimeDelta::milliseconds((index / EVENTS_PER_MILLISECOND).cast_signed()));
        envelope.previous = Some(previous.clone());
        previous.insert(TOPICS[route].to_owned(), n);
        let value = serde_json::to_vec(&envelope)?;
        let record = BaseRecord::to(TOPICS[route]).key(&order).payload(&value);
        producer.send(record).map_err(|(error, _)| error)?;
        if index % 10_000 == 9_999 {
            producer.flush(PATIENCE)?;
        }
    }
    Ok(producer.flush(PATIENCE)?)
}
