use futures_util::future::join_all;
use outbox_runtime::{Draft, Error, Outbox};
use outbox_tests::{
    Backend, Server, TestDb, eventually, on_each_database, on_each_server, within_deadline,
};
use sqlx::pool::PoolOptions;
use sqlx::{Pool, Postgres};
use uuid::Uuid;

use crate::writer::events::{Paid, Placed, Viewed, numbered};

on_each_database!(sixteen_first_events_of_one_aggregate_all_commit_and_are_numbered_1_to_16);

on_each_server!(
    the_transaction_that_commits_first_comes_first_whichever_began_first,
    writers_of_different_aggregates_share_no_lock,
    a_duplicate_that_commits_while_we_wait_for_it_uses_no_number,
    a_deadlock_says_to_retry,
    batches_in_opposite_order_do_not_deadlock,
);

async fn sixteen_first_events_of_one_aggregate_all_commit_and_are_numbered_1_to_16<DB: Backend>() {
    let db = TestDb::<DB>::new().await;
    let outbox = db.outbox("order").await;
    let pool = PoolOptions::<DB>::new().max_connections(16);
    let pool = pool
        .connect_with((*db.pool.connect_options()).clone())
        .await
        .unwrap();
    let transactions = join_all((0..16).map(|_| pool.begin())).await;
    join_all(transactions.into_iter().map(async |tx| {
        let mut tx = tx.unwrap();
        outbox.publish(&mut tx, &Placed { order: 7 }).await.unwrap();
        tx.commit().await.unwrap();
    }))
    .await;
    let numbers = db.texts("SELECT sequence || '' FROM order_outbox ORDER BY position");
    assert_eq!(
        numbers.await,
        (1..=16).map(|n| n.to_string()).collect::<Vec<_>>()
    );
}

async fn start<DB: Server>(connections: u32) -> (TestDb<DB>, Outbox<DB>, Pool<DB>) {
    let db = TestDb::<DB>::new().await;
    let pool = PoolOptions::<DB>::new()
        .max_connections(connections)
        .connect(&db.url)
        .await;
    let outbox = db.outbox("order").await;
    (db, outbox, pool.unwrap())
}

async fn someone_waits_for_a_lock<DB: Server>(db: &TestDb<DB>) {
    eventually("a writer to wait", async || {
        db.count(DB::WAITING_SESSIONS).await > 0
    })
    .await;
}

async fn the_transaction_that_commits_first_comes_first_whichever_began_first<DB: Server>() {
    let (db, outbox, _) = start::<DB>(1).await;
    db.execute("CREATE TABLE orders (id integer)").await;
    let mut a = db.begin().await;
    // A write gives it its place among the transactions, and a read its snapshot.
    let begin = "INSERT INTO orders VALUES (1); SELECT count(*) FROM order_outbox_counters";
    DB::run(&mut a, begin).await.unwrap();
    let mut b = db.begin().await;
    outbox.publish(&mut b, &Placed { order: 7 }).await.unwrap();
    b.commit().await.unwrap();
    outbox.publish(&mut a, &Paid { order: 7 }).await.unwrap();
    a.commit().await.unwrap();
    assert_eq!(
        numbered(&db).await,
        ["7:1 Placed {}", "7:2 Paid {placed:1}"]
    );
}

/// All stay open until the last has published, so any lock that two shared would never be granted.
async fn writers_of_different_aggregates_share_no_lock<DB: Server>() {
    let (db, outbox, pool) = start::<DB>(64).await;
    let mut open = Vec::new();
    for order in 0..64 {
        let mut tx = pool.begin().await.unwrap();
        let publish = async {
            outbox.publish(&mut tx, &Placed { order }).await.unwrap();
            outbox.publish(&mut tx, &Viewed { order: 0 }).await.unwrap();
        };
        within_deadline("a lock that another writer has", publish).await;
        open.push(tx);
    }
    for tx in open {
        tx.commit().await.unwrap();
    }
    assert_eq!(db.count("order_outbox").await, 128);
}

async fn a_duplicate_that_commits_while_we_wait_for_it_uses_no_number<DB: Server>() {
    let ((db, outbox, _), id) = (start::<DB>(1).await, Uuid::new_v4());
    let (mut a, mut b) = (db.begin().await, db.begin().await);
    outbox
        .publish(&mut a, Draft::new(&Placed { order: 1 }).id(id))
        .await
        .unwrap();
    let (outcome, ()) = tokio::join!(
        outbox.publish(&mut b, Draft::new(&Placed { order: 2 }).id(id)),
        async {
            someone_waits_for_a_lock(&db).await;
            a.commit().await.unwrap();
        }
    );
    assert!(matches!(outcome, Err(Error::Duplicate { .. })));
    outbox.publish(&mut b, &Paid { order: 2 }).await.unwrap();
    b.commit().await.unwrap();
    assert_eq!(numbered(&db).await, ["1:1 Placed {}", "2:1 Paid {}"]);
}

async fn a_deadlock_says_to_retry<DB: Server>() {
    let (db, outbox, _) = start::<DB>(1).await;
    let (mut a, mut b) = (db.begin().await, db.begin().await);
    outbox.publish(&mut a, &Placed { order: 1 }).await.unwrap();
    outbox.publish(&mut b, &Placed { order: 2 }).await.unwrap();
    let cross = async |mut tx, order| outbox.publish(&mut tx, &Paid { order }).await;
    let outcomes = within_deadline("the deadlock", join_all([cross(a, 2), cross(b, 1)])).await;
    let errors: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    assert!(
        matches!(&errors[..], [error] if error.is_retryable()),
        "{errors:?}"
    );
}

async fn batches_in_opposite_order_do_not_deadlock<DB: Server>() {
    let (db, outbox, pool) = start::<DB>(4).await;
    join_all((0..4).map(async |writer| {
        for _ in 0..10 {
            let mut events: Vec<_> = (0..50).map(|order| Placed { order }).collect();
            if writer % 2 == 0 {
                events.reverse();
            }
            let mut tx = pool.begin().await.unwrap();
            outbox.publish_all(&mut tx, &events).await.unwrap();
            tx.commit().await.unwrap();
        }
    }))
    .await;
    assert_eq!(
        db.count("order_outbox_counters WHERE sequence = 40").await,
        50
    );
}

#[tokio::test]
async fn a_batch_is_one_statement() {
    let (db, outbox, _) = start::<Postgres>(1).await;
    db.execute("ALTER TABLE order_outbox ADD asked_at timestamptz DEFAULT statement_timestamp()")
        .await;
    let mut tx = db.begin().await;
    let events: Vec<_> = (0..100).map(|order| Placed { order }).collect();
    outbox.publish_all(&mut tx, &events).await.unwrap();
    tx.commit().await.unwrap();
    assert_eq!(
        db.count("(SELECT DISTINCT asked_at FROM order_outbox) times")
            .await,
        1
    );
}

/// The relay's floor rests on it.
#[tokio::test]
async fn a_writer_has_its_transaction_id_before_it_draws_a_position() {
    let (db, outbox, _) = start::<Postgres>(1).await;
    db.execute("ALTER TABLE order_outbox ADD CHECK (pg_current_xact_id_if_assigned() IS NOT NULL)")
        .await;
    let mut tx = db.begin().await;
    outbox.publish(&mut tx, &Viewed { order: 1 }).await.unwrap();
    // Drawing takes an id by itself only when the sequence is logged, as it was for the first.
    let mut tx = db.begin().await;
    outbox.publish(&mut tx, &Viewed { order: 1 }).await.unwrap();
}

#[tokio::test]
async fn a_busy_sqlite_file_says_to_retry() {
    let db = TestDb::<sqlx::Sqlite>::new().await;
    let outbox = db.outbox("order").await;
    let mut reader = db.begin().await;
    sqlx::Sqlite::run(&mut reader, "SELECT count(*) FROM order_outbox")
        .await
        .unwrap();
    let mut writer = db.begin().await;
    outbox
        .publish(&mut writer, &Placed { order: 1 })
        .await
        .unwrap();
    writer.commit().await.unwrap();
    let error = outbox
        .publish(&mut reader, &Placed { order: 2 })
        .await
        .unwrap_err();
    assert!(error.is_retryable(), "{error}");
}
