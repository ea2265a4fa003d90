use outbox_runtime::existing::{Column, ExistingTable, Layout};
use outbox_runtime::{Outbox, OutboxEvent};
use outbox_tests::{Proxy, Record, TestDb, eventually, within_deadline};

use super::theirs::{Theirs, V1};
use crate::relay::rig::{drain, noise};

#[tokio::test]
async fn both_layouts_drain_in_order_through_a_broker_outage_and_are_not_altered() {
    for layout in [Layout::V1, Layout::V2] {
        let theirs = Theirs::new(layout, &[]).await;
        let (proxy, shape) = (Proxy::kafka(&theirs.broker).await, theirs.shape().await);
        theirs.insert("1, 3000", "n % 7", "Placed").await;
        proxy.cut();
        let mut command = theirs.command("relay --until-empty --batch-size 20");
        let mut relay = command
            .env("KAFKA_BROKERS", &proxy.address)
            .spawn()
            .unwrap();
        let published = async || {
            theirs
                .db
                .count("order_outbox WHERE published_at IS NOT NULL")
                .await
        };
        eventually("retries", async || proxy.refused() > 3).await;
        assert_eq!(published().await, 0);
        proxy.restore();
        eventually("progress", async || published().await > 0).await;
        let refused = proxy.refused();
        proxy.cut();
        eventually("retries", async || {
            proxy.refused() > refused + 2 || published().await == 3000
        })
        .await;
        proxy.restore();
        assert!(
            within_deadline("the drain", relay.wait())
                .await
                .unwrap()
                .success()
        );

        assert_eq!(
            theirs.sent().await,
            (1..=3000).map(|n| n.to_string()).collect::<Vec<_>>()
        );
        assert_eq!((published().await, theirs.shape().await), (3000, shape));
    }
}

fn described(record: &Record) -> String {
    let (id, event_type) = (&record.headers["eventId"], &record.headers["eventType"]);
    let value = record.value.as_ref().map_or("no value", |_| record.text());
    format!("{id} {event_type} {} {value}", record.key_text())
}

#[tokio::test]
async fn v1_sends_pending_rows_as_stored_and_marks_their_status() {
    let theirs = Theirs::new(Layout::V1, &[]).await;
    let rows = r#"INSERT INTO order_outbox (aggregate_type, aggregate_id, event_type, payload, status) VALUES
        ('order', 'é7', 'Placed', '{"b": 1.50,  "a": 2}', 'PENDING'), ('order', '8', 'Placed', 'done', 'PUBLISHED'),
        (NULL, NULL, 'Placed', 'not JSON', 'PENDING'), ('order', '9', 'Placed', NULL, 'PENDING')"#;
    theirs.db.execute(rows).await;
    theirs.run("relay --until-empty").await.exits(0);
    let sent: Vec<_> = theirs
        .broker
        .read(&theirs.topic)
        .await
        .iter()
        .map(described)
        .collect();
    assert_eq!(
        sent,
        [
            r#"1 Placed é7 {"b": 1.50,  "a": 2}"#,
            "3 Placed  not JSON",
            "4 Placed 9 no value"
        ]
    );
    assert_eq!(
        theirs
            .db
            .count("order_outbox WHERE status = 'PUBLISHED' AND published_at IS NOT NULL")
            .await,
        3
    );
    theirs.run("doctor").await.exits(0);
}

#[derive(OutboxEvent)]
#[topic = "existing.order.placed"]
#[outbox(no_contract, alias = "Created")]
struct Placed(#[partition_key] u8);

#[tokio::test]
async fn v2_goes_by_time_with_mapped_columns_and_a_familys_routes() {
    let (theirs, topic) = (Theirs::new(Layout::V2, &[]).await, Placed::TOPIC.as_str());
    let _topic = theirs.broker.reserve(&[topic], 1).await;
    let id = |n: u8| uuid::Uuid::from_bytes([n; 16]);
    let (a, b, c, d, aggregate) = (id(1), id(2), id(0xf0), id(3), id(9));
    let rows = format!(
        r#"CREATE SCHEMA java; ALTER TABLE order_outbox SET SCHEMA java; SET LOCAL search_path = java;
        ALTER TABLE order_outbox RENAME id TO event_id; ALTER TABLE order_outbox RENAME created_at TO "occurredAt";
        INSERT INTO order_outbox VALUES ('{d}', 'order', '{aggregate}', 'Placed', '1', '4', NULL, '2026-01-04', NULL),
            ('{c}', 'order', '{aggregate}', 'Placed', '1', '3', 'customer', '2026-01-02', NULL),
            ('{a}', 'order', '{aggregate}', 'Created', '1', '{{"a":2}}', NULL, '2026-01-03', NULL),
            ('{b}', 'order', '{aggregate}', 'Placed', '1', '1', NULL, '2026-01-01', NULL)"#
    );
    theirs.db.execute(&rows).await;
    let unmapped = theirs
        .run("relay --until-empty --schema java")
        .await
        .exits(2)
        .stderr;
    assert!(
        unmapped.contains("has no column `id`") && unmapped.contains("event_id"),
        "{unmapped}"
    );
    let mapped = "--schema java --column id=event_id --column created_at=occurredAt";
    let early = theirs
        .run(&format!("status {mapped}"))
        .await
        .exits(2)
        .stderr;
    assert!(
        early.contains("run `outbox migrate`"),
        "looking creates nothing: {early}"
    );
    theirs.run(&format!("migrate {mapped}")).await.exits(0);
    let status =
        "status --format json --schema java --column id=event_id --column created_at=occurredAt";
    assert_eq!(theirs.run(status).await.exits(1).json()["pending"], 4);

    let table = || {
        let table = ExistingTable::new("order_outbox", Layout::V2, theirs.db.pool.clone())?
            .schema("java")?;
        table
            .column(Column::Id, "event_id")?
            .column(Column::CreatedAt, "occurredAt")?
            .routes_of::<Placed>()
    };
    drain(table().unwrap().relay(theirs.broker.kafka())).await;
    let sent: Vec<_> = theirs
        .broker
        .read(topic)
        .await
        .iter()
        .map(described)
        .collect();
    let expected = [
        format!("{b} Placed {aggregate} 1"),
        format!("{c} Placed customer 3"),
        format!(r#"{a} Created {aggregate} {{"a": 2}}"#),
        format!("{d} Placed {aggregate} 4"),
    ];
    assert_eq!(sent, expected);
}

#[tokio::test]
async fn an_event_with_no_route_or_too_large_blocks_its_aggregate_visibly() {
    for layout in [Layout::V1, Layout::V2] {
        let theirs = Theirs::new(layout, &[("max.message.bytes", "2048")]).await;
        theirs.insert("1, 1", "1", "Placed").await;
        theirs.insert("2, 2", "1", "Paid").await;
        theirs.insert("3, 300", "1", "Placed").await;
        theirs.insert("301, 302", "2", "Placed").await;
        theirs.insert("303, 303", "3", "Placed").await;
        let enlarge = format!(
            "UPDATE order_outbox SET payload = '\"{}\"' WHERE payload = '301'",
            noise(9000)
        );
        theirs.db.execute(&enlarge).await;

        theirs
            .run("relay --until-empty --batch-size 10")
            .await
            .exits(1);
        assert_eq!(theirs.sent().await, ["1", "303"]);
        let status = theirs.run("status --format json").await.exits(1).json();
        assert_eq!(status["held"], 301);
        assert!(
            status["blocked"][0]["error"]
                .as_str()
                .unwrap()
                .contains("\"Paid\" has no route")
        );

        let large = status["blocked"][1]["event_id"].as_str().unwrap();
        theirs.run(&format!("discard {large} --yes")).await.exits(0);
        theirs
            .run(&format!(
                "relay --until-empty --route Paid={}",
                theirs.topic
            ))
            .await
            .exits(0);
        let mut rest: Vec<u32> = theirs.sent().await[2..]
            .iter()
            .map(|n| n.parse().unwrap())
            .collect();
        assert!(rest.contains(&302));
        rest.retain(|n| *n != 302);
        assert_eq!(rest, (2..=300).collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn the_wrong_layout_is_refused() {
    let mut theirs = Theirs::new(Layout::V1, &[]).await;
    theirs.layout = Layout::V2;
    assert!(
        theirs
            .run("relay")
            .await
            .exits(2)
            .stderr
            .contains("has no column `partition_key`")
    );
    let mistyped = theirs
        .run("relay --column partition_key=status --column id=created_at")
        .await
        .exits(2)
        .stderr;
    assert!(
        mistyped.contains("does not have the types of layout v2"),
        "{mistyped}"
    );
}

/// The steps of the manual: from their poller to our relay, to our writer, and all the way back.
#[tokio::test]
async fn a_service_cuts_over_from_its_poller_and_back() {
    let theirs = Theirs::new(Layout::V1, &[]).await;
    let their_poller = async || {
        let pending = "SELECT payload FROM order_outbox WHERE status = 'PENDING' ORDER BY id";
        let payloads = theirs.db.texts(pending).await.into_iter();
        theirs
            .broker
            .send(
                &theirs.topic,
                payloads.map(|payload| Record::new("7", payload)),
            )
            .await;
        theirs
            .db
            .execute("UPDATE order_outbox SET status = 'PUBLISHED' WHERE status = 'PENDING'")
            .await;
    };
    theirs.insert("1, 2", "7", "Placed").await;
    their_poller().await;
    theirs.insert("3, 4", "7", "Placed").await;
    theirs.run("relay --until-empty").await.exits(0);

    let ours = Outbox::new("order", theirs.db.pool.clone()).unwrap();
    assert!(ours.migrate().await.is_err(), "the usual name is taken");
    let ours = ours.table("order_events").unwrap();
    ours.migrate().await.unwrap();
    let publish = "SELECT order_events_publish('$', 'order', '7', 'Placed', n::text) FROM generate_series(5, 6) n";
    theirs
        .db
        .execute(&publish.replace('$', &theirs.topic))
        .await;
    drain(
        ours.relay(theirs.broker.kafka())
            .format(outbox_runtime::WireFormat::CloudEvents),
    )
    .await;

    theirs.insert("7, 8", "7", "Placed").await;
    their_poller().await;
    assert_eq!(
        theirs.sent().await,
        ["1", "2", "3", "4", "5", "6", "7", "8"]
    );
}

#[tokio::test]
async fn rows_that_cannot_be_marked_are_not_sent_again_and_again() {
    let theirs = Theirs::new(Layout::V1, &[]).await;
    theirs.insert("1, 3", "1", "Placed").await;
    // The first row passes the trial.
    let ignore = "CREATE SEQUENCE tries; CREATE FUNCTION ignore() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN PERFORM nextval('tries'); RETURN NULL; END $$;
        CREATE TRIGGER ignore BEFORE UPDATE ON order_outbox FOR EACH ROW WHEN (OLD.id > 1) EXECUTE FUNCTION ignore()";
    theirs.db.execute(ignore).await;
    let table = ExistingTable::new("order_outbox", Layout::V1, theirs.db.pool.clone()).unwrap();
    let relay = table
        .route("Placed", &theirs.topic)
        .unwrap()
        .relay(theirs.broker.kafka())
        .spawn();
    eventually("several tries", async || {
        theirs.db.count("tries WHERE last_value > 3").await > 0
    })
    .await;
    assert!(relay.health().problem().unwrap().contains("stay pending"));
    theirs
        .db
        .execute("DROP TRIGGER ignore ON order_outbox")
        .await;
    eventually("the marks", async || {
        theirs
            .db
            .count("order_outbox WHERE status = 'PENDING'")
            .await
            == 0
    })
    .await;
    assert_eq!(theirs.sent().await, ["1", "2", "3"]);
}

#[tokio::test]
async fn text_that_is_not_utf8_blocks_only_its_aggregate_and_doctor_names_unrouted_types() {
    for (encoding, byte) in [("SQL_ASCII", "e9"), ("WIN1252", "81")] {
        let mut theirs = Theirs::new(Layout::V1, &[]).await;
        theirs.db = TestDb::with(&format!(
            "ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0"
        ))
        .await;
        theirs.db.execute(V1).await;
        theirs.insert("1, 8", "n % 4", "Placed").await;
        theirs.db.execute(&format!("UPDATE order_outbox SET payload = E'\\x{byte}', aggregate_type = 'é' WHERE id IN (2, 6)")).await;
        let mut sent = vec!["1", "3", "4", "5", "7", "8"];
        if encoding == "SQL_ASCII" {
            theirs
                .db
                .execute(r"UPDATE order_outbox SET aggregate_id = E'\xe9' WHERE id IN (3, 7)")
                .await;
            sent.retain(|payload| !["3", "7"].contains(payload));
        }
        let blocked = theirs.run("relay --until-empty").await.exits(1).stdout;
        assert!(
            blocked.contains("not UTF-8") && blocked.contains("é "),
            "{blocked}"
        );
        assert_eq!(theirs.sent().await, sent, "{encoding}");

        theirs.insert("9, 9", "9", "Refunded").await;
        assert!(
            theirs
                .run("doctor")
                .await
                .exits(1)
                .stdout
                .contains(r#"["Refunded"] have no route"#)
        );
    }
}
