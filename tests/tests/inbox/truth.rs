//! The inbox's commands, and its tables, are what the manual says.

use chrono::{TimeDelta, Utc};
use outbox_runtime::HandlerError;
use outbox_runtime::inbox::State;
use outbox_tests::{Backend, eventually, on_each_database};
use serde_json::json;
use sqlx::Sqlite;

use crate::inbox::events::{PLACED, feed, life, order, plain};
use crate::inbox::rig::{Billing, Rig};

on_each_database!(
    an_event_that_was_skipped_and_then_handled_in_a_rebuild_is_traced_as_handled,
    status_names_an_event_that_has_waited_for_hours,
    status_names_a_consumer_that_has_not_run_for_hours,
    a_crashed_workers_rows_go_while_others_run,
);

fn hours_ago<DB: Backend>(hours: i64) -> String {
    DB::time_literal(Utc::now() - TimeDelta::hours(hours))
}

async fn an_event_that_was_skipped_and_then_handled_in_a_rebuild_is_traced_as_handled<
    DB: Backend,
>() {
    let rig = Rig::<DB>::new().await;
    let id = rig.publish(&life("7")[..1]).await[0].id.to_string();
    let running = rig.start(rig.failing(|_, _| Err(HandlerError::permanent("no"))));
    rig.bare()
        .admin()
        .skip(rig.wait_until(&id, State::Dead).await.id)
        .await
        .unwrap();
    eventually("the event to go", async || rig.held().await.is_empty()).await;
    running.stop().await;
    let trace = async || {
        rig.outbox(&format!("trace {id} --service order --consumer billing"))
            .await
            .stdout
    };
    assert!(trace().await.contains("skipped"));
    rig.command(&format!("rebuild --group {} --yes", rig.group))
        .await
        .exits(0);
    let _running = rig.start(rig.inbox());
    rig.wait_for_effects(1).await;
    assert!(trace().await.contains("handled"));
}

async fn status_names_an_event_that_has_waited_for_hours<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    feed(&order("a")[1..])
        .deliver(&billing.inbox())
        .await
        .unwrap();
    billing.command("status").await.exits(0);
    billing
        .db
        .execute(&format!(
            "UPDATE billing_inbox SET received_at = {}",
            hours_ago::<DB>(3)
        ))
        .await;
    assert!(
        billing
            .command("status")
            .await
            .exits(1)
            .stdout
            .contains("outbox inbox list")
    );
}

async fn status_names_a_consumer_that_has_not_run_for_hours<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let running = rig.start(rig.inbox());
    rig.send([&plain(PLACED, "a", "a1")]).await;
    rig.wait_for_effects(1).await;
    running.stop().await;
    rig.command("status").await.exits(0);
    rig.db
        .execute(&format!(
            "UPDATE billing_inbox_offsets SET stored_at = {}",
            hours_ago::<DB>(3)
        ))
        .await;
    assert!(
        rig.command("status")
            .await
            .exits(1)
            .stdout
            .contains("start one")
    );
}

async fn a_crashed_workers_rows_go_while_others_run<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let long_ago = hours_ago::<DB>(30 * 24);
    let insert = "INSERT INTO billing_inbox_workers (instance, worker, counter, alive_at)";
    rig.db
        .execute(&format!("{insert} VALUES ('crashed', 1, 1, {long_ago})"))
        .await;
    let _running = rig.start(rig.inbox());
    eventually("its rows to go", async || {
        rig.db
            .count("billing_inbox_workers WHERE instance = 'crashed'")
            .await
            == 0
    })
    .await;
}

#[tokio::test]
async fn made_up_types_take_no_more_rows_than_the_limit() {
    let billing = Billing::<Sqlite>::new().await;
    // Each delivery is a new instance.
    for instance in 0..3 {
        let event = |n| {
            plain(PLACED, "a", &format!("{instance}-{n}"))
                .with(json!({"eventType": format!("T{instance}-{n}")}))
        };
        feed(&Vec::from_iter((0..400).map(event)))
            .deliver(&billing.bare().subscribe(PLACED))
            .await
            .unwrap();
    }
    assert_eq!(billing.db.count("billing_inbox_types").await, 1001);
    let status = billing.bare().admin().status().await.unwrap();
    assert_eq!(
        status.unhandled.iter().map(|each| each.count).sum::<u64>(),
        1200
    );
}
