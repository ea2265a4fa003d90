//! Starting on many partitions, and when an inbox is ready.

use crate::inbox::events::{PLACED, Placed, plain};
use crate::inbox::rig::{Billing, Running, record};
use futures_util::future::try_join_all;
use outbox_runtime::{Inbox, Kafka};
use outbox_tests::{Broker, DEADLINE, Proxy, eventually};
use rdkafka::producer::{FutureProducer, FutureRecord};
use sqlx::Postgres;

type Rig = Billing<Postgres>;

async fn rig_with(partitions: i32) -> Rig {
    let rig = Rig::on(Broker::private().apart()).await;
    rig.broker.create(PLACED, partitions, &[]).await;
    rig
}

fn inbox(rig: &Rig) -> Inbox<Postgres> {
    rig.bare().on(record::<_, Placed>)
}

fn through(proxy: &Proxy, rig: &Rig) -> Kafka {
    let kafka = Kafka::new(&proxy.address);
    kafka.topic_prefix(&rig.broker.prefix).unwrap()
}

/// One event to each partition, of some kilobytes.
async fn send_round(rig: &Rig, partitions: i32, round: &str) {
    let producer: FutureProducer = rig.broker.config().create().unwrap();
    let topic = rig.broker.full_name(PLACED);
    let send = async |partition| {
        let id = format!("{round}{partition}");
        let mut value = plain(PLACED, &id, &id).record.value.unwrap();
        value.resize(2000, b' ');
        let record = FutureRecord::to(&topic).key(&id).payload(&value);
        producer.send(record.partition(partition), DEADLINE).await
    };
    try_join_all((0..partitions).map(send)).await.unwrap();
}

/// Leaves each partition with a stored offset, and one event after it.
async fn stopped_on(partitions: i32) -> Rig {
    let rig = rig_with(partitions).await;
    send_round(&rig, partitions, "a").await;
    let running = Running::start(inbox(&rig), rig.broker.kafka());
    rig.wait_for_effects(partitions as usize).await;
    running.stop().await;
    send_round(&rig, partitions, "b").await;
    rig
}

async fn requests_of_a_restart(partitions: i32) -> usize {
    let rig = stopped_on(partitions).await;
    let proxy = Proxy::kafka(&rig.broker).await;
    // So that few requests depend on how long it takes.
    let kafka = through(&proxy, &rig).set("fetch.wait.max.ms", "1000");
    let handle = inbox(&rig).spawn(kafka.unwrap());
    rig.wait_for_effects(2 * partitions as usize).await;
    let requests = proxy.answers();
    handle.shutdown().await.unwrap();
    assert_eq!(rig.effects().await.len(), 2 * partitions as usize);
    rig.command("status").await.exits(0);
    rig.broker.delete(PLACED).await;
    requests
}

#[tokio::test]
async fn a_restart_takes_no_request_for_each_partition() {
    let (few, many) = tokio::join!(requests_of_a_restart(20), requests_of_a_restart(160));
    assert!(many < few + 140, "{few} requests, and then {many}");
}

#[tokio::test]
async fn a_partition_without_a_leader_holds_up_readiness_and_no_other_partition() {
    let rig = stopped_on(4).await;
    let proxy = Proxy::kafka(&rig.broker).await;
    proxy.hide_leader(&rig.broker.full_name(PLACED));
    let inbox = inbox(&rig);
    let health = inbox.health();
    let _running = Running::start(inbox, through(&proxy, &rig));
    assert_eq!(rig.wait_for_effects(7).await.len(), 7);
    assert!(health.problem().unwrap().contains("not reading"));
    proxy.restore();
    rig.wait_for_effects(8).await;
    eventually("health", async || health.problem().is_none()).await;
}

#[tokio::test]
async fn an_instance_without_partitions_is_ready_and_a_rebalance_is_no_problem() {
    let rig = rig_with(1).await;
    let (first, second) = (inbox(&rig), inbox(&rig));
    let (health, of_second) = (first.health(), second.health());
    let _first = Running::start(first, rig.broker.kafka());
    eventually("health", async || health.problem().is_none()).await;
    assert_eq!(rig.db.count("billing_inbox_offsets").await, 1);
    let _second = Running::start(second, rig.broker.kafka());
    eventually("both to be ready", async || {
        assert_eq!(health.problem(), None);
        of_second.problem().is_none()
    })
    .await;
}

#[tokio::test]
async fn an_inbox_whose_topic_does_not_exist_yet_is_ready() {
    let rig = Rig::on(Broker::private().apart()).await;
    let inbox = inbox(&rig);
    let health = inbox.health();
    let _running = Running::start(inbox, rig.broker.kafka());
    eventually("health", async || health.problem().is_none()).await;
    rig.broker.create(PLACED, 1, &[]).await;
    send_round(&rig, 1, "a").await;
    rig.expect(&["a0"]).await;
}
