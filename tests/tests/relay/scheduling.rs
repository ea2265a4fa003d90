//! Events that are sent later.

use std::time::{Duration, SystemTime};

use chrono::{DateTime, TimeDelta, Utc};
use outbox_runtime::admin::{EventState, Filter, StoredEvent};
use outbox_runtime::{Draft, Due, Error, OutboxEvent};
use outbox_tests::{Backend, Broker, Server, TestDb, eventually, on_each_database, on_each_server};
use outbox_writer::{Sqlx, Writer};
use sqlx::{MySql, Postgres};
use uuid::Uuid;

use crate::relay::rig::{Noted, Rig, drain, get, listening, noted};

on_each_database!(
    an_event_goes_when_it_is_due_and_takes_its_number_then,
    a_key_is_replaced_or_cancelled_with_its_transaction,
    twins_and_options_wait_whole,
    bad_input_is_refused_and_changes_nothing,
    a_repeat_or_a_damaged_row_keeps_back_no_other,
    many_that_fall_due_together_go_once_in_the_order_of_their_times,
    an_operator_sees_what_is_scheduled_and_overdue,
);
on_each_server!(
    an_open_writer_keeps_back_only_its_aggregate_and_can_still_cancel,
    a_cancel_that_finds_nothing_keeps_no_writer_waiting,
);

const HOUR: Duration = Duration::from_secs(3600);

#[derive(serde::Serialize, OutboxEvent)]
#[topic = "relay.order.noted.v2"]
#[outbox(no_contract)]
struct NotedV2 {
    #[partition_key]
    key: String,
}

/// Its events go to their types' own topics, under a prefix.
pub async fn own_rig<DB: Backend>() -> Rig<DB> {
    let broker = Broker::main().apart();
    let (db, topic) = (TestDb::new().await, Noted::TOPIC.to_string());
    broker.create(&topic, 1, &[]).await;
    Rig {
        outbox: db.outbox("order").await,
        db,
        broker,
        topic,
    }
}

pub async fn schedule<DB: Backend>(
    rig: &Rig<DB>,
    key: &str,
    due: impl Into<Due>,
    event: Draft,
) -> Uuid {
    let mut tx = rig.db.begin().await;
    let id = rig.outbox.schedule(&mut tx, key, due, event).await.unwrap();
    rig.outbox.commit(tx).await.unwrap();
    id
}

async fn in_state<DB: Backend>(rig: &Rig<DB>, state: EventState) -> Vec<StoredEvent> {
    rig.outbox
        .admin()
        .list(&Filter::default().state(state))
        .await
        .unwrap()
}

fn ago(seconds: i64) -> DateTime<Utc> {
    Utc::now() - TimeDelta::seconds(seconds)
}

async fn an_event_goes_when_it_is_due_and_takes_its_number_then<DB: Backend>() {
    let rig = own_rig::<DB>().await;
    let id = schedule(&rig, "soon", Duration::from_secs(2), noted("a", "soon")).await;
    schedule(&rig, "later", HOUR, noted("a", "later")).await;
    let due = in_state(&rig, EventState::Scheduled).await[0]
        .due_at
        .unwrap();
    rig.write("a").await;
    let relay = rig.relay().spawn();
    let records = rig.broker.wait_for(&rig.topic, 2).await;
    relay.shutdown().await.unwrap();

    assert_eq!(rig.sent().await, "a1 a2");
    assert_eq!(records[1].headers["eventId"], id.to_string());
    let written = rig
        .outbox
        .admin()
        .find(&id.to_string())
        .await
        .unwrap()
        .unwrap();
    assert!(written.created_at >= due, "{written:?} before {due}");
    let mut tx = rig.db.begin().await;
    assert!(!rig.outbox.cancel(&mut tx, "soon").await.unwrap());
    assert!(rig.outbox.cancel(&mut tx, "later").await.unwrap());
}

async fn a_key_is_replaced_or_cancelled_with_its_transaction<DB: Backend>() {
    let rig = own_rig::<DB>().await;
    // No collation may take these for one key.
    for key in ["k", "K", "k ", "é'\\"] {
        schedule(&rig, key, ago(5), noted(key, "")).await;
    }
    schedule(&rig, "k", ago(9), noted("new", "")).await;
    schedule(&rig, "K", HOUR, noted("put off", "")).await;
    for (key, commits) in [("k ", false), ("é'\\", true)] {
        let mut tx = rig.db.begin().await;
        assert!(rig.outbox.cancel(&mut tx, key).await.unwrap());
        assert!(!rig.outbox.cancel(&mut tx, key).await.unwrap());
        match commits {
            true => rig.outbox.commit(tx).await.unwrap(),
            false => {
                rig.outbox
                    .schedule(&mut tx, "undone", ago(5), noted("undone", ""))
                    .await
                    .unwrap();
                tx.rollback().await.unwrap();
            }
        }
    }
    assert_eq!(drain(rig.relay()).await, 2);
    assert_eq!(rig.sent().await, "new1 k 1");
    assert_eq!(rig.status().await.scheduled, 1);
}

async fn twins_and_options_wait_whole<DB: Backend>() {
    let (rig, id, text) = (own_rig::<DB>().await, Uuid::new_v4(), "\0 \" \\ 😀");
    rig.broker.create(NotedV2::TOPIC.as_str(), 1, &[]).await;
    let draft = noted("a", text)
        .also(&NotedV2 { key: "a".into() })
        .id(id)
        .actor("ann")
        .header("h", "é")
        .field("tenantId", 7);
    schedule(&rig, "k", ago(3600), draft).await;
    let before = Utc::now() - TimeDelta::seconds(1);
    drain(rig.relay()).await;
    for topic in [Noted::TOPIC, NotedV2::TOPIC] {
        let record = rig.broker.read(topic.as_str()).await.remove(0);
        let json = record.json();
        assert_eq!(
            (
                &json["eventId"],
                &json["sequence"],
                &json["actorId"],
                &json["tenantId"]
            ),
            (&id.to_string().into(), &1.into(), &"ann".into(), &7.into())
        );
        assert!(record.headers["h"] == "é" && record.headers.contains_key("outbox-twins"));
        assert!(
            json["occurredAt"]
                .as_str()
                .unwrap()
                .parse::<DateTime<Utc>>()
                .unwrap()
                > before
        );
    }
    assert_eq!(
        rig.broker.read(&rig.topic).await[0].json()["payload"]["text"],
        text
    );
}

async fn bad_input_is_refused_and_changes_nothing<DB: Backend>() {
    let (rig, long) = (own_rig::<DB>().await, "k".repeat(1025));
    schedule(&rig, "k", HOUR, noted("kept", "")).await;
    let taken = rig.write("a").await[0];
    let mut tx = rig.db.begin().await;
    let far = SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 60);
    for (key, due, event, cause) in [
        ("", Due::from(HOUR), noted("a", ""), "key is empty"),
        (&long, HOUR.into(), noted("a", ""), "over the limit of 1024"),
        ("k\0", HOUR.into(), noted("a", ""), "NUL"),
        (
            "k",
            Duration::MAX.into(),
            noted("a", ""),
            "at most 100 years",
        ),
        (
            "k",
            DateTime::<Utc>::MAX_UTC.into(),
            noted("a", ""),
            "years 1 to 9999",
        ),
        (
            "k",
            DateTime::<Utc>::MIN_UTC.into(),
            noted("a", ""),
            "years 1 to 9999",
        ),
        ("k", far.into(), noted("a", ""), "years 1 to 9999"),
        ("k", HOUR.into(), noted("", ""), "partition key is empty"),
        (
            "k",
            HOUR.into(),
            noted("a", &"x".repeat(900_000)),
            "over the limit of 900000",
        ),
        (
            "k",
            HOUR.into(),
            noted("a", "").expected_sequence(1),
            "no sequence can be expected",
        ),
        (
            "k",
            HOUR.into(),
            noted("a", "").id(taken),
            "was published before",
        ),
    ] {
        let error = rig
            .outbox
            .schedule(&mut tx, key, due, event)
            .await
            .unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert!(matches!(
        rig.outbox.cancel(&mut tx, "").await,
        Err(Error::InvalidEvent(_))
    ));
    rig.outbox.commit(tx).await.unwrap();
    let scheduled = in_state(&rig, EventState::Scheduled).await;
    assert_eq!(
        Vec::from_iter(scheduled.iter().map(|event| &*event.aggregate_id)),
        ["kept"]
    );
}

async fn a_repeat_or_a_damaged_row_keeps_back_no_other<DB: Backend>() {
    let (rig, id) = (own_rig::<DB>().await, Uuid::new_v4());
    schedule(&rig, "damaged", ago(99), noted("a", "")).await;
    schedule(&rig, "behind it", ago(98), noted("a", "")).await;
    schedule(&rig, "repeat", ago(97), noted("b", "").id(id)).await;
    schedule(&rig, "sound", ago(96), noted("c", "")).await;
    rig.write_to(&rig.topic, vec![noted("b", "").id(id)]).await;
    rig.db
        .execute("UPDATE order_outbox_scheduled SET events = '[{' WHERE schedule_key = 'damaged'")
        .await;
    let relay = format!(
        "relay --until-empty --topic-prefix {}",
        rig.broker.full_name("")
    );
    let left = rig.run(&relay).await.exits(2).stderr;
    assert!(
        left.contains("a scheduled event cannot be published"),
        "{left}"
    );
    assert_eq!(rig.sent().await, "b1 c1");
    assert!(
        rig.run("list --state overdue")
            .await
            .exits(0)
            .stdout
            .contains("damaged")
    );

    rig.run("cancel damaged").await.exits(0);
    assert_eq!(rig.status().await.overdue, 2);
    rig.run("cancel damaged --yes").await.exits(0);
    rig.run("cancel damaged --yes").await.exits(1);
    drain(rig.relay()).await;
    assert_eq!(rig.sent().await, "b1 c1 a1");
}

async fn many_that_fall_due_together_go_once_in_the_order_of_their_times<DB: Backend>() {
    let (rig, start) = (own_rig::<DB>().await, ago(60));
    let mut tx = rig.db.begin().await;
    for n in (0..600).rev() {
        // Seven aggregates share each time, so a page ends among equal times.
        let (due, event) = (
            start + TimeDelta::milliseconds(n / 7),
            noted(&format!("k{}", n % 7), &(n / 7 + 1).to_string()),
        );
        rig.outbox
            .schedule(&mut tx, &n.to_string(), due, event)
            .await
            .unwrap();
    }
    rig.outbox.commit(tx).await.unwrap();
    assert_eq!(drain(rig.relay()).await, 600);
    for json in rig
        .broker
        .read(&rig.topic)
        .await
        .iter()
        .map(|record| record.json())
    {
        assert_eq!(json["payload"]["text"], json["sequence"].to_string());
    }
}

async fn an_operator_sees_what_is_scheduled_and_overdue<DB: Backend>() {
    let rig = own_rig::<DB>().await;
    let id = schedule(&rig, "timeout/a", HOUR, noted("a", "")).await;
    rig.run("status").await.exits(0);
    schedule(&rig, "timeout/b", ago(90), noted("b", "")).await;
    let status = rig.run("status --format json").await.exits(1).json();
    assert_eq!(
        (&status["scheduled"], &status["overdue"]),
        (&2.into(), &1.into())
    );
    assert!(
        status["problems"][0]
            .as_str()
            .unwrap()
            .contains("overdue, and no relay is running")
    );
    for (arguments, keys) in [
        ("list", "ab"),
        ("list --state scheduled", "ab"),
        ("list --state overdue", "b"),
        ("list --aggregate order a", "a"),
        ("list --state pending", ""),
        (&format!("show {id}"), "a"),
    ] {
        let shown = rig.run(arguments).await.exits(0).stdout;
        assert_eq!(
            String::from_iter(
                "ab".chars()
                    .filter(|key| shown.contains(&format!("timeout/{key}")))
            ),
            keys,
            "{shown}"
        );
    }

    let (_relay, address) = listening(
        rig.command("relay --listen 0")
            .env("OUTBOX_TOPIC_PREFIX", &rig.broker.prefix),
    )
    .await;
    eventually("one scheduled event, and none overdue", async || {
        let metrics = get(&address, "/metrics").await;
        let is = |name, value| {
            metrics
                .lines()
                .any(|line| line.starts_with(name) && line.ends_with(value))
        };
        is("outbox_scheduled{", " 1") && is("outbox_overdue{", " 0")
    })
    .await;
    rig.run("status").await.exits(0);
}

async fn an_open_writer_keeps_back_only_its_aggregate_and_can_still_cancel<DB: Server>() {
    let rig = own_rig::<DB>().await;
    rig.write("old").await;
    for key in ["old", "new", "kept", "free"] {
        schedule(&rig, key, ago(5), noted(key, "timeout")).await;
    }
    let mut tx = rig.db.begin().await;
    for key in ["old", "new", "kept"] {
        rig.outbox.publish(&mut tx, noted(key, "")).await.unwrap();
    }
    let relay = rig.relay().spawn();
    rig.broker.wait_for(&rig.topic, 2).await;
    assert_eq!(rig.sent().await, "old1 free1");
    for key in ["old", "new"] {
        assert!(rig.outbox.cancel(&mut tx, key).await.unwrap());
    }
    rig.outbox.commit(tx).await.unwrap();
    rig.broker.wait_for(&rig.topic, 6).await;
    relay.shutdown().await.unwrap();
    assert_eq!(
        (&*rig.sent().await, rig.status().await.scheduled),
        ("old1 free1 old2 new1 kept1 kept2", 0)
    );
}

async fn a_cancel_that_finds_nothing_keeps_no_writer_waiting<DB: Server>() {
    let rig = own_rig::<DB>().await;
    let mut tx = rig.db.begin().await;
    assert!(!rig.outbox.cancel(&mut tx, "m").await.unwrap());
    rig.outbox
        .schedule(&mut tx, "own", HOUR, noted("a", ""))
        .await
        .unwrap();
    let others = async {
        schedule(&rig, "n", HOUR, noted("a", "")).await;
        rig.write("a").await
    };
    outbox_tests::within_deadline("the other writers", others).await;
}

#[tokio::test]
async fn sql_and_other_drivers_schedule_and_cancel_on_postgres() {
    let rig = own_rig::<Postgres>().await;
    let call = |key: &str, due: &str, rest: &str| {
        format!(
            "SELECT order_outbox_schedule({key}, {due}, 'relay.order.noted', 'order', 'a', 'Noted', {rest})"
        )
    };
    let options = r#"'{"text": "\u0000é"}', headers => '{"h": "v"}', extra => '{"t": 7}', occurred_at => '2026-01-02 03:04:05.678+01'"#;
    rig.db.execute(&call("'sent'", "now()", options)).await;
    rig.db.execute(&call("'gone'", "now()", "'1'")).await;
    assert_eq!(
        rig.db
            .texts("SELECT order_outbox_cancel(key)::text FROM unnest('{gone,gone}'::text[]) key")
            .await,
        ["true", "false"]
    );
    for (sql, cause) in [
        (call("''", "now()", "'1'"), "key is empty"),
        (call("'k'", "'infinity'", "'1'"), "out of range"),
        (call("'k'", "NULL", "'1'"), "due_at is NULL"),
        (call("'k'", "now()", "'{'"), "json"),
        (
            call("'k'", "now()", "'1', expected_sequence => 0"),
            "leave out expected_sequence",
        ),
        (
            "SELECT order_outbox_cancel(NULL)".to_owned(),
            "key is empty",
        ),
    ] {
        let error = Postgres::run(&mut rig.db.pool.acquire().await.unwrap(), &sql)
            .await
            .unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }

    let (writer, mut tx) = (
        Writer::<Sqlx>::new("order")
            .unwrap()
            .default_field("t", 8)
            .unwrap(),
        rig.db.begin().await,
    );
    writer
        .schedule(&mut tx, "at", ago(0), noted("b", ""))
        .await
        .unwrap();
    writer
        .schedule(&mut tx, "after", HOUR, noted("c", ""))
        .await
        .unwrap();
    writer
        .schedule(&mut tx, "gone", Duration::ZERO, noted("d", ""))
        .await
        .unwrap();
    assert!(
        writer.cancel(&mut tx, "gone").await.unwrap()
            && !writer.cancel(&mut tx, "gone").await.unwrap()
    );
    tx.commit().await.unwrap();
    check_sent_from_sql(&rig, "a1 b1").await;
    assert_eq!(
        (
            rig.broker.read(&rig.topic).await[1].json()["t"].as_u64(),
            rig.status().await.scheduled
        ),
        (Some(8), 1)
    );
}

#[tokio::test]
async fn sql_schedules_and_cancels_on_mysql_and_mariadb() {
    for server in ["MYSQL_URL", "MARIADB_URL"] {
        let (mut rig, db) = (own_rig::<MySql>().await, TestDb::<MySql>::at(server).await);
        (rig.outbox, rig.db) = (db.outbox("order").await, db);
        let call = |key: &str, due: &str, rest: &str| {
            format!(
                "CALL order_outbox_schedule({key}, {due}, 'relay.order.noted', 'order', 'a', 'Noted', {rest}, @id)"
            )
        };
        let run = async |sql: String| {
            MySql::run(
                &mut rig.db.pool.acquire().await.unwrap().detach(),
                &format!("START TRANSACTION; {sql}; COMMIT"),
            )
            .await
        };
        let options = r#"'{"text": "\\u0000é"}', '{"headers": {"h": "v"}, "extra": {"t": 7}, "occurred_at": "2026-01-02 02:04:05.678"}'"#;
        run(format!(
            "SET time_zone = '-05:00'; {}",
            call("'sent'", "CONCAT(UTC_TIMESTAMP(6), 'Z')", options)
        ))
        .await
        .unwrap();
        run(call("'gone'", "NOW()", "'1', NULL")).await.unwrap();
        let cancel =
            "CALL order_outbox_cancel('gone', @in_time); INSERT INTO answers VALUES (@in_time)";
        rig.db.execute("CREATE TABLE answers (answer text)").await;
        run(format!("{cancel}; {cancel}")).await.unwrap();
        assert_eq!(rig.db.texts("SELECT answer FROM answers").await, ["1", "0"]);
        for (sql, cause) in [
            (call("NULL", "NOW()", "'1', NULL"), "key is empty"),
            (call("'k'", "'tomorrow'", "'1', NULL"), "years 1 to 9999"),
            (
                format!(
                    "SET sql_mode = ''; {}",
                    call("'k'", "'2026-02-31 00:00:00'", "'1', NULL")
                ),
                "2026-02-31",
            ),
            (
                format!(
                    "SET time_zone = '-05:00'; {}",
                    call("'k'", "NOW()", "'1', NULL")
                ),
                "names no zone",
            ),
            (call("'k'", "NOW()", "'{', NULL"), "not JSON"),
            (
                call("'k'", "NOW()", r#"'1', '{"expected_sequence": 0}'"#),
                "leave out expected_sequence",
            ),
            (
                format!("COMMIT; {}", call("'k'", "NOW()", "'1', NULL")),
                "no transaction is open",
            ),
        ] {
            let error = run(sql).await.unwrap_err().to_string();
            assert!(
                error.contains(cause) || cause.starts_with("2026") && error.contains("calendar"),
                "{error}"
            );
        }
        schedule(&rig, "from Rust", Duration::ZERO, noted("b", "")).await;
        check_sent_from_sql(&rig, "a1 b1").await;
    }
}

async fn check_sent_from_sql<DB: Backend>(rig: &Rig<DB>, expected: &str) {
    drain(rig.relay()).await;
    assert_eq!(rig.sent().await, expected);
    let record = rig.broker.read(&rig.topic).await.remove(0);
    let json = record.json();
    assert_eq!(
        (&json["payload"]["text"], &json["t"], &json["occurredAt"]),
        (&"\0é".into(), &7.into(), &"2026-01-02T02:04:05.678Z".into())
    );
    assert_eq!(record.headers["h"], "v");
}
