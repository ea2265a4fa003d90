//! Positions are not always unique, and do not always rise.

use outbox_tests::{Backend, Broker, Proxy, eventually, on_each_database};
use sqlx::Postgres;

use crate::relay::rig::{Rig, drain, noted};

on_each_database!(positions_that_restart_under_a_running_relay_keep_their_order);

const RESTART: &str = "ALTER SEQUENCE order_outbox_position RESTART";

#[tokio::test]
async fn publish_refuses_a_position_below_unsent_events_and_its_remedy_works() {
    let rig = Rig::<Postgres>::new().await;
    rig.write_many(3000, 7).await;
    rig.db.execute(RESTART).await;
    assert!(
        rig.run("doctor")
            .await
            .exits(1)
            .stdout
            .contains("restarted below events")
    );
    let in_sql = sqlx::query("SELECT order_outbox_publish('a.b.c', 'order', '7', 'T', '1')")
        .execute(&rig.db.pool)
        .await;
    assert!(in_sql.unwrap_err().to_string().contains("restarted"));
    let error = rig
        .outbox
        .publish(&mut rig.db.begin().await, noted("k1", ""))
        .await
        .unwrap_err();
    assert!(!error.is_retryable());
    let remedy = error.to_string();
    let remedy = remedy
        .split_once("run: ")
        .unwrap()
        .1
        .split(" at line")
        .next()
        .unwrap();
    rig.db.execute(remedy).await;
    rig.write_many(300, 7).await;
    drain(rig.relay()).await;
    rig.assert_in_order(3300).await;
}

#[tokio::test]
async fn a_row_that_shares_a_position_with_one_in_flight_is_not_marked_with_it() {
    let rig = Rig::<Postgres>::on(Broker::private(), 1, &[]).await;
    // The trigger would refuse the repeated position.
    rig.db
        .execute("DROP TRIGGER check_position ON order_outbox")
        .await;
    assert!(
        rig.run("doctor")
            .await
            .exits(1)
            .stdout
            .contains("check_position")
    );
    rig.write("a b c").await;
    let proxy = Proxy::kafka(&rig.broker).await;
    proxy.cut();
    let relay = rig.relay_through(&proxy.address).spawn();
    eventually("the rows to be read", async || {
        relay
            .health()
            .problem()
            .is_some_and(|problem| problem.contains("Kafka"))
    })
    .await;
    rig.db.execute(RESTART).await;
    rig.write("d e f g").await;
    proxy.restore();
    rig.all_published().await;
    rig.assert_in_order(7).await;
}

async fn positions_that_restart_under_a_running_relay_keep_their_order<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let _relay = rig
        .relay()
        .retention(outbox_runtime::Retention::DeleteOnAck)
        .spawn();
    rig.write_many(500, 7).await;
    rig.all_published().await;
    let restart = match DB::NAME {
        "SQLite" => "UPDATE sqlite_sequence SET seq = 0",
        "MySQL" => "TRUNCATE order_outbox",
        _ => RESTART,
    };
    rig.db.execute(restart).await;
    for _ in 0..8 {
        rig.write_many(100, 7).await;
    }
    rig.all_published().await;
    rig.assert_in_order(1300).await;
}
