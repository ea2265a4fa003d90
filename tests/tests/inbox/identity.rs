//! Two events are never taken for one, nor one for none.

use crate::inbox::events::{Event, PLACED, feed, placed, plain, raw};
use crate::inbox::rig::{Billing, record, states};
use outbox_runtime::inbox::State;
use outbox_runtime::{HandlerError, OutboxEvent, Received};
use outbox_tests::{Backend, on_each_database, outbox, run};
use serde::Deserialize;
use serde_json::{Value, json};
use sqlx::Sqlite;

on_each_database!(
    an_id_is_unique_only_within_its_source,
    a_topic_whose_handlers_never_match_is_reported,
    hold_unhandled_keeps_an_event_for_a_later_handler,
);

fn cloud_event(source: &str, key: &str, id: &str) -> Event {
    let event = raw(PLACED, key, r#"{"order": "7"}"#)
        .header("ce_specversion", "1.0")
        .header("ce_type", "Placed");
    event.header("ce_id", id).header("ce_source", source)
}

async fn an_id_is_unique_only_within_its_source<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let inbox = billing
        .bare()
        .on(async |tx, event: Received<crate::inbox::events::Placed>| {
            let name = format!("{}{}", event.envelope().event_id, event.envelope().source);
            Ok(DB::run(
                tx,
                &format!("INSERT INTO effects (event) VALUES ('{name}')"),
            )
            .await?)
        });
    // As an id of format 1 is migrated, which had no source.
    let now = DB::time_literal(chrono::Utc::now());
    let seen = format!(
        "INSERT INTO billing_inbox_seen (topic, event_id, seen_at, source) VALUES ('{PLACED}', '9', {now}, '#sha256:any')"
    );
    billing.db.execute(&seen).await;
    let events = [
        ("/eu", "a", "1"),
        ("/us", "a", "1"),
        ("/jp", "b", "1"),
        ("/eu", "a", "9"),
    ]
    .map(|(source, key, id)| cloud_event(source, key, id));
    feed(events.iter().chain(&events))
        .deliver(&inbox)
        .await
        .unwrap();
    assert_eq!(billing.effects().await, ["1/eu", "1/us", "1/jp"]);

    // Likewise while they wait in the table, behind a dead event of their key.
    let waiting = [("/eu", "k", "2"), ("/us", "k", "2"), ("/jp", "k", "2")]
        .map(|(source, key, id)| cloud_event(source, key, id));
    let dead = raw(PLACED, "k", "not an event");
    let held = feed([&dead].into_iter().chain(&waiting).chain(&waiting))
        .deliver(&inbox)
        .await
        .unwrap();
    assert_eq!(held.len(), 4, "{held:?}");
    inbox.admin().skip(held[0].id).await.unwrap();
    assert!(
        feed(waiting.iter().rev())
            .deliver(&inbox)
            .await
            .unwrap()
            .is_empty()
    );
    assert_eq!(billing.effects().await[3..], ["2/eu", "2/us", "2/jp"]);
}

async fn a_topic_whose_handlers_never_match_is_reported<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let command = async |arguments: &str| {
        run(outbox(&billing.db.url)
            .args(["inbox", "--consumer", "billing"])
            .args(arguments.split(' ')))
        .await
    };
    let misnamed = |order: &str, name: &str| placed(order).with(json!({"eventType": name}));
    let events = ["a", "b", "c"].map(|order| misnamed(order, "order.placed"));
    feed(
        events
            .iter()
            .chain(&events)
            .chain([&misnamed("d", "OutboxDiscarded")]),
    )
    .deliver(&billing.inbox().ignore_unhandled())
    .await
    .unwrap();
    assert!(
        command("status")
            .await
            .exits(1)
            .stdout
            .contains(r#"3 events of type "order.placed""#)
    );
    command("acknowledge --yes").await.exits(0);
    let status = command("status --format json").await.exits(0).json();
    assert_eq!(
        status["unhandled"],
        json!([{"topic": PLACED, "event_type": "order.placed", "count": 3, "never_matched": false, "problem": null}])
    );

    // A new name is reported anew, until a handler shows that the topic carries its events.
    feed([&misnamed("e", "order_placed")])
        .deliver(&billing.inbox().ignore_unhandled())
        .await
        .unwrap();
    command("status").await.exits(1);
    feed([&placed("f")])
        .deliver(&billing.failing(|_, _| Err("not yet".into())))
        .await
        .unwrap();
    assert!(
        command("status")
            .await
            .exits(0)
            .stdout
            .contains("order_placed")
    );
}

async fn hold_unhandled_keeps_an_event_for_a_later_handler<DB: Backend>() {
    #[derive(Deserialize, OutboxEvent)]
    #[topic = "inbox.order.placed"]
    #[outbox(no_contract)]
    struct Amended {
        #[partition_key]
        order: String,
    }
    let billing = Billing::<DB>::new().await;
    let named = |order: &str, name: &str| placed(order).with(json!({"eventType": name}));
    let events = [
        named("a", "Amended"),
        named("b", "OutboxDiscarded"),
        plain("inbox.order.other", "c", "c1"),
    ];
    let inbox = billing
        .inbox()
        .subscribe("inbox.order.other")
        .hold_unhandled();
    let held = feed(&events).deliver(&inbox).await.unwrap();
    assert_eq!(states(&held), [("a1", State::Dead)]);
    inbox.admin().retry(held[0].id).await.unwrap();
    feed(&events)
        .deliver(&inbox.on(record::<DB, Amended>))
        .await
        .unwrap();
    billing.expect(&["a1"]).await;
}

#[tokio::test]
async fn the_version_is_the_producers_or_else_the_topics() {
    macro_rules! versions {
        ($($name:ident $topic:literal $version:literal),+) => {$(
            #[derive(Deserialize, OutboxEvent)]
            #[topic = $topic]
            #[outbox(no_contract, custom_topic, aggregate = "order", event_type = "Shipped", version = $version)]
            struct $name {
                #[partition_key]
                order: String,
            }
        )+};
    }
    versions!(One "order.order.placed" 1, Two "order.order.placed" 2, OnV2 "order.order.placed.v2" 2, OldOnV2 "order-placed.v2" 1);
    async fn version<T: outbox_runtime::Decode>(
        tx: &mut sqlx::SqliteTransaction<'static>,
        event: Received<T>,
    ) -> Result<(), HandlerError> {
        assert_eq!(event.envelope().event_version, T::MEMBERS[0].version());
        Ok(Sqlite::run(
            tx,
            &format!(
                "INSERT INTO effects (event) VALUES ('v{}')",
                T::MEMBERS[0].version()
            ),
        )
        .await?)
    }
    let billing = Billing::<Sqlite>::new().await;
    let inbox = billing
        .bare()
        .on(version::<One>)
        .on(version::<Two>)
        .on(version::<OnV2>)
        .on(version::<OldOnV2>);
    let cases: [(_, Value, _); 9] = [
        ("order.order.placed", json!({}), Some("v1")),
        (
            "order.order.placed",
            json!({"schemaVersion": 2}),
            Some("v2"),
        ),
        (
            "order.order.placed",
            json!({"schema_version": "2.1"}),
            Some("v2"),
        ),
        (
            "order.order.placed",
            json!({"schemaVersion": "2026-01-01"}),
            Some("v1"),
        ),
        (
            "order.order.placed",
            json!({"schemaVersion": 2, "eventVersion": 1}),
            Some("v1"),
        ),
        ("order.order.placed.v2", json!({}), Some("v2")),
        (
            "order.order.placed.v2",
            json!({"eventVersion": null}),
            Some("v2"),
        ),
        ("order.order.placed.v2", json!({"eventVersion": 1}), None),
        ("order-placed.v2", json!({}), Some("v1")),
    ];
    for (n, (topic, fields, expected)) in cases.into_iter().enumerate() {
        billing.db.execute("DELETE FROM effects").await;
        let event = plain(topic, &n.to_string(), &n.to_string()).with(fields.clone());
        feed([&event]).deliver(&inbox).await.unwrap();
        assert_eq!(
            billing.effects().await,
            expected.as_slice(),
            "{topic} {fields}"
        );
    }
}
