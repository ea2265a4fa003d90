//! What `commit` says when it fails.

use outbox_runtime::uuid::Uuid;
use outbox_runtime::{Draft, Error, Outbox};
use outbox_tests::{Backend, Proxy, Server, TestDb, on_each_server};
use sqlx::{Pool, Postgres};

use crate::writer::events::Placed;

on_each_server!(a_commit_whose_reply_is_lost_is_unknown_and_not_retryable);

async fn a_commit_whose_reply_is_lost_is_unknown_and_not_retryable<DB: Server>() {
    let db = TestDb::<DB>::new().await;
    db.outbox("order").await;
    let proxy = Proxy::postgres(&db.url).await;
    let pool = Pool::<DB>::connect(&proxy.address).await.unwrap();
    let (outbox, id) = (Outbox::new("order", pool.clone()).unwrap(), Uuid::new_v4());
    let pay = async || {
        let mut tx = pool.begin().await?;
        outbox
            .publish(&mut tx, Draft::new(&Placed { order: 7 }).id(id))
            .await?;
        outbox.commit(tx).await
    };
    proxy.cut_reply_to("COMMIT");
    let error = pay().await.unwrap_err();
    assert!(
        matches!(error, Error::CommitUnknown(_)) && !error.is_retryable(),
        "{error}"
    );
    assert!(error.to_string().contains("unknown") && error.to_string().contains("Draft::id"));
    assert!(matches!(pay().await, Err(Error::Duplicate { .. })));
    assert_eq!(db.count("order_outbox").await, 1);
}

#[tokio::test]
async fn a_commit_that_the_server_refuses_is_known_to_have_failed() {
    let db = TestDb::<Postgres>::new().await;
    let outbox = db.outbox("order").await;
    db.execute(
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE serialization_failure; END';
         CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON order_outbox INITIALLY DEFERRED
         FOR EACH ROW EXECUTE FUNCTION refuse()",
    ).await;
    let mut tx = db.begin().await;
    Postgres::run(
        &mut tx,
        "SELECT order_outbox_publish('a.b.c', 'order', '7', 'T', '1')",
    )
    .await
    .unwrap();
    assert!(outbox.commit(tx).await.unwrap_err().is_retryable());
}

#[tokio::test]
async fn a_commit_after_a_statement_has_failed_is_an_error() {
    let db = TestDb::<Postgres>::new().await;
    let outbox = db.outbox("order").await;
    for statement in ["SELECT 1 / 0", "ROLLBACK"] {
        let mut tx = db.begin().await;
        outbox.publish(&mut tx, &Placed { order: 7 }).await.unwrap();
        let _ = Postgres::run(&mut tx, statement).await;
        let error = outbox.commit(tx).await.unwrap_err();
        assert!(error.to_string().contains("rolled back"), "{error}");
    }
    assert_eq!(db.count("order_outbox").await, 0);
}

#[tokio::test]
async fn nothing_is_published_or_committed_once_sqlite_has_rolled_back() {
    let db = TestDb::<sqlx::Sqlite>::new().await;
    let outbox = db.outbox("order").await;
    db.execute("CREATE TABLE orders (id integer UNIQUE ON CONFLICT ROLLBACK)")
        .await;
    for publishes_again in [true, false] {
        let mut tx = db.begin().await;
        outbox.publish(&mut tx, &Placed { order: 7 }).await.unwrap();
        sqlx::Sqlite::run(&mut tx, "INSERT INTO orders VALUES (7), (7)")
            .await
            .unwrap_err();
        for _ in 0..2 * u8::from(publishes_again) {
            outbox
                .publish(&mut tx, &Placed { order: 7 })
                .await
                .unwrap_err();
        }
        outbox.commit(tx).await.unwrap_err();
    }
    assert_eq!(db.count("order_outbox").await, 0);
}
