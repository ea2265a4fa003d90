use std::sync::mpsc;
use std::time::Duration;

use outbox_runtime::{Kafka, Outbox};
use outbox_tests::{
    Backend, Broker, Proxy, Server, eventually, on_each_database, on_each_server, within_deadline,
};
use sqlx::Postgres;
use sqlx::pool::PoolOptions;

use crate::relay::rig::{Rig, drain, noted, signal};

on_each_database!(a_broker_outage_past_every_timeout_fails_no_event);

on_each_server!(
    nothing_is_marked_and_no_transaction_is_open_while_kafka_is_awaited,
    a_database_outage_is_waited_out_at_the_start_and_midway,
    a_partition_without_a_leader_cannot_fill_the_window,
    an_event_that_the_relay_holds_through_an_outage_cannot_be_discarded,
    a_statement_that_never_returns_does_not_stop_the_relay,
    an_acknowledgement_from_before_a_failover_marks_no_row_after_it,
);

async fn a_broker_outage_past_every_timeout_fails_no_event<DB: Backend>() {
    let rig = Rig::<DB>::on(Broker::private(), 3, &[]).await;
    let proxy = Proxy::kafka(&rig.broker).await;
    let mut kafka = Kafka::new(&proxy.address);
    for timeout in [
        "request.timeout.ms",
        "socket.timeout.ms",
        "socket.connection.setup.timeout.ms",
    ] {
        kafka = kafka.set(timeout, "1000").unwrap();
    }
    let (failed, failures) = mpsc::channel();
    let relay = rig
        .outbox
        .relay(kafka)
        .batch_size(20)
        .on_failure(move |failure| {
            let _ = failed.send((failure.event_type.to_owned(), failure.blocked));
        });
    let relay = relay.spawn();
    rig.write_many(10, 5).await;
    rig.all_published().await;

    // Event 1 of the outage is being retried when the later ones are written.
    proxy.cut();
    rig.write("k0").await;
    for _ in 0..3 {
        let mut failure = None;
        eventually("a failure", async || {
            failure = failures.try_recv().ok();
            failure.is_some()
        })
        .await;
        assert_eq!(failure, Some(("Noted".to_owned(), false)));
        rig.write_many(100, 5).await;
    }
    let status = rig.status().await;
    assert_eq!(
        (status.pending, status.held, status.blocked_count),
        (301, 0, 0)
    );
    assert!(relay.health().problem().unwrap().contains(&proxy.address));

    proxy.restore();
    rig.all_published().await;
    rig.assert_in_order(311).await;
    assert_eq!(relay.health().problem(), None);
}

async fn nothing_is_marked_and_no_transaction_is_open_while_kafka_is_awaited<DB: Server>() {
    let rig = Rig::<DB>::on(Broker::private(), 1, &[]).await;
    let proxy = Proxy::kafka(&rig.broker).await;
    let relay = rig.relay_through(&proxy.address).spawn();
    rig.write("a").await;
    rig.all_published().await;
    proxy.mute();
    rig.write("a a").await;
    eventually("the relay to notice", async || {
        relay.health().problem().is_some()
    })
    .await;
    assert_eq!(rig.status().await.pending, 2);
    // Any transaction that had used one of them would keep this from being granted.
    let lock = match DB::NAME {
        "MySQL" => "LOCK TABLES order_outbox WRITE, order_outbox_relay WRITE; UNLOCK TABLES",
        _ => "BEGIN; LOCK TABLE order_outbox, order_outbox_relay; COMMIT",
    };
    within_deadline("no transaction to be open", rig.db.execute(lock)).await;

    within_deadline("a shutdown without Kafka", relay.shutdown())
        .await
        .unwrap();
    assert_eq!(drain(rig.relay()).await, 2);
    rig.assert_in_order(3).await;
}

async fn a_database_outage_is_waited_out_at_the_start_and_midway<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    let proxy = Proxy::postgres(&rig.db.url).await;
    let pool = PoolOptions::<DB>::new().acquire_timeout(Duration::from_secs(2));
    let outbox = Outbox::new("order", pool.connect_lazy(&proxy.address).unwrap()).unwrap();
    rig.write_many(1500, 5).await;
    proxy.cut();
    let relay = outbox
        .relay(rig.broker.kafka())
        .batch_size(10)
        .lease(Duration::from_secs(4))
        .spawn();
    for _ in 0..2 {
        let (before, pending) = (proxy.refused(), rig.status().await.pending);
        eventually("retries", async || proxy.refused() > before + 2).await;
        assert!(relay.health().problem().is_some());
        proxy.restore();
        eventually("progress", async || {
            rig.status().await.pending < pending.max(1)
        })
        .await;
        proxy.cut();
    }
    proxy.restore();
    rig.all_published().await;
    rig.assert_in_order(1500).await;
}

async fn a_partition_without_a_leader_cannot_fill_the_window<DB: Server>() {
    let rig = Rig::<DB>::on(Broker::private(), 1, &[]).await;
    let (proxy, healthy) = (
        Proxy::kafka(&rig.broker).await,
        rig.broker.topic(1, &[]).await,
    );
    proxy.hide_leader(&rig.topic);
    rig.write_many(500, 2).await;
    rig.write_to(&healthy, vec![noted("other", "")]).await;
    let _relay = rig.relay_through(&proxy.address).batch_size(10).spawn();

    rig.broker.wait_for(&healthy, 1).await;
    let blocked = rig.status().await.blocked.remove(0);
    assert!(
        blocked.error.starts_with("partition 0 of topic"),
        "{}",
        blocked.error
    );
    assert_eq!(blocked.attempts, 0);
    proxy.restore();
    rig.all_published().await;
    rig.assert_in_order(500).await;
}

#[tokio::test]
async fn a_stuck_partition_is_reported_long_before_it_fills_the_window() {
    let rig = Rig::<Postgres>::on(Broker::private(), 1, &[]).await;
    let proxy = Proxy::kafka(&rig.broker).await;
    proxy.hide_leader(&rig.topic);
    let id = rig.write("a").await[0];
    let (failed, mut failures) = tokio::sync::watch::channel(String::new());
    let relay = rig
        .relay_through(&proxy.address)
        .on_failure(move |failure| {
            failed.send_replace(format!("{} {}", failure.event_id, failure.error));
        });
    let _relay = relay.spawn();
    let stuck = failures.wait_for(|failure| failure.starts_with(&format!("{id} partition 0")));
    within_deadline("the report", stuck).await.unwrap();
}

async fn an_event_that_the_relay_holds_through_an_outage_cannot_be_discarded<DB: Server>() {
    let rig = Rig::<DB>::on(Broker::private(), 1, &[]).await;
    let proxy = Proxy::kafka(&rig.broker).await;
    proxy.cut();
    let discard = format!("discard {} --yes", rig.write("a").await[0]);
    let mut command = rig.command("relay --until-empty");
    let mut relay = command
        .env("KAFKA_BROKERS", &proxy.address)
        .spawn()
        .unwrap();
    eventually("a leader", async || rig.status().await.leader.is_some()).await;
    assert!(
        rig.run(&discard)
            .await
            .exits(2)
            .stderr
            .contains("stop the relay first")
    );

    signal(&relay, "TERM").await;
    let ended = within_deadline("its end", relay.wait()).await.unwrap();
    assert_eq!(ended.code(), Some(2), "the table was not drained");
    rig.run(&discard).await.exits(0);
}

async fn a_statement_that_never_returns_does_not_stop_the_relay<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    rig.write("a").await;
    let mut lock = rig.db.begin().await;
    DB::run(&mut lock, "SELECT * FROM order_outbox_cursor FOR UPDATE")
        .await
        .unwrap();
    let relay = rig.relay().lease(Duration::from_secs(1)).spawn();
    let gave_up = async || {
        relay
            .health()
            .problem()
            .is_some_and(|problem| problem.contains("no answer within"))
    };
    eventually("the deadline", gave_up).await;
    lock.rollback().await.unwrap();
    rig.all_published().await;
}

/// A promoted replica may draw a position again that the relay has sent under.
async fn an_acknowledgement_from_before_a_failover_marks_no_row_after_it<DB: Server>() {
    let rig = Rig::<DB>::on(Broker::private(), 1, &[]).await;
    let proxy = Proxy::kafka(&rig.broker).await;
    let _relay = rig.relay_through(&proxy.address).spawn();
    rig.write("a").await;
    rig.all_published().await;
    proxy.mute();
    rig.write("lost").await;
    rig.broker.wait_for(&rig.topic, 2).await;
    let id = DB::id_literal(uuid::Uuid::new_v4());
    let failover = format!(
        "UPDATE order_outbox_relay SET server = 'epoch';
        UPDATE order_outbox SET id = {id}, partition_key = 'new' WHERE position = 2"
    );
    rig.db.execute(&failover).await;
    proxy.restore();
    rig.all_published().await;
    assert_eq!(rig.sent().await, "a1 lost1 new1");
}
