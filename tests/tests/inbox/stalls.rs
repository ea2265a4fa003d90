//! One event must not hold up the others for long.

use crate::inbox::events::{Order, feed, placed};
use crate::inbox::one_topic::OneTopic;
use crate::inbox::rig::{Billing, Gate, id, record};
use outbox_runtime::inbox::{Retry, State};
use outbox_runtime::{HandlerError, Received};
use outbox_tests::{
    Backend, Server, eventually, on_each_database, on_each_server, within_deadline,
};
use serde_json::json;
use std::time::Duration;

on_each_database!(a_dead_letter_that_is_too_large_is_shortened);

on_each_server!(
    a_query_that_outlasts_its_handler_is_ended_with_it,
    retries_that_hang_leave_workers_for_other_aggregates,
);

async fn a_query_that_outlasts_its_handler_is_ended_with_it<DB: Server>() {
    let billing = Billing::<DB>::new().await;
    let inbox = billing
        .bare()
        .handler_timeout(Duration::from_secs(1))
        .retry(Retry::default().times(0));
    let inbox = inbox.on(async |tx, _: Received<Order>| {
        if DB::NAME == "PostgreSQL" {
            DB::run(tx, "SET LOCAL statement_timeout = 0").await?;
        }
        Ok(DB::run(tx, &format!("SELECT {}(3600)", DB::SLEEP)).await?)
    });
    // Recording the failure needs the lock that the query's transaction has.
    let held = within_deadline("the failure", feed([&placed("a")]).deliver(&inbox))
        .await
        .unwrap();
    assert!(
        held[0].reason.as_ref().unwrap().contains("timed out"),
        "{held:?}"
    );
    assert_eq!(billing.db.count(DB::SLEEPING_SESSIONS).await, 0);
}

async fn retries_that_hang_leave_workers_for_other_aggregates<DB: Server>() {
    noted_on!("hang.order.noted");
    let rig = OneTopic::<DB>::of::<Noted>().await;
    let gate = Gate::default();
    let instance = async || {
        let (gate, pool) = (
            gate.clone(),
            sqlx::Pool::<DB>::connect(&rig.db.url).await.unwrap(),
        );
        let inbox = rig
            .bare_on(pool)
            .concurrency(4)
            .handler_timeout(Duration::from_secs(3600));
        rig.start(inbox.on(async move |tx, event: Received<Noted>| {
            if *id(&event) < *"e0008" {
                if event.attempt() == 1 {
                    return Err("not yet".into());
                }
                gate.pass().await;
            }
            record(tx, event).await
        }))
    };
    let _running = (instance().await, instance().await);
    rig.send(0..8).await;
    gate.wait_for(4).await;
    // More arrives for the streams that are locked.
    rig.send(0..8).await;
    rig.send(8..100).await;
    rig.expect_events(8..100).await;
    gate.open();
    rig.expect_events(0..100).await;
}

async fn a_dead_letter_that_is_too_large_is_shortened<DB: Backend>() {
    noted_on!("large.order.noted");
    let rig = OneTopic::<DB>::of::<Noted>().await;
    let dlq = format!("{}.dlq", rig.topic);
    rig.broker.delete(&dlq).await;
    rig.broker
        .create(&dlq, 1, &[("max.message.bytes", "3000")])
        .await;
    let noise =
        |bytes| String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(bytes));
    let error = noise(1900);
    let inbox = rig
        .bare()
        .on(async move |_, _: Received<Noted>| Err(HandlerError::permanent(error)));
    let events = [(0, 10), (1, 1500), (2, 2750)]
        .map(|(n, bytes)| rig.event(n).with(json!({"padding": noise(bytes)})).record);
    rig.broker.send(rig.topic, events.clone()).await;
    let _running = rig.start(inbox);
    let mut letters = rig.broker.wait_for(&dlq, 3).await;
    letters.sort_by_key(|letter| letter.key.clone());
    let shortened: Vec<_> = letters
        .iter()
        .map(|letter| letter.headers.get("shortened").map(|what| &**what))
        .collect();
    assert_eq!(
        shortened,
        [
            None,
            Some("error_message"),
            Some("value and headers left out; see partition 0 offset 2")
        ]
    );
    assert_eq!(letters[1].value, events[1].value);
    eventually("the letters to be marked", async || {
        rig.held()
            .await
            .iter()
            .all(|held| !held.dead_letter_pending)
    })
    .await;
    let dead = rig.wait_until("e0002", State::Dead).await;
    let record = rig.bare().admin().record(dead.id).await.unwrap().unwrap();
    assert_eq!(record.value(), events[2].value.as_deref());
}
