use outbox_runtime::__private::wire_names::FIELDS;
use outbox_runtime::{Draft, Topic};
use outbox_tests::{Backend, TestDb};
use sqlx::Postgres;

use crate::writer::events::{Placed, numbered};

#[tokio::test]
async fn sql_a_trigger_and_rust_share_one_sequence() {
    let db = TestDb::<Postgres>::new().await;
    let outbox = db.outbox("order").await;
    db.execute(
        "CREATE TABLE parcels (order_id text);
         CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql SET search_path = '' AS $$ BEGIN
             PERFORM public.order_outbox_publish(
                 'writer.order.paid', 'order', NEW.order_id, 'Shipped', to_json(NEW)::text);
             RETURN NEW;
         END $$;
         CREATE TRIGGER announce AFTER INSERT ON parcels FOR EACH ROW EXECUTE FUNCTION announce()",
    )
    .await;
    let mut tx = db.begin().await;
    outbox.publish(&mut tx, &Placed { order: 7 }).await.unwrap();
    tx.commit().await.unwrap();
    db.execute("BEGIN; INSERT INTO parcels VALUES ('7'); ROLLBACK")
        .await;
    db.execute(r#"SELECT order_outbox_publish('writer.order.placed', 'order', '7', 'Placed', '{"b": "\u0000", "a": 1.0}')"#).await;
    db.execute("INSERT INTO parcels VALUES ('7')").await;

    assert_eq!(
        numbered(&db).await,
        [
            "7:1 Placed {}",
            "7:2 Placed {placed:1}",
            "7:3 Shipped {placed:2}"
        ]
    );
    let stored = "SELECT partition_key || ' ' || event_version || ' ' || payload FROM order_outbox WHERE sequence = 2";
    assert_eq!(db.texts(stored).await, [r#"7 1 {"b": "\u0000", "a": 1.0}"#]);
}

#[tokio::test]
async fn optional_arguments_follow_the_five_and_a_duplicate_gives_null() {
    let db = TestDb::<Postgres>::new().await;
    let outbox = db.outbox("order").await;
    let id = "00000000-0000-0000-0000-000000000001";
    let call = format!(
        r#"SELECT coalesce(order_outbox_publish('a.b.c.v3', 'order', '7', 'T', '1', 'customer-9', event_id => '{id}',
            actor_id => 'ann', headers => '{{"h": "v"}}', extra => '{{"tenantId": 1}}', expected_sequence => 0)::text, 'null')"#
    );
    assert_eq!(db.texts(&call).await, [id]);
    assert_eq!(db.texts(&call).await, ["null"]);
    db.execute("SELECT order_outbox_publish('a.b.c', 'order', '7', 'U', '1', sequenced => false)")
        .await;

    assert_eq!(numbered(&db).await, ["7:1 T {}", "7:- U -"]);
    let event = outbox.admin().find(id).await.unwrap().unwrap();
    assert_eq!(
        (event.partition_key.as_str(), event.event_version),
        ("customer-9", 3)
    );
    assert_eq!(event.headers.as_deref(), Some(r#"{"h": "v"}"#));
}

#[tokio::test]
async fn bad_arguments_are_refused_by_name() {
    let db = TestDb::<Postgres>::new().await;
    db.outbox("order").await;
    let mut connection = db.pool.acquire().await.unwrap();
    for (arguments, cause) in [
        (
            "'a b', 'order', '7', 'T', '1'",
            "topic 'a b' is not a Kafka topic",
        ),
        (
            "'__offsets', 'order', '7', 'T', '1'",
            "is not a Kafka topic",
        ),
        ("NULL, 'order', '7', 'T', '1'", "topic NULL"),
        ("'a.b.c', '', '7', 'T', '1'", "aggregate_type is empty"),
        ("'a.b.c', 'order', NULL, 'T', '1'", "aggregate_id is empty"),
        ("'a.b.c', 'order', '7', '', '1'", "event_type is empty"),
        ("'a.b.c', 'order', '7', 'T', NULL", "payload is NULL"),
        (
            "'a.b.c', 'order', '7', 'T', '{\"a\": 1}, \"sequence\": 9'",
            "invalid input syntax for type json",
        ),
        (
            "'a.b.c', 'order', '7', 'T', repeat('1', 900001)",
            "over the limit of 900000",
        ),
        (
            "'a.b.c', 'order', '7', 'T', '1', ''",
            "partition_key is empty",
        ),
        (
            "'a.b.c', 'order', '7', 'T', '1', occurred_at => 'infinity'",
            "occurred_at is out of range",
        ),
        (
            "'a.b.c', 'order', '7', 'T', '1', headers => '[]'",
            "not a JSON object",
        ),
        (
            "'a.b.c', 'order', '7', 'T', '1', headers => '{\"h\": 1}'",
            "header 'h'",
        ),
        (
            "'a.b.c', 'order', '7', 'T', '1', headers => '{\"eventId\": \"x\"}'",
            "header 'eventId'",
        ),
        (
            "'a.b.c', 'order', '7', 'T', '1', extra => '{\"payload\": 1}'",
            "field 'payload'",
        ),
        (
            "'a.b.c', 'order', '7', 'T', '1', expected_sequence => 4",
            "the order is at sequence 0, not 4",
        ),
    ] {
        let call = format!("SELECT order_outbox_publish({arguments})");
        let error = Postgres::run(&mut connection, &call).await.unwrap_err();
        assert!(error.to_string().contains(cause), "{arguments}: {error}");
    }
    assert_eq!(db.count("order_outbox").await, 0);
}

#[tokio::test]
async fn it_refuses_the_same_topics_and_field_names_as_rust() {
    let db = TestDb::<Postgres>::new().await;
    let outbox = db.outbox("order").await;
    let accepts = async |topic: &str, field: &str| {
        let call = "SELECT order_outbox_publish($1, 'order', '7', 'T', '1', extra => jsonb_build_object($2, 1))";
        sqlx::query(call)
            .bind(topic)
            .bind(field)
            .execute(&db.pool)
            .await
            .is_ok()
    };
    let (longest, too_long) = ("a".repeat(245), "a".repeat(246));
    for topic in [
        "a", "A.b_c-9", "_a", "...", &longest, &too_long, "", ".", "..", "__a", "a b", "é", "a\n",
        "a/b",
    ] {
        assert_eq!(
            accepts(topic, "x").await,
            Topic::check(topic).is_ok(),
            "{topic:?}"
        );
    }
    for field in FIELDS
        .as_flattened()
        .iter()
        .chain(&["tenantId", "eventid", "payloads"])
    {
        let draft = Draft::new(&Placed { order: 7 }).field(*field, 1);
        let in_rust = outbox.publish(&mut db.begin().await, draft).await.is_ok();
        assert_eq!(in_rust, !FIELDS.as_flattened().contains(field), "{field}");
        assert_eq!(accepts("a", field).await, in_rust, "{field}");
    }
}

#[tokio::test]
async fn it_accepts_the_json_that_an_inbox_can_read_and_no_other() {
    let db = TestDb::<Postgres>::new().await;
    db.outbox("order").await;
    let nested = |levels| format!("{}0{}", "[".repeat(levels), "]".repeat(levels));
    let (deepest, too_deep, wide) = (
        nested(127),
        nested(128),
        format!("[{}[]]", "[],".repeat(200)),
    );
    let (long, too_long) = ("9".repeat(300), "9".repeat(310));
    // Brackets in strings neither open nor close a level.
    let hidden = |levels| {
        format!(
            "{}0{}",
            r#"["]\"]","#.repeat(levels),
            r#","["]"#.repeat(levels)
        )
    };
    for json in [
        &*deepest,
        &hidden(127),
        &hidden(128),
        &format!("{}e99", "9".repeat(250)),
        &too_deep,
        &wide,
        &long,
        &too_long,
        "[1e308]",
        "[1e309]",
        "-1E+400",
        "[1e-400]",
        r#""1e999]""#,
        r#""\ud83d\ude00 \u0000""#,
        r#""\ud800""#,
        r#""\\ud800""#,
        r#""\\\udc00""#,
    ] {
        let publish =
            sqlx::query("SELECT order_outbox_publish('a.b.c', 'order', '7', 'T', $1)").bind(json);
        let published = publish.execute(&db.pool).await;
        assert_eq!(
            published.is_ok(),
            serde_json::from_str::<serde_json::Value>(json).is_ok(),
            "{json}: {published:?}"
        );
    }
    let extra = sqlx::query(
        "SELECT order_outbox_publish('a.b.c', 'order', '7', 'T', '1', extra => jsonb_build_object('a', $1::jsonb))",
    );
    assert!(extra.bind(deepest).execute(&db.pool).await.is_err());
}

#[tokio::test]
async fn another_role_can_call_it_in_a_schema_that_is_named_after_its_owner() {
    let db = TestDb::<Postgres>::new().await;
    let owner = &db.texts("SELECT quote_ident(current_user)").await[0];
    db.execute(&format!("CREATE SCHEMA {owner}")).await;
    db.outbox("order").await;
    db.execute(&format!(
        "GRANT USAGE ON SCHEMA {owner} TO pg_monitor;
         GRANT INSERT, SELECT (id) ON order_outbox TO pg_monitor;
         GRANT SELECT, INSERT, UPDATE ON order_outbox_counters TO pg_monitor;
         GRANT USAGE ON SEQUENCE order_outbox_position TO pg_monitor;
         SET LOCAL ROLE pg_monitor; SET LOCAL standard_conforming_strings = off;
         SELECT {owner}.order_outbox_publish('a.b.c.v2', 'order', '7', 'T', '1')"
    ))
    .await;
    assert_eq!(db.count("order_outbox WHERE event_version = 2").await, 1);
}
