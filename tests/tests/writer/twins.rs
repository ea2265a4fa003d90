//! One event that is written in two versions.

use outbox_runtime::history::Aggregate;
use outbox_runtime::{Draft, Error, OutboxEvent, testing};
use outbox_tests::{Backend, TestDb, on_each_database};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sqlx::Postgres;
use uuid::Uuid;

use crate::writer::events::{Order, Paid, Placed, rows};

on_each_database!(
    twins_share_a_sequence_that_later_events_carry_under_both_topics,
    twins_are_written_at_one_time,
    a_refused_twin_leaves_nothing_of_either,
    an_aggregate_is_loaded_from_the_highest_version_in_its_family,
);

macro_rules! placed {
    ($name:ident, $topic:literal $(, $option:meta)?) => {
        #[derive(Debug, Serialize, Deserialize, JsonSchema, OutboxEvent)]
        #[topic = $topic]
        #[outbox(event_type = "Placed" $(, $option)?)]
        struct $name {
            #[partition_key]
            order: u32,
        }
    };
}
placed!(PlacedV2, "writer.order.placed.v2");
placed!(PlacedV3, "writer.order.placed.v3");
placed!(OnTheSameTopic, "writer.order.placed", version = 2);
placed!(Unsequenced, "writer.order.placed.v4", unsequenced);

fn both(order: u32) -> Draft {
    Draft::new(&PlacedV2 { order }).also(&Placed { order })
}

async fn twins_share_a_sequence_that_later_events_carry_under_both_topics<DB: Backend>() {
    let db = TestDb::<DB>::new().await;
    let outbox = db.outbox("order").await;
    let mut tx = db.begin().await;
    let first = outbox
        .publish(&mut tx, both(7).expected_sequence(0))
        .await
        .unwrap();
    let paid = || Draft::new(&Paid { order: 7 });
    let batch = [
        paid(),
        both(8),
        both(7).also(&PlacedV3 { order: 7 }),
        paid(),
    ];
    let batch = outbox.publish_all(&mut tx, batch).await.unwrap();
    let sequences = Vec::from_iter(batch.iter().map(|event| event.sequence.unwrap()));
    assert_eq!((first.sequence, sequences), (Some(1), vec![2, 1, 3, 4]));

    let published = testing::published::<Order, _>(&outbox, &mut tx)
        .await
        .unwrap();
    let ids = [first]
        .into_iter()
        .chain(batch)
        .map(|event| event.id.to_string());
    assert!(published.into_iter().map(|event| event.event_id).eq(ids));
    tx.commit().await.unwrap();
    let third = "7:3 Placed paid:2 placed.v2:1 placed:1";
    let last = "7:4 Paid paid:2 placed.v2:3 placed.v3:3 placed:3";
    let second = "7:2 Paid placed.v2:1 placed:1";
    let expected = [
        "7:1 Placed",
        "7:1 Placed",
        second,
        "8:1 Placed",
        "8:1 Placed",
        third,
        third,
        third,
        last,
    ];
    assert_eq!(rows(&db).await, expected);
}

/// After a restore at the producer, an inbox would take a twin with a later time for an event of the new history.
async fn twins_are_written_at_one_time<DB: Backend>() {
    let db = TestDb::<DB>::new().await;
    let (outbox, mut tx) = (db.outbox("order").await, db.begin().await);
    outbox.publish(&mut tx, both(0)).await.unwrap();
    let batch = (1..=20).map(|order| both(order).also(&PlacedV3 { order }));
    outbox.publish_all(&mut tx, batch).await.unwrap();
    tx.commit().await.unwrap();
    let times = "(SELECT DISTINCT aggregate_id, created_at FROM order_outbox) times";
    assert_eq!(db.count(times).await, 21);
}

async fn a_refused_twin_leaves_nothing_of_either<DB: Backend>() {
    let db = TestDb::<DB>::new().await;
    let outbox = db.outbox("order").await;
    let (mut tx, id) = (db.begin().await, Uuid::new_v4());
    assert_eq!(
        outbox.publish(&mut tx, both(7).id(id)).await.unwrap().id,
        id
    );
    for again in [both(7), Draft::new(&PlacedV2 { order: 7 })] {
        let refused = outbox.publish(&mut tx, again.id(id)).await;
        assert!(
            matches!(refused, Err(Error::Duplicate { id: found, .. }) if found == id),
            "{refused:?}"
        );
    }
    let refused = outbox.publish_all(&mut tx, [both(8), both(7).id(id)]).await;
    assert!(
        matches!(refused, Err(Error::Duplicate { id: found, .. }) if found == id),
        "{refused:?}"
    );
    let refused = outbox
        .publish_all(&mut tx, [both(8), both(7).expected_sequence(0)])
        .await;
    assert!(matches!(refused, Err(Error::Conflict { actual: 1, .. })));

    let placed = || Draft::new(&Placed { order: 7 });
    for (draft, cause) in [
        (
            placed().also(&OnTheSameTopic { order: 7 }),
            "are on one topic",
        ),
        (placed().also(&Paid { order: 7 }), "have the same version"),
        (
            placed().also(&PlacedV2 { order: 8 }),
            "different aggregates",
        ),
        (
            placed().also(&Unsequenced { order: 7 }),
            "being unsequenced",
        ),
        (
            (0..8).fold(placed(), |draft, _| draft.also(&PlacedV2 { order: 7 })),
            "limit of 8",
        ),
    ] {
        let error = outbox.publish(&mut tx, draft).await.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    outbox.publish(&mut tx, &Paid { order: 7 }).await.unwrap();
    tx.commit().await.unwrap();
    assert_eq!(
        rows(&db).await,
        ["7:1 Placed", "7:1 Placed", "7:2 Paid placed.v2:1 placed:1"]
    );
}

#[derive(OutboxEvent)]
enum AnyPlaced {
    First(Placed),
    Second(PlacedV2),
}

/// How many events of each version it is made of.
#[derive(Debug, PartialEq)]
struct Versions([u32; 2]);

impl Aggregate for Versions {
    type Event = AnyPlaced;
    type Rejection = ();

    fn apply(state: Option<Self>, event: AnyPlaced) -> Result<Self, ()> {
        let Self(mut counts) = state.unwrap_or(Self([0; 2]));
        counts[usize::from(matches!(event, AnyPlaced::Second(_)))] += 1;
        Ok(Self(counts))
    }
}

async fn an_aggregate_is_loaded_from_the_highest_version_in_its_family<DB: Backend>() {
    let db = TestDb::<DB>::new().await;
    let outbox = db.outbox("order").await.keep_history();
    outbox.migrate().await.unwrap();
    let mut tx = db.begin().await;
    // So that a page of rows ends between two twins.
    let twins = (0..300).map(|n| {
        if n % 2 == 0 {
            both(7)
        } else {
            both(7).also(&PlacedV3 { order: 7 })
        }
    });
    let events = (0..5)
        .map(|_| Draft::new(&Placed { order: 7 }))
        .chain(twins);
    outbox.publish_all(&mut tx, events).await.unwrap();
    let loaded = outbox.load::<Versions>(&mut tx, 7).await.unwrap();
    assert_eq!(
        (loaded.state, loaded.sequence),
        (Some(Versions([5, 300])), 305)
    );
}

#[tokio::test]
async fn sql_writes_the_same_twins_as_rust() {
    let db = TestDb::<Postgres>::new().await;
    let outbox = db.outbox("order").await;
    let id = Uuid::new_v4();
    let call = |arguments: &str| {
        format!("SELECT coalesce(public.order_outbox_publish_twins({arguments})::text, 'null')")
    };
    let topics = "ARRAY['writer.order.placed.v2', 'writer.order.placed'], 'order', '7', 'Placed'";
    let publish = call(&format!(
        "{topics}, ARRAY['2', '1'], event_id => '{id}', expected_sequence => 1"
    ));
    db.execute("SELECT order_outbox_publish('writer.order.paid', 'order', '7', 'Paid', '0')")
        .await;
    assert_eq!(db.texts(&publish).await, [id.to_string()]);
    assert_eq!(db.texts(&publish).await, ["null"]);
    for (arguments, cause) in [
        (format!("{topics}, ARRAY['2']"), "differ in length"),
        (format!("{topics}, NULL"), "differ in length"),
        (format!("{topics}, ARRAY['{{', '1']"), "json"),
        (
            format!("{topics}, ARRAY['2', '1'], event_versions => '{{3, 3}}'"),
            "same topic or version",
        ),
        (
            format!("{topics}, ARRAY['2', '1'], headers => '[]'"),
            "not a JSON object",
        ),
        (
            format!("{topics}, ARRAY['2', '1'], expected_sequence => 1"),
            "is at sequence 2",
        ),
    ] {
        let refused = sqlx::query(sqlx::AssertSqlSafe(call(&arguments)))
            .execute(&db.pool)
            .await;
        let error = refused.unwrap_err().to_string();
        assert!(error.contains(cause), "{arguments}: {error}");
    }
    let mut tx = db.begin().await;
    let in_rust = outbox.publish(&mut tx, both(7)).await.unwrap();
    tx.commit().await.unwrap();

    let third = "7:3 Placed paid:1 placed.v2:2 placed:2";
    assert_eq!(
        rows(&db).await,
        [
            "7:1 Paid",
            "7:2 Placed paid:1",
            "7:2 Placed paid:1",
            third,
            third
        ]
    );
    let payloads =
        "SELECT event_version || payload FROM order_outbox WHERE sequence = 2 ORDER BY position";
    assert_eq!(db.texts(payloads).await, ["11", "22"]);
    for (sequence, id) in [(2, id), (3, in_rust.id)] {
        let of_both = |column| {
            format!("SELECT DISTINCT {column} FROM order_outbox WHERE sequence = {sequence}")
        };
        assert_eq!(db.texts(&of_both("occurred_at::text")).await.len(), 1);
        let second = db
            .texts(&(of_both("id::text") + " AND event_version = 2"))
            .await;
        let headers = db.texts(&of_both("headers::json ->> 'outbox-twins'")).await;
        let headers = Vec::from_iter(headers.iter().map(|text| text.parse::<Value>().unwrap()));
        let expected = json!([
            {"topic": "writer.order.placed", "eventType": "Placed", "eventVersion": 1, "rowId": id},
            {"topic": "writer.order.placed.v2", "eventType": "Placed", "eventVersion": 2, "rowId": second[0]},
        ]);
        assert_eq!(headers, [expected]);
    }
}
