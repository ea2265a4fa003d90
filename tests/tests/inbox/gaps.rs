//! Predecessors that are slow in coming, or never come.

use crate::inbox::events::{PAID, PLACED, SHIPPED, feed, history, order, placed};
use crate::inbox::rig::{Gate, Rig, states};
use outbox_runtime::inbox::SkipReason;
use outbox_runtime::inbox::State;
use outbox_tests::{
    Backend, DEADLINE, Server, eventually, on_each_database, on_each_server, unique,
};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use sqlx::Postgres;
use std::time::Duration;

on_each_database!(
    a_stalled_aggregate_says_what_it_waits_for_and_still_heals,
    a_skipped_gap_is_recorded_and_its_event_is_late,
    a_consumer_that_joins_mid_history_skips_the_lowest_gap,
);

on_each_server!(no_gap_is_skipped_while_the_group_has_records_left_to_read);

const SHORT: Duration = Duration::from_millis(100);

async fn a_stalled_aggregate_says_what_it_waits_for_and_still_heals<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let [placed, paid, _] = order("a");
    let _running = rig.start(rig.inbox().gap_window(SHORT));
    rig.send([&paid]).await;
    let stalled = rig.wait_until("a2", State::Stalled).await;
    assert!(
        stalled
            .reason
            .unwrap()
            .contains("sequence 1 on inbox.order.placed")
    );
    rig.send([&placed]).await;
    rig.expect(&["a1", "a2"]).await;
    assert!(rig.bare().admin().skips(10).await.unwrap().is_empty());
}

async fn a_skipped_gap_is_recorded_and_its_event_is_late<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let [placed, paid, shipped] = order("a");
    rig.send([&placed, &shipped]).await;
    let _running = rig.start(rig.inbox().gap_window(SHORT).skip_gaps());
    rig.expect(&["a1", "a3"]).await;
    let skips = rig.bare().admin().skips(10).await.unwrap();
    let skips: Vec<_> = skips
        .iter()
        .map(|skip| (skip.gap, skip.reason, &*skip.event_id, &*skip.detail))
        .collect();
    assert_eq!(
        skips,
        [(
            true,
            SkipReason::Window,
            "a3",
            "sequence 2 on inbox.order.paid, after sequence 1"
        )]
    );

    rig.send([&paid]).await;
    let late = rig.wait_until("a2", State::Late).await;
    let record = rig.bare().admin().record(late.id).await.unwrap().unwrap();
    assert_eq!(record.value(), paid.record.value.as_deref());
    assert_eq!(rig.effects().await, ["a1", "a3"]);
}

async fn a_consumer_that_joins_mid_history_skips_the_lowest_gap<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let events = history("a", [PLACED, PAID, SHIPPED, PAID]);
    let inbox = rig.inbox().join_mid_history(SHORT);
    // The first event that it sees is not the first that there is.
    feed([&events[2]]).deliver(&inbox).await.unwrap();
    rig.send([&events[1], &events[3]]).await;
    let _running = rig.start(inbox);
    rig.expect(&["a2", "a3", "a4"]).await;
    let skips = rig.bare().admin().skips(10).await.unwrap();
    assert_eq!(
        skips
            .iter()
            .map(|skip| (skip.reason, skip.sequence))
            .collect::<Vec<_>>(),
        [(SkipReason::Join, Some(2))]
    );
}

async fn no_gap_is_skipped_while_the_group_has_records_left_to_read<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    let [first, paid, _] = order("a");
    feed([&paid]).deliver(&rig.inbox()).await.unwrap();
    rig.send([&placed("slow"), &first]).await;
    // With room for one record, the slow one keeps the predecessor from being read.
    let gate = Gate::default();
    let inbox = gate
        .before_commit(rig.bare(), |id| id == "slow1")
        .buffer(1, usize::MAX);
    let _running = rig.start(
        inbox
            .gap_window(Duration::from_secs(2))
            .skip_gaps()
            .join_mid_history(SHORT),
    );
    // Each look moves this on, so the inbox has looked at the gap well after the window.
    let looked =
        "billing_inbox_cursors, billing_inbox WHERE wake_at > received_at + interval '5' second";
    eventually("the window to have passed", async || {
        rig.db.count(looked).await > 0
    })
    .await;
    assert_eq!(states(&rig.held().await), [("a2", State::Parked)]);
    gate.open();
    rig.expect(&["a1", "a2", "slow1"]).await;
    assert!(rig.bare().admin().skips(10).await.unwrap().is_empty());
}

#[tokio::test]
async fn the_markers_of_a_transactional_producer_do_not_keep_the_group_from_catching_up() {
    let rig = Rig::<Postgres>::new().await;
    let mut config = rig.broker.config();
    config.set("transactional.id", unique("java"));
    let topic = rig.broker.full_name(PAID);
    let send = move || {
        let producer: BaseProducer = config.create()?;
        producer.init_transactions(DEADLINE)?;
        for (order_id, commit) in [("a", true), ("b", false)] {
            producer.begin_transaction()?;
            let [_, paid, _] = order(order_id);
            producer
                .send(
                    BaseRecord::to(&topic)
                        .key(order_id)
                        .payload(paid.record.text()),
                )
                .unwrap();
            producer.flush(DEADLINE)?;
            if commit {
                producer.commit_transaction(DEADLINE)?
            } else {
                producer.abort_transaction(DEADLINE)?
            }
        }
        Ok::<(), rdkafka::error::KafkaError>(())
    };
    tokio::task::spawn_blocking(send).await.unwrap().unwrap();
    let _running = rig.start(rig.inbox().join_mid_history(SHORT));
    rig.wait_for_offsets(4).await;
    rig.expect(&["a2"]).await;
    assert_eq!(states(&rig.held().await), []);
}
