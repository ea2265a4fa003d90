//! Publishing from SQL.

use outbox_contracts::Topic;
use outbox_runtime::__private::wire_names::FIELDS;
use outbox_runtime::OutboxEvent;
use outbox_tests::Broker;
use serde_json::{Value, json};
use sqlx::MySqlConnection;

use crate::mysql::rig::{
    Db, Placed, TABLES, drain, lose_a_deadlock, placed, publish_unhindered, sql,
};

on_both_servers!(
    sql_and_rust_share_one_sequence_and_every_option_reaches_kafka,
    twins_share_a_sequence_and_an_id,
    a_refusal_names_its_cause_and_takes_the_change_with_it,
    it_is_refused_outside_a_transaction,
    it_refuses_the_same_topics_and_field_names_as_rust,
    it_accepts_no_json_that_an_inbox_cannot_read,
);

const TOPIC: &str = Placed::TOPIC.as_str();
const ID: &str = "00000000-0000-0000-0000-0000000000a2";

/// Gives the event's id.
async fn call(
    on: &mut MySqlConnection,
    procedure: &str,
    [topic, order, payload]: [&str; 3],
    options: &Value,
) -> sqlx::Result<Option<String>> {
    let call = format!("CALL order_outbox_{procedure}(?, 'order', ?, 'Placed', ?, ?, @id)");
    let call = sqlx::query(sqlx::AssertSqlSafe(call))
        .bind(topic)
        .bind(order);
    let options = options.as_object().map(|_| options.to_string());
    call.bind(payload).bind(options).execute(&mut *on).await?;
    let id = sqlx::query_scalar("SELECT CAST(@id AS CHAR)").fetch_all(on);
    Ok(id.await?.remove(0))
}

async fn accepts(db: &Db, arguments: [&str; 3], options: Value) -> bool {
    let mut tx = db.begin().await;
    call(&mut tx, "publish", arguments, &options).await.is_ok()
}

async fn sql_and_rust_share_one_sequence_and_every_option_reaches_kafka(db: Db) {
    let (outbox, broker) = (db.outbox("order").await, Broker::private());
    let _topics = broker.reserve(&[TOPIC], 1).await;
    publish_unhindered(&db, &outbox, placed("é")).await;
    let options = json!({
        "event_id": ID, "partition_key": "till", "event_version": 3, "occurred_at": "2026-01-02T03:04:05.678Z",
        "actor_id": "😀", "traceparent": "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01", "tracestate": null,
        "headers": {"re\"gion": "é"}, "extra": {"tenantId": null}, "expected_sequence": 1, "sequenced": true,
    });
    let (arguments, mut tx) = ([TOPIC, "é", r#"{"z": 1.50,"a":"é"}"#], db.begin().await);
    for id in [Some(ID), None] {
        let given = call(&mut tx, "publish", arguments, &options).await;
        assert_eq!(given.unwrap().as_deref(), id);
    }
    let unsequenced = json!({"sequenced": false});
    let id = call(&mut tx, "publish", arguments, &unsequenced).await;
    tx.commit().await.unwrap();
    publish_unhindered(&db, &outbox, placed("é")).await;

    drain(outbox.relay(broker.kafka())).await;
    let records = broker.read(TOPIC).await;
    let sequences = records.iter().map(|each| each.json()["sequence"].as_u64());
    assert_eq!(Vec::from_iter(sequences), [Some(1), Some(2), None, Some(3)]);
    assert_eq!(records[2].headers["eventId"], id.unwrap().unwrap());
    let record = &records[1];
    assert_eq!(
        (record.key_text(), &*record.headers["re\"gion"]),
        ("till", "é")
    );
    assert!(record.text().contains(arguments[2]));
    assert_eq!(
        record.json(),
        json!({
            "eventId": ID, "eventType": "Placed", "eventVersion": 3, "occurredAt": "2026-01-02T03:04:05.678Z",
            "source": "order", "aggregateType": "order", "aggregateId": "é", "actorId": "😀",
            "traceId": "4bf92f3577b34da6a3ce929d0e0e4736", "sequence": 2, "previous": {TOPIC: 1},
            "tenantId": null, "payload": {"z": 1.5, "a": "é"},
        })
    );
}

async fn twins_share_a_sequence_and_an_id(db: Db) {
    let (outbox, broker) = (db.outbox("order").await, Broker::private());
    let newer = format!("{TOPIC}.v2");
    let _topics = broker.reserve(&[TOPIC, &newer], 1).await;
    let (topics, payloads) = (json!([newer, TOPIC]), json!(["{\"v\":2}", "{\"v\":1}"]));
    let arguments = [&*topics.to_string(), "7", &payloads.to_string()];
    let (options, mut tx) = (
        json!({"event_id": ID, "expected_sequence": 0}),
        db.begin().await,
    );
    for id in [Some(ID), None] {
        let given = call(&mut tx, "publish_twins", arguments, &options).await;
        assert_eq!(given.unwrap().as_deref(), id);
    }
    outbox.publish(&mut tx, placed("7")).await.unwrap();
    tx.commit().await.unwrap();

    drain(outbox.relay(broker.kafka())).await;
    let (old, new) = (broker.read(TOPIC).await, broker.read(&newer).await);
    for (version, twin) in [(1, old[0].json()), (2, new[0].json())] {
        let found = ["eventId", "sequence", "eventVersion", "payload"].map(|name| &twin[name]);
        assert_eq!(json!(found), json!([ID, 1, version, {"v": version}]));
    }
    assert_eq!(old[1].json()["previous"], json!({TOPIC: 1, &newer: 1}));

    for topics in [json!([TOPIC, TOPIC]), json!([TOPIC]), json!(["a", "b"])] {
        let arguments = [&*topics.to_string(), "7", arguments[2]];
        let refused = call(
            &mut *db.begin().await,
            "publish_twins",
            arguments,
            &Value::Null,
        )
        .await;
        assert!(refused.unwrap_err().to_string().contains("give"));
    }
}

async fn a_refusal_names_its_cause_and_takes_the_change_with_it(db: Db) {
    db.outbox("order").await;
    db.execute(TABLES).await;
    let long = "é".repeat(513);
    for (order, options, cause) in [
        ("", json!(null), "aggregate_id is empty"),
        (&long, json!(null), "aggregate_id is empty or too long"),
        ("7", json!({"partition_key": ""}), "partition_key"),
        ("7", json!({"event_version": -1}), "event_version"),
        ("7", json!({"event_id": "7"}), "event_id"),
        (
            "7",
            json!({"occurred_at": "2026-01-02T03:04:05+09:00"}),
            "occurred_at",
        ),
        (
            "7",
            json!({"occurred_at": "2026-02-30 03:04:05"}),
            "2026-02-30",
        ),
        ("7", json!({"max_bytes": 1}), "over the limit of 1"),
        ("7", json!({"headers": {"ce_id": "1"}}), "header 'ce_id'"),
        ("7", json!({"headers": {"n": 1}}), "header 'n'"),
        ("7", json!({"headers": []}), "not a JSON object"),
        (
            "7",
            json!({"sequenced": false, "expected_sequence": 0}),
            "sequenced",
        ),
        ("7", json!({"expected_sequence": 4}), "at sequence 0, not 4"),
        ("7", json!({"Actor_id": "x"}), "option 'Actor_id'"),
    ] {
        let (change, mut tx) = ("INSERT INTO changes (name) VALUES ('x')", db.begin().await);
        sql(&mut tx, change).await.unwrap();
        let refused = call(&mut tx, "publish", [TOPIC, order, "{}"], &options).await;
        let error = refused.expect_err(cause).to_string();
        assert!(error.contains(cause), "{error}");
        sql(&mut tx, change).await.unwrap_err();
        tx.commit().await.unwrap();
    }
    assert_eq!(
        db.count("changes").await + db.count("order_outbox").await,
        0
    );
}

async fn it_is_refused_outside_a_transaction(db: Db) {
    db.outbox("order").await;
    db.execute(TABLES).await;
    let (mut plain, mut ended) = (db.pool.acquire().await.unwrap(), db.begin().await);
    lose_a_deadlock(&db.pool, &mut ended).await;
    for on in [&mut *plain, &mut *ended] {
        let refused = call(on, "publish", [TOPIC, "7", "{}"], &Value::Null).await;
        let error = refused.unwrap_err().to_string();
        assert!(error.contains("no transaction is open"), "{error}");
    }
    assert_eq!(db.count("order_outbox").await, 0);
}

async fn it_refuses_the_same_topics_and_field_names_as_rust(db: Db) {
    db.outbox("order").await;
    let (longest, too_long) = ("a".repeat(245), "a".repeat(246));
    for topic in [
        "a", "A.b_c-9", "_a", "...", &longest, &too_long, "", ".", "..", "__a", "a b", "é", "a\n",
        "a/b",
    ] {
        let accepted = accepts(&db, [topic, "7", "1"], Value::Null).await;
        assert_eq!(accepted, Topic::check(topic).is_ok(), "{topic:?}");
    }
    let reserved = FIELDS.as_flattened();
    for field in reserved.iter().chain(&["tenantId", "eventid", "payloads"]) {
        let accepted = accepts(&db, ["a", "7", "1"], json!({"extra": {*field: 1}})).await;
        assert_eq!(accepted, !reserved.contains(field), "{field}");
    }
}

async fn it_accepts_no_json_that_an_inbox_cannot_read(db: Db) {
    db.outbox("order").await;
    let nested = |levels| format!("{}0{}", "[".repeat(levels), "]".repeat(levels));
    let large = json!(vec!["a.b\\\"1e999"; 40_000]).to_string();
    for json in [
        &*nested(31),
        &nested(128),
        &large,
        &"9".repeat(300),
        &"9".repeat(310),
        "[1e308]",
        "[1e309]",
        "-1E+400",
        "[1e-400]",
        "1.",
        "[1.]",
        "{",
        "",
        r#""1e999]""#,
        r#""\x""#,
        r#""\ud83d\ude00 \u0000""#,
        r#""\ud800""#,
        r#""\\ud800""#,
        r#""\\\udc00""#,
    ] {
        let readable = serde_json::from_str::<Value>(json).is_ok();
        let accepted = accepts(&db, ["a", "7", json], Value::Null).await;
        assert_eq!(accepted, readable, "{json:.60}");
    }
}
