//! Ordinary tables of many shapes, and what `init` and the relay will not guess.

use outbox_tests::{Server, on_each_server};

use super::any_table::{AnyTable, is_mysql, time, uuid};
use crate::relay::rig::noise;

on_each_server!(
    each_kind_of_mark_is_found_and_history_is_not_sent_again,
    deleting_is_never_a_guess,
    ids_of_any_ordinary_type_work_in_every_command,
    a_pending_status_that_no_row_has_is_refused_with_those_that_were_found,
    bad_headers_block_only_their_aggregate,
    a_large_json_payload_is_not_sorted,
    records_are_not_compressed_unless_that_is_asked_for,
);

async fn each_kind_of_mark_is_found_and_history_is_not_sent_again<DB: Server>() {
    for (columns, sent, pending, marked) in [
        (
            "processed boolean NOT NULL DEFAULT false",
            "true",
            "false",
            "processed",
        ),
        ("is_sent $flag", "true", "NULL", "is_sent = true"),
        (
            "published smallint NOT NULL DEFAULT 0",
            "1",
            "0",
            "published = 1",
        ),
        ("status int NOT NULL", "1", "0", "status = 1"),
        ("state varchar(9)", "'Done'", "'Ready'", "state = 'Done'"),
        (
            "sent_at bigint",
            "1767225600000",
            "NULL",
            "sent_at BETWEEN 1.7e12 AND 1e13",
        ),
        (
            "processed boolean, processed_at $time",
            "true, '2026-01-01'",
            "false, NULL",
            "processed AND processed_at IS NOT NULL",
        ),
        (
            "processed boolean, processed_at $time",
            "false, '2026-01-01'",
            "false, NULL",
            "processed AND processed_at IS NOT NULL",
        ),
    ] {
        let table = AnyTable::<DB>::new(&format!(
            "CREATE TABLE events (id int PRIMARY KEY, body text, {columns})"
        ))
        .await;
        table
            .insert(
                "events",
                [
                    format!("1, 'a', {sent}"),
                    format!("2, 'b', {pending}"),
                    format!("3, 'c', {pending}"),
                ],
            )
            .await;
        let settings = table.drain("events").await;
        assert_eq!(
            (
                &*table.sent().await,
                table
                    .count(&format!("events WHERE id > 1 AND {marked}"))
                    .await
            ),
            ("b c", 2),
            "{settings}"
        );
        let listed = table
            .run_with(&settings, "list --state published --format json")
            .await
            .exits(0)
            .json();
        assert_eq!(listed.as_array().unwrap().len(), 3, "{settings}");
    }
}

async fn deleting_is_never_a_guess<DB: Server>() {
    let columns = "id $uuid PRIMARY KEY, turn $serial UNIQUE, aggregatetype text, aggregateid text, type text, payload json, processed boolean";
    let table = AnyTable::<DB>::new(&format!("CREATE TABLE events ({columns})")).await;
    let rows = [(1, true), (2, false)]
        .map(|(n, done)| format!("'{}', 'order', '7', 'Placed', '{n}', {done}", uuid(n)));
    table
        .insert(
            "events (id, aggregatetype, aggregateid, type, payload, processed)",
            rows,
        )
        .await;
    let said = table
        .run("relay --until-empty --table events --layout debezium")
        .await
        .exits(2)
        .stderr;
    assert!(said.contains("`processed` that may mark"), "{said}");
    let settings = table.settings("events").await;
    table
        .run_with(&settings, "relay --until-empty --route *=$topic")
        .await
        .exits(0);
    assert_eq!(
        (
            &*table.sent().await,
            table.count("events WHERE processed").await
        ),
        ("2", 2)
    );

    table
        .execute("ALTER TABLE events DROP COLUMN processed")
        .await;
    assert!(
        table
            .run("init --table events")
            .await
            .exits(2)
            .stderr
            .contains("--delete-sent")
    );
    assert!(
        table
            .run("relay --table events --layout custom --route *=$topic")
            .await
            .exits(2)
            .stderr
            .contains("--delete-sent")
    );
    let settings = table.settings("events --delete-sent").await;
    table
        .run_with(&settings, "relay --until-empty --route *=$topic")
        .await
        .exits(0);
    assert_eq!(
        (&*table.sent().await, table.count("events").await),
        ("2 1 2", 0)
    );
}

async fn ids_of_any_ordinary_type_work_in_every_command<DB: Server>() {
    let odd = ["01J9ZQ", "it's {table} $1 é", "007", "7"];
    let bytes = if is_mysql::<DB>() {
        ("binary(2)", "x'00f$'")
    } else {
        ("bytea", r"'\x00f$'")
    };
    for (kind, stored, ids) in [
        ("varchar(40)", "'$'", odd.map(String::from)),
        ("decimal(20)", "$", ["1", "2", "3", "4"].map(String::from)),
        (bytes.0, bytes.1, ["a", "b", "c", "d"].map(String::from)),
    ] {
        let table = AnyTable::<DB>::new(&format!("CREATE TABLE events (id {kind} PRIMARY KEY, `key` text, type text, payload text, created $time, sent_at $time)")).await;
        let row = |n: usize| {
            format!(
                "{}, 'k', '{}', '{n}', {}, NULL",
                stored.replacen('$', &ids[n].replace('\'', "''"), 1),
                ["Placed", "Paid"][usize::from(n == 1)],
                time(n)
            )
        };
        table.insert("events", (0..4).map(row)).await;
        let settings = table
            .settings("events")
            .await
            .replace("\"Paid\"", "\"Other\"");
        table
            .run_with(&settings, "relay --until-empty")
            .await
            .exits(1);
        let blocked = table
            .run_with(&settings, "list --state blocked --format json")
            .await
            .json();
        assert_eq!(blocked.as_array().unwrap().len(), 3, "{kind}");

        let file = crate::relay::rig::file(&settings);
        let mut discard = outbox_tests::outbox(&table.db.url);
        discard
            .args([
                "discard",
                "--yes",
                blocked[0]["row_id"].as_str().unwrap(),
                "--config",
            ])
            .arg(file.path());
        outbox_tests::run(&mut discard).await.exits(0);
        let settings = settings.replace("route-nowhere = []", "route-nowhere = [\"Paid\"]");
        table
            .run_with(&settings, "relay --until-empty")
            .await
            .exits(0);
        table
            .run_with(&settings, "replay --aggregate any k --yes")
            .await
            .exits(0);
        table
            .run_with(&settings, "relay --until-empty")
            .await
            .exits(0);
        assert_eq!(table.sent().await, "0 2 3 0 2 3", "{kind}");
        table.run_with(&settings, "show nothing").await.exits(1);
        table
            .run_with(&settings, "purge --older-than 0s --yes")
            .await
            .exits(0);
        assert_eq!(table.count("events").await, 0);
    }
}

async fn a_pending_status_that_no_row_has_is_refused_with_those_that_were_found<DB: Server>() {
    let kind = if is_mysql::<DB>() {
        "varchar(9) COLLATE utf8mb4_bin"
    } else {
        "text"
    };
    let table = AnyTable::<DB>::new(&format!(
        "CREATE TABLE events (id int PRIMARY KEY, payload text, status {kind})"
    ))
    .await;
    table
        .insert(
            "events",
            ["1, 'a', 'SENT'", "2, 'b', 'NEW'", "3, 'c', 'FAILED'"].map(String::from),
        )
        .await;
    let relay = "relay --until-empty --table events --layout custom --column status=status --route *=$topic --published-status SENT --pending-status";
    for wrong in ["new", "PENDING"] {
        let said = table.run(&format!("{relay} {wrong}")).await.exits(2).stderr;
        assert!(
            said.contains(r#""NEW": 1"#) && said.contains("--pending-status"),
            "{said}"
        );
    }
    for _ in 0..2 {
        table.run(&format!("{relay} NEW")).await.exits(0);
    }
    assert_eq!(table.sent().await, "b");

    table
        .execute("UPDATE events SET status = 'W' WHERE id = 3")
        .await;
    assert!(
        table
            .run("init --table events")
            .await
            .exits(2)
            .stderr
            .contains("--pending-status")
    );
    table.drain("events --pending-status W").await;
    assert_eq!(table.sent().await, "b c");
}

async fn bad_headers_block_only_their_aggregate<DB: Server>() {
    let table = AnyTable::<DB>::new("CREATE TABLE events (id int PRIMARY KEY, `key` text, payload text, headers text, tenant text, sent boolean)").await;
    let rows = [
        "1, 'a', '1', 'a=b'",
        "2, 'a', '2', NULL",
        r#"3, 'b', '3', '[["x", "1"]]'"#,
        "4, 'b', '4', ''",
    ];
    table
        .insert("events", rows.map(|row| format!("{row}, 't', false")))
        .await;
    assert!(
        table
            .run("init --table events")
            .await
            .exits(0)
            .stderr
            .contains("neither sent nor set: tenant")
    );
    let said = table
        .run_with(&table.settings("events").await, "relay --until-empty")
        .await
        .exits(1)
        .stdout;
    assert!(said.contains("headers are neither"), "{said}");
    assert_eq!(
        (
            &*table.sent().await,
            &*table.records().await[0].headers["x"]
        ),
        ("3 4", "1")
    );
}

async fn a_large_json_payload_is_not_sorted<DB: Server>() {
    let table = AnyTable::<DB>::new("CREATE TABLE events (id $uuid PRIMARY KEY, aggregate_id varchar(9), payload json, created_at $time, published_at $time)").await;
    let payload = |n: usize| {
        if n == 2 {
            format!("\"{}\"", noise(540_000))
        } else {
            n.to_string()
        }
    };
    table
        .insert(
            "events",
            (1..=3).map(|n| format!("'{}', '7', '{}', {}, NULL", uuid(n), payload(n), time(n))),
        )
        .await;
    let settings = table.drain("events").await;
    assert_eq!(
        Vec::from_iter(
            table
                .records()
                .await
                .iter()
                .map(|record| record.text().len())
        ),
        [1, 540_002, 1]
    );
    for command in [
        "list",
        &format!("show {}", uuid(2)),
        &format!("trace {}", uuid(2)),
    ] {
        table.run_with(&settings, command).await.exits(0);
    }
}

/// The broker goes by the size of a batch as it arrives.
async fn records_are_not_compressed_unless_that_is_asked_for<DB: Server>() {
    let table =
        AnyTable::<DB>::new("CREATE TABLE events (id int PRIMARY KEY, payload text, sent boolean)")
            .await;
    table
        .broker
        .configure(&table.topic, "max.message.bytes", "2000")
        .await;
    table
        .insert("events", [format!("1, '{}', false", "x".repeat(9000))])
        .await;
    let relay =
        "relay --until-empty --table events --layout custom --column status=sent --route *=$topic";
    table.run(relay).await.exits(1);
    table
        .run(&format!("{relay} --compression lz4"))
        .await
        .exits(0);
}

#[tokio::test]
async fn rows_that_their_writers_delete_at_once_are_noticed() {
    let table = AnyTable::<sqlx::Postgres>::new("CREATE TABLE events (id bigserial PRIMARY KEY, aggregatetype text, aggregateid text, type text, payload text)").await;
    let relay = "relay --until-empty --table events --layout debezium --route *=$topic";
    table.run(relay).await.exits(0);
    let insert = "INSERT INTO events VALUES (DEFAULT, 'order', '7', 'Placed', 'a')";
    table
        .execute(&format!(
            "{insert}; DELETE FROM events; SELECT pg_stat_force_next_flush()"
        ))
        .await;
    outbox_tests::eventually("the statistics", async || {
        table
            .count("pg_stat_user_tables WHERE relname = 'events' AND n_tup_del > 0")
            .await
            > 0
    })
    .await;
    for _ in 0..2 {
        assert!(
            table
                .run(relay)
                .await
                .exits(2)
                .stderr
                .contains("remove-after-insert")
        );
    }
    table.execute(insert).await;
    for _ in 0..2 {
        table.run(relay).await.exits(0);
    }
    assert_eq!(table.sent().await, "a");
}
