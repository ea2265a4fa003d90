//! An event is committed with its change or not at all, though MySQL lets a transaction go on
//! after an error, and a session after a deadlock.

use outbox_runtime::{Draft, Error, Outbox};
use sqlx::{MySql, Transaction};
use uuid::Uuid;

use crate::mysql::rig::{
    Db, TABLES, heavy_rival, lock, lose_a_deadlock, number, placed, publish_unhindered, sql,
};

on_both_servers!(
    nothing_is_published_after_a_swallowed_deadlock,
    a_swallowed_failure_of_publish_takes_the_change_with_it,
    a_deadlock_within_publish_is_retryable_and_lets_nothing_commit,
    the_callers_last_insert_id_is_left_alone,
    keys_that_a_collation_would_merge_are_kept_apart,
    an_old_snapshot_hides_neither_a_sequence_nor_a_duplicate,
    a_batch_with_given_ids_is_one_insert,
    a_taken_id_is_named_wherever_it_is_in_a_batch,
    a_row_that_a_users_constraint_refuses_is_an_error,
    a_payload_is_stored_byte_for_byte,
);

const CHANGE: &str = "INSERT INTO changes (name) VALUES ('change')";
const READ_ONLY: u16 = 1792;

/// One event and several take different ways.
const SIZES: [usize; 2] = [1, 3];

async fn publish(
    outbox: &Outbox<MySql>,
    tx: &mut Transaction<'_, MySql>,
    count: usize,
) -> Result<(), Error> {
    let drafts = std::iter::repeat_with(|| placed("7")).take(count);
    outbox.publish_all(tx, drafts).await.map(drop)
}

async fn commit_regardless(db: &Db, mut tx: Transaction<'_, MySql>) {
    assert_eq!(number(&sql(&mut tx, CHANGE).await.unwrap_err()), READ_ONLY);
    tx.commit().await.unwrap();
    assert_eq!(db.count("changes").await, 0);
    assert_eq!(db.count("order_outbox").await, 0);
}

async fn nothing_is_published_after_a_swallowed_deadlock(db: Db) {
    let outbox = db.outbox("order").await;
    db.execute(TABLES).await;
    for count in SIZES {
        let mut tx = db.begin().await;
        sql(&mut tx, CHANGE).await.unwrap();
        lose_a_deadlock(&db.pool, &mut tx).await;
        publish(&outbox, &mut tx, count).await.unwrap_err();
        commit_regardless(&db, tx).await;
    }
}

async fn a_swallowed_failure_of_publish_takes_the_change_with_it(db: Db) {
    let outbox = db.outbox("order").await;
    db.execute(TABLES).await;
    let unmigrated = Outbox::new("other", db.pool.clone()).unwrap();
    let mut holder = db.begin().await;
    publish(&outbox, &mut holder, 1).await.unwrap();
    for (outbox, retryable) in [(&outbox, true), (&unmigrated, false)] {
        for count in SIZES {
            let mut tx = db.begin().await;
            let impatient = format!("SET innodb_lock_wait_timeout = 1; {CHANGE}");
            sql(&mut tx, &impatient).await.unwrap();
            let error = publish(outbox, &mut tx, count).await.unwrap_err();
            assert_eq!(error.is_retryable(), retryable, "{error}");
            commit_regardless(&db, tx).await;
        }
    }
}

async fn a_deadlock_within_publish_is_retryable_and_lets_nothing_commit(db: Db) {
    let outbox = db.outbox("order").await;
    db.execute(TABLES).await;
    for count in SIZES {
        let (mut tx, mut rival) = (db.begin().await, heavy_rival(&db.pool).await);
        let lock = lock(1);
        sql(&mut tx, &format!("{CHANGE}; {lock}")).await.unwrap();
        publish(&outbox, &mut rival, 1).await.unwrap();
        let (lost, won) = tokio::join!(publish(&outbox, &mut tx, count), sql(&mut rival, &lock));
        won.unwrap();
        rival.rollback().await.unwrap();
        let error = lost.unwrap_err();
        assert!(error.is_retryable(), "{error}");
        commit_regardless(&db, tx).await;
    }
}

async fn the_callers_last_insert_id_is_left_alone(db: Db) {
    let outbox = db.outbox("order").await;
    db.execute(TABLES).await;
    let mut tx = db.begin().await;
    sql(&mut tx, CHANGE).await.unwrap();
    for count in SIZES {
        publish(&outbox, &mut tx, count).await.unwrap();
        let mut refused = Vec::from_iter((1..count).map(|_| placed("8")));
        refused.push(placed("7").expected_sequence(99));
        outbox.publish_all(&mut tx, refused).await.unwrap_err();
    }
    let call = "CALL order_outbox_publish('a.b.c', 'order', '7', 'T', '1', NULL, @id);
        INSERT INTO changes (name) VALUES (LAST_INSERT_ID())";
    sql(&mut tx, call).await.unwrap();
    tx.commit().await.unwrap();
    let names = db.texts("SELECT name FROM changes ORDER BY id").await;
    assert_eq!(names, ["change", "5000"]);
    assert_eq!(db.count("order_outbox").await, 5);
}

async fn keys_that_a_collation_would_merge_are_kept_apart(db: Db) {
    let outbox = db.outbox("order").await;
    let longest = "é".repeat(512);
    let keys = ["a", "A", "á", "a ", "😀", "😁", "a'\\", &longest];
    let mut tx = db.begin().await;
    for key in keys {
        let published = outbox.publish(&mut tx, placed(key)).await.unwrap();
        assert_eq!(published.sequence, Some(1), "{key:?}");
    }
    let all = outbox.publish_all(&mut tx, keys.map(placed)).await.unwrap();
    assert!(all.iter().all(|published| published.sequence == Some(2)));
}

async fn an_old_snapshot_hides_neither_a_sequence_nor_a_duplicate(db: Db) {
    let outbox = db.outbox("order").await;
    for count in SIZES {
        let (order, id) = (count.to_string(), Uuid::now_v7());
        let last_of = |last: Draft| (1..count).map(|_| placed("other")).chain([last]);
        let command = || placed(&order).id(id).expected_sequence(0);
        let (mut old, mut tx) = (db.begin().await, db.begin().await);
        sql(&mut old, "SELECT * FROM order_outbox").await.unwrap();
        outbox.publish(&mut tx, command()).await.unwrap();
        tx.commit().await.unwrap();

        let repeated = outbox.publish_all(&mut old, last_of(command())).await;
        assert!(
            matches!(repeated, Err(Error::Duplicate { .. })),
            "{repeated:?}"
        );
        let next = outbox.publish_all(&mut old, last_of(placed(&order))).await;
        assert_eq!(next.unwrap().pop().unwrap().sequence, Some(2));
        old.commit().await.unwrap();
    }
}

fn with_ids(ids: &[Uuid]) -> Vec<Draft> {
    Vec::from_iter(ids.iter().map(|id| placed("7").id(*id)))
}

async fn a_batch_with_given_ids_is_one_insert(db: Db) {
    let (outbox, mut tx) = (db.outbox("order").await, db.begin().await);
    let questions = async |tx: &mut Transaction<'_, MySql>| {
        let status = sqlx::query_as("SHOW SESSION STATUS LIKE 'Questions'");
        let (_, count): (String, String) = status.fetch_one(&mut **tx).await.unwrap();
        count.parse::<u64>().unwrap()
    };
    let (before, ids) = (questions(&mut tx).await, [(); 200].map(|()| Uuid::new_v4()));
    outbox.publish_all(&mut tx, with_ids(&ids)).await.unwrap();
    let statements = questions(&mut tx).await - before;
    assert!((1..20).contains(&statements), "{statements}");
    tx.commit().await.unwrap();
    assert_eq!(db.count("order_outbox").await, 200);
}

async fn a_taken_id_is_named_wherever_it_is_in_a_batch(db: Db) {
    let outbox = db.outbox("order").await;
    let [committed, own, a, b] = [(); 4].map(|()| Uuid::new_v4());
    publish_unhindered(&db, &outbox, placed("7").id(committed)).await;
    let mut tx = db.begin().await;
    outbox.publish(&mut tx, placed("7").id(own)).await.unwrap();
    for (ids, taken) in [
        ([committed, a, b], committed),
        ([a, own, b], own),
        ([a, own, committed], own),
        ([a, b, a], a),
        ([committed, own, committed], committed),
    ] {
        let refused = outbox.publish_all(&mut tx, with_ids(&ids)).await;
        assert!(
            matches!(refused, Err(Error::Duplicate { id, .. }) if id == taken),
            "{ids:?}: {refused:?}"
        );
        publish_unhindered(&db, &outbox, placed("other")).await;
    }
    let written = outbox.publish_all(&mut tx, with_ids(&[a, b])).await;
    assert_eq!(written.unwrap().pop().unwrap().sequence, Some(4));
    tx.commit().await.unwrap();
    assert_eq!(db.count("order_outbox WHERE aggregate_id = '7'").await, 4);
}

async fn a_row_that_a_users_constraint_refuses_is_an_error(db: Db) {
    let outbox = db.outbox("order").await;
    db.execute(TABLES).await;
    db.execute("ALTER TABLE order_outbox ADD CHECK (sequence <> 2)")
        .await;
    let (mut tx, ids) = (db.begin().await, [(); 3].map(|()| Uuid::new_v4()));
    let refused = outbox.publish_all(&mut tx, with_ids(&ids)).await;
    assert!(matches!(refused, Err(Error::Database(_))), "{refused:?}");
    commit_regardless(&db, tx).await;
}

async fn a_payload_is_stored_byte_for_byte(db: Db) {
    #[derive(serde::Serialize, outbox_runtime::OutboxEvent)]
    #[topic = "mysql.order.noted"]
    #[outbox(no_contract)]
    struct Noted {
        z: f64,
        #[partition_key]
        order: u32,
        a: String,
    }

    let outbox = db.outbox("order").await;
    let noted = Noted {
        z: 0.1 + 0.2,
        order: 7,
        a: "😀\0\\".repeat(70_000),
    };
    let mut tx = db.begin().await;
    outbox.publish(&mut tx, &noted).await.unwrap();
    // More than one message to the server can hold.
    outbox.publish_all(&mut tx, [&noted; 12]).await.unwrap();
    tx.commit().await.unwrap();
    let stored = db.texts("SELECT payload FROM order_outbox").await;
    assert!(stored == vec![serde_json::to_string(&noted).unwrap(); 13]);
}

#[tokio::test]
async fn a_commit_after_an_ignored_deadlock_is_an_error() {
    let db = Db::new().await;
    let outbox = db.outbox("order").await;
    db.execute(TABLES).await;
    for publishes_again in [false, true] {
        let mut tx = db.begin().await;
        outbox.publish(&mut tx, placed("7")).await.unwrap();
        lose_a_deadlock(&db.pool, &mut tx).await;
        sql(&mut tx, &crate::mysql::rig::lock(2)).await.unwrap();
        if publishes_again {
            outbox.publish(&mut tx, placed("7")).await.unwrap_err();
        }
        let error = outbox.commit(tx).await.unwrap_err();
        assert!(error.to_string().contains("rolled back"), "{error}");
    }
    assert_eq!(db.count("order_outbox").await, 0);
}
