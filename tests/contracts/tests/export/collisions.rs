//! Events that could not be told apart.

use crate::support::{assert_mentions, contents, events, export, folder};

/// One event for each `Name: topic, (options)`.
macro_rules! keyed {
    ($($name:ident: $topic:literal, $options:tt;)*) => {
        events! {$(
            #[topic = $topic]
            #[outbox $options]
            struct $name(#[partition_key] u8);
        )*}
    };
}

keyed! {
    Placed: "twice.order.placed", ();
    PlacedAgain: "twice.order.again", (event_type = "Placed");
    Paid: "alias.order.paid", ();
    Settled: "alias.order.settled", (alias = "Paid");
    OfOrder: "shared.any.thing", (event_type = "Made", aggregate = "order");
    OfUser: "shared.any.thing", (event_type = "Made", aggregate = "user");
    Sent: "case.order.sent", ();
    LowerSent: "case.order.lower", (event_type = "sent");
    Upper: "case.order.upper", (aggregate = "Order");
    Dotted: "dots.order.line.added", (aggregate = "order");
    Scored: "dots.order.line_added", ();
    OrderCreated: "apart.order.created", (event_type = "Created");
    UserCreated: "apart.user.created", (event_type = "Created");
    Dots: "implied.master.sku.v1", (event_type = "master.sku.created");
    ZoneCreated: "camel.master.zone", ();
    Stated: "stated.master.sku.v1", (event_type = "master.sku.created", aggregate = "master");
}

#[test]
fn two_events_with_one_name_and_version_collide() {
    let folder = folder();
    let error = export!(folder, "twice.").force(true).write().unwrap_err();
    assert_mentions(
        error,
        &[
            "collisions::Placed`",
            "collisions::PlacedAgain`",
            "version 1 of \"Placed\"",
        ],
    );
    assert_mentions(
        export!(folder, "alias.").write().unwrap_err(),
        &["Settled", "\"Paid\""],
    );
    assert_mentions(
        export!(folder, "shared.").write().unwrap_err(),
        &["OfOrder", "OfUser"],
    );
    assert!(contents(&folder).is_empty());
}

#[test]
fn names_that_differ_only_in_case_collide() {
    let error = export!(folder(), "case.").write().unwrap_err();
    assert_mentions(
        error,
        &[
            "LowerSent",
            "ignores case",
            "aggregates \"Order\" and \"order\"",
        ],
    );
}

#[test]
fn topics_that_kafka_would_confuse_collide() {
    let error = export!(folder(), "dots.").write().unwrap_err();
    assert_mentions(
        error,
        &["`dots.order.line.added` and `dots.order.line_added`"],
    );
}

#[test]
fn two_aggregates_can_each_have_an_event_of_one_name() {
    let folder = folder();
    let written = export!(folder, "apart.").write().unwrap();
    assert_mentions(
        written.join(" "),
        &["order/Created.v1.json", "user/Created.v1.json"],
    );
}

#[test]
fn a_type_that_names_another_aggregate_than_its_topic_implies_must_say_which() {
    let folder = folder();
    assert_mentions(
        export!(folder, "implied.").write().unwrap_err(),
        &["\"master\"", "\"sku\"", "aggregate = "],
    );
    assert_mentions(
        export!(folder, "camel.").write().unwrap_err(),
        &["\"zone\""],
    );
    export!(folder, "stated.").write().unwrap();
}
