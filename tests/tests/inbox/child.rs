//! An inbox in a process of its own: its crashes, and what it logs.

use crate::inbox::one_topic::OneTopic;
use outbox_runtime::inbox::State;
use outbox_tests::{
    Backend, Broker, Record, eventually, on_each_database, service_variable, within_deadline,
};
use rdkafka::consumer::{BaseConsumer, Consumer};
use serde_json::json;
use sqlx::Sqlite;
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

on_each_database!(an_event_that_aborts_the_process_is_found_and_dies);

noted_on!("child.order.noted");

fn consumer<DB: Backend>(rig: &OneTopic<DB>, brokers: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_test-consumer"));
    command
        .args([&rig.db.url, brokers, &rig.group])
        .kill_on_drop(true);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

async fn wait_for_line(child: &mut Child, part: &str) {
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    within_deadline(part, async {
        while let Some(line) = lines.next_line().await.unwrap() {
            eprintln!("{line}");
            if line.contains(part) {
                return;
            }
        }
        panic!("the log ended without {part:?}");
    })
    .await;
}

async fn an_event_that_aborts_the_process_is_found_and_dies<DB: Backend>() {
    let rig = OneTopic::<DB>::of::<Noted>().await;
    let poison = rig.event(100).with(json!({"payload": {"order": "poison"}}));
    rig.send(0..20).await;
    rig.broker.send(rig.topic, [poison.record]).await;
    rig.send(20..40).await;

    // A static member gets its partitions back at once.
    let start = || {
        consumer(&rig, &rig.broker.address)
            .env("OUTBOX_KAFKA_GROUP_INSTANCE_ID", "one")
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let (mut child, mut crashes) = (start(), 0);
    eventually("the event to die", async || {
        if child.try_wait().unwrap().is_some() {
            (child, crashes) = (start(), crashes + 1);
        }
        rig.held()
            .await
            .iter()
            .any(|held| held.state == State::Dead)
    })
    .await;
    assert!((3..=6).contains(&crashes), "{crashes} crashes");
    rig.expect_events(0..40).await;
    let dead = rig.wait_until("e0100", State::Dead).await;
    assert!(dead.reason.unwrap().contains("crashed"));

    // With a handler that has been fixed, a retry completes it.
    drop(child.stdin.take());
    assert!(child.wait().await.unwrap().success());
    let fixed = rig.bare().on(crate::inbox::rig::record::<DB, Noted>);
    fixed.admin().retry(dead.id).await.unwrap();
    let _running = rig.start(fixed);
    rig.expect_events((0..40).chain([100])).await;
}

#[tokio::test]
async fn what_is_reported_is_also_logged_once_and_measured() {
    let rig = OneTopic::<Sqlite>::of::<Noted>().await;
    let misnamed = (0..9).map(|n| {
        rig.event(n)
            .with(json!({"eventType": "order.noted"}))
            .record
    });
    rig.broker.send(rig.topic, misnamed).await;
    rig.broker.commit(&rig.group, rig.topic, 1).await;
    rig.broker.expire(rig.topic, 3).await;
    let mut child = consumer(&rig, &rig.broker.address).spawn().unwrap();
    let admin = rig.bare().admin();
    eventually("six to be counted", async || {
        admin
            .status()
            .await
            .unwrap()
            .unhandled
            .iter()
            .any(|each| each.count == 6)
    })
    .await;
    drop(child.stdin.take());
    let output = child.wait_with_output().await.unwrap();
    let (log, metrics) = (
        String::from_utf8_lossy(&output.stderr),
        String::from_utf8_lossy(&output.stdout),
    );
    assert_eq!(log.matches("offsets 1 to 2 expired").count(), 1, "{log}");
    for (metric, value) in [("unhandled_total", 6), ("unread_ranges", 1)] {
        assert!(
            metrics.contains(&format!(
                "outbox_inbox_{metric}{{consumer=\"billing\"}} {value}\n"
            )),
            "{metrics}"
        );
    }
}

#[tokio::test]
async fn kafkas_refusals_come_with_their_own_remedies() {
    let rig = OneTopic::<Sqlite>::on::<Noted>(Broker::private()).await;
    let mut denied = consumer(&rig, &service_variable("SECURE_KAFKA_BROKERS"));
    denied.envs([
        ("OUTBOX_KAFKA_SECURITY_PROTOCOL", "SASL_SSL"),
        ("OUTBOX_KAFKA_SASL_MECHANISM", "PLAIN"),
        ("OUTBOX_KAFKA_SASL_USERNAME", "stranger"),
        (
            "OUTBOX_KAFKA_SASL_PASSWORD",
            &service_variable("SECURE_KAFKA_PASSWORD"),
        ),
        (
            "OUTBOX_KAFKA_SSL_CA_LOCATION",
            &service_variable("SECURE_CA_FILE"),
        ),
    ]);
    wait_for_line(
        &mut denied.spawn().unwrap(),
        "allow this user Read on the consumer group",
    )
    .await;

    let noise = String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(50_000));
    rig.broker
        .send(
            rig.topic,
            [rig.event(0).with(json!({"padding": noise})).record],
        )
        .await;
    let mut small = consumer(&rig, &rig.broker.address);
    small.envs([
        ("OUTBOX_KAFKA_MESSAGE_MAX_BYTES", "2000"),
        ("OUTBOX_KAFKA_FETCH_MAX_BYTES", "2000"),
        ("OUTBOX_KAFKA_RECEIVE_MESSAGE_MAX_BYTES", "9000"),
    ]);
    let mut small = small.spawn().unwrap();
    wait_for_line(&mut small, "raise `receive.message.max.bytes`").await;
    drop(small.stdin.take());
    small.wait_with_output().await.unwrap();

    let other: BaseConsumer = rig
        .broker
        .config()
        .set("group.id", &rig.group)
        .set("partition.assignment.strategy", "cooperative-sticky")
        .create()
        .unwrap();
    other.subscribe(&[rig.topic]).unwrap();
    eventually("another member", async || {
        other.poll(Duration::ZERO);
        other.assignment().unwrap().count() > 0
    })
    .await;
    wait_for_line(
        &mut consumer(&rig, &rig.broker.address).spawn().unwrap(),
        "the same `partition.assignment.strategy`",
    )
    .await;
}

#[tokio::test]
async fn an_outage_costs_a_handful_of_log_lines_and_sigterm_leaves_the_group() {
    let rig = OneTopic::<Sqlite>::of::<Noted>().await;
    let down = (0..300).map(|n| {
        rig.event(n)
            .with(json!({"payload": {"order": "down"}}))
            .record
    });
    rig.broker.send(rig.topic, down).await;
    let mut child = consumer(&rig, &rig.broker.address).spawn().unwrap();
    let _kept_open = child.stdin.take();
    let probed = "billing_inbox WHERE state = 'retrying' AND attempts = 0";
    eventually("some probes", async || rig.db.count(probed).await >= 4).await;
    let signal = Command::new("kill")
        .args(["-TERM", &child.id().unwrap().to_string()])
        .status();
    assert!(signal.await.unwrap().success());

    let output = within_deadline("the consumer to stop", child.wait_with_output())
        .await
        .unwrap();
    let (log, metrics) = (
        String::from_utf8_lossy(&output.stderr),
        String::from_utf8_lossy(&output.stdout),
    );
    assert!(output.status.success() && log.lines().count() <= 5, "{log}");
    assert_eq!(log.matches("fails for most events").count(), 1, "{log}");
    assert!(
        metrics.contains("outbox_inbox_outage{consumer=\"billing\",handler=\"Noted\"} 1\n"),
        "{metrics}"
    );
    // Kafka refuses this while the group has a member.
    rig.broker.commit(&rig.group, rig.topic, 0).await;
}

#[tokio::test]
async fn a_dead_letter_topic_that_is_missing_gets_one_warning_and_a_pause() {
    let rig = OneTopic::<Sqlite>::on::<Noted>(Broker::private()).await;
    let letters = format!("{}.dlq", rig.topic);
    rig.broker.delete(&letters).await;
    let unreadable = (0..100).map(|n| Record::new(&n.to_string(), "no event"));
    rig.broker.send(rig.topic, unreadable).await;
    let mut child = consumer(&rig, &rig.broker.address).spawn().unwrap();
    wait_for_line(&mut child, "could not copy dead events").await;
    let tried = "billing_inbox WHERE letter_at > failed_at";
    assert!(rig.db.count(tried).await <= 32);

    let _letters = rig.broker.reserve(&[&letters], 1).await;
    rig.broker.wait_for(&letters, 100).await;
    drop(child.stdin.take());
    let log = child.wait_with_output().await.unwrap().stderr;
    assert!(!String::from_utf8_lossy(&log).contains("could not copy"));
}
