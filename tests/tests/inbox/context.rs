//! What flows from a handled event to those that its handler publishes, and the kit that follows a saga.

use std::time::Duration;

use outbox_runtime::testing::{Feed, Saga};
use outbox_runtime::{Draft, Error, HandlerError, OutboxEvent, Received};
use outbox_tests::{Backend, on_each_database};
use serde_json::json;
use sqlx::Sqlite;

use crate::inbox::events::{Order, PLACED, Paid, Placed, Shipped, feed, plain};
use crate::inbox::rig::Billing;

on_each_database!(
    the_cause_the_correlation_and_the_tenant_flow_through_two_services_and_a_timeout,
    the_hook_runs_in_the_transaction_before_each_handler,
);

const MINUTE: Duration = Duration::from_secs(60);

fn placed(order: &str) -> Draft {
    Draft::new(&Placed {
        order: order.into(),
    })
}

async fn the_cause_the_correlation_and_the_tenant_flow_through_two_services_and_a_timeout<
    DB: Backend,
>() {
    let (billing, shipping) = (Billing::<DB>::new().await, Billing::<Sqlite>::new().await);
    let (orders, ships) = (
        billing.db.outbox("order").await,
        shipping.db.outbox("shipping").await,
    );
    let pays = billing
        .db
        .outbox("payment")
        .await
        .pass_on_field("tenantId")
        .unwrap()
        .pass_on_header("region")
        .unwrap();
    let pays = pays
        .default_field("tenantId", "none")
        .unwrap()
        .default_header("sender", "payment")
        .unwrap();
    let (own_pays, own_ships) = (pays.clone(), ships.clone());
    let paying = billing.bare().on(async move |tx, event: Received<Placed>| {
        own_pays
            .schedule(
                tx,
                &event.order,
                MINUTE,
                &Paid {
                    order: event.order.clone(),
                },
            )
            .await?;
        Ok(())
    });
    let sending = shipping.bare().on(async move |tx, event: Received<Paid>| {
        own_ships
            .schedule(
                tx,
                &event.order,
                MINUTE,
                &Shipped {
                    order: event.order.clone(),
                },
            )
            .await?;
        Ok(())
    });
    let mut tx = billing.db.begin().await;
    let drafts = [
        placed("a")
            .field("tenantId", "t7")
            .field("secret", 1)
            .header("region", "eu"),
        placed("b").correlation_id("request \"é\""),
    ];
    let ids = Vec::from_iter(
        orders
            .publish_all(&mut tx, drafts)
            .await
            .unwrap()
            .iter()
            .map(|event| event.id.to_string()),
    );
    orders
        .publish(
            &mut tx,
            placed("c")
                .header("other", &ids[0])
                .header("quoted", "request \"é\""),
        )
        .await
        .unwrap();
    orders.commit(tx).await.unwrap();

    let mut saga = Saga::new()
        .outbox(&orders)
        .outbox(&pays)
        .outbox(&ships)
        .inbox(&paying)
        .inbox(&sending);
    assert!(
        saga.advance(MINUTE / 2).await.unwrap().is_empty()
            && saga.published::<Paid>().unwrap().is_empty()
    );
    let waiting = saga.scheduled::<Paid>().await.unwrap();
    assert!(waiting.len() == 3 && waiting[0].key == "a" && waiting[0].due_in <= MINUTE / 2);
    let mut trace = outbox_tests::outbox(&billing.db.url);
    trace.args([
        "trace",
        "--service",
        "payment",
        "--format",
        "json",
        "--correlation",
        "request \"é\"",
    ]);
    assert_eq!(
        outbox_tests::run(&mut trace).await.exits(0).json()[0]["event"]["schedule_key"],
        "b"
    );
    saga.advance(MINUTE * 2).await.unwrap();

    let (paid, shipped) = (
        saga.published::<Paid>().unwrap(),
        saga.published::<Shipped>().unwrap(),
    );
    assert_eq!(
        (paid[0].causation_id(), paid[0].correlation_id()),
        (Some(&*ids[0]), &*ids[0])
    );
    assert_eq!(
        (shipped[0].causation_id(), shipped[0].correlation_id()),
        (Some(&*paid[0].envelope().event_id), &*ids[0])
    );
    assert_eq!(
        (paid[1].causation_id(), shipped[1].correlation_id()),
        (Some(&*ids[1]), "request \"é\"")
    );
    assert_eq!(
        json!([
            paid[0].envelope().extra,
            paid[1].envelope().extra,
            shipped[0].envelope().extra
        ]),
        json!([{"tenantId": "t7"}, {"tenantId": "none"}, {}])
    );
    assert_eq!(
        ["region", "sender"].map(|name| paid[0].record().header(name)),
        [Some("eu"), Some("payment")]
    );

    let others = format!(
        "--outbox payment --outbox shipping={} --consumer billing",
        shipping.db.url
    );
    let flow = billing
        .outbox(&format!(
            "trace --service order --correlation {} {others} --format json",
            ids[0]
        ))
        .await
        .exits(0)
        .json();
    let steps = Vec::from_iter(
        flow.as_array()
            .unwrap()
            .iter()
            .map(|step| json!([step["service"], step["event"]["aggregate_id"]])),
    );
    assert_eq!(
        json!(steps),
        json!([["order", "a"], ["payment", "a"], ["shipping", "a"]])
    );
    assert_eq!(flow[0]["consumers"][0]["outcome"], "handled");
}

async fn the_hook_runs_in_the_transaction_before_each_handler<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let inbox = billing.failing(|id, _| {
        if id == "c" {
            Err(HandlerError::permanent("no credit"))
        } else {
            Ok(())
        }
    });
    let inbox = inbox.before_each(async |tx, event| {
        let tenant = event
            .record()
            .header("tenant")
            .ok_or_else(|| HandlerError::permanent("no tenant"))?;
        Ok(DB::run(
            tx,
            &format!("INSERT INTO effects (event) VALUES ('{tenant}')"),
        )
        .await?)
    });
    let events = [
        plain(PLACED, "a", "a").header("tenant", "t1"),
        plain(PLACED, "b", "b"),
        plain(PLACED, "c", "c").header("tenant", "t3"),
        plain(PLACED, "d", "d").header("tenant", "t4"),
    ];
    let held = feed(&events).deliver(&inbox).await.unwrap();
    assert_eq!(
        Vec::from_iter(held.iter().map(|held| held.reason.as_deref().unwrap())),
        ["no tenant", "no credit"]
    );
    assert_eq!(billing.effects().await, ["t1", "a", "t4", "d"]);
}

#[tokio::test]
async fn a_batch_handler_cannot_lose_the_tenant_unawares() {
    let billing = Billing::<Sqlite>::new().await;
    let outbox = billing
        .db
        .outbox("payment")
        .await
        .pass_on_field("tenantId")
        .unwrap();
    let own = outbox.clone();
    let inbox = billing
        .bare()
        .on_batch(async move |tx, events: Vec<Received<Placed>>| {
            let (event, draft) = (
                &events[0],
                Draft::new(&Paid {
                    order: events[0].order.clone(),
                }),
            );
            own.publish(
                tx,
                if event.order == "a" {
                    draft.caused_by(event)
                } else {
                    draft
                },
            )
            .await?;
            Ok(())
        });
    let events = ["a", "b"]
        .map(|order| placed(order).field("tenantId", "t7"))
        .into_iter()
        .try_fold(Feed::new("order"), Feed::event)
        .unwrap();
    let mut saga = Saga::new().outbox(&outbox).inbox(&inbox);
    assert!(
        saga.deliver(&events).await.unwrap()[0]
            .reason
            .as_ref()
            .unwrap()
            .contains("Draft::caused_by")
    );
    let paid = saga.published::<Paid>().unwrap();
    assert!(
        paid.len() == 1
            && paid[0].envelope().extra["tenantId"] == "t7"
            && paid[0].causation_id().is_some()
    );

    let error = inbox
        .before_each(async |_, _| Ok(()))
        .validate()
        .unwrap_err();
    assert!(
        error.to_string().contains("handle Placed with `on`"),
        "{error}"
    );
    assert!(
        outbox.clone().pass_on_field("sequence").is_err()
            && outbox.default_header("eventId", "x").is_err()
    );
}

#[tokio::test]
async fn an_odd_id_from_another_producer_does_not_fail_the_handler() {
    let billing = Billing::<Sqlite>::new().await;
    let (outbox, long) = (billing.db.outbox("payment").await, "é".repeat(5000));
    let own = outbox.clone();
    let inbox = billing.bare().on(async move |tx, event: Received<Placed>| {
        own.publish(
            tx,
            &Paid {
                order: event.order.clone(),
            },
        )
        .await?;
        Ok(())
    });
    let events = [
        plain(PLACED, "a", "a\0").header("correlationId", &long),
        plain(PLACED, "b", "b").with(json!({"correlation_id": "theirs"})),
    ];
    let mut saga = Saga::new().outbox(&outbox).inbox(&inbox);
    assert!(saga.deliver(&feed(&events)).await.unwrap().is_empty());
    let paid = saga.published::<Paid>().unwrap();
    assert_eq!(
        (paid[0].correlation_id(), paid[1].correlation_id()),
        (&long[..1024], "theirs")
    );
}

#[derive(serde::Serialize, serde::Deserialize, OutboxEvent)]
#[topic = "inbox.order.placed.v2"]
#[outbox(no_contract)]
struct PlacedV2 {
    #[partition_key]
    order: String,
}

#[tokio::test]
async fn a_feed_takes_and_refuses_what_publish_does() {
    let (billing, id) = (Billing::<Sqlite>::new().await, uuid::Uuid::new_v4());
    let events = Feed::new("order")
        .event(
            placed("a")
                .also(&PlacedV2 { order: "a".into() })
                .id(id)
                .actor("ann"),
        )
        .unwrap();
    assert!(matches!(
        events.clone().event(placed("b").id(id)),
        Err(Error::Duplicate { .. })
    ));
    assert!(matches!(
        events.clone().event(placed("a").expected_sequence(0)),
        Err(Error::Conflict { actual: 1, .. })
    ));
    assert!(matches!(
        events.clone().event(placed("")),
        Err(Error::InvalidEvent(_))
    ));
    let events = events
        .event(Draft::new(&Order::Paid(Paid { order: "a".into() })).expected_sequence(1))
        .unwrap();
    let inbox = billing.inbox().on(async |tx, event: Received<PlacedV2>| {
        let actor = event.envelope().actor_id.as_ref().unwrap();
        Ok(Sqlite::run(
            tx,
            &format!("INSERT INTO effects (event) VALUES ('{actor}')"),
        )
        .await?)
    });
    assert!(events.shuffled(3).deliver(&inbox).await.unwrap().is_empty());
    let effects = billing.effects().await;
    assert!(effects.len() == 2 && effects[0] == "ann", "{effects:?}");
}
