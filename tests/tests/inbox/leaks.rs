//! No part of a payload reaches a log, a span, a metric or a probe, whichever library writes it.

use std::time::Duration;

use outbox_runtime::inbox::{Filter, Retry, State};
use outbox_runtime::{Draft, HandlerError, OutboxEvent, Received};
use outbox_tests::{Backend, Log, assert_unseen, eventually, on_each_database, recorder};
use serde_json::json;

use crate::inbox::events::{PLACED, history, plain, raw};
use crate::inbox::rig::{Rig, Running};

on_each_database!(a_marked_payload_goes_through_every_failure_unseen);

const MARK: &str = "4111-1111-1111";

#[derive(serde::Serialize, serde::Deserialize, OutboxEvent)]
#[topic = "inbox.order.placed"]
#[outbox(no_contract, event_type = "Placed")]
struct Charge {
    #[partition_key]
    order: String,
    card: String,
    #[serde(default)]
    cents: u32,
}

/// A key is a part of the payload too.
fn key(name: &str) -> String {
    [name, MARK].concat()
}

async fn a_marked_payload_goes_through_every_failure_unseen<DB: Backend>() {
    let (log, metrics, rig) = (Log::start(), recorder(), Rig::<DB>::new().await);

    let inbox = rig
        .bare()
        .retry(Retry::default().times(1).first(Duration::from_millis(10)));
    let inbox =
        inbox.on(
            async |_, event: Received<Charge>| match event.order.trim_end_matches(MARK) {
                "refused" => Err(HandlerError::permanent(event.card.clone())),
                "lost" => Err(sqlx::Error::Io(std::io::Error::other(event.card.clone())).into()),
                "published" | "handled" => Ok(()),
                _ => Err(HandlerError::unavailable(event.card.clone())),
            },
        );
    let health = inbox.health();
    let running = Running::start(inbox, rig.broker.kafka().set("debug", "all").unwrap());
    let charge = |id: &str| {
        let order = key(id);
        plain(PLACED, &order, id).with(json!({"payload": {"order": order, "card": MARK}}))
    };
    let unfit = json!({"payload": {"order": "unfit", "card": "", "cents": MARK}});
    let parked = history(&key("parked"), [PLACED; 2])
        .remove(1)
        .with(json!({"eventId": "parked", "payload": MARK}));
    let events = [
        charge("handled"),
        charge("refused"),
        charge("lost"),
        charge("unfit").with(unfit),
        raw(PLACED, &key("raw"), MARK),
        parked,
    ];
    rig.send(&events).await;
    let mut probes = String::new();
    rig.wait_or_report("four events to die", async || {
        probes.extend(health.problem());
        rig.held()
            .await
            .iter()
            .filter(|held| held.state == State::Dead)
            .count()
            == 4
    })
    .await;
    // The reason that is stored may quote it.
    assert!(
        rig.wait_until("refused", State::Dead)
            .await
            .reason
            .unwrap()
            .contains(MARK)
    );

    rig.send(&Vec::from_iter(
        (0..20).map(|n| charge(&format!("down{n}"))),
    ))
    .await;
    let drafts = [0, 1].map(|cents| {
        Draft::new(&Charge {
            order: key("published"),
            card: MARK.into(),
            cents,
        })
    });
    rig.publish(drafts).await;
    eventually("an outage", async || {
        rig.db
            .count("billing_inbox_outages WHERE verdict LIKE '%since%'")
            .await
            == 1
    })
    .await;
    let admin = rig.bare().admin();
    admin
        .skip(rig.wait_until("refused", State::Dead).await.id)
        .await
        .unwrap();
    running.stop().await;
    let parked = Filter::default().aggregate(&key("parked"));
    assert_eq!(admin.list(&parked).await.unwrap().len(), 1);
    let erase = admin.erase("order", &key("parked")).await.unwrap();
    erase.run().await.unwrap();

    let seen = probes + &metrics.render() + &log.text();
    assert!(seen.contains("an event is dead"));
    // SQLite logs from a thread of its own, and has every value bound.
    assert!(seen.contains("sqlx::query") || DB::NAME == "SQLite");
    assert_unseen(MARK, &seen);
}
