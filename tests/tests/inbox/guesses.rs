//! The inbox guesses no type, and passes over only what its user has said is unwanted.

use outbox_runtime::Inbox;
use outbox_runtime::inbox::State;
use outbox_tests::{Backend, on_each_database};
use serde_json::json;

use crate::inbox::events::{Event, PLACED, Placed, feed, history, raw};
use crate::inbox::rig::{Billing, record, states};

on_each_database!(
    a_record_with_no_type_is_dead,
    an_event_of_an_unknown_type_is_kept_and_holds_up_nothing,
    only_a_record_with_no_value_and_no_id_is_a_tombstone,
);

fn from_debezium() -> Event {
    raw(PLACED, "a", r#"{"order": "a"}"#).header("id", "a1")
}

async fn a_record_with_no_type_is_dead<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let inbox = billing.bare().on(record::<DB, Placed>);
    let held = feed([&from_debezium()]).deliver(&inbox).await.unwrap();
    assert_eq!(billing.effects().await, [""; 0]);
    assert_eq!(held[0].state, State::Dead);
    assert!(held[0].reason.as_ref().unwrap().contains("Inbox::one_type"));

    billing.bare().admin().retry(held[0].id).await.unwrap();
    let another = raw(PLACED, "a", r#"{"order": "a"}"#).header("id", "a2");
    feed([&another])
        .deliver(&inbox.clone().one_type(PLACED))
        .await
        .unwrap();
    assert_eq!(billing.effects().await, ["a1", "a2"]);
    assert!(inbox.one_type("inbox.order.paid").validate().is_err());
}

fn renamed_in_between() -> Vec<Event> {
    let mut events = history("a", [PLACED; 3]);
    events[1] = events[1].clone().with(json!({"eventType": "OrderPlaced"}));
    events
}

async fn an_event_of_an_unknown_type_is_kept_and_holds_up_nothing<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let (inbox, events) = (
        billing.bare().on(record::<DB, Placed>),
        renamed_in_between(),
    );
    for _twice in 0..2 {
        let held = feed(&events).deliver(&inbox).await.unwrap();
        assert_eq!(states(&held), [("a2", State::Late)]);
    }
    assert_eq!(billing.effects().await, ["a1", "a3"]);
    let status = billing.command("status").await.exits(1).stdout;
    assert!(
        status.contains("OrderPlaced") && status.contains("ignore_type"),
        "{status}"
    );

    // A retry does not lose it while it has no handler.
    billing.command("retry --state late --yes").await.exits(0);
    let held = feed(&events[2..]).deliver(&inbox).await.unwrap();
    assert_eq!(states(&held), [("a2", State::Late)]);

    for declare in [
        |inbox: Inbox<DB>| inbox.ignore_type("OrderPlaced"),
        Inbox::ignore_unhandled,
    ] {
        let billing = Billing::<DB>::new().await;
        let held = feed(&events)
            .deliver(&declare(billing.bare().on(record::<DB, Placed>)))
            .await
            .unwrap();
        assert_eq!((held.len(), billing.effects().await.len()), (0, 2));
        billing.command("status").await.exits(0);
    }
}

async fn only_a_record_with_no_value_and_no_id_is_a_tombstone<DB: Backend>() {
    /// Its payload is `null`.
    #[derive(serde::Deserialize, outbox_runtime::OutboxEvent)]
    #[topic = "inbox.order.placed"]
    #[outbox(no_contract)]
    #[serde(from = "()")]
    struct Ended {
        #[partition_key]
        order: String,
    }

    impl From<()> for Ended {
        fn from((): ()) -> Self {
            Self {
                order: String::new(),
            }
        }
    }

    let billing = Billing::<DB>::new().await;
    let event = |id| [("eventId", id), ("eventType", "Ended")];
    let records = feed([])
        .record(PLACED, Some(b"a"), Some(b""), &[])
        .record(PLACED, Some(b"a"), None, &[])
        .record(PLACED, Some(b"a"), None, &event("a1"))
        .record(PLACED, Some(b"a"), Some(b""), &event("a2"));
    let held = records
        .deliver(&billing.bare().on(record::<DB, Ended>))
        .await;
    assert_eq!(states(&held.unwrap()), []);
    assert_eq!(billing.effects().await, ["a1", "a2"]);
}
