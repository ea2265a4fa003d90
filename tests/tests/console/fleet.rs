//! One settings file for tables and consumers in many databases.

use futures_util::future::join_all;
use outbox_tests::{Backend, Broker, Output, Proxy, Server, TestDb, eventually, outbox, run};
use sqlx::{MySql, Postgres, Sqlite};
use tokio::process::Command;

use super::scene::Scene;
use crate::relay::rig::{file, get, listening, signal};

async fn publish<DB: Server>(db: &TestDb<DB>, topic: &str) {
    let arguments = format!("'{topic}', 'order', '{}', 'Noted', '{{}}'", db.name());
    db.execute(&DB::publish_statement("order_outbox", &arguments, "'k'"))
        .await;
}

async fn migrated<DB: Backend>() -> TestDb<DB> {
    let db = TestDb::new().await;
    db.outbox("order").await;
    db
}

#[tokio::test]
async fn one_process_relays_24_databases_and_one_that_fails_stops_no_other() {
    let broker = Broker::main();
    let (topic, postgres, mysql) = tokio::join!(
        broker.topic(1, &[]),
        join_all((0..11).map(|_| migrated::<Postgres>())),
        join_all((0..11).map(|_| migrated::<MySql>())),
    );
    let (down, missing) = tokio::join!(migrated::<Postgres>(), TestDb::<MySql>::new());
    let proxy = Proxy::postgres(&down.url).await;
    proxy.cut();
    // The command's sessions have a name by which they can be counted.
    let urls = postgres
        .iter()
        .map(|db| format!("{}?application_name=fleet", db.url))
        .chain(mysql.iter().map(|db| db.url.clone()));
    let variables = Vec::from_iter(
        urls.enumerate()
            .map(|(index, url)| (format!("DB_{index}"), url)),
    );
    let mut settings = String::from("service = 'order'\npoll-interval = '500ms'\n");
    for (name, _) in &variables {
        settings += &format!("[[tables]]\ndatabase-url-env = '{name}'\n");
    }
    settings += &format!(
        "[[tables]]\nname = 'down'\ndatabase-url = '{}'\n[[tables]]\nname = 'missing'\ndatabase_url = '{}'",
        proxy.address, missing.url
    );
    let settings = file(settings);
    let command = |arguments: &str| {
        // Each entry's own database beats this one.
        let mut command = outbox(&postgres[0].url);
        command
            .args(arguments.split(' '))
            .envs(variables.clone())
            .env("OUTBOX_CONFIG", settings.path())
            .env("KAFKA_BROKERS", &broker.address);
        command
    };

    let (mut relay, address) = listening(&mut command("relay --listen 0")).await;
    tokio::join!(
        join_all(postgres.iter().map(|db| publish(db, &topic))),
        join_all(mysql.iter().map(|db| publish(db, &topic)))
    );
    broker.wait_for(&topic, 22).await;
    let status = run(&mut command("status")).await.exits(1).stdout;
    assert_eq!(
        status
            .lines()
            .filter(|line| line.starts_with("order@DB_") && line.contains(" ok "))
            .count(),
        22,
        "{status}"
    );
    assert!(
        status.contains("PROBLEM  down: cannot connect")
            && status.contains("PROBLEM  missing: the outbox tables"),
        "{status}"
    );
    eventually("the probe and the metrics to tell of both", async || {
        let (health, metrics) = (
            get(&address, "/health").await,
            get(&address, "/metrics").await,
        );
        let leaders = |value: &str| {
            metrics
                .lines()
                .filter(|line| line.starts_with("outbox_leader{") && line.ends_with(value))
                .count()
        };
        health.contains(" 503 ")
            && health.contains("missing: the outbox tables")
            && (leaders(" 1"), leaders(" 0")) == (22, 2)
    })
    .await;

    // A busy moment opens more, so it is enough that they come back to three.
    for db in &postgres {
        let sessions =
            "pg_stat_activity WHERE datname = current_database() AND application_name = 'fleet'";
        eventually("three connections", async || {
            (1..=3).contains(&db.count(sessions).await)
        })
        .await;
    }
    for db in &mysql {
        db.pool.close().await;
        let sessions = format!("information_schema.processlist WHERE db = '{}'", db.name());
        eventually("three connections", async || {
            (1..=3).contains(&missing.count(&sessions).await)
        })
        .await;
    }

    proxy.restore();
    run(&mut command("migrate --name missing")).await.exits(0);
    tokio::join!(publish(&down, &topic), publish(&missing, &topic));
    broker.wait_for(&topic, 24).await;
    let rows = run(&mut command("status --format json"))
        .await
        .exits(0)
        .json();
    assert_eq!(
        (rows.as_array().unwrap().len(), &rows[23]["name"]),
        (24, &"missing".into())
    );
    signal(&relay, "TERM").await;
    assert!(relay.wait().await.unwrap().success());
}

#[tokio::test]
async fn status_doctor_trace_and_the_inbox_commands_read_the_file() {
    let scene = Scene::<Postgres, Sqlite>::new(1).await;
    let entries = [
        "[[tables]]\nservice = 'gone'\ndatabase-url-env = 'ORDER_URL'\n",
        "[[tables]]\nservice = 'order'\ndatabase-url-env = 'ORDER_URL'\n",
        "[[consumers]]\nconsumer = 'billing'\nname = 'invoices'\ndatabase-url-env = 'BILLING_URL'\n",
        "[[consumers]]\nconsumer = 'mail'\ndatabase-url-env = 'UNSET_URL'\n",
    ];
    let with = async |entries: &[&str], arguments: &str| {
        let (settings, mut command) = (file(entries.concat()), outbox(""));
        command.envs([
            ("ORDER_URL", &scene.producer.url),
            ("BILLING_URL", &scene.consumer.db.url),
            ("KAFKA_BROKERS", &scene.consumer.broker.address),
        ]);
        run(command
            .args(arguments.split(' '))
            .arg("--config")
            .arg(settings.path()))
        .await
    };
    let says = |output: Output, texts: &[&str]| {
        let said = output.stdout + &output.stderr;
        assert!(
            texts.iter().all(|text| said.contains(text)),
            "{texts:?} in {said}"
        );
    };
    let all = [
        "gone: ",
        "order: ",
        "invoices: 2 events",
        "mail: ",
        "UNSET_URL is not set",
    ];
    says(
        with(&entries, "status").await.exits(1),
        &[&all[..], &["1 blocked", "2 dead"]].concat(),
    );
    says(
        with(&entries, "doctor").await.exits(1),
        &[
            "gone: ",
            "order: Kafka",
            "invoices: inbox",
            "UNSET_URL is not set",
        ],
    );
    says(
        with(&entries, "trace --aggregate order bad-0")
            .await
            .exits(2),
        &[
            "invoices",
            "no credit for bad-0",
            "outbox gone",
            "consumer mail",
        ],
    );
    says(
        with(&entries[1..3], "trace --aggregate order good")
            .await
            .exits(0),
        &["invoices", "handled"],
    );
    says(
        with(&entries, "status --service order").await.exits(1),
        &["blocked aggregates"],
    );
    says(
        with(&entries[2..3], "status").await.exits(1),
        &["invoices  consumer  PROBLEM"],
    );
    says(
        with(&entries, "inbox list --consumer invoices")
            .await
            .exits(0),
        &["no credit for bad-0"],
    );
    says(
        with(&entries, "inbox list --consumer billing")
            .await
            .exits(0),
        &["no credit for bad-0"],
    );
    says(
        with(&entries, "inbox list").await.exits(2),
        &["--consumer invoices, or --consumer mail"],
    );
    says(
        with(&entries, "list").await.exits(2),
        &["--service gone, or --service order"],
    );
    says(
        with(&entries[1..2], "list --service gone").await.exits(2),
        &["no such table"],
    );
    says(
        with(&entries[..2], "relay --until-empty").await.exits(2),
        &["published 0 events", "gone: the outbox tables"],
    );
}

#[tokio::test]
async fn a_mistake_in_an_entry_is_named_without_its_secret() {
    let url = "postgres://ann:hunter2@127.0.0.1:1/app";
    for (settings, cause) in [
        (
            format!("[[tables]]\nservice = 'a'\ndatabase-url-env = '{url}'"),
            "wrong kind",
        ),
        (
            format!("[[tables]]\nservice = 'a'\ndatabase-url = '{url}'\ndatabase-url-env = 'A'"),
            "database twice",
        ),
        (
            format!(
                "service = 'a'\n[[tables]]\ndatabase-url = '{url}'\n[[tables]]\ndatabase-url = '{url}'"
            ),
            "names a table twice",
        ),
        (
            format!(
                "service = 'a'\n[[tables]]\ndatabase-url = '{url}'\n[[tables]]\ndatabase-url = '{url}?x'"
            ),
            "called `a@app`; give each a `name`",
        ),
        (
            "service = 'a'\n[[tables]]\ndatabase-url-env = 'A'\n[[tables]]\ndatabase-url-env = 'B'"
                .to_owned(),
            "a@A: the variable A is not set",
        ),
        ("database-url-env = 'A'".to_owned(), "belongs to one entry"),
        ("[[consumers]]\nschema = 'a'".to_owned(), "names no inbox"),
        (
            "[[consumers]]\nconsumr = 'a'".to_owned(),
            "the nearest is `consumer`",
        ),
        (
            "[consumers]\nconsumer = 'a'".to_owned(),
            "a line [[consumers]]",
        ),
    ] {
        let (settings, mut command): (_, Command) = (file(settings), outbox(""));
        let said = run(command
            .arg("relay")
            .env("KAFKA_BROKERS", "127.0.0.1:1")
            .env("OUTBOX_CONFIG", settings.path()))
        .await
        .exits(2)
        .stderr;
        assert!(said.contains(cause) && !said.contains("hunter2"), "{said}");
    }
}
