use std::collections::BTreeMap;

use outbox_tests::{Backend, Broker, Output, Proxy, on_each_database, run, unique};
use sqlx::Postgres;

use crate::rig::{Rig, noise, noted};

on_each_database!(doctor_passes_a_sound_outbox_and_its_remedy_fixes_a_lost_index);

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
    for statement in problem.split_once("run: ").unwrap().1.split(';') {
        rig.db.execute(statement).await;
    }
}

async fn doctor_passes_a_sound_outbox_and_its_remedy_fixes_a_lost_index<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    rig.write("a").await;
    assert!(
        rig.run("doctor")
            .await
            .exits(0)
            .stdout
            .contains(&format!("size limit of {}", rig.topic))
    );
    rig.db.execute("DROP INDEX order_outbox_pending").await;
    apply_remedy(
        &rig,
        &problems(rig.run("doctor --format json").await)["pending index"],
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
