use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;

use outbox_tests::{Broker, TestDb, eventually, outbox, unique, within_deadline};
use serde_json::Value;
use sqlx::Postgres;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::interop::tools::PROGRAMS;
use crate::relay::rig::{drain, file};

const TOPICS: [&str; 3] = ["shop.order.placed", "shop.order.paid", "shop.order.shipped"];
const ORDERS: usize = 100;

async fn start_node(port: &str, events: &Path) -> (Child, String) {
    let mut node = Command::new("node");
    node.current_dir(PROGRAMS)
        .args(["take-events.js", port])
        .arg(events)
        .stdout(Stdio::piped())
        .kill_on_drop(true);
    let mut node = node
        .spawn()
        .expect("node starts; install it with `apt-get install nodejs`");
    let mut lines = BufReader::new(node.stdout.take().unwrap()).lines();
    (
        node,
        within_deadline("Node to listen", lines.next_line())
            .await
            .unwrap()
            .unwrap(),
    )
}

#[tokio::test]
async fn node_gets_three_topics_in_each_orders_order_through_its_own_restart_and_the_commands() {
    let (db, broker, events) = (
        TestDb::<Postgres>::new().await,
        Broker::main().apart(),
        file(""),
    );
    let writer = db.outbox("order").await;
    for (topic, partitions) in TOPICS.into_iter().zip(1..) {
        broker.create(topic, partitions, &[]).await;
        let publish = format!(
            "order_outbox_publish('{topic}', 'order', n::text, 'T', json_build_object('order', n)::text)"
        );
        db.execute(&format!(
            "SELECT {publish} FROM generate_series(1, {ORDERS}) n"
        ))
        .await;
    }
    drain(writer.relay(broker.kafka())).await;
    let taken = || std::fs::read_to_string(events.path()).unwrap();
    let has_taken = async |count| {
        eventually(&format!("{count} events"), async || {
            taken().matches('\n').count() >= count
        })
        .await
    };

    let (mut node, port) = start_node("0", events.path()).await;
    let mut command = outbox(&db.url);
    command
        .args([
            "forward",
            "--consumer",
            "node",
            "--group",
            &unique("node"),
            "--to",
            &format!("http://127.0.0.1:{port}"),
            "--topic",
        ])
        .args(TOPICS);
    command
        .env("KAFKA_BROKERS", &broker.address)
        .env("OUTBOX_TOPIC_PREFIX", &broker.prefix)
        .env("OUTBOX_KAFKA_SESSION_TIMEOUT_MS", "6000");
    let mut forward = command.spawn().unwrap();
    has_taken(50).await;
    node.kill().await.unwrap();
    eventually("the outage to hold an event", async || {
        db.count("node_inbox WHERE state = 'retrying'").await > 0
    })
    .await;
    let _node = start_node(&port, events.path()).await;
    has_taken(150).await;
    forward.kill().await.unwrap();
    let _forward = command.spawn().unwrap();
    has_taken(3 * ORDERS).await;

    let mut orders = BTreeMap::<String, Vec<Value>>::new();
    for event in taken()
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
    {
        orders
            .entry(event["order"].to_string())
            .or_default()
            .push(event["topic"].clone());
    }
    assert!(
        orders.len() == ORDERS && orders.values().all(|topics| *topics == TOPICS),
        "{orders:?}"
    );
}
