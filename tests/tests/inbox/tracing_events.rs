//! `outbox trace`.

use crate::inbox::events::{Order, Paid, Placed, life};
use crate::inbox::rig::{Billing, Rig, record};
use outbox_runtime::inbox::State;
use outbox_runtime::{Draft, HandlerError, OutboxEvent, Received};
use outbox_tests::{Backend, eventually, on_each_database};
use serde_json::{Value, json};
use sqlx::Sqlite;

on_each_database!(a_trace_follows_events_from_the_outbox_to_consumers_in_any_database);

#[derive(serde::Serialize, serde::Deserialize, OutboxEvent)]
#[topic = "inbox.order.placed"]
#[outbox(no_contract, unsequenced)]
struct Viewed {
    #[partition_key]
    order: String,
}

async fn a_trace_follows_events_from_the_outbox_to_consumers_in_any_database<DB: Backend>() {
    let (rig, other) = (Rig::<DB>::new().await, Billing::<Sqlite>::new().await);
    let viewed = Draft::new(&Viewed {
        order: "7".to_owned(),
    });
    let ids = rig
        .publish(life("7").iter().map(Draft::new).chain([viewed]))
        .await;
    let consumers = format!("--consumer billing --consumer billing={}", other.db.url);
    let trace = async |what: &str| {
        rig.outbox(&format!("trace --service order {consumers} {what}"))
            .await
    };
    let outcomes = async || {
        let timelines = trace("--aggregate order 7 --format json")
            .await
            .exits(0)
            .json();
        let outcome = |each: &Value| each.get("state").unwrap_or(&each["outcome"]).clone();
        let both = |timeline: &Value| {
            json!([
                outcome(&timeline["consumers"][0]),
                outcome(&timeline["consumers"][1])
            ])
        };
        Value::from_iter(timelines.as_array().unwrap().iter().map(both))
    };
    assert_eq!(outcomes().await, json!(vec![["not_seen"; 2]; 4]));

    let inbox = rig
        .bare()
        .on(record::<DB, Viewed>)
        .on(async |_, event: Received<Order>| match *event {
            Order::Paid(Paid { .. }) => Err(HandlerError::permanent("no \u{1b}[1mcredit")),
            _ => Ok(()),
        });
    let _running = (
        rig.start(inbox),
        crate::inbox::rig::Running::start(
            other.bare().ignore_unhandled().on(record::<Sqlite, Placed>),
            rig.broker.kafka(),
        ),
    );
    let expected = json!([
        ["handled", "handled"],
        ["dead", "not_subscribed"],
        ["parked", "not_subscribed"],
        ["handled", "unhandled"]
    ]);
    eventually("each outcome", async || outcomes().await == expected).await;
    let text = trace(&ids[1].id.to_string()).await.exits(0).stdout;
    for part in [
        "written as",
        "sent to inbox.order.paid",
        "dead under id",
        "credit",
        "does not read its topic",
    ] {
        assert!(text.contains(part) && !text.contains('\u{1b}'), "{text}");
    }

    let dead = rig.wait_until(&ids[1].id.to_string(), State::Dead).await;
    rig.bare().admin().skip(dead.id).await.unwrap();
    eventually("the skip", async || {
        let outcomes = outcomes().await;
        outcomes[1][0] == "skipped" && outcomes[2][0] == "handled"
    })
    .await;

    assert!(
        trace("--aggregate order 8")
            .await
            .exits(1)
            .stderr
            .contains("no such event")
    );
    for consumer in [
        "postgres://ann:secret@127.0.0.1:1/db?a=b",
        "billing=oracle://ann:secret@127.0.0.1:1/db",
        "absent",
    ] {
        let refusal = trace(&format!("--aggregate order 7 --consumer {consumer}"))
            .await
            .exits(2)
            .stderr;
        assert!(
            refusal.contains("consumer") && !refusal.contains("secret"),
            "{refusal}"
        );
    }
}
