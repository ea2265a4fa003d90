//! A consumer's copies, checked against what the producer has exported.

#![expect(dead_code, reason = "only the check reads the copies")]

use std::collections::BTreeMap;
use std::fs;

use outbox_contracts::export::ConsumerCheck;
use outbox_contracts::{EventInfo, OutboxEvent};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::support::{History, assert_mentions, events, export, folder};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Line {
    sku: String,
    unit_cents: u64,
    parts: Option<Vec<Line>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Delivery {
    Pickup,
    Post { street: String },
}

events! {
    #[topic = "shop.order.placed"]
    struct OrderPlaced {
        #[partition_key] order_id: u64,
        total_cents: u64,
        coupon: Option<String>,
        lines: Vec<Line>,
        by_shelf: BTreeMap<u32, (u8, Line)>,
        delivery: Delivery,
    }

    #[topic = "shop.order.paid"]
    struct OrderPaid { #[partition_key] order_id: u64 }
}

/// Declares copies. The aggregate, which the check passes over, tells them apart here.
macro_rules! copies {
    ($($name:tt $topic:tt $event_type:tt $copy:item)*) => {$(
        #[derive(Deserialize, OutboxEvent)]
        #[topic = $topic]
        #[outbox(no_contract, aggregate = $name, event_type = $event_type)]
        $copy
    )*};
}

#[derive(Deserialize)]
struct GoodLine {
    #[serde(alias = "price")]
    unit_cents: u64,
    parts: Option<Vec<GoodLine>>,
}

#[derive(Deserialize)]
struct BadLine {
    unit_cent: Option<u64>,
}

#[derive(Deserialize)]
enum BadDelivery {
    Pickup,
    Post { stret: Option<String> },
}

#[derive(Deserialize)]
enum OnlyPickup {
    Pickup,
}

#[derive(Deserialize)]
struct Rest {
    total_cents: u64,
}

copies! {
    "good" "shop.order.placed" "OrderPlaced"
    struct Good {
        #[partition_key] order_id: u64,
        #[serde(alias = "coupon")] code: Option<String>,
        #[serde(skip)] own: u8,
        lines: Vec<GoodLine>,
    }
    "good" "shop.order.placed" "OrderPlaced"
    struct GoodFlat { #[partition_key] order_id: u64, #[serde(flatten)] rest: Rest }
    "good" "shop.order.paid" "Settled"
    #[outbox(alias = "OrderPaid")] struct Aliased { #[partition_key] order_id: u64 }
    "good" "sample.parcel.ended" "Ended"
    #[serde(tag = "outcome")]
    enum Ended { Delivered { #[partition_key] parcel: u64 }, Lost { #[partition_key] id: u64 } }

    "topic" "shop.order.plcaed" "OrderPlaced" struct Topic { #[partition_key] order_id: u64 }
    "type" "shop.order.placed" "OrderPlace" struct Type { #[partition_key] order_id: u64 }
    "version" "shop.order.placed" "OrderPlaced"
    #[outbox(version = 2)] struct Version { #[partition_key] order_id: u64 }

    "payload" "shop.order.placed" "OrderPlaced" struct Narrow { #[partition_key] order_id: u32 }
    "payload" "shop.order.placed" "OrderPlaced" struct NotNull { #[partition_key] coupon: String }
    "payload" "shop.order.placed" "OrderPlaced"
    struct FewVariants { #[partition_key] order_id: u64, delivery: OnlyPickup }

    "field" "shop.order.placed" "OrderPlaced" struct Required { #[partition_key] orderid: u64 }
    "field" "shop.order.placed" "OrderPlaced"
    struct Optional { #[partition_key] order_id: u64, cupon: Option<String> }
    "field" "shop.order.placed" "OrderPlaced"
    struct Listed { #[partition_key] order_id: u64, lines: Vec<BadLine> }
    "field" "shop.order.placed" "OrderPlaced"
    struct Mapped { #[partition_key] order_id: u64, by_shelf: BTreeMap<u32, (u8, BadLine)> }
    "field" "shop.order.placed" "OrderPlaced"
    struct InVariant { #[partition_key] order_id: u64, delivery: BadDelivery }
    "field" "shop.order.placed" "OrderPlaced"
    struct Flat { #[partition_key] order_id: u64, cupon: Option<String>, #[serde(flatten)] rest: Rest }

    "removed" "bare.order.placed" "Placed" struct Removed { #[partition_key] id: u8, coupon: Option<String> }
}

outbox_contracts::check_consumer!(
    "snapshot",
    "../../specs/contracts/events",
    only = |event| event.event_type() == "Ended",
);

fn producer() -> TempDir {
    let folder = folder();
    export!(folder, "shop.").write().unwrap();
    folder
}

fn mismatches(producer: &TempDir, filter: fn(&EventInfo) -> bool) -> String {
    let check = ConsumerCheck::new([producer.path()]).only(filter);
    check.check().unwrap_err().to_string()
}

#[test]
fn copies_with_fewer_fields_or_other_names_in_rust_pass() {
    let producer = producer();
    let check = ConsumerCheck::new([producer.path(), &crate::support::snapshot()]);
    check
        .only(|it| it.aggregate_type() == "good")
        .check()
        .unwrap();
}

#[test]
fn an_unknown_topic_type_or_version_fails_with_the_nearest() {
    assert_mentions(
        mismatches(&producer(), |_| true),
        &[
            "Topic` has the topic `shop.order.plcaed`, which no contract has; the nearest is `shop.order.placed`",
            "Type` has the event type `OrderPlace`, which is not sent on `shop.order.placed`; the nearest is `OrderPlaced`",
            "Version` has version 2, which is not sent on `shop.order.placed`; use version 1",
        ],
    );
}

#[test]
fn a_payload_that_the_copy_cannot_read_fails_with_or_without_samples() {
    let producer = producer();
    let expected = [
        "Narrow` cannot read",
        "\"/order_id\": invalid value: integer `18446744073709551615`",
        "\"/coupon\": invalid type: null",
        "unknown variant `Post`",
    ];
    let filter = |it: &EventInfo| it.aggregate_type() == "payload";
    assert_mentions(mismatches(&producer, filter), &expected);
    fs::remove_file(producer.path().join("order/OrderPlaced.v1.samples.json")).unwrap();
    assert_mentions(mismatches(&producer, filter), &expected);
}

#[test]
fn a_field_that_the_producer_never_writes_fails_at_any_depth() {
    let text = mismatches(&producer(), |it| it.aggregate_type() == "field");
    let expected = [
        ("Required", "orderid", "order_id"),
        ("Optional", "cupon", "coupon"),
        ("Listed", "unit_cent", "unit_cents"),
        ("Mapped", "unit_cent", "unit_cents"),
        ("InVariant", "stret", "street"),
        ("Flat", "cupon", "coupon"),
    ];
    for (copy, field, nearest) in expected {
        let line = format!(
            "{copy}` reads `{field}`, which the producer never writes; the nearest is `{nearest}`"
        );
        assert_mentions(&text, &[&line]);
    }
    assert_eq!(text.lines().count(), 1 + expected.len(), "{text}");
}

#[test]
fn a_field_that_the_producer_has_removed_fails() {
    let producer = History::of(&["coupon", "bare"]).folder;
    let text = mismatches(&producer, |it| it.aggregate_type() == "removed");
    assert_mentions(text, &["reads `coupon`"]);
}

#[test]
fn a_check_with_nothing_to_check_fails() {
    assert_mentions(mismatches(&folder(), |_| true), &["holds no contracts"]);
    assert_mentions(mismatches(&producer(), |_| false), &["no copies"]);
}
