//! What a released version has stored must open and drain in every later one.
//!
//! Each folder in `tests/formats/` holds dumps of one format, and never changes. A dump has the
//! outbox `order` and the inbox `billing`, and these orders, each placed and then paid:
//!
//! | Order | Placed | Paid |
//! |---|---|---|
//! | `a` | applied | pending, with every option |
//! | `b` | blocked | held behind it |
//! | `c` | pending | published, and parked |
//! | `d` | dead | published, and held behind it |

use outbox_runtime::inbox::{Filter, State};
use outbox_runtime::{HandlerError, Inbox, OutboxEvent, Received, Retention};
use outbox_tests::{Backend, Broker, TestDb, eventually, on_database, run, unique};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::Transaction;

macro_rules! event {
    ($name:ident, $topic:literal) => {
        #[derive(Serialize, Deserialize, OutboxEvent)]
        #[topic = $topic]
        #[outbox(no_contract)]
        struct $name {
            #[partition_key]
            order: String,
            note: String,
        }
    };
}
event!(Placed, "stored.order.placed");
event!(Paid, "stored.order.paid");

#[derive(OutboxEvent)]
enum Order {
    Placed(Placed),
    Paid(Paid),
}

const TOPICS: [&str; 2] = [Placed::TOPIC.as_str(), Paid::TOPIC.as_str()];

async fn record<DB: Backend>(
    tx: &mut Transaction<'static, DB>,
    event: Received<Order>,
) -> Result<(), HandlerError> {
    let (Order::Placed(Placed { order, .. }) | Order::Paid(Paid { order, .. })) = &*event;
    let sequence = event.envelope().sequence.unwrap();
    let insert = format!("INSERT INTO effects (event) VALUES ('{order}{sequence}')");
    Ok(DB::run(tx, &insert).await?)
}

on_database!(postgres, Postgres: format_1_opens_whole_and_drains);
on_database!(sqlite, Sqlite: format_1_opens_whole_and_drains);

async fn format_1_opens_whole_and_drains<DB: Backend>() {
    let db = TestDb::<DB>::new().await;
    db.execute(match DB::NAME {
        "SQLite" => include_str!("../../formats/1/sqlite.sql"),
        // pg_dump empties the session's search path.
        _ => concat!(include_str!("../../formats/1/postgres.sql"), "RESET ALL"),
    })
    .await;
    opens_whole_and_drains(db).await;
}

/// The first format that MySQL had.
#[tokio::test]
async fn format_2_on_mysql_opens_whole_and_drains() {
    let db = TestDb::<sqlx::MySql>::new().await;
    let dump = concat!(env!("CARGO_MANIFEST_DIR"), "/formats/2/mysql.sql");
    let dump = std::fs::File::open(dump).unwrap();
    run(db.client("mysql").stdin(dump)).await.exits(0);
    opens_whole_and_drains(db).await;
}

async fn opens_whole_and_drains<DB: Backend>(db: TestDb<DB>) {
    let outbox = db.outbox("order").await;
    let inbox = Inbox::new("billing", db.pool.clone()).unwrap();
    let inbox = inbox.group(unique("stored")).on(record::<DB>);
    inbox.migrate().await.unwrap();

    let status = outbox.admin().status().await.unwrap();
    assert_eq!((status.pending, status.held), (4, 2));
    assert_eq!(status.blocked[0].aggregate_id, "b");
    let held = inbox.held(&Filter::default()).await.unwrap();
    let state = |order, sequence| {
        let mut of_order = (held.iter()).filter(|held| held.aggregate_id.as_deref() == Some(order));
        of_order
            .find(|held| held.sequence == Some(sequence))
            .unwrap()
    };
    assert_eq!(held.len(), 3);
    assert!(matches!(
        state("c", 2).state,
        State::Parked | State::Stalled
    ));
    assert_eq!(state("d", 1).state, State::Dead);
    inbox.retry_held(state("d", 1).id).await.unwrap();

    // The counter goes on where it was, and the cursor knows a repeat.
    let (order, note) = ("a".to_owned(), String::new());
    let mut tx = db.begin().await;
    let next = outbox.publish(&mut tx, &Paid { order, note }).await;
    assert_eq!(next.unwrap().sequence, Some(3));
    tx.commit().await.unwrap();
    db.execute("UPDATE order_outbox SET published_at = NULL WHERE aggregate_id = 'a'")
        .await;

    let broker = Broker::private();
    let _topics = broker.reserve(&TOPICS, 1).await;
    let relay = outbox.relay(broker.kafka());
    let relay = relay.retention(Retention::Forever).spawn();
    let drained = eventually("the dump to drain", async || {
        db.count("effects").await >= 9
            && db.count("billing_inbox").await == 0
            && db.count("order_outbox WHERE published_at IS NULL").await == 0
    });
    inbox.run(broker.kafka(), drained).await.unwrap();
    assert_eq!(relay.shutdown().await.unwrap().blocked, 0);

    let mut effects = db.texts("SELECT event FROM effects ORDER BY id").await;
    effects.sort_by_key(|event| event.chars().next());
    assert_eq!(effects.join(" "), "a1 a2 a3 b1 b2 c1 c2 d1 d2");
    let paid = &broker.read(TOPICS[1]).await[0];
    assert_eq!(paid.headers["region"], "eu");
    assert_eq!(
        paid.json(),
        json!({
            "eventId": "00000000-0000-0000-0000-0000000000a2", "eventType": "Paid", "eventVersion": 1,
            "occurredAt": "2026-01-02T03:04:05.678Z", "source": "order", "aggregateType": "order",
            "aggregateId": "a", "traceId": "4bf92f3577b34da6a3ce929d0e0e4736", "actorId": "till 3",
            "sequence": 2, "previous": {"stored.order.placed": 1}, "tenantId": "t7",
            "payload": {"order": "a", "note": "café \u{0}"},
        })
    );
}
