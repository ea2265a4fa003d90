//! Once and in order: the cursor, parking, and late events.

use crate::inbox::events::{
    Order, PAID, PLACED, Paid, Placed, SHIPPED, Shipped, feed, history, order, placed, plain,
};
use crate::inbox::rig::{Billing, Rig, record, states};
use outbox_runtime::Inbox;
use outbox_runtime::inbox::State;
use outbox_tests::{Backend, Server, eventually, on_each_database, on_each_server, unique};
use serde_json::json;
use std::time::Duration;

on_each_database!(
    shipped_placed_paid_are_handled_as_placed_paid_shipped,
    two_consumers_of_one_database_each_handle_all_that_they_subscribe_to,
    a_type_with_no_handler_and_a_discarded_event_take_their_turns,
    an_event_is_still_a_repeat_after_every_retention_period,
    events_of_a_topic_added_afterwards_are_late_and_can_be_retried,
    dropping_a_topic_releases_what_waited_for_it,
    an_old_instance_leaves_a_new_topics_events_to_a_new_one,
    a_number_used_again_holds_its_aggregate_until_an_operator_decides,
    a_long_parked_run_is_released_by_its_first_event,
    aggregates_differ_by_source_and_type,
);

on_each_server!(two_instances_that_own_different_topics_of_a_new_aggregate_miss_nothing);

async fn shipped_placed_paid_are_handled_as_placed_paid_shipped<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let [placed, paid, shipped] = order("a");
    let running = rig.start(rig.inbox());
    rig.send([&shipped, &shipped]).await;
    rig.wait_for_offsets(2).await;
    assert_eq!(states(&rig.held().await), [("a3", State::Parked)]);
    rig.send([&placed]).await;
    rig.expect(&["a1"]).await;
    rig.send([&paid, &placed, &shipped]).await;
    rig.wait_for_offsets(6).await;
    running.stop().await;
    rig.expect(&["a1", "a2", "a3"]).await;
    assert_eq!(states(&rig.held().await), []);
}

async fn two_consumers_of_one_database_each_handle_all_that_they_subscribe_to<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let other = Inbox::new("shipping", rig.db.pool.clone())
        .unwrap()
        .group(unique("group"));
    let other = other.on(record::<DB, Placed>).on(record::<DB, Shipped>);
    other.migrate().await.unwrap();
    rig.send(&order("a")).await;
    let _other = rig.start(other);
    rig.expect(&["a1", "a3"]).await;
    let _billing = rig.start(rig.inbox());
    rig.expect(&["a1", "a3", "a1", "a2", "a3"]).await;
}

async fn a_type_with_no_handler_and_a_discarded_event_take_their_turns<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let events = history("a", [PLACED, PAID, PAID, SHIPPED]);
    let unknown = events[1].clone().with(json!({"eventType": "Refunded"}));
    let discarded = events[2]
        .clone()
        .with(json!({"eventType": "OutboxDiscarded", "payload": null}));
    let held = feed([&events[3], &discarded, &unknown, &events[0]])
        .deliver(&billing.inbox().ignore_type("Refunded"))
        .await;
    assert_eq!(states(&held.unwrap()), []);
    billing.expect(&["a1", "a4"]).await;
}

async fn an_event_is_still_a_repeat_after_every_retention_period<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let events = [placed("a"), plain(PLACED, "b", "b1")];
    feed(events.iter().chain(&events))
        .deliver(&rig.inbox())
        .await
        .unwrap();
    rig.expect(&["a1", "b1"]).await;
    let _running = rig.start(rig.inbox().remember_ids(Duration::ZERO));
    eventually("ids to be put away", async || {
        rig.db.count("billing_inbox_seen").await == 0
    })
    .await;
    rig.send(&events).await;
    rig.wait_for_offsets(2).await;
    rig.expect(&["a1", "b1"]).await;
    assert_eq!(states(&rig.held().await), []);
}

async fn events_of_a_topic_added_afterwards_are_late_and_can_be_retried<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let events = history("a", [PLACED, PAID, SHIPPED, PAID]);
    rig.send(&events).await;
    let before = rig.start(
        rig.bare()
            .on(record::<DB, Placed>)
            .on(record::<DB, Shipped>),
    );
    rig.expect(&["a1", "a3"]).await;
    before.stop().await;

    let _after = rig.start(rig.inbox());
    let late = rig.wait_until("a2", State::Late).await;
    rig.expect(&["a1", "a3", "a4"]).await;
    assert!(late.passed);
    rig.bare().admin().retry(late.id).await.unwrap();
    rig.expect(&["a1", "a3", "a4", "a2"]).await;
    assert_eq!(
        states(&feed(&events).deliver(&rig.inbox()).await.unwrap()),
        []
    );
    assert_eq!(rig.effects().await.len(), 4);
}

async fn dropping_a_topic_releases_what_waited_for_it<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let [placed, _, shipped] = order("a");
    let held = feed([&placed, &shipped])
        .deliver(&rig.inbox())
        .await
        .unwrap();
    assert_eq!(
        held[0].reason.as_deref(),
        Some("waits for sequence 2 on inbox.order.paid, after sequence 1")
    );
    let _running = rig.start(
        rig.bare()
            .on(record::<DB, Placed>)
            .on(record::<DB, Shipped>),
    );
    rig.expect(&["a1", "a3"]).await;
}

async fn an_old_instance_leaves_a_new_topics_events_to_a_new_one<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let [placed, paid, shipped] = order("a");
    let old = rig
        .bare()
        .on(record::<DB, Placed>)
        .on(record::<DB, Shipped>);
    let _new = rig.start(old.clone().on(record::<DB, Paid>));
    rig.send([&paid]).await;
    rig.wait_until("a2", State::Parked).await;
    feed([&shipped, &placed]).deliver(&old).await.unwrap();
    rig.expect(&["a1", "a2", "a3"]).await;
}

async fn a_number_used_again_holds_its_aggregate_until_an_operator_decides<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let events = history("a", [PLACED; 3]);
    let again = events[1]
        .clone()
        .with(json!({"eventId": "again", "occurredAt": "2026-02-01T00:00:00Z"}));
    let jumped = events[1]
        .clone()
        .with(json!({"eventId": "a1000", "sequence": 1000}));
    let held = feed(events.iter().chain([&again, &jumped]))
        .deliver(&billing.inbox())
        .await
        .unwrap();
    assert_eq!(
        states(&held),
        [("again", State::Late), ("a1000", State::Parked)]
    );
    assert!(held[0].reason.as_ref().unwrap().contains("restored"));
    billing.bare().admin().skip(held[0].id).await.unwrap();
    assert!(
        feed([&jumped, &again])
            .deliver(&billing.inbox())
            .await
            .unwrap()
            .is_empty()
    );

    // Another order has been given the id of order b, and starts on another topic.
    let other = history("b", [PAID, SHIPPED]);
    let other = [("c1", &other[0]), ("c2", &other[1])]
        .map(|(id, event)| event.clone().with(json!({"eventId": id})));
    let held = feed([&placed("b"), &other[0], &other[1]])
        .deliver(&billing.inbox())
        .await
        .unwrap();
    assert_eq!(states(&held), [("c1", State::Late), ("c2", State::Parked)]);
    billing.bare().admin().retry(held[0].id).await.unwrap();
    feed(&other).deliver(&billing.inbox()).await.unwrap();
    billing
        .expect(&["a1", "a2", "a3", "a1000", "b1", "c1", "c2"])
        .await;
}

async fn a_long_parked_run_is_released_by_its_first_event<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let events = history("a", [PLACED].into_iter().chain([PAID; 90]));
    let inbox = billing.inbox().batch(40);
    assert_eq!(
        feed(&events[1..])
            .shuffled(1)
            .deliver(&inbox)
            .await
            .unwrap()
            .len(),
        90
    );
    assert_eq!(
        states(&feed(&events[..1]).deliver(&inbox).await.unwrap()),
        []
    );
    let expected: Vec<String> = (1..=91).map(|sequence| format!("a{sequence}")).collect();
    assert_eq!(billing.effects().await, expected);
}

async fn aggregates_differ_by_source_and_type<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let names = [
        ("s", "t", "u/v"),
        ("s", "t/u", "v"),
        ("s/t", "u", "v"),
        ("key:s", "t", "u/v"),
    ];
    let events = names.map(|(source, kind, id)| {
        placed("a").with(json!({"source": source, "aggregateType": kind, "aggregateId": id}))
    });
    feed(&events)
        .deliver(&billing.bare().on(record::<DB, Order>))
        .await
        .unwrap();
    billing.expect(&["a1"; 4]).await;
}

async fn two_instances_that_own_different_topics_of_a_new_aggregate_miss_nothing<DB: Server>() {
    let billing = Billing::<DB>::new().await;
    let orders: Vec<_> = (0..80).map(|number| order(&format!("{number}-"))).collect();
    let [placed, paid] = [0, 1].map(|topic| feed(orders.iter().map(|order| &order[topic])));
    let inbox = billing.inbox();
    tokio::try_join!(paid.deliver(&inbox), placed.deliver(&inbox)).unwrap();
    assert_eq!(states(&billing.held().await), []);
    assert_eq!(billing.effects().await.len(), 160);
}
