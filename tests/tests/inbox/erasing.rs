//! `outbox inbox erase`.

use outbox_runtime::HandlerError;
use outbox_runtime::inbox::State;
use outbox_tests::{Backend, on_each_database};
use serde_json::json;

use crate::inbox::events::{Event, PAID, PLACED, SHIPPED, feed, history, plain};
use crate::inbox::rig::Billing;

on_each_database!(
    held_events_lose_their_records_and_errors_and_count_as_skipped,
    an_event_that_may_be_of_another_aggregate_stays_until_its_topic_is_named,
);

const PERSONAL: &str = "Lindenweg 3";

fn personal(event: Event) -> Event {
    event
        .with(json!({"address": PERSONAL}))
        .header("address", PERSONAL)
}

/// The ids of the held events and of the skips that have it anywhere.
async fn with_it<DB: Backend>(billing: &Billing<DB>) -> Vec<String> {
    let (admin, mut ids) = (billing.bare().admin(), Vec::new());
    for held in billing.held().await {
        let record = admin.record(held.id).await.unwrap().unwrap();
        let value = String::from_utf8_lossy(record.value().unwrap_or_default());
        ids.extend(
            format!("{held:?} {value} {:?}", record.header("address"))
                .contains(PERSONAL)
                .then_some(held.event_id),
        );
    }
    ids.extend(
        admin
            .skips(100)
            .await
            .unwrap()
            .into_iter()
            .filter(|skip| skip.detail.contains(PERSONAL))
            .map(|skip| skip.event_id),
    );
    ids
}

async fn held_events_lose_their_records_and_errors_and_count_as_skipped<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let inbox = billing.failing(|id, _| match id {
        "a1" | "a2" | "b1" => Err(HandlerError::permanent(format!(
            "no such street: {PERSONAL}"
        ))),
        _ => Ok(()),
    });
    let [a, b] = ["a", "b"].map(|order| {
        Vec::from_iter(
            history(order, [PLACED, PAID, PAID, PAID, SHIPPED, SHIPPED])
                .into_iter()
                .map(personal),
        )
    });
    let held = feed([&a[0], &b[0]]).deliver(&inbox).await.unwrap();
    inbox.admin().skip(held[0].id).await.unwrap();
    feed([&a[1], &a[2], &a[4]]).deliver(&inbox).await.unwrap();

    let preview = billing.command("erase --aggregate order a").await.exits(0);
    assert!(
        preview
            .stdout
            .contains("would erase 3 held events of order a, and the errors of 1 earlier skips"),
        "{preview:?}"
    );
    assert!(
        preview
            .stderr
            .contains("3 of its events are not handled yet")
    );
    billing
        .command("erase --aggregate customer a --yes")
        .await
        .exits(0);
    assert_eq!(with_it(&billing).await, ["b1", "a2", "a3", "a5", "a1"]);
    billing
        .command("erase --aggregate order a --yes")
        .await
        .exits(0);
    assert_eq!(with_it(&billing).await, ["b1"]);

    // Copies are repeats, and the events that were not held go on.
    let held = feed(&a).deliver(&inbox).await.unwrap();
    assert_eq!(
        Vec::from_iter(held.iter().map(|held| (&*held.event_id, held.state))),
        [("b1", State::Dead)]
    );
    assert_eq!(billing.effects().await, ["a4", "a6"]);
    assert_eq!(inbox.admin().skips(100).await.unwrap().len(), 4);
}

async fn an_event_that_may_be_of_another_aggregate_stays_until_its_topic_is_named<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let inbox = billing.failing(|_, _| Err(HandlerError::permanent(PERSONAL)));
    let of = |kind: &str, id: &str| {
        personal(plain(PAID, "7", id).with(json!({"aggregateType": kind, "aggregateId": "7"})))
    };
    feed([
        &personal(plain(PLACED, "7", "untyped")),
        &of("order", "own"),
        &of("customer", "other"),
    ])
    .deliver(&inbox)
    .await
    .unwrap();
    let said = billing
        .command("erase --aggregate order 7 --yes")
        .await
        .exits(1)
        .stderr;
    assert!(said.contains(&format!("--aggregate {PLACED} 7")), "{said}");
    assert_eq!(with_it(&billing).await, ["untyped", "other"]);
    billing
        .command(&format!("erase --aggregate {PLACED} 7 --yes"))
        .await
        .exits(0);
    assert_eq!(with_it(&billing).await, ["other"]);
}
