//! Tables that are not what their layout assumes.

use outbox_runtime::existing::{ExistingTable, Layout};
use outbox_tests::{eventually, outbox, run, unique};
use url::Url;

use super::theirs::Theirs;

fn numbers(last: u32) -> Vec<String> {
    (1..=last).map(|n| n.to_string()).collect()
}

#[tokio::test]
async fn a_binary_payload_is_sent_as_its_bytes() {
    let theirs = Theirs::new(Layout::V1, &[]).await;
    theirs.insert("1, 2", "7", "Placed").await;
    let binary = r"ALTER TABLE order_outbox ALTER payload TYPE bytea USING nullif(id, 2)::text::bytea || '\x00ff'";
    theirs.db.execute(binary).await;
    theirs.run("relay --until-empty").await.exits(0);
    let values = theirs
        .broker
        .read(&theirs.topic)
        .await
        .into_iter()
        .map(|record| record.value);
    assert_eq!(Vec::from_iter(values), [Some(b"1\x00\xff".to_vec()), None]);
}

#[tokio::test]
async fn what_cannot_be_sent_faithfully_is_refused_before_anything_is_sent() {
    for (change, cause) in [
        (
            "payload TYPE oid USING lo_from_bytea(0, payload::bytea)",
            "`payload` is a oid",
        ),
        (
            "payload TYPE text USING lo_from_bytea(0, payload::bytea)",
            "large objects",
        ),
        (
            "payload TYPE text[] USING ARRAY[payload]",
            "`payload` is a _text",
        ),
        (
            "aggregate_id TYPE text[] USING ARRAY[aggregate_id]",
            "`aggregate_id` is a _text",
        ),
    ] {
        let theirs = Theirs::new(Layout::V1, &[]).await;
        theirs.insert("1, 2", "7", "Placed").await;
        theirs
            .db
            .execute(&format!("ALTER TABLE order_outbox ALTER {change}"))
            .await;
        theirs.assert_refused(cause).await;
    }
}

#[tokio::test]
async fn a_status_that_the_table_does_not_allow_is_refused_before_sending_and_can_be_set() {
    for limit in [
        "ALTER TABLE order_outbox ADD CHECK (status IN ('PENDING', 'SENT'))",
        "CREATE TYPE state AS ENUM ('PENDING', 'SENT');
         ALTER TABLE order_outbox ALTER status DROP DEFAULT, ALTER status TYPE state USING status::state",
        "CREATE TABLE states AS VALUES ('PENDING'), ('SENT'); ALTER TABLE states ADD PRIMARY KEY (column1);
         ALTER TABLE order_outbox ADD FOREIGN KEY (status) REFERENCES states DEFERRABLE INITIALLY DEFERRED",
    ] {
        let theirs = Theirs::new(Layout::V1, &[]).await;
        theirs.insert("1, 3", "7", "Placed").await;
        theirs.db.execute(limit).await;
        theirs.assert_refused("--published-status").await;
        theirs.run("relay --until-empty --published-status SENT").await.exits(0);
        assert_eq!((theirs.sent().await, theirs.db.count("order_outbox WHERE status = 'SENT'").await), (numbers(3), 3));
        theirs.run("list --published-status SENT").await.exits(0);
    }
}

#[tokio::test]
async fn a_table_that_was_empty_at_the_start_is_tried_with_its_first_row() {
    let theirs = Theirs::new(Layout::V1, &[]).await;
    theirs
        .db
        .execute("ALTER TABLE order_outbox ADD CHECK (status IN ('PENDING', 'SENT'))")
        .await;
    let table = ExistingTable::new("order_outbox", Layout::V1, theirs.db.pool.clone()).unwrap();
    let relay = table
        .route("Placed", &theirs.topic)
        .unwrap()
        .relay(theirs.broker.kafka())
        .spawn();
    eventually("the lease", async || relay.health().is_leader()).await;
    theirs.insert("1, 3", "7", "Placed").await;
    outbox_tests::within_deadline("the relay to stop", relay.stopped()).await;
    assert!(
        relay
            .shutdown()
            .await
            .unwrap_err()
            .to_string()
            .contains("--published-status")
    );
    assert_eq!(theirs.sent().await, numbers(0));
}

#[tokio::test]
async fn row_security_that_may_hide_rows_is_reported() {
    let (mut theirs, role) = (Theirs::new(Layout::V1, &[]).await, unique("relay"));
    theirs.insert("1, 3", "7", "Placed").await;
    let secure = format!(
        "CREATE ROLE {role} LOGIN PASSWORD 'p'; GRANT ALL ON order_outbox TO {role}; GRANT CREATE ON SCHEMA public TO {role};
         ALTER TABLE order_outbox ENABLE ROW LEVEL SECURITY"
    );
    theirs.db.execute(&secure).await;
    let mut url = Url::parse(&theirs.db.url).unwrap();
    url.set_username(&role)
        .and(url.set_password(Some("p")))
        .unwrap();
    theirs.db.url = url.into();
    for policy in [
        "SELECT",
        "CREATE POLICY tenant ON order_outbox USING (id < 2)",
        "CREATE POLICY every ON order_outbox USING (true); CREATE POLICY few ON order_outbox AS RESTRICTIVE USING (id < 2)",
    ] {
        theirs.db.execute(policy).await;
        theirs.assert_refused("row-level security").await;
    }
    theirs.db.execute("DROP POLICY few ON order_outbox").await;
    theirs.run("relay --until-empty").await.exits(0);
    assert_eq!(theirs.sent().await, numbers(3));
    theirs
        .db
        .execute(&format!("DROP OWNED BY {role}; DROP ROLE {role}"))
        .await;
}

#[tokio::test]
async fn both_the_time_and_the_status_can_be_set_and_ids_can_be_text() {
    let theirs = Theirs::new(Layout::V2, &[]).await;
    theirs.insert("1, 3", "7", "Placed").await;
    let both = "ALTER TABLE order_outbox ADD status text DEFAULT 'PENDING', ALTER id TYPE varchar(36) USING upper(id::text)";
    theirs.db.execute(both).await;
    theirs
        .run("relay --until-empty --column status=status")
        .await
        .exits(0);
    let marked = theirs
        .db
        .count("order_outbox WHERE status = 'PUBLISHED' AND published_at IS NOT NULL")
        .await;
    assert_eq!((theirs.sent().await, marked), (numbers(3), 3));
}

#[tokio::test]
async fn a_route_to_nowhere_marks_rows_and_frees_what_they_blocked() {
    let theirs = Theirs::new(Layout::V1, &[]).await;
    theirs.insert("1, 1", "7", "Placed").await;
    theirs.insert("90, 99", "7", "Audited").await;
    theirs.insert("2, 3", "7", "Placed").await;
    theirs.run("relay --until-empty").await.exits(1);
    theirs
        .run("relay --until-empty --route-nowhere Audit*")
        .await
        .exits(0);
    assert_eq!(
        (
            theirs.sent().await,
            theirs
                .db
                .count("order_outbox WHERE status = 'PENDING'")
                .await
        ),
        (numbers(3), 0)
    );
}

#[tokio::test]
async fn one_pattern_computes_the_topics() {
    let (theirs, prefix) = (Theirs::new(Layout::V1, &[]).await, unique("wms"));
    let rows = "INSERT INTO order_outbox (aggregate_type, aggregate_id, event_type, payload)
        VALUES ('ZONE', '1', 'Made', '1'), ('no topic', '1', 'Made', '2'), ('Sku', '1', 'Moved', '3')";
    theirs.db.execute(rows).await;
    let topics = ["zone", "sku"].map(|name| format!("{prefix}.master.{name}.v1"));
    let _topics = theirs.broker.reserve(&[&topics[0], &topics[1]], 1).await;
    let relay =
        format!("relay --until-empty --route *={prefix}.master.{{aggregate_type:lower}}.v1");
    let blocked = theirs.run(&relay).await.exits(1).stdout;
    assert!(
        blocked.contains("no route that gives a valid topic"),
        "{blocked}"
    );
    for (topic, payload) in topics.iter().zip(["1", "3"]) {
        assert_eq!(
            Vec::from_iter(
                theirs
                    .broker
                    .read(topic)
                    .await
                    .iter()
                    .map(|record| record.text())
            ),
            [payload]
        );
    }
}

#[tokio::test]
async fn a_relay_by_service_suggests_the_flags_that_fit() {
    let theirs = Theirs::new(Layout::V2, &[]).await;
    theirs
        .db
        .execute("ALTER TABLE order_outbox RENAME created_at TO occurred_at")
        .await;
    let said = run(outbox(&theirs.db.url).args(["relay", "--service", "order"]))
        .await
        .exits(2)
        .stderr;
    assert!(
        said.contains("--table order_outbox --layout v2 --column created_at=occurred_at"),
        "{said}"
    );
}

#[tokio::test]
async fn debeziums_rows_go_to_its_topic_with_its_header_and_are_deleted() {
    let (theirs, kind) = (Theirs::new(Layout::Debezium, &[]).await, unique("order"));
    let topic = format!("outbox.event.{kind}");
    theirs.broker.create(&topic, 1, &[]).await;
    for first in [1, 11, 21] {
        let rows = format!(
            "INSERT INTO order_outbox SELECT gen_random_uuid(), '{kind}', '7', 'Paid', to_jsonb(n) FROM generate_series({first}, {first} + 9) n"
        );
        theirs.db.execute(&rows).await;
    }
    let ids = theirs
        .db
        .texts("SELECT id::text FROM order_outbox ORDER BY payload")
        .await;
    assert!(
        theirs
            .run("relay --until-empty")
            .await
            .exits(2)
            .stderr
            .contains("--add-serial")
    );
    theirs.run("migrate --add-serial").await.exits(0);
    theirs
        .run("relay --until-empty --batch-size 4")
        .await
        .exits(0);
    let records = theirs.broker.read(&topic).await;
    assert_eq!(
        Vec::from_iter(records.iter().map(|record| record.text())),
        numbers(30)
    );
    assert_eq!(
        Vec::from_iter(records.iter().map(|record| &*record.headers["id"])),
        ids
    );
    assert_eq!(
        (records[0].key_text(), theirs.db.count("order_outbox").await),
        ("7", 0)
    );
    for command in [
        "audit",
        "replay --aggregate order 7",
        "purge --older-than 1d",
    ] {
        assert!(
            theirs
                .run(command)
                .await
                .exits(2)
                .stderr
                .contains("deleted once they are sent")
        );
    }
    theirs.run("doctor").await.exits(0);
}
