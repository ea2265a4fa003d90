use chrono::{DateTime, Utc};
use outbox_runtime::{Draft, Error, Outbox};
use outbox_tests::{Backend, TestDb, on_each_database};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::writer::events::{Note, Order, Paid, Placed, Shipped, Viewed, note, numbered, rows};

on_each_database!(
    events_are_numbered_within_their_aggregate_and_know_what_came_before,
    a_rollback_leaves_no_event_and_uses_no_number,
    a_batch_is_numbered_as_single_events_are,
    a_duplicate_id_is_a_typed_result_that_uses_no_number,
    an_expected_sequence_admits_only_the_writer_that_is_up_to_date,
    a_batch_with_one_refused_event_writes_nothing,
    an_unsequenced_event_has_no_number_and_no_counter,
    options_are_stored,
    a_nul_in_a_payload_string_is_kept,
    bad_events_are_refused_by_name_and_the_transaction_stays_usable,
    a_counter_jumped_ahead_keeps_previous_true,
);

async fn start<DB: Backend>() -> (TestDb<DB>, Outbox<DB>) {
    let db = TestDb::new().await;
    let outbox = db.outbox("order").await;
    (db, outbox)
}

async fn events_are_numbered_within_their_aggregate_and_know_what_came_before<DB: Backend>() {
    let (db, outbox) = start::<DB>().await;
    let mut tx = db.begin().await;
    let first = outbox.publish(&mut tx, &Placed { order: 7 }).await.unwrap();
    outbox.publish(&mut tx, &Placed { order: 8 }).await.unwrap();
    outbox
        .publish(&mut tx, &Order::Paid(Paid { order: 7 }))
        .await
        .unwrap();
    let last = outbox
        .publish(&mut tx, &Shipped { order: 7 })
        .await
        .unwrap();
    tx.commit().await.unwrap();

    assert_eq!((first.sequence, last.sequence), (Some(1), Some(3)));
    let rows = numbered(&db).await;
    assert_eq!(
        rows[..3],
        ["7:1 Placed {}", "8:1 Placed {}", "7:2 Paid {placed:1}"]
    );
    let id = DB::id_literal(last.id);
    let previous = format!("SELECT previous FROM order_outbox WHERE id = {id}");
    let previous: Value = db.texts(&previous).await[0].parse().unwrap();
    for (topic, start) in [("writer.order.placed", "1:"), ("writer.order.paid", "2:")] {
        assert!(
            previous[topic].as_str().unwrap().starts_with(start),
            "{previous}"
        );
    }
}

async fn a_rollback_leaves_no_event_and_uses_no_number<DB: Backend>() {
    let (db, outbox) = start::<DB>().await;
    let mut tx = db.begin().await;
    outbox.publish(&mut tx, &Placed { order: 7 }).await.unwrap();
    tx.rollback().await.unwrap();
    let mut tx = db.begin().await;
    outbox.publish(&mut tx, &Paid { order: 7 }).await.unwrap();
    tx.commit().await.unwrap();
    assert_eq!(numbered(&db).await, ["7:1 Paid {}"]);
}

async fn a_batch_is_numbered_as_single_events_are<DB: Backend>() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut draft = move |_: usize| {
        let order = rng.u32(..5);
        match rng.u8(..4) {
            0 => Draft::new(&Placed { order }),
            1 => Draft::new(&Paid { order }),
            2 => Draft::new(&Shipped { order }),
            _ => Draft::new(&Viewed { order }),
        }
    };
    let mut again = draft.clone();
    let ((singly, one), (batched, all)) = (start::<DB>().await, start::<DB>().await);
    let (mut first, mut second) = (singly.begin().await, batched.begin().await);
    for size in [0, 1, 30, 2, 30] {
        let published = all
            .publish_all(&mut second, (0..size).map(&mut again))
            .await
            .unwrap();
        assert_eq!(published.len(), size);
        for (index, in_batch) in published.into_iter().enumerate() {
            let single = one.publish(&mut first, draft(index)).await.unwrap();
            assert_eq!(single.sequence, in_batch.sequence);
        }
    }
    first.commit().await.unwrap();
    second.commit().await.unwrap();
    assert_eq!(singly.count("order_outbox").await, 63);
    assert_eq!(rows(&singly).await, rows(&batched).await);
}

async fn a_duplicate_id_is_a_typed_result_that_uses_no_number<DB: Backend>() {
    let ((db, outbox), id) = (start::<DB>().await, Uuid::new_v4());
    let mut tx = db.begin().await;
    let placed = || Draft::new(&Placed { order: 7 }).id(id).expected_sequence(0);
    assert_eq!(outbox.publish(&mut tx, placed()).await.unwrap().id, id);
    for repeat in [
        placed(),
        Draft::new(&Shipped { order: 7 }).id(id),
        Draft::new(&Viewed { order: 7 }).id(id),
    ] {
        let error = outbox.publish(&mut tx, repeat).await.unwrap_err();
        assert!(
            matches!(error, Error::Duplicate { id: named, .. } if named == id),
            "{error}"
        );
        assert!(!error.is_retryable());
    }
    outbox.publish(&mut tx, &Paid { order: 7 }).await.unwrap();
    tx.commit().await.unwrap();
    assert_eq!(
        numbered(&db).await,
        ["7:1 Placed {}", "7:2 Paid {placed:1}"]
    );
}

async fn an_expected_sequence_admits_only_the_writer_that_is_up_to_date<DB: Backend>() {
    let (db, outbox) = start::<DB>().await;
    let mut tx = db.begin().await;
    for (given, conflict_at) in [
        (3, Some(0)),
        (0, None),
        (0, Some(1)),
        (u64::MAX, Some(1)),
        (1, None),
    ] {
        let draft = Draft::new(&Paid { order: 7 }).expected_sequence(given);
        match outbox.publish(&mut tx, draft).await {
            Err(Error::Conflict { actual, .. }) => assert_eq!(Some(actual), conflict_at),
            outcome => assert_eq!(
                (outcome.unwrap().sequence, conflict_at),
                (Some(given + 1), None)
            ),
        }
    }
    tx.commit().await.unwrap();
    assert_eq!(numbered(&db).await, ["7:1 Paid {}", "7:2 Paid {paid:1}"]);
}

async fn a_batch_with_one_refused_event_writes_nothing<DB: Backend>() {
    let ((db, outbox), id) = (start::<DB>().await, Uuid::new_v4());
    let mut tx = db.begin().await;
    outbox.publish(&mut tx, &Placed { order: 7 }).await.unwrap();
    let paid = |order| Draft::new(&Paid { order });

    let error = outbox
        .publish_all(&mut tx, [paid(7).id(id), paid(8), paid(9).id(id)])
        .await;
    assert!(matches!(error, Err(Error::Duplicate { id: named, .. }) if named == id));
    let error = outbox
        .publish_all(&mut tx, [paid(7), paid(7).expected_sequence(1), paid(8)])
        .await;
    let expected = "the order is at sequence 2, not 1; read it again and decide anew";
    assert!(matches!(&error, Err(Error::Conflict { aggregate_id, .. }) if aggregate_id == "7"));
    assert_eq!(error.unwrap_err().to_string(), expected);
    let error = outbox
        .publish_all(&mut tx, [paid(7), Draft::new(&note(""))])
        .await;
    assert!(matches!(error, Err(Error::InvalidEvent(_))));

    outbox
        .publish_all(&mut tx, &[Shipped { order: 7 }, Shipped { order: 8 }])
        .await
        .unwrap();
    tx.commit().await.unwrap();
    assert_eq!(
        numbered(&db).await,
        ["7:1 Placed {}", "7:2 Shipped {placed:1}", "8:1 Shipped {}"]
    );
}

async fn an_unsequenced_event_has_no_number_and_no_counter<DB: Backend>() {
    let (db, outbox) = start::<DB>().await;
    let mut tx = db.begin().await;
    let published = outbox.publish(&mut tx, &Viewed { order: 7 }).await.unwrap();
    tx.commit().await.unwrap();
    assert_eq!(published.sequence, None);
    assert_eq!(numbered(&db).await, ["7:- Viewed -"]);
    assert_eq!(db.count("order_outbox_counters").await, 0);
}

async fn options_are_stored<DB: Backend>() {
    let (db, outbox) = start::<DB>().await;
    let draft = || {
        let draft = Draft::new(&Placed { order: 7 })
            .actor("o'brien")
            .trace("00-ab-cd-01", Some("k=v"));
        draft.header("region", "eu").field("tenantId", 12)
    };
    let mut tx = db.begin().await;
    let mut published = vec![outbox.publish(&mut tx, draft()).await.unwrap()];
    published.extend(
        outbox
            .publish_all(&mut tx, [draft(), draft()])
            .await
            .unwrap(),
    );
    tx.commit().await.unwrap();
    for published in published {
        let event = outbox
            .admin()
            .find(&published.id.to_string())
            .await
            .unwrap()
            .unwrap();
        assert_eq!(event.actor_id.as_deref(), Some("o'brien"));
        assert_eq!(event.traceparent.as_deref(), Some("00-ab-cd-01"));
        assert_eq!(event.headers.as_deref(), Some(r#"{"region":"eu"}"#));
        assert_eq!(event.extra.as_deref(), Some(r#"{"tenantId":12}"#));
        assert!((Utc::now() - event.created_at).num_minutes().abs() < 10);
    }
}

async fn a_nul_in_a_payload_string_is_kept<DB: Backend>() {
    let (db, outbox) = start::<DB>().await;
    let event = Note {
        text: "a\0b".to_owned(),
        ..note("k")
    };
    let mut tx = db.begin().await;
    outbox.publish(&mut tx, &event).await.unwrap();
    tx.commit().await.unwrap();
    let stored = db.texts("SELECT payload FROM order_outbox").await;
    assert_eq!(stored, [serde_json::to_string(&event).unwrap()]);
}

async fn bad_events_are_refused_by_name_and_the_transaction_stays_usable<DB: Backend>() {
    let (db, outbox) = start::<DB>().await;
    let good = || Draft::new(&note("k"));
    let deep = (0..101).fold(json!(1), |inner, _| json!([inner]));
    let cases = [
        (Draft::new(&note("")), "the partition key is empty"),
        (Draft::new(&note("a\0")), "the partition key holds a NUL"),
        (
            Draft::new(&note(&"k".repeat(1025))),
            "over the limit of 1024",
        ),
        (
            Draft::new(&Note {
                weight: f64::NAN,
                ..note("k")
            }),
            "`payload.weight`",
        ),
        (
            Draft::new(&Note {
                limit: Some(f64::INFINITY),
                ..note("k")
            }),
            "`payload.limit`",
        ),
        (
            Draft::new(&Note {
                pairs: [((1, 2), 3)].into(),
                ..note("k")
            }),
            "key must be a string",
        ),
        (
            Draft::new(&Note {
                text: "x".repeat(900_000),
                ..note("k")
            }),
            "over the limit of 900000",
        ),
        (
            good().header("h", "x".repeat(900_000)),
            "over the limit of 900000",
        ),
        (good().header("h", "a\0"), "header \"h\" holds a NUL"),
        (good().header("h\0", "a"), "holds a NUL"),
        (
            good().header("eventId", "a"),
            "header \"eventId\" is reserved",
        ),
        (good().header("ce_type", "a"), "is reserved"),
        (
            good().field("sequence", 1),
            "field \"sequence\" belongs to the envelope",
        ),
        (good().field("deep", deep), "nests more than 100 levels"),
        (good().actor("\0"), "the actor holds a NUL"),
        (good().trace("\0", None), "the traceparent holds a NUL"),
        (
            good().occurred_at(DateTime::<Utc>::MIN_UTC),
            "is out of range",
        ),
        (
            Draft::new(&Viewed { order: 1 }).expected_sequence(0),
            "it is unsequenced",
        ),
    ];
    let mut tx = db.begin().await;
    for (draft, cause) in cases {
        let error = outbox.publish(&mut tx, draft).await.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert!(
            matches!(error, Error::InvalidEvent(_) | Error::Encode(_)),
            "{error}"
        );
    }
    let strict = outbox.clone().max_event_bytes(10);
    assert!(strict.publish(&mut tx, good()).await.is_err());
    assert_eq!(
        outbox.publish(&mut tx, good()).await.unwrap().sequence,
        Some(1)
    );
    tx.commit().await.unwrap();
    assert_eq!(db.count("order_outbox").await, 1);
}

async fn a_counter_jumped_ahead_keeps_previous_true<DB: Backend>() {
    let (db, outbox) = start::<DB>().await;
    let mut tx = db.begin().await;
    outbox.publish(&mut tx, &Placed { order: 7 }).await.unwrap();
    DB::run(
        &mut tx,
        "UPDATE order_outbox_counters SET sequence = sequence + 1000",
    )
    .await
    .unwrap();
    outbox.publish(&mut tx, &Paid { order: 7 }).await.unwrap();
    tx.commit().await.unwrap();
    assert_eq!(
        numbered(&db).await,
        ["7:1 Placed {}", "7:1002 Paid {placed:1}"]
    );
}
