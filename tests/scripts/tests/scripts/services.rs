//! `scripts/services`.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, Producer};
use sqlx::{Connection, PgConnection};

use crate::checkout::{Checkout, assert_refused, stdout_of_success, succeed, variables};

async fn assert_both_answer(exports: &str) {
    let variables = variables(exports);
    let mut database = PgConnection::connect(variables["DATABASE_URL"])
        .await
        .unwrap();
    let settings: (String, String, String) = sqlx::query_as(
        "SELECT current_setting('is_superuser'), current_setting('fsync'),
                current_setting('listen_addresses')",
    )
    .fetch_one(&mut database)
    .await
    .unwrap();
    assert_eq!(settings, ("on".into(), "on".into(), "127.0.0.1".into()));

    let producer: BaseProducer = ClientConfig::new()
        .set("bootstrap.servers", variables["KAFKA_BROKERS"])
        .create()
        .unwrap();
    let cluster = producer
        .client()
        .fetch_metadata(None, Duration::from_secs(60))
        .unwrap();
    assert_eq!(cluster.brokers()[0].host(), "127.0.0.1");
}

#[tokio::test]
async fn any_number_of_starts_give_a_user_one_set_and_stop_removes_it() {
    let checkout = Checkout::unprivileged();
    let start = || checkout.script("services", &["start"]);

    let at_once = [start().spawn().unwrap(), start().spawn().unwrap()];
    let [first, second] = at_once.map(|run| stdout_of_success(run.wait_with_output().unwrap()));
    assert_eq!(first, second);
    assert_eq!(first, succeed(&mut start()));
    assert_eq!(checkout.servers(), 2);
    assert_both_answer(&first).await;

    for _ in 0..2 {
        assert_eq!(succeed(&mut checkout.script("services", &["stop"])), "");
        checkout.assert_nothing_is_left();
    }
}

#[tokio::test]
async fn start_recovers_from_a_crash_and_spares_whoever_has_the_stale_pid() {
    let checkout = Checkout::new();
    succeed(&mut checkout.script("services", &["start"]));
    succeed(&mut checkout.script("services", &["crash", "main", "kafka-1"]));
    assert_eq!(checkout.servers(), 1);
    let mut stranger = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    fs::write(
        checkout.sets()[0].join("kafka-1/pid"),
        stranger.id().to_string(),
    )
    .unwrap();

    let exports = succeed(&mut checkout.script("services", &["start"]));

    assert_both_answer(&exports).await;
    assert_eq!(checkout.servers(), 2);
    assert!(
        stranger.wait().unwrap().success(),
        "it should end by itself, not by a signal"
    );
}

#[test]
fn mariadb_keeps_a_commit_through_a_crash_and_wants_its_password() {
    let checkout = Checkout::new();
    let services = |arguments| succeed(&mut checkout.script("services", arguments));
    let exports = services(&["start", "mariadb"]);
    let variables = variables(&exports);
    let login = variables["MARIADB_URL"].strip_prefix("mysql://root:");
    let (password, rest) = login.unwrap().split_once("@127.0.0.1:").unwrap();
    let port = rest.strip_suffix("/mysql").unwrap();
    let client = |password: &str, statements: &str| {
        let mut command = Command::new(format!("{}/mysql", variables["MYSQL_BIN"]));
        command
            .args(["--no-defaults", "--host=127.0.0.1", "--user=root"])
            .args(["--port", port, "--skip-column-names", "-e", statements])
            .env("MYSQL_PWD", password);
        command
    };
    let create = "CREATE DATABASE d; CREATE TABLE d.t AS SELECT 7 AS n";
    succeed(&mut client(password, create));

    services(&["crash", "mariadb", "mariadb"]);
    assert_eq!(checkout.servers(), 0);
    services(&["revive", "mariadb", "mariadb"]);

    let read = "SELECT n, @@bind_address FROM d.t";
    assert_eq!(succeed(&mut client(password, read)), "7\t127.0.0.1\n");
    assert!(!client("", read).output().unwrap().status.success());
    services(&["stop"]);
    checkout.assert_nothing_is_left();
}

#[test]
fn mistakes_are_named_and_leave_nothing_behind() {
    let checkout = Checkout::new();
    let services = |arguments| checkout.script("services", arguments);

    assert_refused(&mut services(&[]), "scripts/services stop");
    assert_refused(&mut services(&["start", "mian"]), "there is no set `mian`");
    assert_refused(
        &mut services(&["crash", "main", "kafka-1"]),
        "has no node `kafka-1`",
    );
    assert_refused(
        services(&["start"]).env("POSTGRES_BIN", checkout.path("")),
        "no initdb in",
    );
    checkout.assert_nothing_is_left();
}
