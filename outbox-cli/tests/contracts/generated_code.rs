//! The generated events compile, and read what their producers send.

use std::fmt::Debug;

use outbox_contracts::{Decode, Encode, Envelope, OutboxEvent};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use crate::generated::{awkward, parcels, warehouse};
use crate::producer;

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// The copy reads the original, and would send the same record.
#[track_caller]
fn assert_copies<Copied: Decode + Encode>(original: &impl Encode) -> Copied {
    let sent = original.encode().unwrap();
    let copy = Copied::decode(sent.info.event_type(), sent.info.version(), &sent.payload);
    let copy = copy.unwrap().unwrap();
    let again = copy.encode().unwrap();
    assert_eq!(parsed(&again.payload), parsed(&sent.payload));
    assert_eq!(again.partition_key, sent.partition_key);
    assert_eq!(again.aggregate_id, sent.aggregate_id);
    let [ours, theirs] = [again.info, sent.info].map(|info| {
        (
            info.topic(),
            info.event_type(),
            info.aliases(),
            info.aggregate_type(),
            info.is_sequenced(),
        )
    });
    assert_eq!(ours, theirs);
    copy
}

#[test]
fn copies_from_an_export_keep_every_value_and_the_keys() {
    let packed: parcels::Packed = assert_copies(&producer::packed());
    assert_eq!(packed.serial, u64::MAX);
    assert_copies::<parcels::Ended>(&producer::Ended::Delivered { parcel: 1 });
    assert_copies::<parcels::Ended>(&producer::Ended::Lost { parcel: 2 });
    let ended: parcels::EndedV2 = assert_copies(&producer::ended_v2());
    assert_eq!(ended.parcel, u128::MAX);
    // Two contracts each hold `Money`, and it is one type here.
    assert_ne!(ended.refund, Some(packed.postage));
}

#[test]
fn an_event_with_a_computed_key_is_read() {
    let sent = producer::left().encode().unwrap();
    let left = parcels::Left::decode("Left", 1, &sent.payload).unwrap();
    assert_eq!(left.unwrap().0, (17, "north".to_owned()));
}

/// Reads a record's value as the inbox does.
#[track_caller]
fn received<T: Decode>(event_type: &str, version: u32, payload: &Value) -> T {
    let record = json!({
        "eventId": "0c8f2a52-5d0e-4d57-9a53-0d9a4f0c1e11", "eventType": event_type, "schemaVersion": version,
        "occurredAt": "2026-01-31T09:30:00.123456789Z", "producer": "warehouse", "payload": payload,
    });
    let envelope: Envelope = serde_json::from_str(&record.to_string()).unwrap();
    let event = T::decode(
        &envelope.event_type,
        envelope.event_version,
        envelope.payload.get(),
    );
    event.expect("the type and version match").unwrap()
}

#[test]
fn a_java_teams_events_are_read_with_jacksons_nulls_and_newer_fields() {
    let order = "7b0e4a0c-93a1-4a56-8a1f-2f5f6c9d3e01";
    let mut payload = json!({
        "orderId": order, "status": "PARTIALLY_RESERVED", "reservedAt": "2026-01-31T18:30:00+09:00",
        "expedited": null, "tags": null, "addedLater": 1,
        "lines": [{"sku": "A1", "quantity": 2, "note": null, "substitute": {"sku": "B2", "quantity": 1}}],
    });
    let first: warehouse::StockReserved = received("stock.reserved", 1, &payload);
    assert_eq!(first.partition_key().as_str(), order);
    assert_eq!(
        first.status,
        warehouse::StockReservedStatus::PartiallyReserved
    );
    assert_eq!(first.reserved_at.to_rfc3339(), "2026-01-31T09:30:00+00:00");
    assert_eq!(first.lines[0].substitute.as_ref().unwrap().sku, "B2");
    assert_eq!(first.tags, None);

    payload["price"] = parsed(r#"{"amount": 19.90, "currency": "NOK"}"#);
    let second: warehouse::StockReservedV2 = received("stock.reserved", 2, &payload);
    assert_eq!((second.price.amount, second.lines), (19.9, first.lines));
    assert_eq!(
        warehouse::StockReservedV2::TOPIC.as_str(),
        "wms.stock.reserved.v2"
    );
    assert_eq!(warehouse::StockReservedV2::INFO.aggregate_type(), "stock");
}

#[test]
fn jacksons_subtypes_are_told_apart_by_their_discriminator() {
    for (destination, payment) in [
        (
            json!({"type": "HomeAddress", "country": "NO", "street": "Storgata 1"}),
            "prepaid",
        ),
        (
            json!({"type": "LOCKER", "country": "SE", "number": 12}),
            "cod",
        ),
    ] {
        let payload = json!({
            "shipmentId": i64::MAX, "destination": destination,
            "payment": {"@type": payment, "amount": {"amount": 0.5, "currency": "EUR"}},
        });
        let event: warehouse::ShipmentDispatched = received("ShipmentDispatched", 1, &payload);
        assert_eq!(json!(event), payload);
        assert_eq!(event.aggregate_id(), i64::MAX.to_string());
    }
    let payload = json!({"shipmentId": 7, "details": {"lastSeen": "Oslo"}});
    let lost: warehouse::ShipmentLost = received("ShipmentLost", 1, &payload);
    assert_eq!(json!(lost), payload);
    assert_eq!(warehouse::ShipmentLost::INFO.aggregate_type(), "Shipment");
}

#[test]
fn a_bare_payload_takes_its_type_from_a_header_and_its_key_from_the_flag() {
    let payload = r#"{"sku": "A1", "countedOn": "2026-01-31", "counts": {"aisle 1": 4}}"#;
    let event = warehouse::StockCounted::decode("STOCK_COUNTED", 1, payload)
        .unwrap()
        .unwrap();
    assert_eq!(json!(event), parsed(payload));
    assert_eq!(event.partition_key().as_str(), "A1");
    assert_eq!(warehouse::StockCounted::TOPIC.as_str(), "prod.StockCounts");
}

#[track_caller]
fn decoded<T: Decode + Debug>(event_type: &str, payload: &Value) -> T {
    T::decode(event_type, 1, &payload.to_string())
        .unwrap()
        .unwrap()
}

#[test]
fn names_that_collide_or_are_keywords_keep_their_values() {
    let payload = json!({
        "userId": 1, "user_id": 2, "extra": 3, "type": 4, "self": 5, "": 6, "größe": 7, "other": 8,
        "sign": "A", "text": {"a": "b"}, "result": "Err",
    });
    let event: awkward::Option2 = decoded("Option", &payload);
    let fields = [
        event.user_id,
        event.user_id_,
        event.extra,
        event.type_,
        event.self_,
        event.x,
        event.größe,
    ];
    assert_eq!(fields, [1, 2, 3, 4, 5, 6, 7].map(Some));
    assert_eq!(json!(event.extra_), json!({"other": 8}));
    assert_eq!(json!([event.sign]), json!(["A"]));
}

#[test]
fn a_union_without_a_tag_loses_no_value() {
    let payload = json!({
        "longest": [{"a": 1}, {"a": 1, "b": 2}], "alike": {"b": 1}, "kinds": [1, 1.5, "a", true, null],
        "absent": {"b": 1}, "open": "c", "anything": [], "code": 2, "loop": ["a", [["b"]]],
    });
    let event: awkward::Unions = decoded("Unions", &payload);
    let read = json!({
        "longest": event.longest, "alike": event.alike, "kinds": event.kinds, "open": event.open,
        "absent": event.absent, "anything": event.anything, "code": event.code, "loop": event.loop_,
    });
    assert_eq!(read, payload);
}

#[test]
fn a_structured_cloud_event_gives_its_type_and_data() {
    let event: awkward::ComAcmeOrderVoided = decoded("com.acme.order.voided", &json!("late"));
    assert_eq!(event.0.as_deref(), Some("late"));
}

#[test]
fn names_from_a_contract_stay_text() {
    let payload =
        json!({"id": "a", "\"\u{202e})] pub x: u8, //": 300, "state": "*/\"", "native": "ls"});
    let event: awkward::FnMain = decoded("\")] fn main() {} // \\", &payload);
    assert_eq!(event.pub_x_u8, Some(300));
    assert_eq!(json!(event.state), "*/\"");
    assert_eq!(event.native.as_deref(), Some("ls"));
}

#[test]
fn descriptions_stay_text_and_make_no_doctest() {
    let code = include_str!("generated/awkward.rs");
    assert!(
        !code.contains(['\u{1b}', '\u{202e}', '\t'])
            && !code.contains("#[doc")
            && !code.contains("/**")
    );
    // As rustdoc sees the comments, with each piece of code as a break between them.
    let comments = code
        .lines()
        .map(|line| line.trim_start().strip_prefix("///"));
    let lines: Vec<_> = comments.map(|line| line.unwrap_or_default()).collect();
    let mut shown = String::new();
    for event in Parser::new_ext(
        &lines.join("\n"),
        Options::all() - Options::ENABLE_SMART_PUNCTUATION,
    ) {
        match event {
            Event::Text(text) => shown += &text,
            Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) | Event::SoftBreak => {}
            // A type with no description is described by its name.
            Event::Code(name) if name.chars().all(char::is_alphanumeric) => {}
            other => panic!("{other:?} is more than text"),
        }
    }
    for text in [
        "```panic!()```",
        "<script>alert(1)</script> [Link]",
        "&amp; *bold* _slanted_ snake_case",
    ] {
        assert!(shown.contains(text), "{shown}");
    }
}
