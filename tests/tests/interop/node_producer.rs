use std::error::Error;

use outbox_runtime::inbox::Record;
use outbox_runtime::{Envelope, HandlerError, Inbox, OutboxEvent, Received};
use outbox_tests::{Broker, TestDb, eventually, unique, within_deadline};
use serde::Deserialize;
use serde_json::value::RawValue;
use sqlx::{PgTransaction, Postgres};
use tokio_util::sync::CancellationToken;

use crate::interop::tools::node;

const ORDERS: usize = 20;
const STEPS: usize = 10;

macro_rules! event {
    ($name:ident) => {
        #[derive(Deserialize, OutboxEvent)]
        #[serde(rename_all = "camelCase")]
        #[topic = "orders"]
        #[outbox(custom_topic, aggregate = "order", no_contract)]
        struct $name {
            #[partition_key]
            order_id: String,
            step: i32,
        }
    };
}
event!(OrderCreated);
event!(OrderUpdated);

fn decode(record: &Record) -> Result<Option<Envelope>, Box<dyn Error + Send + Sync>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct FromNode {
        event_id: String,
        order_id: String,
        r#type: String,
        sequence: u64,
        payload: Box<RawValue>,
    }
    let event: FromNode = serde_json::from_slice(record.value().unwrap_or_default())?;
    let mut envelope = Envelope::new(event.event_id, event.r#type, event.payload);
    envelope.aggregate_id = event.order_id;
    envelope.sequence = Some(event.sequence);
    Ok(Some(envelope))
}

async fn note(tx: &mut PgTransaction<'_>, order: &str, step: i32) -> Result<(), HandlerError> {
    let insert = sqlx::query("INSERT INTO handled (order_id, step) VALUES ($1, $2)");
    insert.bind(order).bind(step).execute(&mut **tx).await?;
    Ok(())
}

#[tokio::test]
async fn events_that_node_sends_shuffled_are_handled_once_and_in_order() {
    // The topic is made anew, and a shared cluster may well have one of this name.
    let broker = Broker::private();
    let _topics = broker.reserve(&["orders"], 3).await;
    node(
        "send-orders.js",
        &[&broker.address, &ORDERS.to_string(), &STEPS.to_string()],
    )
    .await;
    let sent = broker.read("orders").await;
    assert!(sent.len() > ORDERS * STEPS, "nothing was repeated");
    let of_one_order = sent.iter().filter(|record| record.key_text() == "order-1");
    let arrivals: Vec<_> = of_one_order
        .map(|record| record.json()["sequence"].as_u64())
        .collect();
    assert!(!arrivals.is_sorted(), "nothing was shuffled");

    let db = TestDb::<Postgres>::new().await;
    db.execute("CREATE TABLE handled (turn bigserial, order_id text, step integer)")
        .await;
    let inbox = Inbox::new("interop", db.pool.clone())
        .unwrap()
        .group(unique("interop"))
        .counts_from_zero("orders")
        .decoder("orders", decode)
        .on(async |tx, event: Received<OrderCreated>| note(tx, &event.order_id, event.step).await)
        .on(async |tx, event: Received<OrderUpdated>| note(tx, &event.order_id, event.step).await);
    inbox.migrate().await.unwrap();
    let stop = CancellationToken::new();
    let watch = async {
        eventually("every event", async || {
            db.count("handled").await >= ORDERS * STEPS
        })
        .await;
        stop.cancel();
    };
    let run = within_deadline(
        "the inbox to stop",
        inbox.run(broker.kafka(), stop.clone().cancelled_owned()),
    );
    tokio::join!(run, watch).0.unwrap();

    let histories =
        "SELECT string_agg(step::text, ' ' ORDER BY turn) FROM handled GROUP BY order_id";
    assert_eq!(db.texts(histories).await, ["0 1 2 3 4 5 6 7 8 9"; ORDERS]);
    assert_eq!(db.count("interop_inbox").await, 0);
}
