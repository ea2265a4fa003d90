//! The files in `deploy/`.

use std::collections::BTreeSet;

use outbox_runtime::{HandlerError, Inbox, OutboxEvent, Received};
use outbox_tests::{Broker, DEADLINE, outbox, program, recorder, run, until};
use sqlx::Postgres;

use crate::relay::rig::{Noted, Rig, file, get, listening, noted};

const ALERTS: &str = include_str!("../../../deploy/alerts.yaml");
const DASHBOARD: &str = include_str!("../../../deploy/dashboard.json");
const MANIFEST: &str = include_str!("../../../deploy/kubernetes.yaml");

fn words<'a>(text: &'a str, starts: &[&str]) -> BTreeSet<&'a str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words
        .filter(|word| {
            starts
                .iter()
                .any(|start| word.starts_with(start) && word != start)
        })
        .collect()
}

#[tokio::test]
async fn each_alert_of_the_manual_has_a_rule_that_passes_its_test() {
    let manual = include_str!("../../../docs/operations.md");
    let tests = include_str!("../../../deploy/alerts.test.yaml");
    let [in_manual, in_rules, in_tests] =
        [manual, ALERTS, tests].map(|text| words(text, &["Outbox", "Inbox"]));
    let table = manual
        .split("\n\n")
        .find(|part| part.starts_with("| Alert"))
        .unwrap();
    assert_eq!(table.lines().count() - 2, in_rules.len());
    assert_eq!((&in_manual, &in_tests), (&in_rules, &in_rules));
    let mut promtool = program("promtool");
    promtool.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy"));
    run(promtool.args(["test", "rules", "alerts.test.yaml"]))
        .await
        .exits(0);
}

#[tokio::test]
async fn the_manifest_starts_a_relay_and_every_metric_that_is_named_is_served() {
    let rig = Rig::<Postgres>::on(Broker::private(), 1, &[]).await;
    let (prefix, topic) = (format!("{}.", rig.topic), Noted::TOPIC.as_str());
    rig.broker.create(&format!("{prefix}{topic}"), 1, &[]).await;
    rig.write_to(topic, (0..30).map(|n| noted(&n.to_string(), "")).collect())
        .await;
    let settings = MANIFEST
        .split("outbox.toml: |")
        .nth(1)
        .unwrap()
        .split("---")
        .next()
        .unwrap();
    let (mut relay, settings) = (outbox(&rig.db.url), file(settings));
    relay
        .args([
            "relay",
            "--listen",
            "0",
            "--topic-prefix",
            &prefix,
            "--config",
        ])
        .arg(settings.path());
    let (_relay, address) = listening(relay.env("KAFKA_BROKERS", &rig.broker.address)).await;
    rig.all_published().await;
    for probe in MANIFEST
        .lines()
        .filter_map(|line| line.trim().strip_prefix("path: "))
    {
        assert!(
            get(&address, probe).await.starts_with("HTTP/1.0 200"),
            "{probe}"
        );
    }

    // A program serves the inbox's metrics through its own recorder.
    let recorder = recorder();
    let inbox = Inbox::new("deployed", rig.db.pool.clone())
        .unwrap()
        .group(&prefix);
    let inbox = inbox.on(async |_, event: Received<Noted>| match &*event.key {
        "0" => Ok(()),
        _ => Err(HandlerError::unavailable("the bank is down")),
    });
    inbox.migrate().await.unwrap();
    let inbox = inbox.spawn(rig.broker.kafka().topic_prefix(&prefix).unwrap());
    let (named, mut missing) = (
        &words(ALERTS, &["outbox_"]) | &words(DASHBOARD, &["outbox_"]),
        Vec::new(),
    );
    assert!(named.len() > 15, "{named:?}");
    let all_served = until(async || {
        let mut served = get(&address, "/metrics").await;
        let heard = recorder.render();
        let lines = heard.split_inclusive('\n');
        served.extend(lines.filter(|line| line.contains(r#"consumer="deployed""#)));
        missing = Vec::from_iter(
            named
                .iter()
                .filter(|name| !served.contains(&format!("\n{name}{{"))),
        );
        missing.is_empty()
    });
    _ = tokio::time::timeout(DEADLINE, all_served).await;
    assert!(missing.is_empty(), "{missing:?}");
    inbox.shutdown().await.unwrap();
    serde_json::from_str::<serde_json::Value>(DASHBOARD).unwrap();
}
