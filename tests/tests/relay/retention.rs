use std::time::Duration;

use outbox_runtime::Retention;
use outbox_tests::{Backend, eventually, on_each_database};

use crate::relay::rig::{Rig, drain, noted};

on_each_database!(
    rows_past_fourteen_days_go_and_pending_rows_and_counters_stay,
    a_period_can_be_set_or_rows_kept_for_ever,
    rows_can_be_deleted_on_acknowledgement,
    nothing_deletes_from_an_outbox_that_keeps_its_history,
);

/// Of every row so far, and of the time at which those were sent that have been.
async fn age<DB: Backend>(rig: &Rig<DB>, days: i64) {
    let then = DB::time_literal(chrono::Utc::now() - chrono::TimeDelta::days(days));
    for (table, time) in [
        ("", "created_at"),
        ("_checkpoints", "sent_at"),
        ("_exceptions", "sent_at"),
    ] {
        rig.db
            .execute(&format!(
                "UPDATE order_outbox{table} SET {time} = {then} WHERE {time} > {then}"
            ))
            .await;
    }
}

async fn rows_past_fourteen_days_go_and_pending_rows_and_counters_stay<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    rig.write_many(2500, 2).await;
    rig.write_to("not a topic", vec![noted("stuck", "")]).await;
    drain(rig.relay()).await;
    age(&rig, 15).await;
    rig.write("recent").await;
    drain(
        rig.relay()
            .retention(Retention::For(Duration::from_hours(16 * 24))),
    )
    .await;
    rig.db
        .execute("UPDATE order_outbox_relay SET keep_seconds = NULL")
        .await;
    age(&rig, 13).await;

    let _relay = rig.relay().spawn();
    eventually("the clean-up", async || {
        rig.db.count("order_outbox").await <= 2
    })
    .await;
    let left = rig
        .db
        .texts("SELECT aggregate_id FROM order_outbox ORDER BY position")
        .await;
    assert_eq!(left, ["stuck", "recent"]);
    rig.write("k0").await;
    assert_eq!(rig.db.count("order_outbox WHERE sequence = 1251").await, 1);
}

async fn a_period_can_be_set_or_rows_kept_for_ever<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    rig.write("a").await;
    drain(rig.relay()).await;
    age(&rig, 400).await;
    rig.write("a").await;
    rig.run("relay --until-empty --retention forever")
        .await
        .exits(0);
    drain(rig.relay().retention(Retention::For(Duration::MAX))).await;
    // One that is told nothing keeps to what the last was told.
    rig.write("a").await;
    drain(rig.relay()).await;
    assert_eq!(rig.db.count("order_outbox").await, 3);
    let _relay = rig.command("relay --retention 100ms").spawn().unwrap();
    eventually("the clean-up", async || {
        rig.db.count("order_outbox").await == 0
    })
    .await;
}

async fn rows_can_be_deleted_on_acknowledgement<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    for _ in 0..2 {
        rig.write_many(300, 3).await;
        rig.run("relay --until-empty --retention none")
            .await
            .exits(0);
        assert_eq!(rig.db.count("order_outbox").await, 0);
    }
    assert_eq!(rig.assert_in_order(600).await, 0);
}

async fn nothing_deletes_from_an_outbox_that_keeps_its_history<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let earlier = rig.relay().retention(Retention::DeleteOnAck).spawn();
    eventually("a leader", async || earlier.health().is_leader()).await;
    rig.run("migrate --keep-history").await.exits(0);
    rig.write("a").await;
    eventually("the event", async || rig.status().await.pending == 0).await;
    earlier.shutdown().await.unwrap();

    age(&rig, 400).await;
    rig.write("a").await;
    for command in [
        "relay --until-empty --retention none",
        "purge --older-than 1s --yes",
    ] {
        assert!(
            rig.run(command)
                .await
                .exits(2)
                .stderr
                .contains("keeps its history")
        );
    }
    rig.run("relay --until-empty").await.exits(0);
    assert_eq!(
        rig.db
            .count("order_outbox_events WHERE published_at IS NOT NULL")
            .await,
        2
    );
}

#[tokio::test]
async fn autovacuum_is_set_to_keep_up() {
    let rig = Rig::<sqlx::Postgres>::new().await;
    let tuned = "pg_class WHERE relname IN ('order_outbox', 'order_outbox_counters')
        AND reloptions::text LIKE '%autovacuum_vacuum_scale_factor=0.0%'";
    assert_eq!(rig.db.count(tuned).await, 2);
}
