//! Handlers that take many events at once.

use crate::inbox::events::{
    Event, Order, PLACED, Placed, TOPICS, feed, history, many, placed, plain,
};
use crate::inbox::rig::{Billing, Dependency, Rig, id, record, record_all, states};
use outbox_runtime::inbox::{Retry, State};
use outbox_runtime::{HandlerError, Received};
use outbox_tests::{Backend, Server, eventually, on_each_database, on_each_server};
use serde_json::json;
use sqlx::{Postgres, Sqlite};
use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

on_each_database!(
    a_call_has_many_events_but_one_of_each_aggregate_and_each_comes_once_and_in_order,
    a_bad_event_costs_the_others_of_its_batch_no_attempt,
);

on_each_server!(batches_that_update_the_same_rows_get_smaller_and_use_no_attempt);

fn number(event: &Received<Placed>) -> usize {
    event.order.trim_end_matches('-').parse().unwrap()
}

async fn a_call_has_many_events_but_one_of_each_aggregate_and_each_comes_once_and_in_order<
    DB: Backend,
>() {
    let rig = Rig::<DB>::new().await;
    let mut random = fastrand::Rng::with_seed(1);
    let life = |order| {
        history(
            &format!("{order}-"),
            [0; 5].map(|_| TOPICS[random.usize(..3)]),
        )
    };
    let events: Vec<Event> = (0..100).flat_map(life).collect();
    let mut sent = Vec::from_iter(events.iter().chain(&events[..150]));
    // One id under many keys, which would meet in one call.
    let copies = Vec::from_iter((0..20).map(|key| {
        plain(PLACED, &format!("key {key}"), "copy-1").with(serde_json::json!({"source": "shop"}))
    }));
    // Another stream, but the same aggregate.
    let views = Vec::from_iter(
        (0..100).map(|order| plain(PLACED, &format!("{order}-"), &format!("view{order}"))),
    );
    sent.extend(copies.iter().chain(&views));
    random.shuffle(&mut sent);
    rig.send(sent).await;

    let sizes = Arc::new(Mutex::new(Vec::new()));
    let noted = sizes.clone();
    let inbox = rig.bare().batch(40).retry(Retry::default().times(0));
    let _running = rig.start(
        inbox.on_batch(async move |tx, events: Vec<Received<Order>>| {
            let keys: HashSet<_> = events.iter().map(|event| event.record().key()).collect();
            noted.lock().unwrap().push((events.len(), keys.len()));
            record_all(tx, events).await
        }),
    );
    rig.wait_for_offsets(770).await;
    let mut effects = rig.wait_for_effects(601).await;
    effects.retain(|id| !id.starts_with("view"));
    effects.sort_by_key(|id| id.split('-').next().unwrap().parse::<usize>().ok());
    let expected = (0..100).flat_map(|order| (1..=5).map(move |n| format!("{order}-{n}")));
    assert_eq!(
        effects,
        Vec::from_iter(["copy-1".to_owned()].into_iter().chain(expected))
    );
    let sizes = sizes.lock().unwrap().clone();
    assert!(
        sizes.iter().all(|(events, keys)| events == keys),
        "{sizes:?}"
    );
    let (largest, _) = sizes.into_iter().max().unwrap();
    assert!((10..=40).contains(&largest), "{largest}");
    assert_eq!(states(&rig.held().await), []);
}

async fn a_bad_event_costs_the_others_of_its_batch_no_attempt<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let inbox = rig.bare().concurrency(2).retry(Retry::default().times(0));
    // Nothing is to be taken for an outage, in which attempts do not count.
    let inbox =
        inbox
            .longest_outage(Duration::ZERO)
            .on_batch(async |tx, events: Vec<Received<Placed>>| {
                let flaws = Vec::from_iter(
                    events
                        .iter()
                        .filter(|event| id(event).ends_with('2'))
                        .map(|event| number(event) % 50),
                );
                record_all(tx, events).await?;
                match flaws
                    .into_iter()
                    .find(|flaw| [5, 15, 25, 35].contains(flaw))
                {
                    Some(5) => Err(HandlerError::transient("refused")),
                    Some(15) => Err(HandlerError::permanent("refused")),
                    Some(25) => panic!("at the till"),
                    Some(35) => Ok(DB::run(tx, "SELECT * FROM no_such_table").await?),
                    _ => Ok(()),
                }
            });
    // The second of three, so that it is not in its transaction's first call.
    let mut events =
        Vec::from_iter((0..100).flat_map(|order| history(&format!("{order}-"), [PLACED; 3])));
    events[1] = events[1].clone().with(json!({"payload": {}}));
    rig.send(&events).await;
    let _running = rig.start(inbox);
    rig.wait_for_offsets(300).await;

    let (mut effects, mut dead) = (rig.effects().await, Vec::new());
    for held in rig.held().await {
        match (held.state, held.attempts) {
            (State::Dead, 1) => dead.push(held.event_id.clone()),
            other => assert_eq!((other, held.sequence), ((State::Parked, 0), Some(3))),
        }
        effects.push(held.event_id);
    }
    dead.sort();
    assert_eq!(
        dead,
        [
            "0-2", "15-2", "25-2", "35-2", "5-2", "55-2", "65-2", "75-2", "85-2"
        ]
    );
    assert_eq!(
        (effects.len(), HashSet::<_>::from_iter(&effects).len()),
        (300, 300)
    );
}

#[tokio::test]
async fn a_constraint_that_fails_at_a_batchs_commit_is_only_its_events_failure() {
    let rig = Rig::<Postgres>::new().await;
    rig.db.execute("CREATE TABLE lines (effect bigint REFERENCES effects (id) DEFERRABLE INITIALLY DEFERRED)").await;
    rig.send(&Vec::from_iter(
        (0..30).flat_map(|order| history(&format!("{order}-"), [PLACED; 2])),
    ))
    .await;
    let inbox = rig.bare().retry(Retry::default().times(0));
    let _running = rig.start(inbox.on_batch(async |tx, events: Vec<Received<Placed>>| {
        if events.iter().any(|event| id(event) == "7-1") {
            Postgres::run(tx, "INSERT INTO lines VALUES (-1)").await?;
        }
        record_all(tx, events).await
    }));
    rig.wait_for_offsets(60).await;
    assert_eq!(
        states(&rig.held().await),
        [("7-1", State::Dead), ("7-2", State::Parked)]
    );
    assert_eq!(rig.effects().await.len(), 58);
}

#[tokio::test]
async fn a_batch_whose_dependency_is_down_kills_nothing_and_is_not_halved_for_long() {
    for error in [
        HandlerError::unavailable as fn(&'static str) -> HandlerError,
        HandlerError::transient,
    ] {
        let rig = Rig::<Postgres>::new().await;
        rig.send(&many(500)).await;
        let dependency = Dependency::default();
        let service = dependency.clone();
        let inbox = rig.bare().retry(Retry::default().times(3));
        let _running = rig.start(
            inbox.on_batch(async move |tx, events: Vec<Received<Placed>>| {
                service.call().map_err(error)?;
                record_all(tx, events).await
            }),
        );
        rig.wait_for_offsets(500).await;
        assert!(
            dependency.failures() < 150,
            "{} calls",
            dependency.failures()
        );
        dependency.restore();
        assert_eq!(rig.wait_for_effects(500).await.len(), 500);
    }
}

#[tokio::test]
async fn both_kinds_of_handler_take_turns_in_one_aggregates_order() {
    let billing = Billing::<Sqlite>::new().await;
    let inbox = billing
        .bare()
        .on_batch(record_all::<Sqlite, Placed>)
        .on(record::<Sqlite, crate::inbox::events::Paid>);
    let events = history("a", [0, 0, 1, 1, 0, 1].map(|topic| TOPICS[topic]));
    let held = feed(events.iter().rev().chain([&placed("b")]))
        .deliver(&inbox)
        .await
        .unwrap();
    assert_eq!(states(&held), []);
    billing
        .expect(&["a1", "a2", "a3", "a4", "a5", "a6", "b1"])
        .await;
}

async fn batches_that_update_the_same_rows_get_smaller_and_use_no_attempt<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    let rows = Vec::from_iter((1..=100).map(|sku| format!("({sku}, 0)"))).join(",");
    rig.db
        .execute(&format!(
            "CREATE TABLE stock (sku int PRIMARY KEY, sold int); INSERT INTO stock VALUES {rows}"
        ))
        .await;
    rig.send(&many(600)).await;
    let deadlocks = Arc::new(AtomicUsize::new(0));
    let counter = deadlocks.clone();
    let inbox = rig
        .bare()
        .concurrency(4)
        .batch(64)
        .retry(Retry::default().times(0));
    let _running = rig.start(
        inbox.on_batch(async move |tx, events: Vec<Received<Placed>>| {
            for _ in 0..events.len() {
                let sell = format!(
                    "UPDATE stock SET sold = sold + 1 WHERE sku = {}",
                    fastrand::u8(1..=100)
                );
                DB::run(tx, &sell)
                    .await
                    .inspect_err(|_| _ = counter.fetch_add(1, Ordering::SeqCst))?;
            }
            record_all(tx, events).await
        }),
    );
    eventually("every sale", async || {
        rig.db.texts("SELECT sum(sold) || '' FROM stock").await == ["600"]
    })
    .await;
    assert_eq!(rig.effects().await.len(), 600);
    // Three cuts bring the size down to one, and each may come too late for three other batches.
    assert!(
        deadlocks.load(Ordering::SeqCst) <= 12,
        "{deadlocks:?} deadlocks"
    );
}
