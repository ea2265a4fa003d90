use std::collections::BTreeMap;

use futures_util::future::join_all;
use outbox_runtime::{Draft, HandlerError, Inbox, Outbox, OutboxEvent, Received};
use outbox_tests::{Broker, Server, TestDb, eventually, on_each_server, unique};
use sqlx::pool::PoolOptions;
use sqlx::{Pool, Transaction};
use tokio_util::sync::CancellationToken;

use crate::writer::events::{Paid, Placed, Shipped};

on_each_server!(
    every_committed_event_and_no_other_is_handled_once_and_in_sequence(flavor = "multi_thread")
);

const WRITERS: u64 = 8;
const EVENTS: usize = 1200;
const AGGREGATES: u32 = 24;

/// By aggregate, each committed event's sequence, id and type.
type History = BTreeMap<u32, Vec<(u64, String, &'static str)>>;

/// Commits its share of the events, and rolls back about a quarter as many.
async fn write<DB: Server>(outbox: &Outbox<DB>, pool: &Pool<DB>, seed: u64) -> History {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (mut history, mut left) = (History::new(), EVENTS / WRITERS as usize);
    while left > 0 {
        let event = |_| {
            let order = rng.u32(..AGGREGATES);
            match rng.u8(..3) {
                0 => (Draft::new(&Placed { order }), (order, "Placed")),
                1 => (Draft::new(&Paid { order }), (order, "Paid")),
                _ => (Draft::new(&Shipped { order }), (order, "Shipped")),
            }
        };
        let (drafts, facts): (Vec<_>, Vec<_>) = (0..left.min(1 + left % 4)).map(event).unzip();
        let mut tx = pool.begin().await.unwrap();
        let published = match outbox.publish_all(&mut tx, drafts).await {
            // There, those who wait for a new aggregate can deadlock when its first writer rolls back.
            Err(error) if DB::NAME == "MySQL" && error.is_retryable() => continue,
            published => published.unwrap(),
        };
        if rng.u8(..5) == 0 {
            tx.rollback().await.unwrap();
            continue;
        }
        tx.commit().await.unwrap();
        left -= published.len();
        for (published, (order, kind)) in published.into_iter().zip(facts) {
            let event = (published.sequence.unwrap(), published.id.to_string(), kind);
            history.entry(order).or_default().push(event);
        }
    }
    history
}

async fn record<DB: Server, T>(
    tx: &mut Transaction<'_, DB>,
    consumer: &str,
    event: Received<T>,
) -> Result<(), HandlerError> {
    let (aggregate, id) = (&event.envelope().aggregate_id, &event.envelope().event_id);
    let insert = format!(
        "INSERT INTO effects (consumer, aggregate, event) VALUES ('{consumer}', {aggregate}, '{id}')"
    );
    Ok(DB::run(tx, &insert).await?)
}

async fn every_committed_event_and_no_other_is_handled_once_and_in_sequence<DB: Server>() {
    let (db, broker) = (TestDb::<DB>::new().await, Broker::main());
    let topics = [Placed::TOPIC, Paid::TOPIC, Shipped::TOPIC].map(|topic| topic.as_str());
    let _topics = broker.reserve(&topics, 4).await;
    let columns = format!(
        "n {} PRIMARY KEY, consumer text, aggregate integer, event text",
        DB::SERIAL
    );
    db.execute(&format!("CREATE TABLE effects ({columns})"))
        .await;
    let pool = PoolOptions::<DB>::new()
        .max_connections(30)
        .connect(&db.url)
        .await
        .unwrap();
    let outbox = db.outbox("order").await;
    let relay = outbox.relay(broker.kafka()).spawn();

    let two = |name: &'static str| {
        let inbox = Inbox::new(name, pool.clone()).unwrap().group(unique(name));
        inbox
            .on(async move |tx, event: Received<Placed>| record(tx, name, event).await)
            .on(async move |tx, event: Received<Shipped>| record(tx, name, event).await)
    };
    let three = two("three").on(async |tx, event: Received<Paid>| record(tx, "three", event).await);
    let (stop, mut consumers) = (CancellationToken::new(), Vec::new());
    for inbox in [two("two"), three] {
        inbox.migrate().await.unwrap();
        consumers.push(tokio::spawn(
            inbox.run(broker.kafka(), stop.clone().cancelled_owned()),
        ));
    }

    let mut history = History::new();
    for part in join_all((0..WRITERS).map(|seed| write(&outbox, &pool, seed))).await {
        for (aggregate, events) in part {
            history.entry(aggregate).or_default().extend(events);
        }
    }
    assert_eq!(history.len(), AGGREGATES as usize);
    for events in history.values_mut() {
        events.sort();
        assert!(
            events
                .iter()
                .map(|event| event.0)
                .eq(1..=events.len() as u64)
        );
    }
    let expected = |skipped| -> Vec<&str> {
        let events = history
            .values()
            .flatten()
            .filter(|event| event.2 != skipped);
        events.map(|event| event.1.as_str()).collect()
    };
    let (for_three, for_two) = (expected(""), expected("Paid"));
    assert_eq!(for_three.len(), EVENTS);

    let total = for_three.len() + for_two.len();
    eventually("all effects", async || db.count("effects").await >= total).await;
    assert_eq!(relay.shutdown().await.unwrap().published, EVENTS as u64);
    stop.cancel();
    for consumer in consumers {
        consumer.await.unwrap().unwrap();
    }
    for (consumer, expected) in [("three", for_three), ("two", for_two)] {
        let sql = format!(
            "SELECT event FROM effects WHERE consumer = '{consumer}' ORDER BY aggregate, n"
        );
        assert!(
            db.texts(&sql).await == expected,
            "the consumer of {consumer} topics"
        );
    }
}
