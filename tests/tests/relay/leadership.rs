use std::time::Duration;

use futures_util::future::join_all;
use outbox_runtime::Outbox;
use outbox_tests::{
    Backend, Broker, Proxy, Server, eventually, on_each_database, on_each_server, within_deadline,
};
use sqlx::pool::PoolOptions;

use crate::relay::rig::{Rig, drain, noise, noted, signal};

on_each_database!(
    three_relays_send_in_commit_order_with_no_repeats,
    until_empty_ends_when_another_relay_has_done_the_work,
);

on_each_server!(
    a_frozen_leader_is_replaced_and_its_late_sends_are_only_repeats,
    leadership_needs_no_session_and_a_killed_leader_leaves_no_lock,
    a_killed_process_is_replaced_and_a_terminated_one_hands_over,
);

async fn three_relays_send_in_commit_order_with_no_repeats<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let relays = [(); 3].map(|()| rig.relay().lease(Duration::from_secs(60)).spawn());
    join_all((0..4).map(async |writer| {
        for n in 0..80 {
            rig.write(&format!("k{}", (n * 3 + writer) % 10)).await;
        }
    }))
    .await;
    rig.all_published().await;
    assert_eq!(
        relays
            .iter()
            .filter(|relay| relay.health().is_leader())
            .count(),
        1
    );
    assert_eq!(rig.assert_in_order(320).await, 0);
}

async fn until_empty_ends_when_another_relay_has_done_the_work<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let leader = rig.relay().spawn();
    eventually("a leader", async || leader.health().is_leader()).await;
    rig.write_many(300, 3).await;
    assert_eq!(drain(rig.relay()).await, 0);
    assert_eq!(rig.assert_in_order(300).await, 0);
}

async fn a_frozen_leader_is_replaced_and_its_late_sends_are_only_repeats<DB: Server>() {
    let rig = Rig::<DB>::on(Broker::private(), 3, &[("max.message.bytes", "100000")]).await;
    let proxy = Proxy::kafka(&rig.broker).await;
    let mut command = rig.command("relay --lease 2s --batch-size 50");
    let frozen = command
        .env("KAFKA_BROKERS", &proxy.address)
        .spawn()
        .unwrap();
    rig.write_many(30, 10).await;
    rig.all_published().await;

    // It is left with records that Kafka has and it has not heard of, and with others unsent.
    proxy.mute();
    rig.write_many(2000, 10).await;
    rig.broker.wait_for(&rig.topic, 31).await;
    signal(&frozen, "STOP").await;
    let standby = rig.relay().lease(Duration::from_secs(2)).spawn();
    rig.all_published().await;
    // Nor does it know of this block.
    rig.write_to(&rig.topic, vec![noted("big", &noise(200_000))])
        .await;
    rig.blocked_with(1).await;
    standby.shutdown().await.unwrap();
    rig.write("big k0").await;

    proxy.restore();
    signal(&frozen, "CONT").await;
    rig.blocked_with(2).await;
    assert!(rig.assert_in_order(2031).await > 0, "nothing was in flight");
}

/// As behind PgBouncer in transaction mode, no two statements about the lease share a session.
async fn leadership_needs_no_session_and_a_killed_leader_leaves_no_lock<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    let relay = || {
        let pool = PoolOptions::<DB>::new().after_release(|_, _| Box::pin(async { Ok(false) }));
        let outbox = Outbox::new("order", pool.connect_lazy(&rig.db.url).unwrap()).unwrap();
        outbox
            .relay(rig.broker.kafka())
            .lease(Duration::from_secs(3))
    };
    let first = tokio::spawn(relay().run(std::future::pending::<()>()));
    rig.write_many(200, 5).await;
    rig.all_published().await;
    let _second = relay().spawn();
    first.abort();
    rig.write_many(200, 5).await;
    rig.all_published().await;
    rig.assert_in_order(400).await;
    if DB::NAME == "PostgreSQL" {
        let locks = "pg_locks JOIN pg_database ON oid = database
            WHERE locktype = 'advisory' AND datname = current_database()";
        assert_eq!(rig.db.count(locks).await, 0);
    }
}

async fn a_killed_process_is_replaced_and_a_terminated_one_hands_over<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    let start = async |lease: &str| {
        let child = rig
            .command(&format!("relay --lease {lease} --poll-interval 20ms"))
            .spawn()
            .unwrap();
        rig.write_many(100, 5).await;
        rig.all_published().await;
        child
    };
    start("2s").await.kill().await.unwrap();
    let mut second = start("1h").await;
    signal(&second, "TERM").await;
    assert!(
        within_deadline("its end", second.wait())
            .await
            .unwrap()
            .success()
    );
    let _third = start("1h").await;
    rig.assert_in_order(300).await;
}
