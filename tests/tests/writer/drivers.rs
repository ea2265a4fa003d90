//! Writers on other drivers than sqlx, beside ours.

use diesel_async::{
    AnsiTransactionManager, AsyncConnection, AsyncPgConnection, TransactionManager,
};
use outbox_runtime::{Draft, HandlerError, Inbox, OutboxEvent, Published, Received};
use outbox_tests::{Broker, TestDb, eventually, unique};
use outbox_writer::{DieselAsync, Error, SeaOrm, Sqlx, TokioPostgres, Writer};
use sea_orm::TransactionTrait;
use sqlx::{Connection, PgConnection, PgTransaction, Postgres};

use crate::writer::events::{Paid, Placed, Viewed, note, rows};

/// Each batch's outcome, with an error as its text.
type Outcomes = Vec<Result<Vec<Published>, String>>;

#[derive(Clone, Copy, Debug)]
enum Through {
    SeaOrm,
    Diesel,
    TokioPostgres,
    Sqlx,
    Runtime,
}

const ALL: [Through; 5] = [
    Through::SeaOrm,
    Through::Diesel,
    Through::TokioPostgres,
    Through::Sqlx,
    Through::Runtime,
];

/// Publishes the batches in one transaction, and then commits it or rolls it back.
async fn transact(
    db: &TestDb<Postgres>,
    through: Through,
    batches: Vec<Vec<Draft>>,
    commit: bool,
) -> Outcomes {
    macro_rules! publish {
        ($writer:expr, $tx:expr) => {{
            let (writer, mut outcomes) = ($writer.unwrap(), Outcomes::new());
            for batch in batches {
                outcomes.push(
                    writer
                        .publish_all($tx, batch)
                        .await
                        .map_err(|error| error.to_string()),
                );
            }
            outcomes
        }};
    }
    macro_rules! end {
        ($outcomes:expr, $tx:ident) => {{
            let outcomes = $outcomes;
            if commit {
                $tx.commit().await
            } else {
                $tx.rollback().await
            }
            .unwrap();
            outcomes
        }};
    }
    match through {
        Through::SeaOrm => {
            let tx = sea_orm::DatabaseConnection::from(db.pool.clone())
                .begin()
                .await
                .unwrap();
            end!(publish!(Writer::<SeaOrm>::new("order"), &tx), tx)
        }
        Through::Diesel => {
            let mut connection = AsyncPgConnection::establish(&db.url).await.unwrap();
            AnsiTransactionManager::begin_transaction(&mut connection)
                .await
                .unwrap();
            let outcomes = publish!(Writer::<DieselAsync>::new("order"), &mut connection);
            match commit {
                true => AnsiTransactionManager::commit_transaction(&mut connection)
                    .await
                    .unwrap(),
                false => AnsiTransactionManager::rollback_transaction(&mut connection)
                    .await
                    .unwrap(),
            }
            outcomes
        }
        Through::TokioPostgres => {
            let (mut client, connection) = tokio_postgres::connect(&db.url, tokio_postgres::NoTls)
                .await
                .unwrap();
            tokio::spawn(connection);
            let tx = client.transaction().await.unwrap();
            end!(publish!(Writer::<TokioPostgres>::new("order"), &tx), tx)
        }
        Through::Sqlx => {
            let mut tx = db.begin().await;
            end!(publish!(Writer::<Sqlx>::new("order"), &mut tx), tx)
        }
        Through::Runtime => {
            let mut tx = db.begin().await;
            end!(
                publish!(
                    outbox_runtime::Outbox::new("order", db.pool.clone()),
                    &mut tx
                ),
                tx
            )
        }
    }
}

async fn record<T>(tx: &mut PgTransaction<'_>, event: Received<T>) -> Result<(), HandlerError> {
    let insert =
        sqlx::query("INSERT INTO effects (event) VALUES ($1)").bind(&event.envelope().event_id);
    insert.execute(&mut **tx).await?;
    Ok(())
}

#[tokio::test]
async fn a_rollback_sends_nothing_and_commits_reach_an_inbox_in_order_among_all_drivers() {
    let (db, broker, prefix) = (
        TestDb::<Postgres>::new().await,
        Broker::main(),
        unique("drivers") + ".",
    );
    for topic in [Placed::TOPIC, Paid::TOPIC] {
        broker
            .create(&format!("{prefix}{}", topic.as_str()), 2, &[])
            .await;
    }
    let kafka = broker.kafka().topic_prefix(&prefix).unwrap();
    let relay = db.outbox("order").await.relay(kafka.clone()).spawn();
    db.execute("CREATE TABLE effects (turn serial, event text)")
        .await;
    let inbox = Inbox::new("billing", db.pool.clone())
        .unwrap()
        .group(&prefix);
    let inbox = inbox.on(async |tx, event: Received<Placed>| record(tx, event).await);
    let inbox = inbox.on(async |tx, event: Received<Paid>| record(tx, event).await);
    inbox.migrate().await.unwrap();
    let inbox = inbox.spawn(kafka);

    let writer = async |through| {
        let mut committed = Vec::new();
        for commit in [true, false, true, false, true] {
            let (placed, paid) = (
                || Draft::new(&Placed { order: 7 }),
                || Draft::new(&Paid { order: 7 }),
            );
            let outcomes = transact(
                &db,
                through,
                vec![vec![paid()], vec![placed(), paid()]],
                commit,
            )
            .await;
            committed.extend(
                outcomes
                    .into_iter()
                    .flat_map(Result::unwrap)
                    .filter(|_| commit),
            );
        }
        committed
    };
    let mut committed = futures_util::future::join_all(ALL.map(writer))
        .await
        .concat();
    committed.sort_by_key(|event| event.sequence);
    assert!(
        committed
            .iter()
            .map(|event| event.sequence.unwrap())
            .eq(1..=45)
    );
    eventually("every event", async || db.count("effects").await >= 45).await;
    assert_eq!(relay.shutdown().await.unwrap().published, 45);
    inbox.shutdown().await.unwrap();
    let ids = Vec::from_iter(committed.iter().map(|event| event.id.to_string()));
    assert_eq!(
        db.texts("SELECT event FROM effects ORDER BY turn").await,
        ids
    );
}

#[tokio::test]
async fn every_driver_stores_the_same_rows_and_gives_the_same_errors() {
    let id = uuid::Uuid::from_u128(7);
    let mut results = Vec::new();
    for through in ALL {
        let db = TestDb::<Postgres>::new().await;
        db.outbox("order").await;
        let awkward = || Draft::new(&note("é'\"\\{table}$1"));
        let full = awkward()
            .id(id)
            .actor("ann")
            .header("tenant", "a\"b")
            .field("region", "é")
            .expected_sequence(0);
        let batches = vec![
            vec![full],
            vec![Draft::new(&Placed { order: 1 }), awkward().id(id)],
            vec![awkward().expected_sequence(5)],
            vec![Draft::new(&note(&"x".repeat(1_000_000)))],
            vec![],
            vec![
                Draft::new(&Viewed { order: 1 }),
                Draft::new(&Paid { order: 1 }),
                awkward(),
            ],
        ];
        let sequences =
            |published: Vec<Published>| Vec::from_iter(published.iter().map(|each| each.sequence));
        let outcomes = transact(&db, through, batches, true).await.into_iter();
        let outcomes = Vec::from_iter(outcomes.map(|outcome| outcome.map(sequences)));
        assert_eq!(
            outcomes.iter().filter(|outcome| outcome.is_err()).count(),
            3,
            "{through:?}: {outcomes:?}"
        );
        let rest = "SELECT concat_ws('|', topic, partition_key, payload, actor_id, headers, extra, event_version) FROM order_outbox ORDER BY position";
        results.push((outcomes, rows(&db).await, db.texts(rest).await));
    }
    for (through, result) in ALL.iter().zip(&results) {
        assert_eq!(Some(result), results.last(), "{through:?}");
    }
}

#[tokio::test]
async fn a_connection_outside_a_transaction_is_refused() {
    let (db, event) = (TestDb::<Postgres>::new().await, Placed { order: 7 });
    db.outbox("order").await;
    let mut diesel = AsyncPgConnection::establish(&db.url).await.unwrap();
    let refused = Writer::<DieselAsync>::new("order")
        .unwrap()
        .publish(&mut diesel, &event)
        .await;
    assert!(matches!(refused, Err(Error::NoTransaction)));
    let mut sqlx = PgConnection::connect(&db.url).await.unwrap();
    let refused = Writer::<Sqlx>::new("order")
        .unwrap()
        .publish(&mut sqlx, &event)
        .await;
    assert!(matches!(refused, Err(Error::NoTransaction)));
    assert_eq!(db.count("order_outbox").await, 0);
}
