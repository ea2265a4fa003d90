//! What the commands and the probes say is true, and is all that they say.

use chrono::{TimeDelta, Utc};
use outbox_runtime::Outbox;
use outbox_tests::{Backend, eventually, on_each_database, outbox};
use sqlx::{Postgres, Sqlite};

use crate::relay::rig::{Rig, drain, file, get, listening, noted};

on_each_database!(
    status_names_an_old_event_that_no_relay_sends,
    a_standby_takes_over_though_the_clock_has_gone_back,
    trace_names_the_type_that_has_the_id,
    rows_outlast_kafkas_seven_days,
);

fn in_hours<DB: Backend>(hours: i64) -> String {
    DB::time_literal(Utc::now() + TimeDelta::hours(hours))
}

async fn status_names_an_old_event_that_no_relay_sends<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    rig.write("a").await;
    rig.run("status").await.exits(0);
    rig.db
        .execute(&format!(
            "UPDATE order_outbox SET created_at = {}",
            in_hours::<DB>(-3)
        ))
        .await;
    assert!(rig.run("status").await.exits(1).stdout.contains("no relay"));
    assert!(rig.run("status --format json").await.exits(1).json()["problems"][0].is_string());
}

async fn a_standby_takes_over_though_the_clock_has_gone_back<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    drain(rig.relay()).await;
    let dead_leader = format!(
        "UPDATE order_outbox_relay SET holder = 'dead', expires_at = {}",
        in_hours::<DB>(1)
    );
    rig.db.execute(&dead_leader).await;
    assert_eq!(rig.status().await.leader, None);
    rig.write("a").await;
    assert_eq!(drain(rig.relay()).await, 1);
}

async fn trace_names_the_type_that_has_the_id<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    rig.write("7").await;
    let said = rig.run("trace --aggregate Order 7").await.exits(1).stderr;
    assert!(
        said.contains("\"order\"") && !said.contains("never committed"),
        "{said}"
    );
}

async fn rows_outlast_kafkas_seven_days<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let ago = |days| DB::time_literal(chrono::Utc::now() - chrono::TimeDelta::days(days));
    for (key, days) in [("a", 15), ("b", 13)] {
        rig.write(key).await;
        drain(rig.relay()).await;
        rig.db
            .execute(&format!(
                "UPDATE order_outbox_checkpoints SET sent_at = {} WHERE sent_at > {}",
                ago(days),
                ago(1)
            ))
            .await;
    }
    let _relay = rig.relay().spawn();
    eventually("a purge", async || rig.db.count("order_outbox").await < 2).await;
    assert_eq!(rig.db.count("order_outbox").await, 1);
}

#[tokio::test]
async fn doctor_fails_where_a_commit_can_be_lost() {
    let rig = Rig::<Postgres>::new().await;
    let database = format!("ALTER DATABASE {}", rig.db.name());
    for (change, undo, cause) in [
        (
            &*format!("{database} SET synchronous_commit = off"),
            &*format!("{database} RESET ALL"),
            "synchronous_commit",
        ),
        (
            "ALTER TABLE order_outbox_counters SET UNLOGGED",
            "ALTER TABLE order_outbox_counters SET LOGGED",
            "SET LOGGED",
        ),
    ] {
        rig.db.execute(change).await;
        assert!(rig.run("doctor").await.exits(1).stdout.contains(cause));
        rig.db.execute(undo).await;
    }
    rig.run("doctor").await.exits(0);
}

#[tokio::test]
async fn json_holds_no_character_that_steers_a_terminal() {
    let rig = Rig::<Sqlite>::new().await;
    let key = "a\u{9b}b\u{202e}c\u{7f}d\u{2028}";
    rig.write_to(&rig.topic, vec![noted(key, key)]).await;
    let listed = rig.run("list --format json").await.exits(0);
    assert!(
        listed.stdout.is_ascii() && !listed.stdout.contains('\u{7f}'),
        "{listed:?}"
    );
    assert_eq!(listed.json()[0]["aggregate_id"], key);
}

#[tokio::test]
async fn health_gives_a_servers_error_only_on_loopback() {
    // The second is as close to another interface as a test may listen: only its form is not loopback's.
    for (address, has_details) in [("127.0.0.1:0", true), ("[::ffff:127.0.0.1]:0", false)] {
        let mut command = outbox("postgres://127.0.0.1:1/shop");
        command
            .args(["relay", "--service", "order", "--listen", address])
            .env("KAFKA_BROKERS", "127.0.0.1:1");
        let (_relay, address) = listening(&mut command).await;

        for path in ["/health", "/ready"] {
            let answer = get(&address, path).await;
            assert!(answer.contains(" 503 "), "{answer}");
            assert_eq!(answer.contains("see the log"), !has_details, "{answer}");
        }
    }
}

#[tokio::test]
async fn tables_of_one_name_are_told_apart() {
    let rig = Rig::<Postgres>::new().await;
    for schema in ["north", "south"] {
        Outbox::new("order", rig.db.pool.clone())
            .unwrap()
            .schema(schema)
            .unwrap()
            .migrate()
            .await
            .unwrap();
    }
    let entry = |schema| format!("[[tables]]\nservice = 'order'\nschema = '{schema}'\n");
    let settings = file(entry("north") + &entry("south"));
    let mut command = outbox(&rig.db.url);
    command
        .args(["relay", "--listen", "0", "--config"])
        .arg(settings.path());
    let (_relay, address) = listening(command.env("KAFKA_BROKERS", &rig.broker.address)).await;
    eventually("both to lead", async || {
        get(&address, "/health").await.matches("leading").count() == 2
    })
    .await;
    let health = get(&address, "/health").await;
    assert!(
        health.contains("north") && health.contains("south"),
        "{health}"
    );
    let metrics = get(&address, "/metrics").await;
    for label in [
        "service=\"order\"".to_owned(),
        format!("database=\"{}\"", rig.db.name()),
    ] {
        assert!(metrics.contains(&label), "{metrics}");
    }
}
