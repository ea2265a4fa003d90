//! Crashes, shutdown and rebalances.

use crate::inbox::events::{Event, Order, PLACED, TOPICS, history, placed};
use crate::inbox::rig::{Gate, Rig, Running, record, states};
use outbox_runtime::{Kafka, Received};
use outbox_tests::{Backend, Broker, Proxy, Server, eventually, on_each_database, on_each_server};
use sqlx::Postgres;
use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

on_each_database!(
    killed_before_the_database_commit_or_before_the_offset_commit_leaves_one_effect,
    shutdown_during_the_tenth_of_a_hundred_records_commits_no_offset_past_unhandled_work,
);

on_each_server!(
    a_partition_is_revoked_during_a_slow_handler_advanced_elsewhere_and_handed_back,
    three_instances_join_and_leave_during_thousands_of_events(flavor = "multi_thread"),
);

/// A member that takes its own place again at once, without waiting for its session to end.
fn member(address: &str) -> Kafka {
    Kafka::new(address).set("group.instance.id", "one").unwrap()
}

async fn killed_before_the_database_commit_or_before_the_offset_commit_leaves_one_effect<
    DB: Backend,
>() {
    let rig = Rig::<DB>::on(Broker::private(), 1).await;
    rig.send([&placed("a")]).await;
    for commits in [false, true] {
        let (gate, proxy) = (Gate::default(), Proxy::kafka(&rig.broker).await);
        let running = Running::start(
            gate.before_commit(rig.bare(), |_| true),
            member(&proxy.address),
        );
        gate.wait_for(1).await;
        proxy.cut();
        if commits {
            gate.open();
            rig.wait_for_effects(1).await;
        }
        running.kill().await;
        assert_eq!(
            (rig.effects().await.len(), rig.committed().await),
            (commits.into(), 0)
        );
    }
    let _running = Running::start(rig.inbox(), member(&rig.broker.address));
    rig.wait_for_offsets(1).await;
    rig.expect(&["a1"]).await;
}

async fn shutdown_during_the_tenth_of_a_hundred_records_commits_no_offset_past_unhandled_work<
    DB: Backend,
>() {
    let rig = Rig::<DB>::new().await;
    let events: Vec<Event> = (0..100)
        .map(|offset| placed(&format!("{offset:02}-")))
        .collect();
    rig.send(&events).await;
    let gate = Gate::default();
    let running = rig.start(
        gate.before_commit(rig.bare(), |id| id == "09-1")
            .concurrency(1)
            .shutdown_timeout(Duration::from_secs(100)),
    );
    gate.wait_for(1).await;
    let stopped = running.stop();
    tokio::task::yield_now().await;
    gate.open();
    stopped.await;
    assert_eq!((rig.effects().await.len(), rig.committed().await), (10, 10));

    let _running = rig.start(rig.inbox());
    rig.wait_for_offsets(100).await;
    let effects = rig.effects().await;
    assert_eq!(
        (effects.len(), effects.iter().collect::<HashSet<_>>().len()),
        (100, 100)
    );
}

async fn a_partition_is_revoked_during_a_slow_handler_advanced_elsewhere_and_handed_back<
    DB: Server,
>() {
    let rig = Rig::<DB>::new().await;
    let (gate, read) = (Gate::default(), Arc::new(AtomicUsize::new(0)));
    let counter = read.clone();
    // The partition goes to the member whose id sorts first.
    let kafka = |id| rig.broker.kafka().set("client.id", id).unwrap();
    let slow = gate.before_commit(rig.bare(), |id| id == "a1");
    let slow = Running::start(slow, kafka("second"));
    rig.send([&placed("a")]).await;
    gate.wait_for(1).await;

    let other = rig.inbox().decoder(PLACED, move |_| {
        counter.fetch_add(1, Ordering::SeqCst);
        Ok(None)
    });
    let other = Running::start(other, kafka("first"));
    eventually("the other to take over", async || {
        read.load(Ordering::SeqCst) > 0
    })
    .await;
    rig.send([&placed("b")]).await;
    rig.expect(&["b1"]).await;
    gate.open();
    rig.wait_for_offsets(2).await;
    other.stop().await;

    rig.send([&placed("c")]).await;
    eventually("the partition to come back", async || {
        let committed = rig.committed().await;
        assert!(committed >= 2, "the offset went back to {committed}");
        committed == 3
    })
    .await;
    slow.stop().await;
    rig.expect(&["a1", "b1", "c1"]).await;
}

#[tokio::test(flavor = "current_thread")]
async fn shutdown_with_the_broker_down_and_a_handler_stuck_returns_and_blocks_no_other_task() {
    let rig = Rig::<Postgres>::on(Broker::private(), 1).await;
    let (gate, proxy) = (Gate::default(), Proxy::kafka(&rig.broker).await);
    let inbox = gate
        .before_commit(rig.bare(), |id| id == "b1")
        .handler_timeout(Duration::MAX);
    // Left to itself, librdkafka would wait for this long, which is past the test's deadline.
    let kafka = Kafka::new(&proxy.address)
        .set("session.timeout.ms", "300000")
        .unwrap();
    let kafka = kafka.set("socket.timeout.ms", "300000").unwrap();
    let running = Running::start(
        inbox.shutdown_timeout(Duration::from_secs(2)),
        kafka.set("auto.commit.interval.ms", "300000").unwrap(),
    );
    rig.send(&[placed("a"), placed("b")]).await;
    gate.wait_for(1).await;
    rig.expect(&["a1"]).await;
    proxy.mute();

    let mut stopped = std::pin::pin!(running.stop());
    let mut ticks = tokio::time::interval(Duration::from_millis(10));
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    let mut ticked = 0;
    loop {
        tokio::select! {
            () = &mut stopped => break,
            _ = ticks.tick() => ticked += 1,
        }
    }
    assert!(ticked > 10, "another task ran only {ticked} times");
    rig.expect(&["a1"]).await;
    proxy.cut();
}

async fn three_instances_join_and_leave_during_thousands_of_events<DB: Server>() {
    const ORDERS: usize = 100;
    const EACH: usize = 20;
    const WAVES: usize = 4;
    let rig = Rig::<DB>::on(Broker::main().apart(), 4).await;
    let mut random = fastrand::Rng::with_seed(50_000);
    let histories: Vec<Vec<Event>> = (0..ORDERS)
        .map(|order| {
            history(
                &format!("{order}-"),
                (0..EACH).map(|_| TOPICS[random.usize(..3)]),
            )
        })
        .collect();
    let handled = [(); 3].map(|()| Arc::new(AtomicUsize::new(0)));
    let start = async |instance: usize| {
        let counter = handled[instance % 3].clone();
        let inbox = rig
            .bare_on(sqlx::Pool::<DB>::connect(&rig.db.url).await.unwrap())
            .concurrency(3);
        let inbox = inbox.on(async move |tx, event: Received<Order>| {
            counter.fetch_add(1, Ordering::Relaxed);
            record(tx, event).await
        });
        // This one spreads an aggregate's topics over the instances.
        Running::start(
            inbox,
            rig.broker
                .kafka()
                .set("partition.assignment.strategy", "roundrobin")
                .unwrap(),
        )
    };

    let mut instances = VecDeque::from([start(0).await, start(1).await]);
    for wave in 0..WAVES {
        let part = wave * EACH / WAVES..(wave + 1) * EACH / WAVES;
        instances.push_back(start(wave + 2).await);
        rig.send(part.flat_map(|index| histories.iter().map(move |history| &history[index])))
            .await;
        let under_way = wave * ORDERS * EACH / WAVES + ORDERS;
        eventually("the wave to be under way", async || {
            rig.db.count("effects").await >= under_way
        })
        .await;
        let leaving = instances.pop_front().unwrap();
        if wave % 2 == 0 {
            leaving.stop().await
        } else {
            leaving.kill().await
        }
    }
    rig.wait_for_offsets((ORDERS * EACH) as i64).await;
    rig.wait_or_report("nothing to be parked", async || {
        rig.db.count("billing_inbox").await == 0
    })
    .await;

    let mut last: HashMap<String, usize> = HashMap::new();
    for effect in rig.effects().await {
        let (order, sequence) = effect.split_once('-').unwrap();
        let last = last.entry(order.to_owned()).or_default();
        *last += 1;
        assert_eq!(sequence, last.to_string(), "order {order}");
    }
    assert_eq!(last.into_values().collect::<Vec<_>>(), [EACH; ORDERS]);
    assert_eq!(states(&rig.held().await), []);
    assert!(
        handled
            .iter()
            .all(|count| count.load(Ordering::Relaxed) > 0)
    );
}
