//! No writer waits for a refusal or for the relay, and the relay waits for no writer.

use std::time::Duration;

use outbox_runtime::{OutboxEvent, Retention};
use outbox_tests::{Broker, eventually};
use uuid::Uuid;

use crate::mysql::rig::{Db, Placed, drain, number, placed, publish_unhindered, sql};

on_both_servers!(
    a_refused_event_keeps_no_other_writer_waiting,
    the_relay_marks_deletes_and_purges_around_an_open_writer,
    a_late_commit_goes_before_its_successor_however_many_gaps_follow,
    an_insert_that_has_taken_no_gate_fails,
    a_row_whose_lock_on_a_gate_was_lost_in_a_crash_keeps_its_hole,
    every_second_position_may_be_missing,
);

async fn a_refused_event_keeps_no_other_writer_waiting(db: Db) {
    let (outbox, id) = (db.outbox("order").await, Uuid::now_v7());
    publish_unhindered(&db, &outbox, placed("first").id(id)).await;
    let duplicate = || placed("refused").id(id);
    let conflict = || placed("refused").id(Uuid::now_v7()).expected_sequence(9);
    for refused in [
        vec![duplicate()],
        vec![conflict()],
        vec![placed("a"), placed("b"), duplicate()],
        vec![placed("a"), placed("b"), conflict()],
    ] {
        let mut open = db.begin().await;
        outbox.publish_all(&mut open, refused).await.unwrap_err();
        for order in ["first".to_owned(), Uuid::new_v4().to_string()] {
            publish_unhindered(&db, &outbox, placed(&order)).await;
        }
        open.commit().await.unwrap();
    }
    assert_eq!(db.count("order_outbox").await, 9);
}

async fn the_relay_marks_deletes_and_purges_around_an_open_writer(db: Db) {
    let (outbox, broker) = (db.outbox("order").await, Broker::private());
    let _topics = broker.reserve(&[Placed::TOPIC.as_str()], 1).await;
    publish_unhindered(&db, &outbox, placed("before")).await;
    let mut open = db.begin().await;
    outbox.publish(&mut open, placed("open")).await.unwrap();
    publish_unhindered(&db, &outbox, placed("after")).await;

    let relay = |retention| outbox.relay(broker.kafka()).retention(retention);
    assert_eq!(drain(relay(Retention::Forever)).await, 2);
    let purge = outbox.admin().purge(Duration::ZERO).await.unwrap();
    assert_eq!(purge.run(drop).await.unwrap(), 2);
    publish_unhindered(&db, &outbox, placed("after")).await;
    assert_eq!(drain(relay(Retention::DeleteOnAck)).await, 1);
    assert_eq!(db.count("order_outbox").await, 0);

    open.commit().await.unwrap();
    assert_eq!(drain(relay(Retention::DeleteOnAck)).await, 1);
}

async fn a_late_commit_goes_before_its_successor_however_many_gaps_follow(db: Db) {
    let (outbox, broker) = (db.outbox("order").await, Broker::private());
    let topic = Placed::TOPIC.as_str();
    let _topics = broker.reserve(&[topic], 1).await;
    let relay = outbox.relay(broker.kafka()).spawn();
    let mut late = db.begin().await;
    outbox.publish(&mut late, placed("late")).await.unwrap();
    let mut tx = db.begin().await;
    for _ in 0..200 {
        let gap = placed("other").expected_sequence(999);
        outbox.publish(&mut tx, gap).await.unwrap_err();
        outbox.publish(&mut tx, placed("other")).await.unwrap();
    }
    tx.commit().await.unwrap();
    let pending = "order_outbox_events WHERE published_at IS NULL";
    eventually("the others to be sent", async || {
        db.count(pending).await == 0
    })
    .await;

    late.commit().await.unwrap();
    publish_unhindered(&db, &outbox, placed("late")).await;
    let records = broker.wait_for(topic, 202).await;
    let last = records[200..]
        .iter()
        .map(|each| each.json()["sequence"].clone());
    assert_eq!(Vec::from_iter(last), [1, 2]);
    relay.shutdown().await.unwrap();
}

const INSERT: &str = "INSERT INTO order_outbox SET id = x'00000000000000000000000000000007', topic = 'mysql.order.placed',
    aggregate_type = 'order', aggregate_id = 'direct', partition_key = 'direct', event_type = 'Placed', event_version = 1, payload = '1',
    created_at = UTC_TIMESTAMP(6), occurred_at = UTC_TIMESTAMP(6)";

async fn an_insert_that_has_taken_no_gate_fails(db: Db) {
    db.outbox("order").await;
    assert_eq!(
        number(&sql(&mut *db.begin().await, INSERT).await.unwrap_err()),
        1364
    );
}

/// A prepared XA transaction is left so.
async fn a_row_whose_lock_on_a_gate_was_lost_in_a_crash_keeps_its_hole(db: Db) {
    let (outbox, broker) = (db.outbox("order").await, Broker::private());
    let _topics = broker.reserve(&[Placed::TOPIC.as_str()], 1).await;
    let mut prepared = db.begin().await;
    sql(&mut prepared, &format!("{INSERT}, gate = 0"))
        .await
        .unwrap();
    publish_unhindered(&db, &outbox, placed("after")).await;
    assert_eq!(drain(outbox.relay(broker.kafka())).await, 1);
    prepared.commit().await.unwrap();
    assert_eq!(
        db.count("order_outbox_events WHERE published_at IS NULL")
            .await,
        1
    );
}

/// Behind an open writer they are more holes than one statement takes.
async fn every_second_position_may_be_missing(db: Db) {
    let (outbox, broker) = (db.outbox("order").await, Broker::private());
    let _topics = broker.reserve(&[Placed::TOPIC.as_str()], 1).await;
    let (mut open, mut tx) = (db.begin().await, db.begin().await);
    outbox.publish(&mut open, placed("late")).await.unwrap();
    sql(&mut tx, "SET auto_increment_increment = 2")
        .await
        .unwrap();
    outbox
        .publish_all(&mut tx, (0..5500).map(|_| placed("other")))
        .await
        .unwrap();
    tx.commit().await.unwrap();
    assert_eq!(drain(outbox.relay(broker.kafka())).await, 5500);
    assert!(db.count("order_outbox_cursor").await > 5000);

    open.commit().await.unwrap();
    publish_unhindered(&db, &outbox, placed("late")).await;
    assert_eq!(drain(outbox.relay(broker.kafka())).await, 2);
    assert_eq!(db.count("order_outbox_cursor").await, 1);
}
