//! Positions that go back.

use outbox_runtime::{Error, Retention};
use outbox_tests::{Backend, Broker, on_each_database};
use sqlx::{MySql, Postgres, Sqlite};

use crate::relay::rig::{Rig, drain, noted};

on_each_database!(positions_that_restart_under_a_running_relay_keep_their_order);

const RESTART: &str = "ALTER SEQUENCE order_outbox_position RESTART";
const NEXT_IS_2: &str = "SELECT setval('order_outbox_position', 1)";

/// Every way of publishing fails with the remedy, once `change` has been made.
async fn expect_refusals(rig: &Rig<Postgres>, change: &str, key: &str) {
    let (event, mut remedy) = (|| noted(key, ""), String::new());
    for drafts in [
        vec![event()],
        vec![event().id(uuid::Uuid::now_v7())],
        vec![event(), event()],
    ] {
        rig.db.execute(change).await;
        let error = rig
            .outbox
            .publish_all(&mut rig.db.begin().await, drafts)
            .await
            .unwrap_err();
        assert!(!error.is_retryable());
        let Error::Database(sqlx::Error::Database(error)) = error else {
            panic!("{error}")
        };
        assert_eq!(error.code().as_deref(), Some("OB500"), "{error}");
        remedy = error.message().split_once("run: ").unwrap().1.to_owned();
    }
    rig.db.execute(change).await;
    let in_sql = sqlx::query("SELECT order_outbox_publish('a.b.c', 'order', $1, 'T', '1')")
        .bind(key)
        .execute(&rig.db.pool)
        .await;
    assert!(in_sql.unwrap_err().to_string().contains("restarted"));
    assert!(
        rig.run("status")
            .await
            .exits(1)
            .stdout
            .contains("restarted below events")
    );
    rig.db.execute(&remedy).await;
}

#[tokio::test]
async fn a_position_that_is_taken_is_refused_and_is_no_duplicate() {
    let rig = Rig::<Postgres>::new().await;
    rig.write_many(300, 7).await;
    expect_refusals(&rig, RESTART, "new").await;
    rig.write_many(300, 7).await;
    drain(rig.relay()).await;
    rig.assert_in_order(600).await;
}

#[tokio::test]
async fn a_free_position_below_the_aggregates_last_is_refused() {
    let rig = Rig::<Postgres>::on(Broker::main(), 1, &[]).await;
    rig.db
        .execute("SELECT setval('order_outbox_position', 100)")
        .await;
    rig.write_to(&rig.topic, vec![noted("single", "")]).await;
    rig.write("batch batch").await;
    for key in ["single", "batch"] {
        expect_refusals(&rig, NEXT_IS_2, key).await;
        rig.write(key).await;
    }
    drain(rig.relay()).await;
    assert_eq!(rig.sent().await, "single1 batch1 batch2 single2 batch3");
}

#[tokio::test]
async fn a_free_position_below_the_cursor_is_refused_and_so_is_any_after_a_logical_move() {
    let rig = Rig::<Postgres>::new().await;
    let moved = format!("{RESTART}; ALTER SEQUENCE order_outbox_floor RESTART");
    for change in [NEXT_IS_2, &moved] {
        rig.write_many(20, 2).await;
        drain(rig.relay().retention(Retention::DeleteOnAck)).await;
        expect_refusals(&rig, change, "new").await;
    }
    rig.write("new").await;
    drain(rig.relay()).await;
    rig.assert_in_order(41).await;
}

async fn positions_that_restart_under_a_running_relay_keep_their_order<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let _relay = rig.relay().retention(Retention::DeleteOnAck).spawn();
    rig.write_many(500, 7).await;
    rig.all_published().await;
    rig.db
        .execute(match DB::NAME {
            "SQLite" => "UPDATE sqlite_sequence SET seq = 0",
            "MySQL" => "TRUNCATE order_outbox",
            _ => "ALTER SEQUENCE order_outbox_position RESTART; SELECT order_outbox_reposition()",
        })
        .await;
    for _ in 0..8 {
        rig.write_many(100, 7).await;
    }
    rig.broker.wait_for(&rig.topic, 1300).await;
    rig.all_published().await;
    rig.assert_in_order(1300).await;
}

/// The new rows are as many as the old, so no count tells them apart.
async fn refill<DB: Backend>(empty: &str) {
    let rig = Rig::<DB>::new().await;
    for events in [100, 100, 150, 30] {
        rig.write_many(events, 7).await;
        assert_eq!(drain(rig.relay()).await, events as u64);
        rig.db.execute(empty).await;
    }
    assert_eq!(rig.assert_in_order(380).await, 0);
}

#[tokio::test]
async fn a_table_that_is_emptied_and_filled_again_while_no_relay_runs_loses_nothing() {
    tokio::join!(
        refill::<MySql>("TRUNCATE order_outbox"),
        refill::<Sqlite>("DELETE FROM order_outbox; DELETE FROM sqlite_sequence")
    );
}
