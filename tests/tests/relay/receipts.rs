//! During a backlog on PostgreSQL, receipts stand in for marks.

use outbox_runtime::admin::Filter;
use outbox_tests::eventually;
use sqlx::Postgres;

use crate::relay::rig::{Rig, drain, noted};

const EVENTS: usize = 4000;
const UNMARKED: &str = "order_outbox WHERE published_at IS NULL";

/// As a relay leaves it that crashes in a backlog. Also gives how many rows have a receipt.
async fn with_receipts() -> (Rig<Postgres>, usize) {
    let rig = Rig::<Postgres>::new().await;
    rig.write_many(EVENTS, 7).await;
    rig.db
        .execute(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not yet'; END $$;
             CREATE TRIGGER refuse BEFORE DELETE ON order_outbox_receipts EXECUTE FUNCTION refuse()",
        )
        .await;
    let relay = rig.relay().batch_size(200).spawn();
    eventually("the relay to fail at settling", async || {
        let problem = relay.health().problem();
        problem.is_some_and(|problem| problem.contains("not yet"))
    })
    .await;
    relay.shutdown().await.unwrap();
    rig.db.execute("DROP FUNCTION refuse CASCADE").await;
    let covered = rig.db.count("order_outbox_receipts, unnest(ids)").await;
    assert!(covered >= 100);
    (rig, covered)
}

#[tokio::test]
async fn rows_with_a_receipt_count_as_sent_and_the_next_leader_marks_them() {
    let (rig, covered) = with_receipts().await;
    let unsent = (rig.db.count(UNMARKED).await - covered) as u64;
    let status = rig.status().await;
    assert_eq!(status.pending, unsent);
    assert_eq!(status.oldest_pending.is_some(), unsent > 0);
    rig.db
        .execute(
            "CREATE TABLE sent AS SELECT unnest(ids) AS id, sent_at FROM order_outbox_receipts",
        )
        .await;

    assert_eq!(drain(rig.relay()).await, unsent);
    rig.assert_in_order(EVENTS).await;
    let as_sent = "order_outbox JOIN sent USING (id) WHERE published_at = sent_at";
    assert_eq!(rig.db.count(as_sent).await, covered);
    assert_eq!(rig.db.count(UNMARKED).await, 0);
    assert_eq!(rig.db.count("order_outbox_receipts").await, 0);
}

#[tokio::test]
async fn receipts_are_void_once_a_relay_that_ignores_them_has_led() {
    let (rig, _) = with_receipts().await;
    rig.db
        .execute("UPDATE order_outbox_relay SET term = term + 1")
        .await;
    let unmarked = rig.db.count(UNMARKED).await as u64;
    assert_eq!(rig.status().await.pending, unmarked);
    assert_eq!(drain(rig.relay()).await, unmarked);
    assert_eq!(rig.db.count("order_outbox_receipts").await, 0);
}

#[tokio::test]
async fn a_replay_includes_the_rows_that_have_only_a_receipt() {
    let (rig, covered) = with_receipts().await;
    let sent = EVENTS - rig.db.count(UNMARKED).await + covered;
    let replay = rig.outbox.admin().replay(&Filter::default()).await.unwrap();
    assert_eq!(replay.run(drop).await.unwrap(), sent as u64);
    assert_eq!(drain(rig.relay()).await, EVENTS as u64);
}

#[tokio::test]
async fn a_receipt_spares_a_row_between_its_positions_that_it_does_not_name() {
    let rig = Rig::<Postgres>::new().await;
    rig.write("a b c").await;
    rig.db
        .execute(
            "INSERT INTO order_outbox_receipts (term, first_position, last_position, ids)
             SELECT 0, 1, 3, array_agg(id) FROM order_outbox WHERE position <> 2",
        )
        .await;
    drain(rig.relay()).await;
    assert_eq!(rig.sent().await, "b1");
}

#[tokio::test]
async fn a_backlog_with_a_hole_and_a_shutdown_is_sent_once_and_all_marked() {
    let rig = Rig::<Postgres>::new().await;
    rig.write_many(EVENTS, 7).await;
    let mut late = rig.db.begin().await;
    rig.stage(&mut late, &rig.topic, vec![noted("late", "")])
        .await;
    rig.write_many(EVENTS, 7).await;
    let some_sent = eventually("a batch", async || rig.status().await.pending < 7500);
    let first = rig.relay().batch_size(200).run(some_sent).await.unwrap();
    assert_eq!(rig.db.count(UNMARKED).await as u64 + first.published, 8000);

    drain(rig.relay().batch_size(200)).await;
    late.commit().await.unwrap();
    drain(rig.relay()).await;
    assert_eq!(rig.assert_in_order(2 * EVENTS + 1).await, 0);
    assert_eq!(rig.db.count(UNMARKED).await, 0);
}
