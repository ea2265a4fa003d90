//! The relay's cursor: its holes, its checkpoints, and the view that is made of them.

use std::time::Duration;

use outbox_runtime::Retention;
use outbox_runtime::admin::{EventState, Filter};
use outbox_tests::{Backend, Broker, Server, eventually, on_each_database, on_each_server};

use crate::relay::rig::{Rig, drain, noted};

on_each_database!(
    a_lost_checkpoint_only_repeats_events,
    the_view_has_each_row_once_with_its_time,
    a_row_that_nobody_counted_is_sent_by_a_new_leader_and_spared_by_a_purge,
    a_purge_spares_rows_that_are_held_or_replayed,
);

on_each_server!(
    a_hole_outlasts_leaders_and_purges_and_closes_when_its_writer_has_ended,
    a_backlog_with_a_hole_and_a_shutdown_is_sent_once,
);

const PENDING: &str = "order_outbox_events WHERE published_at IS NULL";

async fn purge<DB: Backend>(rig: &Rig<DB>) -> u64 {
    // SQLite's clock counts milliseconds.
    let recorded = chrono::Utc::now() + Duration::from_millis(2);
    eventually("the clock to move", async || chrono::Utc::now() > recorded).await;
    rig.outbox
        .admin()
        .purge(Duration::ZERO)
        .await
        .unwrap()
        .run(drop)
        .await
        .unwrap()
}

async fn a_hole_outlasts_leaders_and_purges_and_closes_when_its_writer_has_ended<DB: Server>() {
    let rig = Rig::<DB>::on(Broker::main(), 1, &[]).await;
    let (mut commits, mut rolls_back) = (rig.db.begin().await, rig.db.begin().await);
    rig.write("b").await;
    rig.stage(&mut commits, &rig.topic, vec![noted("a", "")])
        .await;
    rig.stage(&mut rolls_back, &rig.topic, vec![noted("x", "")])
        .await;
    for purged in [2, 1, 1] {
        rig.write("b").await;
        drain(rig.relay()).await;
        assert_eq!(purge(&rig).await, purged);
    }
    rolls_back.rollback().await.unwrap();
    commits.commit().await.unwrap();
    assert_eq!((purge(&rig).await, rig.db.count(PENDING).await), (0, 1));
    rig.write("a").await;
    assert_eq!(drain(rig.relay()).await, 2);
    assert_eq!(rig.sent().await, "b1 b2 b3 b4 a1 a2");

    // On PostgreSQL, the transactions of other tests count too.
    let _relay = rig.relay().spawn();
    eventually("the holes to close", async || {
        rig.write("c").await;
        rig.all_published().await;
        rig.db.count("order_outbox_cursor").await == 1
    })
    .await;
}

async fn a_backlog_with_a_hole_and_a_shutdown_is_sent_once<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    rig.write_many(2000, 7).await;
    let mut late = rig.db.begin().await;
    rig.stage(&mut late, &rig.topic, vec![noted("late", "")])
        .await;
    rig.write_many(2000, 7).await;
    let some_sent = eventually("a batch", async || rig.status().await.pending < 3500);
    let first = rig.relay().batch_size(100).run(some_sent).await.unwrap();
    assert_eq!(rig.db.count(PENDING).await as u64 + first.published, 4000);

    drain(rig.relay().batch_size(100)).await;
    late.commit().await.unwrap();
    drain(rig.relay()).await;
    assert_eq!(
        (rig.assert_in_order(4001).await, rig.db.count(PENDING).await),
        (0, 0)
    );
}

async fn a_lost_checkpoint_only_repeats_events<DB: Backend>() {
    let rig = Rig::<DB>::on(Broker::main(), 1, &[]).await;
    rig.write("a").await;
    drain(rig.relay()).await;
    rig.write("a").await;
    drain(rig.relay()).await;
    rig.db.execute("DELETE FROM order_outbox_checkpoints WHERE last_position = 2; UPDATE order_outbox_cursor SET first_position = 2 WHERE last_position > 2").await;
    rig.write("a").await;
    drain(rig.relay()).await;
    assert_eq!(rig.sent().await, "a1 a2 a2 a3");
}

async fn the_view_has_each_row_once_with_its_time<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    rig.write("sent replayed again").await;
    rig.write_to("not a topic", vec![noted("blocked", "")])
        .await;
    rig.write_many(1500, 7).await;
    drain(rig.relay()).await;
    rig.run("replay --aggregate order again --yes")
        .await
        .exits(0);
    drain(rig.relay()).await;
    rig.run("replay --aggregate order replayed --yes")
        .await
        .exits(0);
    rig.write("new").await;

    let names = async |rows: &str| {
        rig.db
            .texts(&format!(
                "SELECT aggregate_id FROM {rows} ORDER BY position"
            ))
            .await
    };
    assert_eq!(names(PENDING).await, ["replayed", "blocked", "new"]);
    assert_eq!(rig.db.count("order_outbox_events").await, 1505);
    let later = "order_outbox_events WHERE published_at > (SELECT max(published_at) FROM order_outbox_events WHERE aggregate_id <> 'again')";
    assert_eq!(names(later).await, ["again"]);
    for (state, count) in [
        (EventState::Pending, 2),
        (EventState::Blocked, 1),
        (EventState::Published, 1502),
    ] {
        assert_eq!(
            rig.outbox
                .admin()
                .list(&Filter::default().state(state).limit(9999))
                .await
                .unwrap()
                .len(),
            count
        );
    }
}

async fn a_row_that_nobody_counted_is_sent_by_a_new_leader_and_spared_by_a_purge<DB: Backend>() {
    let rig = Rig::<DB>::on(Broker::main(), 1, &[]).await;
    rig.write("gone a gone b gone c").await;
    rig.db
        .execute("DELETE FROM order_outbox WHERE aggregate_id = 'gone'")
        .await;
    drain(rig.relay()).await;
    // As if it had been drawn in a hole that is closed.
    let land = async |key: &str, position: i64| {
        rig.write(key).await;
        rig.db
            .execute(&format!(
                "DELETE FROM order_outbox_cursor WHERE last_position < 7;
                 UPDATE order_outbox SET position = {position}, created_at = '2020-01-01 00:00:00' WHERE aggregate_id = '{key}'"
            ))
            .await;
    };
    for (key, position) in [("below", 1), ("within", 3)] {
        land(key, position).await;
        drain(rig.relay()).await;
        assert!(rig.sent().await.contains(key), "{key}");
    }

    rig.write("d gone e").await;
    let position = rig
        .db
        .texts("SELECT position || '' FROM order_outbox WHERE aggregate_id = 'gone'")
        .await[0]
        .parse()
        .unwrap();
    rig.db
        .execute("DELETE FROM order_outbox WHERE aggregate_id = 'gone'")
        .await;
    drain(rig.relay()).await;
    rig.db
        .execute("DELETE FROM order_outbox_cursor WHERE last_position < 99")
        .await;
    land("unpurged", position).await;
    purge(&rig).await;
    assert_eq!(
        rig.db
            .count("order_outbox WHERE aggregate_id = 'unpurged'")
            .await,
        1
    );
    drain(rig.relay()).await;
    assert!(rig.sent().await.contains("unpurged"));
}

async fn a_purge_spares_rows_that_are_held_or_replayed<DB: Backend>() {
    let rig = Rig::<DB>::on(Broker::main(), 1, &[]).await;
    rig.write("a replayed").await;
    rig.write_to("not a topic", vec![noted("held", "")]).await;
    rig.write("held b").await;
    drain(rig.relay()).await;
    rig.run("replay --aggregate order replayed --yes")
        .await
        .exits(0);
    assert_eq!((purge(&rig).await, rig.db.count(PENDING).await), (2, 3));

    rig.db
        .execute(&format!("UPDATE order_outbox SET topic = '{}'", rig.topic))
        .await;
    assert_eq!(drain(rig.relay().retention(Retention::Forever)).await, 3);
    assert_eq!(rig.sent().await, "a1 replayed1 b1 replayed1 held1 held2");
    assert_eq!(purge(&rig).await, 3);
    assert_eq!(
        rig.db.count("order_outbox_exceptions").await
            + rig.db.count("order_outbox_checkpoints").await,
        0
    );
}
