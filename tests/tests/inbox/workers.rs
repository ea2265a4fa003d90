//! Concurrency, back-pressure, and a database that fails.

use crate::inbox::events::{Order, PLACED, Placed, feed, history, many, placed};
use crate::inbox::rig::{Gate, Rig, id, record, record_all, states};
use outbox_runtime::Received;
use outbox_runtime::inbox::{Retry, State};
use outbox_tests::{Proxy, Server, eventually, on_each_server};
use sqlx::{Pool, Postgres};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

on_each_server!(
    an_aggregate_that_is_locked_elsewhere_holds_up_no_other,
    handlers_that_deadlock_use_up_no_attempt,
    an_outage_of_the_database_uses_up_no_attempt,
    a_handler_that_always_ends_its_own_connection_is_no_outage,
);

#[tokio::test]
async fn aggregates_of_one_partition_run_in_parallel_up_to_the_limit_and_reading_waits_for_them() {
    let rig = Rig::<Postgres>::new().await;
    let (gate, read) = (Gate::default(), Arc::new(AtomicUsize::new(0)));
    let counter = read.clone();
    let inbox = gate
        .before_commit(rig.bare(), |_| true)
        .concurrency(3)
        .buffer(20, usize::MAX);
    let inbox = inbox.decoder(PLACED, move |_| {
        counter.fetch_add(1, Ordering::SeqCst);
        Ok(None)
    });
    rig.send(&many(300)).await;
    // The group expels a member that stops polling for this long.
    let kafka = rig
        .broker
        .kafka()
        .set("max.poll.interval.ms", "6000")
        .unwrap();
    let _running =
        crate::inbox::rig::Running::start(inbox, kafka.set("session.timeout.ms", "6000").unwrap());
    gate.wait_for(3).await;
    let long_wait = "pg_stat_activity WHERE datname = current_database() AND xact_start < now() - interval '1 s'";
    eventually("the handlers to have waited", async || {
        rig.db.count(long_wait).await == 3
    })
    .await;
    assert_eq!((gate.arrived(), read.load(Ordering::SeqCst)), (3, 20));
    gate.open();
    assert_eq!(rig.wait_for_effects(300).await.len(), 300);
}

async fn an_aggregate_that_is_locked_elsewhere_holds_up_no_other<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    feed([&placed("a")]).deliver(&rig.inbox()).await.unwrap();
    let mut elsewhere = rig.db.begin().await;
    let stream = &rig
        .db
        .texts("SELECT stream FROM billing_inbox_cursors")
        .await[0];
    let lock = format!("SELECT 1 FROM billing_inbox_cursors WHERE stream = '{stream}' FOR UPDATE");
    DB::run(&mut elsewhere, &lock).await.unwrap();
    let second = history("a", [PLACED; 2]).remove(1);
    rig.send(&[placed("b"), second, placed("c")]).await;
    let inbox = rig.bare().on_batch(record_all::<DB, Order>);
    let _running = rig.start(inbox.concurrency(1).handler_timeout(Duration::MAX));
    rig.expect(&["a1", "b1", "c1"]).await;
    elsewhere.rollback().await.unwrap();
    rig.expect(&["a1", "a2", "b1", "c1"]).await;
}

async fn handlers_that_deadlock_use_up_no_attempt<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    let accounts =
        "CREATE TABLE accounts (id int PRIMARY KEY); INSERT INTO accounts VALUES (1), (2)";
    rig.db.execute(accounts).await;
    let gate = Gate::default();
    let shared = gate.clone();
    let inbox =
        rig.bare()
            .retry(Retry::default().times(0))
            .on(async move |tx, event: Received<Placed>| {
                let lock = |id| format!("SELECT id FROM accounts WHERE id = {id} FOR UPDATE");
                let [first, second] = if event.order == "a" { [1, 2] } else { [2, 1] };
                DB::run(tx, &lock(first)).await?;
                shared.pass().await;
                DB::run(tx, &lock(second)).await?;
                record(tx, event).await
            });
    rig.send(&[placed("a"), placed("b")]).await;
    let _running = rig.start(inbox);
    gate.wait_for(2).await;
    gate.open();
    rig.wait_for_offsets(2).await;
    assert_eq!((states(&rig.held().await), gate.arrived()), (vec![], 3));
    rig.expect(&["a1", "b1"]).await;
}

async fn an_outage_of_the_database_uses_up_no_attempt<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    let proxy = Proxy::postgres(&rig.db.url).await;
    let gate = Gate::default();
    let shared = gate.clone();
    let inbox = rig.bare_on(Pool::<DB>::connect(&proxy.address).await.unwrap());
    let inbox =
        inbox
            .retry(Retry::default().times(0))
            .on(async move |tx, event: Received<Order>| {
                shared.pass().await;
                record(tx, event).await
            });
    rig.send(&[placed("a")]).await;
    let _running = rig.start(inbox);
    gate.wait_for(1).await;
    proxy.cut();
    gate.open();
    rig.send(&[placed("b")]).await;
    eventually("many tries to connect", async || proxy.refused() > 15).await;
    assert_eq!(rig.committed().await, 0);
    proxy.restore();
    rig.wait_for_offsets(2).await;
    assert_eq!(states(&rig.held().await), []);
    rig.expect(&["a1", "b1"]).await;
}

async fn a_handler_that_always_ends_its_own_connection_is_no_outage<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    let inbox =
        rig.bare()
            .retry(Retry::default().times(0))
            .on(async |tx, event: Received<Order>| {
                if id(&event) == "a1" {
                    DB::run(tx, DB::END_SESSION).await?;
                }
                record(tx, event).await
            });
    rig.send(&[placed("a"), placed("b")]).await;
    let _running = rig.start(inbox);
    let dead = rig.wait_until("a1", State::Dead).await;
    assert!(dead.reason.unwrap().contains("keeps losing its connection"));
    rig.expect(&["b1"]).await;
}
