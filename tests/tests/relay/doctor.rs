use std::collections::BTreeMap;

use outbox_tests::{Backend, Broker, Output, Proxy, eventually, on_each_server, run, unique};
use sqlx::{Postgres, Sqlite};

use crate::relay::rig::{Rig, drain, noise, noted};

on_each_server!(doctor_passes_a_sound_outbox_and_its_remedy_fixes_a_lost_index);

/// By the name of the check.
fn problems(output: Output) -> BTreeMap<String, String> {
    let checks = output.exits(1).json();
    let problem = |check: &serde_json::Value| {
        Some((
            check["name"].as_str()?.into(),
            check["problem"].as_str()?.into(),
        ))
    };
    checks
        .as_array()
        .unwrap()
        .iter()
        .filter_map(problem)
        .collect()
}

async fn apply_remedy<DB: Backend>(rig: &Rig<DB>, problem: &str) {
    let mut connection = rig.db.pool.acquire().await.unwrap();
    // A SQLite connection learns of another's change to the schema only when it reads.
    DB::run(&mut connection, "SELECT 1 FROM order_outbox")
        .await
        .unwrap();
    for statement in problem.split_once("run: ").unwrap().1.split(';') {
        DB::run(&mut connection, statement).await.unwrap();
    }
}

async fn doctor_passes_a_sound_outbox_and_its_remedy_fixes_a_lost_index<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    rig.write("a").await;
    let report = rig.run("doctor").await.exits(0).stdout;
    assert!(report.contains(&format!("size limit of {}", rig.topic)));
    let lose = match DB::NAME {
        "MySQL" => "ALTER TABLE order_outbox RENAME INDEX by_position TO other",
        _ => "DROP INDEX order_outbox_by_position",
    };
    rig.db.execute(lose).await;
    apply_remedy(
        &rig,
        &problems(rig.run("doctor --format json").await)["position index"],
    )
    .await;
    rig.run("doctor").await.exits(0);
}

#[tokio::test]
async fn doctor_names_each_problem_with_its_remedy() {
    let rig = Rig::<Postgres>::on(Broker::main(), 1, &[("max.message.bytes", "2048")]).await;
    let missing = unique("missing");
    rig.write("a").await;
    rig.write_to(&missing, vec![noted("b", "")]).await;
    rig.db
        .execute("ALTER SEQUENCE order_outbox_position CACHE 20")
        .await;
    let mut open = rig.db.begin().await;
    Postgres::run(&mut open, "SELECT 1").await.unwrap();

    let size_limit = format!("size limit of {}", rig.topic);
    let found = problems(rig.run("doctor --format json --long-transaction 0s").await);
    assert_eq!(found.len(), 4, "{found:?}");
    assert!(found["open transactions"].contains("pg_terminate_backend"));
    assert!(found[&format!("topic {missing}")].ends_with("create it"));
    assert!(found[&size_limit].starts_with("the writer admits 900000 bytes"));
    apply_remedy(&rig, &found["position sequence"]).await;
    let found = problems(rig.run("doctor --format json --max-event-bytes 1000").await);
    assert_eq!(
        found.keys().collect::<Vec<_>>(),
        [&format!("topic {missing}")],
        "nor did doctor create it"
    );

    rig.write_to(&rig.topic, vec![noted("c", &noise(5000))])
        .await;
    let found = problems(rig.run("doctor --format json --max-event-bytes 1000").await);
    assert!(
        found[&size_limit].starts_with("an unpublished event has 5021 bytes"),
        "{found:?}"
    );
}

#[tokio::test]
async fn doctor_reports_missing_tables_and_servers_that_do_not_answer() {
    let rig = Rig::<Postgres>::on(Broker::private(), 1, &[]).await;
    let (kafka, database) = (
        Proxy::kafka(&rig.broker).await,
        Proxy::postgres(&rig.db.url).await,
    );
    kafka.cut();
    database.cut();
    let mut command = rig.command("doctor --format json --table nothing");
    let found = problems(run(command.env("KAFKA_BROKERS", &kafka.address)).await);
    assert!(found["schema version"].contains("outbox migrate"));
    assert!(found["Kafka"].contains(&kafka.address));
    let output = run(rig.command("doctor").env("DATABASE_URL", &database.address))
        .await
        .exits(2);
    assert!(output.stderr.contains("check DATABASE_URL"));
}

#[tokio::test]
async fn doctor_says_what_a_topic_can_lose() {
    for (setting, value, consequence) in [
        ("cleanup.policy", "compact,delete", "deleted unread"),
        (
            "unclean.leader.election.enable",
            "true",
            "lose acknowledged events",
        ),
        ("min.insync.replicas", "2", "cannot be met"),
    ] {
        let rig = Rig::<Sqlite>::on(Broker::main(), 1, &[(setting, value)]).await;
        rig.write("a").await;
        let found = problems(rig.run("doctor --format json").await);
        assert!(
            found[&format!("durability of {}", rig.topic)].contains(consequence),
            "{found:?}"
        );
    }
}

#[tokio::test]
async fn doctor_reports_a_read_only_file_its_journal_and_events_that_wait_for_a_relay() {
    let rig = Rig::<Sqlite>::new().await;
    rig.write("a").await;
    rig.db
        .execute("UPDATE order_outbox SET created_at = '2001-01-01T00:00:00+00:00'")
        .await;
    // A copy is not in WAL mode.
    let copy = rig.db.back_up().await;
    let url = format!("sqlite://{}?mode=ro", copy.path().display());
    let found = problems(run(rig.command("doctor --format json").env("DATABASE_URL", url)).await);
    assert_eq!(
        found.keys().collect::<Vec<_>>(),
        ["journal mode", "relay", "writable"]
    );
}

/// Three brokers of this test's own, until it is dropped.
struct Cluster(String);

impl Cluster {
    fn services(&self, command: &str) -> std::process::Command {
        let mut services =
            std::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/services"));
        services
            .args([command, "cluster"])
            .env("OUTBOX_INSTANCE", &self.0)
            // Kafka's own defaults.
            .env(
                "CLUSTER_SETTINGS",
                "auto.create.topics.enable=true default.replication.factor=1 min.insync.replicas=1",
            );
        services
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.services("stop").output().unwrap();
    }
}

#[tokio::test]
async fn a_cluster_makes_topics_with_three_replicas_and_doctor_reports_one_that_needs_one() {
    let cluster = Cluster(unique("doctor"));
    let exports = run(&mut cluster.services("start").into())
        .await
        .exits(0)
        .stdout;
    let brokers = exports
        .lines()
        .find_map(|line| line.strip_prefix("export KAFKA_BROKERS="))
        .unwrap();
    let broker = Broker::own(brokers.trim_matches('\''));
    let mut rig = Rig::<Sqlite>::new().await;
    (rig.broker, rig.topic) = (broker, unique("replicated"));
    rig.write("a").await;
    assert_eq!(drain(rig.relay()).await, 1);
    rig.run("doctor").await.exits(0);
    rig.broker
        .configure(&rig.topic, "min.insync.replicas", "1")
        .await;
    eventually("the report", async || {
        rig.run("doctor")
            .await
            .stdout
            .contains("one broker alone may acknowledge")
    })
    .await;
}
