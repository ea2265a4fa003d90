//! Tables that another program writes.

use outbox_tests::{Broker, Output, outbox, run};

use crate::mysql::rig::{Db, sql};

on_both_servers!(
    each_type_of_id_is_sent_once_and_in_order,
    a_block_holds_its_own_aggregate_under_a_case_blind_collation,
    a_serial_table_with_a_status_is_marked_around_an_open_writer,
    times_follow_the_writers_zone,
    what_cannot_keep_the_promises_is_named,
    every_command_works_on_each_type_of_id,
    debeziums_rows_are_sent_and_deleted,
    init_finds_the_statuses_that_the_table_allows,
);

const USUAL: &str = "CREATE TABLE events (id CHAR(36) PRIMARY KEY, aggregate_type VARCHAR(60), aggregate_id VARCHAR(60),
    event_type VARCHAR(60), payload TEXT, partition_key VARCHAR(60), created_at DATETIME(6), published_at DATETIME(6),
    KEY pending (published_at, created_at)) CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci";

/// Of the `n`th row. They run against the clock, which must not matter.
fn uuid(n: usize) -> String {
    format!("{:08x}-1bcd-4ef0-8123-456789abcdef", 0xfeed_0000 - n)
}

struct Theirs {
    db: Db,
    broker: Broker,
    topic: String,
}

impl Theirs {
    async fn new(db: Db) -> Self {
        let broker = Broker::main();
        let topic = broker.topic(1, &[]).await;
        Self { db, broker, topic }
    }

    async fn create(&self, table: &str) {
        let anew = format!("DROP TABLE IF EXISTS events; {table}");
        self.db.execute(&anew).await;
    }

    /// The payload is `"én"`. `id` is in SQL.
    async fn insert(&self, n: usize, id: &str, aggregate: &str, event_type: &str) {
        let insert = format!(
            "INSERT INTO events (id, aggregate_type, aggregate_id, event_type, payload, created_at)
             VALUES ({id}, 'order', '{aggregate}', '{event_type}', '\"é{n}\"', '2026-01-01' + INTERVAL {n} MICROSECOND)"
        );
        self.db.execute(&insert).await;
    }

    /// The layout is v2 unless the arguments name one.
    async fn run(&self, arguments: &str) -> Output {
        let mut command = outbox(&self.db.url);
        command
            .args(arguments.split(' '))
            .args(["--table", "events"]);
        command.args(["--route", &format!("Placed={}", self.topic)]);
        if !arguments.contains("--layout") {
            command.args(["--layout", "v2"]);
        }
        run(command.env("KAFKA_BROKERS", &self.broker.address)).await
    }

    /// The numbers in the payloads.
    async fn sent(&self) -> Vec<usize> {
        let records = self.broker.read(&self.topic).await;
        let number = |text: &str| text.trim_matches(['"', 'é']).parse().expect(text);
        records.iter().map(|record| number(record.text())).collect()
    }
}

async fn each_type_of_id_is_sent_once_and_in_order(db: Db) {
    let theirs = Theirs::new(db).await;
    let bytes = "UNHEX(REPLACE($id, '-', ''))";
    let swapped = "UNHEX(REPLACE(CONCAT(MID($id, 15, 4), MID($id, 10, 4), LEFT($id, 8), MID($id, 20)), '-', ''))";
    let mut ids = Vec::new();
    for (id_type, payload_type, stored, flag) in [
        ("CHAR(36)", "TEXT", "$id", ""),
        (
            "VARCHAR(36) CHARACTER SET latin1 COLLATE latin1_bin",
            "TEXT CHARACTER SET latin1",
            "UPPER($id)",
            "",
        ),
        ("BINARY(16)", "JSON", bytes, ""),
        ("BINARY(255)", "LONGBLOB", bytes, ""),
        ("BINARY(16)", "TEXT", swapped, " --swapped-uuids"),
        ("BIGINT UNSIGNED", "TEXT", "$n", ""),
    ] {
        let table = USUAL.replace("CHAR(36)", id_type);
        theirs
            .create(&table.replace("payload TEXT", &format!("payload {payload_type}")))
            .await;
        for n in ids.len()..ids.len() + 3 {
            let id = stored.replace("$id", &format!("'{}'", uuid(n)));
            theirs
                .insert(n, &id.replace("$n", &n.to_string()), "7", "Placed")
                .await;
            ids.push(match stored {
                "$n" => n.to_string(),
                "UPPER($id)" => uuid(n).to_uppercase(),
                _ => uuid(n),
            });
        }
        theirs
            .run(&format!("relay --until-empty{flag}"))
            .await
            .exits(0);
        let pending = theirs.db.count("events WHERE published_at IS NULL").await;
        assert_eq!(pending, 0, "{id_type}");
    }
    assert_eq!(theirs.sent().await, Vec::from_iter(0..ids.len()));
    let records = theirs.broker.read(&theirs.topic).await;
    assert_eq!(
        Vec::from_iter(records.iter().map(|each| &*each.headers["eventId"])),
        ids
    );
    assert!(records.iter().all(|record| record.key_text() == "7"));
}

async fn a_block_holds_its_own_aggregate_under_a_case_blind_collation(db: Db) {
    let theirs = Theirs::new(db).await;
    let mut expected = Vec::new();
    for (first, id_type, id) in [
        (0, "CHAR(36)", "$id"),
        (10, "BINARY(16)", "UNHEX(REPLACE($id, '-', ''))"),
    ] {
        theirs.create(&USUAL.replace("CHAR(36)", id_type)).await;
        let rows = [
            ("a", "Placed"),
            ("a", "placed"),
            ("a", "Placed"),
            ("A", "Placed"),
            ("a ", "Placed"),
        ];
        for (n, (aggregate, event_type)) in (first..).zip(rows) {
            let id = id.replace("$id", &format!("'{}'", uuid(n)));
            theirs.insert(n, &id, aggregate, event_type).await;
        }
        theirs.run("relay --until-empty").await.exits(1);
        expected.extend([first, first + 3, first + 4]);
        assert_eq!(theirs.sent().await, expected);
        let status = theirs.run("status --format json").await.json();
        assert_eq!(
            (&status["pending"], &status["held"]),
            (&2.into(), &2.into())
        );

        theirs
            .run(&format!("discard --yes {}", uuid(first + 1)))
            .await
            .exits(0);
        theirs.run("relay --until-empty").await.exits(0);
        expected.push(first + 2);
        assert_eq!(theirs.sent().await, expected);
    }
}

async fn a_serial_table_with_a_status_is_marked_around_an_open_writer(db: Db) {
    let theirs = Theirs::new(db).await;
    let table = (USUAL.replace("CHAR(36)", "BIGINT AUTO_INCREMENT"))
        .replace(
            "partition_key VARCHAR(60)",
            "status VARCHAR(20) DEFAULT 'PENDING'",
        )
        .replace("(published_at, created_at)", "(status)");
    theirs.create(&table).await;
    theirs.insert(9, "NULL", "7", "Placed").await;
    let mut open = theirs.db.begin().await;
    let insert =
        "INSERT INTO events (aggregate_id, event_type, payload) VALUES ('8', 'Placed', '7')";
    sql(&mut open, insert).await.unwrap();
    theirs.insert(8, "NULL", "7", "Placed").await;
    theirs.run("relay --until-empty --layout v1").await.exits(0);
    open.commit().await.unwrap();
    theirs.run("relay --until-empty --layout v1").await.exits(0);
    assert_eq!(theirs.sent().await, [9, 8, 7]);
    let marked = "events WHERE status = 'PUBLISHED' AND published_at IS NOT NULL";
    assert_eq!(theirs.db.count(marked).await, 3);
}

async fn times_follow_the_writers_zone(db: Db) {
    let theirs = Theirs::new(db).await;
    for (time_type, zone, hours) in [
        ("DATETIME(6)", "Asia/Seoul", 9),
        ("DATETIME(6)", "-03:00", -3),
        ("TIMESTAMP(6) NULL", "Asia/Seoul", 0),
    ] {
        let now = format!("UTC_TIMESTAMP(6) + INTERVAL {hours} HOUR");
        theirs
            .create(&USUAL.replace("DATETIME(6)", time_type))
            .await;
        theirs
            .insert(0, &format!("'{}'", uuid(0)), "7", "Placed")
            .await;
        theirs
            .db
            .execute(&format!(
                "UPDATE events SET created_at = {now} - INTERVAL 1 HOUR"
            ))
            .await;
        theirs.run("migrate").await.exits(0);
        let unaware = theirs.run("doctor").await.stdout;
        assert_eq!(unaware.contains("--time-zone"), hours > 0, "{unaware}");
        let status = theirs
            .run(&format!("status --format json --time-zone {zone}"))
            .await;
        let age = status.json()["oldest_pending_seconds"]
            .as_f64()
            .expect(&status.stdout);
        assert!((3600.0..4200.0).contains(&age), "{zone}: {age}");
        theirs
            .run(&format!("relay --until-empty --time-zone {zone}"))
            .await
            .exits(0);
        let just_now = format!("events WHERE ABS(TIMESTAMPDIFF(MINUTE, published_at, {now})) < 10");
        assert_eq!(theirs.db.count(&just_now).await, 1, "{zone}");
    }
    let unknown = theirs.run("status --time-zone Seoul").await.exits(2);
    assert!(unknown.stderr.contains("Asia/Seoul"), "{}", unknown.stderr);
}

async fn what_cannot_keep_the_promises_is_named(db: Db) {
    let theirs = Theirs::new(db).await;
    theirs.create(USUAL).await;
    theirs.run("migrate").await.exits(0);
    theirs.run("doctor").await.exits(0);
    for (from, to, command, cause) in [
        (
            "general_ci",
            "general_ci ENGINE = MyISAM",
            "doctor",
            "ENGINE = InnoDB",
        ),
        (
            "general_ci",
            "general_ci ENGINE = MyISAM",
            "relay --until-empty",
            "ENGINE = InnoDB",
        ),
        ("DATETIME(6)", "DATETIME", "doctor", "whole seconds"),
        (
            "(published_at, created_at)",
            "(event_type)",
            "doctor",
            "CREATE INDEX",
        ),
        (
            " PRIMARY KEY",
            "",
            "relay --until-empty",
            "no index on `id`",
        ),
        (
            "CHAR(36)",
            "DOUBLE",
            "relay --until-empty",
            "`id` is a double",
        ),
        (
            "payload TEXT",
            "payload BINARY(200)",
            "relay --until-empty",
            "`payload` is a binary",
        ),
        (
            "payload",
            "body",
            "relay --until-empty",
            "no column `payload`",
        ),
    ] {
        theirs.create(&USUAL.replace(from, to)).await;
        let Output {
            code,
            stdout,
            stderr,
        } = theirs.run(command).await;
        assert!(
            code > 0 && (stdout.clone() + &stderr).contains(cause),
            "{stdout}{stderr}"
        );
    }
}

async fn every_command_works_on_each_type_of_id(db: Db) {
    let mut theirs = Theirs::new(db).await;
    for (id_type, stored) in [
        ("CHAR(36)", "'$id'"),
        ("BINARY(16)", "UNHEX(REPLACE('$id', '-', ''))"),
        ("BIGINT", "$id"),
    ] {
        theirs.topic = theirs.broker.topic(1, &[]).await;
        theirs.create(&USUAL.replace("CHAR(36)", id_type)).await;
        let id = |n: usize| {
            if stored == "$id" {
                n.to_string()
            } else {
                uuid(n)
            }
        };
        for (n, aggregate, event_type) in [
            (1, "a", "Placed"),
            (2, "A", "Placed"),
            (3, "a", "Seen"),
            (4, "a", "Placed"),
        ] {
            theirs
                .insert(n, &stored.replace("$id", &id(n)), aggregate, event_type)
                .await;
        }
        let run = async |arguments: &str| {
            theirs
                .run(&format!(
                    "{arguments} --route-nowhere Seen --time-zone Asia/Seoul"
                ))
                .await
        };
        run("relay --until-empty").await.exits(0);
        let shown = run(&format!("show {} --format json", id(2)))
            .await
            .exits(0)
            .json();
        assert_eq!(
            [&shown["row_id"], &shown["state"], &shown["payload"]],
            [&id(2), "published", "\"é2\""]
        );
        assert_eq!(shown["created_at"], "2025-12-31T15:00:00.000002Z");
        let since = run("list --since 2025-12-31T15:00:00.000003Z --format json")
            .await
            .json();
        assert_eq!(since.as_array().unwrap().len(), 2);
        assert_eq!(
            run("audit --format json").await.exits(0).json()["checked"],
            3
        );
        assert!(
            run(&format!("trace {}", id(1)))
                .await
                .exits(0)
                .stdout
                .contains(&theirs.topic)
        );

        run("replay --aggregate order a --yes").await.exits(0);
        run("purge --older-than 1h --yes").await.exits(0);
        assert_eq!(theirs.db.count("events").await, 4);
        run("purge --older-than 0s --yes").await.exits(0);
        assert_eq!(
            theirs
                .db
                .count("events WHERE published_at IS NOT NULL")
                .await,
            0
        );
        run("relay --until-empty").await.exits(0);
        assert_eq!(theirs.sent().await, [1, 2, 4, 1, 4], "{id_type}");
    }
}

async fn debeziums_rows_are_sent_and_deleted(db: Db) {
    let theirs = Theirs::new(db).await;
    let table = "CREATE TABLE events (id CHAR(36) PRIMARY KEY, aggregatetype VARCHAR(255), aggregateid VARCHAR(255),
        type VARCHAR(255), payload JSON, turn BIGINT AUTO_INCREMENT UNIQUE)";
    theirs.create(table).await;
    let insert = async |n: usize| {
        let row = format!(
            "INSERT INTO events VALUES ('{}', 'order', '7', 'Placed', '{n}', NULL)",
            uuid(n)
        );
        theirs.db.execute(&row).await;
    };
    insert(0).await;
    theirs
        .run("relay --until-empty --layout debezium")
        .await
        .exits(0);
    for n in 1..5 {
        insert(n).await;
    }
    let ordered = "--layout debezium --column id=turn --column event_id=id";
    theirs.run(&format!("doctor {ordered}")).await.exits(0);
    theirs
        .run(&format!("relay --until-empty {ordered}"))
        .await
        .exits(0);
    assert_eq!(
        (theirs.sent().await, theirs.db.count("events").await),
        (vec![0, 1, 2, 3, 4], 0)
    );
    assert_eq!(
        theirs.broker.read(&theirs.topic).await[4].headers["id"],
        uuid(4)
    );
}

/// The zone is the whole server's for a moment, but sqlx gives each of the other tests' sessions its own.
#[tokio::test]
async fn init_takes_the_servers_zone_for_times_that_have_none() {
    let theirs = Theirs::new(Db::at("MARIADB_URL").await).await;
    theirs.create(USUAL).await;
    theirs
        .insert(1, &format!("'{}'", uuid(1)), "7", "Placed")
        .await;
    theirs.db.execute("SET GLOBAL time_zone = '-05:00'").await;
    let init = run(outbox(&theirs.db.url).args(["init", "--table", "events"])).await;
    theirs.db.execute("SET GLOBAL time_zone = DEFAULT").await;
    assert!(init.stdout.contains(r#"time-zone = "-05:00""#), "{init:?}");
}

async fn init_finds_the_statuses_that_the_table_allows(db: Db) {
    let theirs = Theirs::new(db).await;
    let status = "status ENUM('NEW', 'SENT') NOT NULL DEFAULT 'NEW'";
    theirs
        .create(&USUAL.replace("partition_key VARCHAR(60)", status))
        .await;
    theirs
        .insert(1, &format!("'{}'", uuid(1)), "7", "Placed")
        .await;
    let said = theirs
        .run("relay --until-empty --layout v1 --pending-status NEW")
        .await
        .exits(2)
        .stderr;
    assert!(said.contains("--published-status"), "{said}");

    let settings = run(outbox(&theirs.db.url).args(["init", "--table", "events"]))
        .await
        .exits(0)
        .stdout;
    assert_eq!(
        theirs
            .db
            .count("events WHERE status = 'NEW' AND published_at IS NULL")
            .await,
        1
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        settings.replace(r#""Placed" = """#, &format!("Placed = {:?}", theirs.topic)),
    )
    .unwrap();
    let mut relay = outbox(&theirs.db.url);
    run(relay
        .args(["relay", "--until-empty", "--config"])
        .arg(file.path()))
    .await
    .exits(0);
    assert_eq!(
        (
            theirs.sent().await,
            theirs.db.count("events WHERE status = 'SENT'").await
        ),
        (vec![1], 1)
    );
}
