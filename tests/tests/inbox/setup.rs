//! Settings, tables and grants.

use crate::inbox::events::{Order, PLACED, Placed, feed, order, placed, plain};
use crate::inbox::rig::{Billing, Rig, Running, record};
use outbox_runtime::inbox::State;
use outbox_runtime::{Error, Inbox, Kafka, Received};
use outbox_tests::{Backend, Broker, Server, TestDb, on_each_database, on_each_server, unique};
use sqlx::Postgres;
use sqlx::pool::PoolOptions;
use std::future::pending;
use std::time::Duration;

on_each_database!(
    an_inbox_that_cannot_work_says_why_at_once,
    printed_migrations_make_the_same_tables_and_a_foreign_table_is_left_alone,
);

on_each_server!(the_tables_can_lie_in_a_schema_of_a_database_that_is_serializable_by_default);

async fn an_inbox_that_cannot_work_says_why_at_once<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    for (inbox, problem) in [
        (billing.bare(), "takes no topic"),
        (
            billing.inbox().on(record::<DB, Placed>),
            "two handlers for Placed",
        ),
        (
            billing.inbox().subscribe("^orders.*"),
            "cannot subscribe to \"^orders.*\"",
        ),
        (billing.inbox().concurrency(0), "at least 1"),
        (
            billing.inbox().handler_timeout(Duration::ZERO),
            "timeout of 0",
        ),
        (billing.inbox().group(""), "empty group"),
        (
            billing.inbox().table("elsewhere").unwrap(),
            "outbox inbox migrate --consumer billing",
        ),
    ] {
        let error = inbox
            .run(Broker::main().kafka(), pending::<()>())
            .await
            .unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }
}

async fn printed_migrations_make_the_same_tables_and_a_foreign_table_is_left_alone<DB: Backend>() {
    let db = TestDb::<DB>::new().await;
    let inbox = Inbox::new("billing", db.pool.clone()).unwrap();
    for step in inbox.migrations() {
        db.execute(&step.sql).await;
    }
    assert_eq!(inbox.admin().counts().await.unwrap(), []);
    tokio::try_join!(inbox.migrate(), inbox.migrate()).unwrap();

    db.execute("CREATE TABLE theirs (event_id text); INSERT INTO theirs VALUES ('kept')")
        .await;
    assert!(matches!(
        inbox.table("theirs").unwrap().migrate().await,
        Err(Error::Schema(_))
    ));
    assert_eq!(db.texts("SELECT event_id FROM theirs").await, ["kept"]);
}

#[tokio::test]
async fn the_documented_grants_are_enough() {
    let rig = Rig::<Postgres>::new().await;
    let role = unique("role");
    let manual = include_str!("../../../docs/inbox.md");
    let grants = manual
        .split("```sql")
        .find(|block| block.contains("GRANT"))
        .unwrap();
    let grants = grants
        .split("```")
        .next()
        .unwrap()
        .replace("billing_app", &role);
    let create = format!(
        "CREATE ROLE {role} LOGIN PASSWORD 'test'; GRANT ALL ON effects, effects_id_seq TO {role};"
    );
    rig.db.execute(&(create + &grants)).await;
    let mut url = url::Url::parse(&rig.db.url).unwrap();
    url.set_username(&role)
        .and(url.set_password(Some("test")))
        .unwrap();
    let pool = sqlx::PgPool::connect(url.as_str()).await.unwrap();
    let inbox = rig
        .bare_on(pool.clone())
        .on(record::<Postgres, Order>)
        .join_mid_history(Duration::ZERO);
    inbox.migrate().await.unwrap();

    let bad = placed("c").with(serde_json::json!({"payload": 7}));
    rig.send([&order("a")[1], &plain(PLACED, "b", "b1"), &bad])
        .await;
    let running = rig.start(inbox.clone());
    rig.expect(&["a2", "b1"]).await;
    inbox
        .admin()
        .skip(rig.wait_until("c1", State::Dead).await.id)
        .await
        .unwrap();
    assert_eq!(inbox.admin().skips(10).await.unwrap().len(), 2);
    running.stop().await;
    pool.close().await;
    rig.db
        .execute(&format!("DROP OWNED BY {role}; DROP ROLE {role}"))
        .await;
}

async fn the_tables_can_lie_in_a_schema_of_a_database_that_is_serializable_by_default<
    DB: Server,
>() {
    let billing = Billing::<DB>::new().await;
    // On MySQL a schema is a database, which this removes.
    let other = TestDb::<DB>::new().await;
    let serializable = match DB::NAME {
        "MySQL" => "SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE",
        _ => "SET default_transaction_isolation = serializable",
    };
    let pool = PoolOptions::<DB>::new()
        .after_connect(move |connection, _| Box::pin(DB::run(connection, serializable)));
    let inbox = billing.bare_on(pool.connect(&billing.db.url).await.unwrap());
    let pool = billing.db.pool.clone();
    // Only under READ COMMITTED does a transaction see what is committed after its first read.
    let inbox = inbox
        .schema(&other.name())
        .unwrap()
        .on(async move |tx, _: Received<Order>| {
            DB::run(tx, "SELECT * FROM effects").await?;
            DB::run(
                &mut *pool.acquire().await?,
                "INSERT INTO effects (event) VALUES ('later')",
            )
            .await?;
            let copy = "INSERT INTO effects (event) SELECT 'saw ' || event FROM effects";
            Ok(DB::run(tx, copy).await?)
        });
    inbox.migrate().await.unwrap();
    feed([&placed("a")]).deliver(&inbox).await.unwrap();
    assert_eq!(billing.effects().await, ["later", "saw later"]);
    let cursors = format!("{}.billing_inbox_cursors", other.name());
    assert_eq!(billing.db.count(&cursors).await, 1);
}

#[tokio::test]
async fn a_topic_that_does_not_exist_yet_is_read_once_it_does() {
    let rig = Rig::<sqlx::Sqlite>::on(Broker::private(), 1).await;
    let topic = unique("test");
    let _running = Running::start(
        rig.inbox().subscribe(&topic),
        Kafka::new(&rig.broker.address),
    );
    rig.send([&placed("a")]).await;
    rig.expect(&["a1"]).await;
    rig.broker.create(&topic, 1, &[]).await;
    rig.broker
        .send(&topic, [order("b")[1].record.clone()])
        .await;
    assert_eq!(rig.wait_until("b2", State::Parked).await.topic, topic);
}
