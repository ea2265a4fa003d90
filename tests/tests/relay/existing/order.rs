//! The order of sending is true, or the table is refused.

use outbox_tests::{Server, eventually, on_each_server, within_deadline};

use super::any_table::{AnyTable, is_mysql, time, uuid};

on_each_server!(
    a_table_that_gives_no_order_is_refused_until_it_has_a_remedy,
    a_tie_that_comes_later_stops_the_relay_before_either_row_is_sent,
    a_block_still_holds_once_the_serial_is_added,
    an_event_goes_to_another_topic_only_after_the_one_before,
);

const FLAGS: &str = "--table events --layout custom --column aggregate_id=aggregate_id --column event_type=event_type --column created_at=created_at --column published_at=published_at --route Placed=$topic";

fn create(id: &str, created_at: &str) -> String {
    format!(
        "CREATE TABLE events (id {id} PRIMARY KEY, aggregate_id varchar(20), event_type varchar(20), payload text, created_at {created_at}, published_at $time)"
    )
}

fn row(n: usize, event_type: &str, time: &str) -> String {
    format!("'{}', '7', '{event_type}', '{n}', {time}, NULL", uuid(n))
}

async fn a_table_that_gives_no_order_is_refused_until_it_has_a_remedy<DB: Server>() {
    let mut cases = vec![
        (
            create("$uuid", "$seconds"),
            vec![row(1, "Placed", &time(0))],
            "whole seconds",
        ),
        (
            create("$uuid", "$time"),
            vec![
                row(1, "Placed", &time(5)),
                row(1, "Placed", &time(5)).replace("feec", "feeb"),
            ],
            "the same in two rows",
        ),
        (
            create("$uuid", "$time"),
            vec![row(1, "Placed", "NULL")],
            "is missing in a row",
        ),
        (
            create("$uuid", "text"),
            vec![row(1, "Placed", "'noon'")],
            "neither a serial column nor a time",
        ),
        (
            create("bigint", "$time"),
            vec![
                "9, '7', 'Placed', '1', '2025-01-01', NULL".to_owned(),
                "3, '7', 'Placed', '1', '2025-02-01', NULL".to_owned(),
            ],
            "falls from one row",
        ),
    ];
    if !is_mysql::<DB>() {
        cases.push((
            create("uuid", "timestamptz DEFAULT now()"),
            vec![row(1, "Placed", "DEFAULT")],
            "the start of the transaction",
        ));
    }
    for (create, rows, cause) in cases {
        let (table, before) = (
            AnyTable::<DB>::new(&create).await,
            vec!["1"; rows.len()].join(" "),
        );
        table.insert("events", rows).await;
        let said = table
            .run(&format!("relay --until-empty {FLAGS}"))
            .await
            .exits(2)
            .stderr;
        assert!(
            [cause, "--add-serial", "--approximate-order"]
                .iter()
                .all(|part| said.contains(part)),
            "{said}"
        );
        assert!(
            table
                .run("init --table events")
                .await
                .exits(0)
                .stderr
                .contains(cause)
        );
        assert!(
            table
                .run(&format!("doctor {FLAGS}"))
                .await
                .exits(1)
                .stdout
                .contains(cause)
        );
        assert_eq!(table.sent().await, "");
        table
            .run(&format!("relay --until-empty --approximate-order {FLAGS}"))
            .await
            .exits(0);
        assert_eq!(table.sent().await, before);

        // Rows of one time and many sizes, from a writer that names no columns.
        for _ in 0..2 {
            table
                .run(&format!("migrate --add-serial {FLAGS}"))
                .await
                .exits(0);
        }
        let id = |n: usize| {
            if create.contains("id bigint") {
                (999 - n).to_string()
            } else {
                format!("'{}'", uuid(n))
            }
        };
        let rows = (2..62).map(|n| {
            format!(
                "{}, '7', 'Placed', '{n}{}', {}, NULL",
                id(n),
                "x".repeat(n * 37 % 11 * 170),
                time(0)
            )
        });
        table.insert("events", rows).await;
        table
            .run(&format!("relay --until-empty --batch-size 7 {FLAGS}"))
            .await
            .exits(0);
        let after = Vec::from_iter((2..62).map(|n| n.to_string())).join(" ");
        assert_eq!(
            table.sent().await.replace('x', ""),
            format!("{before} {after}")
        );
    }
}

async fn a_tie_that_comes_later_stops_the_relay_before_either_row_is_sent<DB: Server>() {
    let table = AnyTable::<DB>::new(&create("$uuid", "$time")).await;
    table.insert("events", [row(1, "Placed", &time(1))]).await;
    let command = format!("relay {FLAGS}");
    let write = async {
        eventually("the first mark", async || {
            table.count("events WHERE published_at IS NULL").await == 0
        })
        .await;
        table
            .insert(
                "events",
                [row(2, "Placed", &time(2)), row(3, "Placed", &time(2))],
            )
            .await;
    };
    let (said, ()) = tokio::join!(
        within_deadline("the relay to stop", table.run(&command)),
        write
    );
    assert!(said.exits(2).stderr.contains("--add-serial"));
    assert_eq!(table.sent().await, "1");
}

async fn a_block_still_holds_once_the_serial_is_added<DB: Server>() {
    let table = AnyTable::<DB>::new(&create("$uuid", "$time")).await;
    table
        .insert(
            "events",
            [
                row(3, "Placed", &time(3)),
                row(2, "Paid", &time(2)),
                row(1, "Placed", &time(1)),
            ],
        )
        .await;
    table
        .run(&format!("relay --until-empty {FLAGS}"))
        .await
        .exits(1);
    table
        .run(&format!("migrate --add-serial {FLAGS}"))
        .await
        .exits(0);
    table.insert("events", [row(4, "Placed", &time(0))]).await;
    table
        .run(&format!("relay --until-empty {FLAGS}"))
        .await
        .exits(1);
    assert_eq!(table.sent().await, "1");
    table
        .run(&format!("relay --until-empty {FLAGS} Paid=$topic"))
        .await
        .exits(0);
    assert_eq!(table.sent().await, "1 2 3 4");
}

async fn an_event_goes_to_another_topic_only_after_the_one_before<DB: Server>() {
    let table = AnyTable::<DB>::new(&create("$serial", "$time")).await;
    let by_broker = [("message.timestamp.type", "LogAppendTime")];
    let (placed, cancelled) = (
        table.broker.topic(3, &by_broker).await,
        table.broker.topic(3, &by_broker).await,
    );
    let rows = (0..600).map(|n| {
        format!(
            "'{}', '{}', '{}'",
            n / 2,
            ["Made", "Cancelled"][n % 2],
            "x".repeat([20_000, 1][n % 2])
        )
    });
    table
        .insert("events (aggregate_id, event_type, payload)", rows)
        .await;
    table
        .run(&format!(
            "relay --until-empty {FLAGS} Made={placed} Cancelled={cancelled}"
        ))
        .await
        .exits(0);
    let (placed, cancelled) = (
        table.broker.read(&placed).await,
        table.broker.read(&cancelled).await,
    );
    let is_early = |late: &&outbox_tests::Record| {
        placed
            .iter()
            .any(|first| first.key == late.key && first.timestamp_ms > late.timestamp_ms)
    };
    assert_eq!(
        (
            placed.len(),
            cancelled.len(),
            cancelled.iter().filter(is_early).count()
        ),
        (300, 300, 0)
    );
}

#[tokio::test]
async fn on_postgres_writers_go_on_while_the_serial_waits_for_its_lock_and_need_no_new_right() {
    let (table, role) = (
        AnyTable::<sqlx::Postgres>::new(&create("bigserial", "$time")).await,
        outbox_tests::unique("writer"),
    );
    table.execute(&format!("ALTER SEQUENCE events_id_seq CACHE 20; CREATE ROLE {role}; GRANT INSERT ON events TO {role}")).await;
    let write = |n| {
        format!(
            "SET LOCAL ROLE {role}; INSERT INTO events VALUES (9 - {n}, '7', 'Placed', '{n}', {})",
            time(0)
        )
    };
    table.execute(&format!("{}; {}", write(1), write(2))).await;
    assert!(
        table
            .run(&format!("relay --until-empty {FLAGS}"))
            .await
            .exits(2)
            .stderr
            .contains("--add-serial")
    );

    let mut open = table.db.begin().await;
    sqlx::query("SELECT FROM events")
        .execute(&mut *open)
        .await
        .unwrap();
    let meanwhile = async {
        let waiting = "pg_locks WHERE relation = 'events'::regclass AND NOT granted";
        eventually("the migration to wait", async || {
            table.count(waiting).await > 0
        })
        .await;
        within_deadline("a write", table.execute(&write(3))).await;
        open.commit().await.unwrap();
    };
    let migrate = format!("migrate --add-serial {FLAGS}");
    tokio::join!(table.run(&migrate), meanwhile).0.exits(0);
    table.execute(&write(4)).await;
    table
        .run(&format!("relay --until-empty {FLAGS}"))
        .await
        .exits(0);
    assert_eq!(table.sent().await, "1 2 3 4");
    table
        .execute(&format!("DROP OWNED BY {role}; DROP ROLE {role}"))
        .await;
}
