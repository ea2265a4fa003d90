//! A handler whose dependency is down.

use crate::inbox::events::{PAID, Paid, Placed, feed, history, many, placed, plain};
use crate::inbox::one_topic::OneTopic;
use crate::inbox::rig::{Dependency, Rig, id, record};
use futures_util::future::join_all;
use outbox_runtime::inbox::{Retry, State};
use outbox_runtime::{HandlerError, Inbox, Received};
use outbox_tests::{Backend, eventually, on_each_database};
use sqlx::Postgres;
use std::time::Duration;

on_each_database!(
    an_outage_longer_than_all_retries_kills_nothing_but_the_bad_events,
    an_event_whose_dependency_is_unavailable_uses_no_attempt,
    an_outage_survives_a_restart,
);

async fn an_outage_longer_than_all_retries_kills_nothing_but_the_bad_events<DB: Backend>() {
    noted_on!("outage.order.noted");
    let rig = OneTopic::<DB>::of::<Noted>().await;
    let dependency = Dependency::default();
    let service = dependency.clone();
    let retry = Retry::default()
        .times(2)
        .first(Duration::from_secs(2))
        .jitter(false);
    let _running = rig.start(rig.bare().retry(retry).on(
        async move |tx, event: Received<Noted>| {
            let number: usize = id(&event)[1..].parse()?;
            // These never need it, and so prove nothing.
            if !number.is_multiple_of(4) {
                service.call()?;
            }
            match number {
                0 => Err(HandlerError::permanent("refused")),
                1 => Err("a bug".into()),
                _ => record(tx, event).await,
            }
        },
    ));
    rig.send(0..260).await;
    rig.wait_until("e0000", State::Dead).await;
    let admin = rig.bare().admin();
    eventually("the outage", async || {
        !admin.status().await.unwrap().outages.is_empty()
    })
    .await;
    let status = rig.command("status").await.exits(1).stdout;
    assert!(
        status.contains("dependency of its handler") && status.contains("connection refused"),
        "{status}"
    );

    // At two probes a second at the most, these outlast the schedule of six seconds.
    dependency.wait_for_more_failures(14).await;
    assert!(
        dependency.failures() < 150,
        "{} calls",
        dependency.failures()
    );
    let counts = admin.counts().await.unwrap();
    assert!(counts.contains(&(State::Dead, 1)), "{counts:?}");

    dependency.restore();
    rig.expect_events(2..260).await;
    rig.wait_until("e0001", State::Dead).await;
    let status = admin.status().await.unwrap();
    assert_eq!(
        (status.held, status.outages),
        (vec![(State::Dead, 2)], vec![])
    );
}

#[tokio::test]
async fn an_outage_leaves_its_backlog_in_kafka_and_other_handlers_flowing() {
    let rig = Rig::<Postgres>::new().await;
    let dependency = Dependency::default();
    let service = dependency.clone();
    let inbox = rig
        .bare()
        .buffer(50, usize::MAX)
        .on(record::<Postgres, Paid>);
    let inbox = inbox.on(async move |tx, event: Received<Placed>| {
        service.call()?;
        record(tx, event).await
    });
    rig.send(&Vec::from_iter((0..4000).map(|n| placed(&format!("{n}-")))))
        .await;
    let _running = rig.start(inbox);
    eventually("the table to fill", async || {
        rig.db.count("billing_inbox").await >= 50
    })
    .await;
    // Until then, the failures are not probes but new events, which still fill the table.
    let admin = rig.bare().admin();
    eventually("the outage", async || {
        !admin.status().await.unwrap().outages.is_empty()
    })
    .await;
    // A busy machine is slow to pause the topic, and to store what was read before that.
    let mut held = 0;
    eventually("the table to stop growing", async || {
        let before = rig.db.count("billing_inbox").await;
        dependency.wait_for_more_failures(4).await;
        held = rig.db.count("billing_inbox").await;
        held == before
    })
    .await;

    rig.send(&Vec::from_iter(
        (0..200).map(|n| plain(PAID, &format!("p{n}"), &format!("p{n}"))),
    ))
    .await;
    rig.wait_for_effects(200).await;
    dependency.wait_for_more_failures(4).await;
    assert!(
        held < 3000 && rig.db.count("billing_inbox").await == held,
        "{held} were held"
    );
    dependency.restore();
    // More than the table and the buffer had, so the topic is read again.
    rig.wait_for_effects(200 + held + 200).await;
}

async fn an_event_whose_dependency_is_unavailable_uses_no_attempt<DB: Backend>() {
    noted_on!("unavailable.order.noted");
    let rig = OneTopic::<DB>::of::<Noted>().await;
    let dependency = Dependency::default();
    let service = dependency.clone();
    let _running = rig.start(rig.bare().retry(Retry::default().times(0)).on(
        async move |tx, event: Received<Noted>| {
            assert_eq!(event.attempt(), 1);
            service.call().map_err(HandlerError::unavailable)?;
            record(tx, event).await
        },
    ));
    rig.send(0..1).await;
    dependency.wait_for_more_failures(3).await;
    assert_eq!(
        rig.command("status --format json").await.exits(1).json()["outages"][0]["events"],
        1
    );
    dependency.restore();
    rig.expect_events(0..1).await;
    rig.command("status").await.exits(0);
}

#[tokio::test]
async fn a_flood_of_bad_events_dies_after_the_longest_outage() {
    noted_on!("flood.order.noted");
    let rig = OneTopic::<Postgres>::of::<Noted>().await;
    let retry = Retry::default().times(2).first(Duration::from_millis(10));
    let inbox = rig
        .bare()
        .retry(retry)
        .longest_outage(Duration::from_secs(2));
    let _running =
        rig.start(inbox.on(
            async |tx, event: Received<Noted>| match *id(&event) < *"e0040" {
                true => Err("a bug".into()),
                false => record(tx, event).await,
            },
        ));
    rig.send(0..80).await;
    rig.expect_events(40..80).await;
    let admin = rig.bare().admin();
    eventually("all to die", async || {
        admin.counts().await.unwrap() == [(State::Dead, 40)]
    })
    .await;
}

/// An event dies at its second failure that counts.
fn needing<DB: Backend>(rig: &Rig<DB>, dependency: &Dependency) -> Inbox<DB> {
    let (service, retry) = (
        dependency.clone(),
        Retry::default()
            .times(1)
            .first(Duration::from_secs(3))
            .jitter(false),
    );
    rig.bare()
        .retry(retry)
        .on(async move |tx, event: Received<Placed>| {
            service.call()?;
            record(tx, event).await
        })
}

async fn wait_for_outage<DB: Backend>(rig: &Rig<DB>) {
    let stored = "billing_inbox_outages WHERE verdict LIKE '%connection refused%'";
    eventually("the outage", async || rig.db.count(stored).await == 1).await;
}

async fn an_outage_survives_a_restart<DB: Backend>() {
    let (rig, dependency) = (Rig::<DB>::new().await, Dependency::default());
    rig.send(&many(15)).await;
    let running = rig.start(needing(&rig, &dependency));
    rig.wait_for_offsets(15).await;
    running.stop().await;

    let _redeployed = rig.start(needing(&rig, &dependency));
    dependency.wait_for_more_failures(6).await;
    assert!(
        rig.held()
            .await
            .iter()
            .all(|held| held.state != State::Dead)
    );
    dependency.restore();
    assert_eq!(rig.wait_for_effects(15).await.len(), 15);
}

#[tokio::test]
async fn instances_that_each_see_few_failures_find_the_outage_together() {
    let (rig, dependency) = (Rig::<Postgres>::new().await, Dependency::default());
    let events = many(24);
    let mut running = Vec::new();
    // One database, and topics of their own, so that each gets exactly six of the orders.
    for (share, own) in events.chunks(6).enumerate() {
        let topics = Rig::<Postgres>::new().await;
        let inbox = needing(&rig, &dependency).group(format!("{}-{share}", rig.group));
        running.push((topics.start(inbox), topics, own));
    }
    join_all(running.iter().map(|(_, topics, own)| topics.send(*own))).await;
    wait_for_outage(&rig).await;
    dependency.wait_for_more_failures(30).await;
    assert!(
        rig.held()
            .await
            .iter()
            .all(|held| held.state != State::Dead)
    );
    dependency.restore();
    assert_eq!(rig.wait_for_effects(24).await.len(), 24);
}

#[tokio::test]
async fn an_outage_does_not_stop_a_topic_that_is_full_for_another_reason() {
    let (rig, dependency) = (Rig::<Postgres>::new().await, Dependency::default());
    let inbox =
        needing(&rig, &dependency)
            .buffer(30, usize::MAX)
            .on(async |tx, event: Received<Paid>| match &*id(&event) {
                "old1" => Err(HandlerError::permanent("refused")),
                _ => record(tx, event).await,
            });
    feed(&history("old", [PAID; 40]))
        .deliver(&inbox)
        .await
        .unwrap();
    rig.send(&many(15)).await;
    let _running = rig.start(inbox);
    wait_for_outage(&rig).await;
    dependency.wait_for_more_failures(2).await;
    rig.send(&history("new", [PAID; 2])).await;
    rig.expect(&["new1", "new2"]).await;
}
