//! A family resolves topics, encodes and decodes through its members.

use outbox_contracts::{Decode, Encode, EventSet, OutboxEvent};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.order.placed"]
#[outbox(alias = "OrderCreated")]
struct OrderPlaced {
    #[partition_key]
    id: u64,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "order.order.placed.v2"]
#[outbox(event_type = "OrderPlaced")]
struct OrderPlacedV2 {
    #[partition_key]
    id: String,
}

#[derive(Debug, PartialEq, OutboxEvent)]
enum OrderEvent {
    Placed(OrderPlaced),
    PlacedV2(Box<OrderPlacedV2>),
}

#[test]
fn resolves_the_topic_of_each_variant() {
    let first = OrderEvent::Placed(OrderPlaced { id: 7 });
    let second = OrderEvent::PlacedV2(Box::new(OrderPlacedV2 { id: "7".into() }));
    assert_eq!(first.topic(), OrderPlaced::TOPIC);
    assert_eq!(second.topic(), OrderPlacedV2::TOPIC);
    assert_eq!(
        OrderEvent::MEMBERS,
        [OrderPlaced::INFO, OrderPlacedV2::INFO]
    );
    assert_eq!(OrderPlaced::MEMBERS, [OrderPlaced::INFO]);
}

#[test]
fn encodes_as_the_member_does() {
    let encoded = OrderEvent::Placed(OrderPlaced { id: 7 }).encode().unwrap();
    assert_eq!(encoded, OrderPlaced { id: 7 }.encode().unwrap());
    assert_eq!(encoded.payload, r#"{"id":7}"#);
}

#[test]
fn decodes_by_type_or_alias_and_version() {
    let decode = |name, version, payload| OrderEvent::decode(name, version, payload);
    let placed = OrderEvent::Placed(OrderPlaced { id: 7 });
    for name in ["OrderPlaced", "OrderCreated"] {
        assert_eq!(decode(name, 1, r#"{"id":7}"#).unwrap().unwrap(), placed);
    }
    let second = decode("OrderPlaced", 2, r#"{"id":"7"}"#);
    assert!(matches!(second, Some(Ok(OrderEvent::PlacedV2(_)))));
    assert!(decode("OrderPlaced", 2, r#"{"id":7}"#).unwrap().is_err());
    assert!(decode("OrderPlaced", 3, "{}").is_none());
    assert!(decode("OrderCreated", 2, "{}").is_none());
    assert!(decode("OrderPaid", 1, "{}").is_none());
}

#[test]
fn a_family_that_borrows_is_published_without_deserialize() {
    #[derive(Serialize, JsonSchema, OutboxEvent)]
    #[topic = "order.order.noted"]
    struct Noted<'a>(#[partition_key] &'a str);

    #[derive(OutboxEvent)]
    enum Outgoing<'a> {
        Placed(OrderPlaced),
        Noted(Noted<'a>),
    }

    let id = String::from("7");
    for event in [
        Outgoing::Placed(OrderPlaced { id: 7 }),
        Outgoing::Noted(Noted(&id)),
    ] {
        assert_eq!(event.encode().unwrap().aggregate_id, "7");
    }
}

#[test]
fn a_family_of_copies_is_consumed_without_serialize() {
    #[derive(Deserialize, OutboxEvent)]
    #[topic = "order.order.paid"]
    #[outbox(no_contract)]
    struct OrderPaid {
        #[partition_key]
        id: u64,
    }

    #[derive(OutboxEvent)]
    enum Incoming {
        Paid(OrderPaid),
    }

    let Incoming::Paid(paid) = Incoming::decode("OrderPaid", 1, r#"{"id":7}"#)
        .unwrap()
        .unwrap();
    assert_eq!(paid.id, 7);
}

#[test]
fn a_family_can_hold_a_family() {
    #[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema, OutboxEvent)]
    #[topic = "order.refund.made"]
    struct Refunded(#[partition_key] u64);

    #[derive(Debug, PartialEq, OutboxEvent)]
    enum Any {
        Order(OrderEvent),
        Refunded(Refunded),
    }

    assert_eq!(
        Any::MEMBERS,
        [OrderPlaced::INFO, OrderPlacedV2::INFO, Refunded::INFO]
    );
    let inner = OrderEvent::PlacedV2(Box::new(OrderPlacedV2 { id: "7".into() }));
    for (event, info) in [
        (Any::Order(inner), OrderPlacedV2::INFO),
        (Any::Refunded(Refunded(7)), Refunded::INFO),
    ] {
        assert_eq!(*event.info(), info);
        let payload = event.encode().unwrap().payload;
        assert_eq!(
            Any::decode(info.event_type(), info.version(), &payload)
                .unwrap()
                .unwrap(),
            event
        );
    }
    assert!(Any::decode("Refunded", 2, "7").is_none());
}
