//! The events of these tests, written to the wire by hand so that they can arrive in any order.

use outbox_runtime::OutboxEvent;
use outbox_runtime::testing::Feed;
use outbox_tests::Record;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub const PLACED: &str = Placed::TOPIC.as_str();
pub const PAID: &str = Paid::TOPIC.as_str();
pub const SHIPPED: &str = Shipped::TOPIC.as_str();
pub const TOPICS: [&str; 3] = [PLACED, PAID, SHIPPED];

macro_rules! event {
    ($name:ident, $topic:literal) => {
        #[derive(Debug, PartialEq, Serialize, Deserialize, OutboxEvent)]
        #[topic = $topic]
        #[outbox(no_contract)]
        pub struct $name {
            #[partition_key]
            pub order: String,
        }
    };
}
event!(Placed, "inbox.order.placed");
event!(Paid, "inbox.order.paid");
event!(Shipped, "inbox.order.shipped");

#[derive(Debug, PartialEq, OutboxEvent)]
pub enum Order {
    Placed(Placed),
    Paid(Paid),
    Shipped(Shipped),
}

/// A record, and where it goes.
#[derive(Clone, Debug)]
pub struct Event {
    pub topic: &'static str,
    pub record: Record,
}

/// An event with no sequence, as a Java service would send it.
pub fn plain(topic: &'static str, key: &str, id: &str) -> Event {
    let event_type = match topic {
        PLACED => "Placed",
        PAID => "Paid",
        _ => "Shipped",
    };
    let value = json!({"eventId": id, "eventType": event_type, "payload": {"order": key}});
    raw(topic, key, value.to_string())
}

pub fn raw(topic: &'static str, key: &str, value: impl Into<Vec<u8>>) -> Event {
    Event {
        topic,
        record: Record::new(key, value),
    }
}

/// One order's events on these topics. Order `a`'s have the ids `a1`, `a2` and so on.
pub fn history(order: &str, topics: impl IntoIterator<Item = &'static str>) -> Vec<Event> {
    let mut latest = Map::new();
    let event = |(sequence, topic): (u64, &'static str)| {
        let fields = json!({
            "source": "inbox", "aggregateType": "order", "aggregateId": order,
            "occurredAt": "2026-01-02T03:04:05.678Z", "sequence": sequence, "previous": latest,
        });
        latest.insert(topic.to_owned(), sequence.into());
        plain(topic, order, &format!("{order}{sequence}")).with(fields)
    };
    (1..).zip(topics).map(event).collect()
}

/// Placed, paid and shipped.
pub fn order(order: &str) -> [Event; 3] {
    history(order, TOPICS).try_into().unwrap()
}

/// The first event of an order.
pub fn placed(order: &str) -> Event {
    history(order, [PLACED]).remove(0)
}

impl Event {
    /// Sets fields of the envelope.
    pub fn with(mut self, fields: Value) -> Self {
        let mut envelope = self.record.json();
        let fields = fields.as_object().unwrap().clone();
        envelope.as_object_mut().unwrap().extend(fields);
        self.record.value = Some(envelope.to_string().into());
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.record
            .headers
            .insert(name.to_owned(), value.to_owned());
        self
    }
}

/// For tests in which the broker plays no part.
pub fn feed<'a>(events: impl IntoIterator<Item = &'a Event>) -> Feed {
    events
        .into_iter()
        .fold(Feed::new("inbox"), |feed, Event { topic, record }| {
            let headers: Vec<_> = record
                .headers
                .iter()
                .map(|(name, value)| (&**name, &**value))
                .collect();
            feed.record(
                topic,
                record.key.as_deref(),
                record.value.as_deref(),
                &headers,
            )
        })
}

/// The same three as values, for an outbox.
pub fn life(order: &str) -> [Order; 3] {
    let order = || order.to_owned();
    [
        Order::Placed(Placed { order: order() }),
        Order::Paid(Paid { order: order() }),
        Order::Shipped(Shipped { order: order() }),
    ]
}

/// The first events of so many orders, which are named `0-`, `1-` and so on.
pub fn many(count: usize) -> Vec<Event> {
    (0..count)
        .map(|number| placed(&format!("{number}-")))
        .collect()
}
