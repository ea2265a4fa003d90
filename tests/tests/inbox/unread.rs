//! Kafka's log is cut or replaced.

use crate::inbox::events::{history, plain};
use crate::inbox::one_topic::OneTopic;
use crate::inbox::rig::{Gate, Running, id, record};
use outbox_runtime::inbox::State;
use outbox_runtime::inbox::UnreadCause::{self, Expired, LogReplaced};
use outbox_runtime::{Kafka, Received};
use outbox_tests::{Backend, Broker, Proxy, eventually, on_each_database};
use serde_json::json;

on_each_database!(
    records_that_expire_unread_are_reported_until_acknowledged,
    a_topic_that_is_replaced_and_refilled_is_read_from_its_start,
);

async fn wait_for_report<DB: Backend>(rig: &OneTopic<DB>) -> Vec<(UnreadCause, i64, i64)> {
    let unread = async || rig.bare().admin().status().await.unwrap().unread;
    eventually("a report", async || !unread().await.is_empty()).await;
    unread()
        .await
        .iter()
        .map(|range| (range.cause, range.first_offset, range.end_offset))
        .collect()
}

async fn records_that_expire_unread_are_reported_until_acknowledged<DB: Backend>() {
    noted_on!("expire.order.noted");
    let rig = OneTopic::<DB>::of::<Noted>().await;
    let inbox = rig.bare().on(record::<DB, Noted>);
    let running = rig.start(inbox.clone());
    rig.send(0..4).await;
    rig.expect_events(0..4).await;
    running.stop().await;

    rig.send(4..10).await;
    rig.broker.expire(rig.topic, 8).await;
    let running = rig.start(inbox.clone());
    rig.expect_events((0..4).chain(8..10)).await;
    running.stop().await;
    let status = rig.command("status").await.exits(1).stdout;
    assert!(
        status.contains("offsets 4 to 7") && status.contains("outbox replay"),
        "{status}"
    );

    // With nothing left in the log, and nothing in the group.
    rig.send(10..14).await;
    rig.broker.expire(rig.topic, 14).await;
    rig.broker.delete_group(&rig.group).await;
    rig.command("acknowledge").await.exits(0);
    rig.command("status").await.exits(1);
    rig.command("acknowledge --yes").await.exits(0);
    rig.command("status").await.exits(0);
    let _running = rig.start(inbox);
    assert_eq!(wait_for_report(&rig).await, [(Expired, 10, 14)]);
    assert_eq!(
        rig.command("status --format json").await.exits(1).json()["unread"][0]["cause"],
        "expired"
    );
}

#[tokio::test]
async fn records_that_expire_under_a_running_consumer_are_reported() {
    noted_on!("slow.order.noted");
    let rig = OneTopic::<sqlx::Postgres>::on::<Noted>(Broker::private()).await;
    let proxy = Proxy::kafka(&rig.broker).await;
    let _running = Running::start(
        rig.bare().on(record::<_, Noted>),
        Kafka::new(&proxy.address),
    );
    rig.send(0..4).await;
    rig.expect_events(0..4).await;
    proxy.cut();
    rig.send(4..10).await;
    rig.broker.expire(rig.topic, 8).await;
    proxy.restore();
    rig.expect_events((0..4).chain(8..10)).await;
    assert_eq!(wait_for_report(&rig).await, [(Expired, 4, 8)]);
}

async fn a_topic_that_is_replaced_and_refilled_is_read_from_its_start<DB: Backend>() {
    noted_on!("replace.order.noted");
    let rig = OneTopic::<DB>::on::<Noted>(Broker::private()).await;
    let proxy = Proxy::kafka(&rig.broker).await;
    let inbox = rig.bare().on(record::<DB, Noted>);
    let running = Running::start(inbox.clone(), Kafka::new(&proxy.address));
    rig.send(0..100).await;
    rig.expect_events(0..100).await;

    // Too briefly out of touch to lose its partition. One key shows the order of what follows.
    proxy.cut();
    rig.replace_topic().await;
    let ids: Vec<String> = (0..200).map(|n| format!("k{n:04}")).collect();
    let of_one_key = ids.iter().map(|id| {
        plain(rig.topic, "k", id)
            .with(json!({"eventType": "Noted"}))
            .record
    });
    rig.broker.send(rig.topic, of_one_key).await;
    proxy.restore();
    assert_eq!(rig.wait_for_effects(300).await[100..], ids);
    assert_eq!(wait_for_report(&rig).await, [(LogReplaced, 100, 100)]);
    running.stop().await;

    // While it is stopped: to the very same length, and then to a shorter one.
    for (numbers, total) in [(100..300, 500), (300..310, 510)] {
        rig.replace_topic().await;
        rig.send(numbers).await;
        let running = rig.start(inbox.clone());
        assert_eq!(rig.wait_for_effects(total).await.len(), total);
        running.stop().await;
    }
}

#[tokio::test]
async fn records_that_expire_after_they_were_read_are_no_problem() {
    noted_on!("retained.order.noted");
    let rig = OneTopic::<sqlx::Sqlite>::of::<Noted>().await;
    let inbox = rig.bare().on(record::<_, Noted>);
    let running = rig.start(inbox.clone());
    rig.send(0..4).await;
    rig.expect_events(0..4).await;
    running.stop().await;
    rig.broker.expire(rig.topic, 4).await;
    rig.send(4..6).await;
    let _running = rig.start(inbox);
    rig.expect_events(0..6).await;
    rig.command("status").await.exits(0);
}

#[tokio::test]
async fn an_event_is_not_stalled_while_its_predecessor_may_be_unread() {
    noted_on!("behind.order.noted");
    let rig = OneTopic::<sqlx::Postgres>::of::<Noted>().await;
    let gate = Gate::default();
    let shared = gate.clone();
    let inbox = rig.bare().gap_window(std::time::Duration::ZERO).on(
        async move |tx, event: Received<Noted>| {
            if id(&event) == "e0000" {
                shared.pass().await;
            }
            record(tx, event).await
        },
    );
    let _running = rig.start(inbox);
    rig.send(0..1).await;
    gate.wait_for(1).await;
    let second = history("a", [rig.topic; 2])
        .remove(1)
        .with(json!({"eventType": "Noted"}));
    rig.broker.send(rig.topic, [second.record]).await;
    eventually("a2 to be held", async || !rig.held().await.is_empty()).await;
    assert_eq!(rig.held().await[0].state, State::Parked);
    gate.open();
    rig.wait_until("a2", State::Stalled).await;
}
