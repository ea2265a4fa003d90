//! A key is a part of the payload, so it too stays out of the log of a writer, a relay and an operator.

use std::time::Duration;

use outbox_runtime::admin::Filter;
use outbox_tests::{Backend, Log, assert_unseen, on_each_database, recorder};

use crate::relay::erasing::Notes;
use crate::relay::rig::{drain, noise, noted};
use crate::relay::scheduling::{own_rig, schedule};

on_each_database!(a_marked_key_is_written_sent_blocked_and_erased_unseen);

const MARK: &str = "ada@example.org";

async fn a_marked_key_is_written_sent_blocked_and_erased_unseen<DB: Backend>() {
    let (log, metrics, rig) = (Log::start(), recorder(), own_rig::<DB>().await);
    let outbox = rig.outbox.clone().keep_history();
    outbox.migrate().await.unwrap();
    let (admin, event) = (outbox.admin(), || noted(MARK, MARK));

    let mut tx = rig.db.begin().await;
    outbox.publish(&mut tx, event()).await.unwrap();
    let batch = outbox.publish_all(&mut tx, [event(), event()]);
    batch.await.unwrap();
    outbox.commit(tx).await.unwrap();
    schedule(&rig, MARK, Duration::from_secs(3600), event()).await;
    let mut tx = rig.db.begin().await;
    assert!(outbox.cancel(&mut tx, MARK).await.unwrap());
    outbox.commit(tx).await.unwrap();
    schedule(&rig, MARK, Duration::ZERO, event()).await;
    drain(rig.relay()).await;
    let mut connection = rig.db.pool.acquire().await.unwrap();
    outbox.load::<Notes>(&mut connection, MARK).await.unwrap();
    drop(connection);

    let filter = Filter::default().aggregate("order", MARK);
    assert_eq!(admin.list(&filter).await.unwrap().len(), 4);
    assert_eq!(admin.search(MARK, None, 10).await.unwrap().len(), 4);
    let replay = admin.replay(&filter).await.unwrap();
    assert_eq!(replay.run(|_| {}).await.unwrap(), 4);
    drain(rig.relay()).await;

    let small = [("max.message.bytes", "2000")];
    let small = rig.broker.topic(1, &small).await;
    rig.write_to(&small, vec![noted(MARK, &noise(5000)), event()])
        .await;
    drain(rig.relay()).await;
    assert_eq!(rig.blocked_with(2).await.aggregate_id, MARK);
    let erase = admin.erase("order", MARK).await.unwrap();
    assert_eq!(erase.run().await.unwrap().events, 6);
    drain(rig.relay()).await;
    rig.all_published().await;

    let seen = log.text() + &metrics.render();
    assert!(seen.contains("an aggregate is blocked"));
    // SQLite logs from a thread of its own, and has every value bound.
    assert!(seen.contains("sqlx::query") || DB::NAME == "SQLite");
    assert_unseen(MARK, &seen);
}
