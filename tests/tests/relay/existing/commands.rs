//! An operator's commands on such a table.

use outbox_runtime::existing::Layout;
use outbox_tests::Record;
use serde_json::Value;

use super::theirs::Theirs;
use crate::relay::rig::consume;

fn field(events: &Value, name: &str) -> String {
    let values = events
        .as_array()
        .unwrap()
        .iter()
        .map(|event| event[name].as_str().unwrap());
    Vec::from_iter(values).join(" ")
}

#[tokio::test]
async fn rows_are_listed_shown_replayed_and_purged() {
    for layout in [Layout::V1, Layout::V2] {
        let theirs = Theirs::new(layout, &[]).await;
        theirs.insert("1, 3", "n % 2", "Placed").await;
        theirs.insert("4, 4", "1", "Paid").await;
        theirs.insert("5, 5", "1", "Placed").await;
        theirs.run("relay --until-empty").await.exits(1);
        theirs.insert("6, 6", "0", "Placed").await;
        let list = async |picks: &str| {
            theirs
                .run(&format!("list --format json{picks}"))
                .await
                .exits(0)
                .json()
        };
        let all = list("").await;
        assert_eq!(
            field(&all, "state"),
            "published published published blocked blocked pending"
        );
        assert_eq!(field(&list(" --state blocked").await, "payload"), "4 5");
        assert_eq!(field(&list(" --until 2001-01-01").await, "payload"), "");
        let odd = format!(
            "--aggregate order {}",
            all[0]["aggregate_id"].as_str().unwrap()
        );
        assert_eq!(
            field(
                &list(&format!(" {odd} --since 2001-01-01")).await,
                "payload"
            ),
            "1 3 4 5"
        );
        assert_eq!(
            field(&list(" --aggregate order {table}'é").await, "payload"),
            ""
        );

        let id = |n: usize| all[n - 1]["row_id"].as_str().unwrap();
        assert!(
            theirs
                .run("list")
                .await
                .stdout
                .contains(&format!("\n{} ", id(2)))
        );
        let shown = theirs.run(&format!("show {}", id(2))).await.exits(0).stdout;
        assert!(
            shown.contains(&theirs.topic) && shown.ends_with("\n2\n"),
            "{shown}"
        );
        theirs.run("show 99").await.exits(1);

        theirs
            .run(&format!("discard {} --yes", id(4)))
            .await
            .exits(0);
        theirs.run("relay --until-empty").await.exits(0);
        // Without a status, nothing else tells the discarded row from one that was sent.
        let odd = format!("{odd} --route-nowhere Paid");
        let before = theirs.sent().await.len();
        theirs.run(&format!("replay {odd}")).await.exits(0);
        assert_eq!(field(&list(" --state pending").await, "payload"), "");
        theirs.run(&format!("replay {odd} --yes")).await.exits(0);
        theirs.run("purge --older-than 1h --yes").await.exits(0);
        assert_eq!(theirs.db.count("order_outbox").await, 6);
        theirs.run("purge --older-than 0s --yes").await.exits(0);
        assert_eq!(field(&list("").await, "payload"), "1 3 5");
        theirs.run("relay --until-empty").await.exits(0);
        assert_eq!(theirs.sent().await[before..], ["1", "3", "5"]);
    }
}

#[tokio::test]
async fn an_audit_knows_an_earlier_pollers_records_by_key_and_value() {
    let theirs = Theirs::new(Layout::V1, &[]).await;
    let rows = "INSERT INTO order_outbox (aggregate_id, event_type, payload, status, published_at)
        SELECT '7', 'Placed', payload, 'PUBLISHED', now() FROM unnest('{same,same,same,other}'::text[]) payload";
    theirs.db.execute(rows).await;
    theirs
        .broker
        .send(
            &theirs.topic,
            ["same", "other", "same"].map(|value| Record::new("7", value)),
        )
        .await;
    theirs.insert("1, 3", "7", "Placed").await;
    theirs.run("relay --until-empty").await.exits(0);
    let audit = theirs.run("audit --format json").await.exits(1).json();
    assert_eq!(
        (
            field(&audit["findings"], "fault"),
            field(&audit["findings"], "row_id")
        ),
        ("missing".into(), "3".into())
    );
    assert_eq!(audit["checked"], 7);
    theirs
        .broker
        .send(&theirs.topic, [Record::new("7", "same")])
        .await;
    theirs.run("audit").await.exits(0);

    theirs
        .db
        .execute("UPDATE order_outbox SET event_type = 'Old' WHERE id = 1")
        .await;
    assert!(
        theirs
            .run("audit")
            .await
            .exits(2)
            .stderr
            .contains(r#"["Old"] have no route"#)
    );
}

#[tokio::test]
async fn a_trace_follows_a_bare_payload_and_an_envelope_to_the_consumer() {
    let theirs = Theirs::new(Layout::V1, &[]).await;
    let rows = r#"INSERT INTO order_outbox (aggregate_type, aggregate_id, event_type, payload) VALUES
        ('order', '7', 'Noted', '{"key": "bare", "text": ""}'),
        ('order', '7', 'Noted', '{"eventId": "e-2", "eventType": "Noted", "source": "java", "payload": {"key": "wrapped", "text": ""}}')"#;
    theirs.db.execute(rows).await;
    let topic = <crate::relay::rig::Noted as outbox_runtime::OutboxEvent>::TOPIC.as_str();
    let prefix = format!("{}.", theirs.topic);
    theirs
        .broker
        .create(&format!("{prefix}{topic}"), 1, &[])
        .await;
    let run = async |arguments: &str| {
        theirs
            .run(&format!(
                "{arguments} --route Noted={topic} --topic-prefix {prefix}"
            ))
            .await
    };
    run("relay --until-empty").await.exits(0);
    let kafka = theirs.broker.kafka().topic_prefix(&prefix).unwrap();
    assert_eq!(consume(&theirs.db, kafka, 2).await, "bare wrapped");
    theirs.db.execute(rows.replace("e-2", "e-4").as_str()).await;
    let trace = run("trace --aggregate order 7 --consumer billing --format json")
        .await
        .exits(0)
        .json();
    let outcomes = trace
        .as_array()
        .unwrap()
        .iter()
        .map(|each| &each["consumers"][0]["outcome"]);
    assert_eq!(
        Vec::from_iter(outcomes),
        ["handled", "handled", "not_seen", "not_seen"]
    );
}
