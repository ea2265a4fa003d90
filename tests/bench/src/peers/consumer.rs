//! A consumer that is as fast as one with a dedupe table gets: eight workers that keep their
//! connections, and no order.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::{Stream, StreamExt, stream};
use outbox_rig::next_record;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::Headers;
use rdkafka::{ClientConfig, Message};
use serde::Deserialize;
use sqlx::{Pool, Postgres};
use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::engine::Engine;
use crate::figures::Figures;
use crate::inbox;
use crate::lab::{self, Lab};
use crate::orders::{self, Shape, Step};

/// As the inbox has by default.
const WORKERS: usize = 8;
pub const BATCH: usize = 256;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    event_id: Uuid,
    payload: Step,
}

/// With a transaction, and one statement for the effects, for so many events.
pub async fn backlog<DB: Engine>(
    lab: &mut Lab<DB>,
    events: u64,
    per_transaction: usize,
) -> Result<Figures> {
    orders::fill(lab, Shape::FourTopics, events).await?;
    let pool = lab.begin_run().await?;
    create_tables(&pool).await?;
    let consumer = subscribe(&lab.brokers)?;
    let (send, mut received) = mpsc::channel(WORKERS * 4);
    let reader = tokio::task::spawn_blocking(move || {
        for start in (0..events).step_by(BATCH) {
            let read = |_| {
                Ok(serde_json::from_slice(
                    next_record(&consumer)?.payload().unwrap_or_default(),
                )?)
            };
            send.blocking_send(
                (start..events)
                    .take(BATCH)
                    .map(read)
                    .collect::<Result<Vec<Envelope>>>()?,
            )?;
        }
        anyhow::Ok(())
    });
    handle_all(
        &pool,
        stream::poll_fn(move |context| received.poll_recv(context)),
        per_transaction,
    )
    .await?;
    reader.await??;

    check_effects(&pool, events).await?;
    inbox::rate_of_effects(&pool, events).await
}

/// Handles Debezium's records as they come, until it is dropped. A batch is what has come meanwhile.
pub async fn follow(lab: &Lab, per_transaction: usize) -> Result<()> {
    let (consumer, pool) = (
        subscribe(&lab.brokers)?,
        lab::connect::<Postgres>(lab::RUN).await?,
    );
    let (send, mut events) = mpsc::channel(WORKERS * BATCH);
    let reader = tokio::task::spawn_blocking(move || {
        while !send.is_closed() {
            let Some(record) = consumer.poll(Duration::from_millis(100)).transpose()? else {
                continue;
            };
            let mut headers = record.headers().into_iter().flat_map(Headers::iter);
            let id = headers
                .find(|header| header.key == "id")
                .and_then(|header| header.value);
            send.blocking_send(Envelope {
                event_id: Uuid::try_parse_ascii(id.unwrap_or_default())?,
                payload: serde_json::from_slice(record.payload().unwrap_or_default())?,
            })?;
        }
        anyhow::Ok(())
    });
    handle_all(
        &pool,
        stream::poll_fn(move |context| events.poll_recv(context)).ready_chunks(per_transaction),
        per_transaction,
    )
    .await?;
    reader.await?
}

pub async fn create_tables<DB: Engine>(pool: &Pool<DB>) -> Result<()> {
    DB::execute(pool, DB::HANDLED).await?;
    DB::execute(pool, DB::EFFECTS).await
}

pub async fn check_effects<DB: Engine>(pool: &Pool<DB>, events: u64) -> Result<()> {
    let once = "SELECT count(*) FROM (SELECT 1 FROM effects GROUP BY order_id, n HAVING count(*) = 1) AS once";
    let once = DB::count(pool, once).await?;
    ensure!(
        once == events,
        "{once} events were handled once, of {events}"
    );
    Ok(())
}

fn subscribe(brokers: &str) -> Result<BaseConsumer> {
    let consumer: BaseConsumer = ClientConfig::new()
        .set("bootstrap.servers", brokers)
        .set("group.id", inbox::new_consumer())
        .set("auto.offset.reset", "earliest")
        .set("fetch.queue.backoff.ms", "10")
        .create()?;
    consumer.subscribe(&orders::TOPICS)?;
    Ok(consumer)
}

async fn handle_all<DB: Engine>(
    pool: &Pool<DB>,
    batches: impl Stream<Item = Vec<Envelope>> + Send + 'static,
    per_transaction: usize,
) -> Result<()> {
    let (batches, mut workers) = (Arc::new(Mutex::new(batches.fuse().boxed())), JoinSet::new());
    for _ in 0..WORKERS {
        let (batches, mut connection) = (batches.clone(), pool.acquire().await?);
        workers.spawn(async move {
            while let Some(batch) = async { batches.lock().await.next().await }.await {
                for events in batch.chunks(per_transaction) {
                    handle::<DB>(&mut connection, events).await?;
                }
            }
            anyhow::Ok(())
        });
    }
    workers.join_all().await.into_iter().collect()
}

async fn handle<DB: Engine>(connection: &mut DB::Connection, events: &[Envelope]) -> Result<()> {
    let mut tx = sqlx::Connection::begin(connection).await?;
    let ids = Vec::from_iter(events.iter().map(|event| event.event_id));
    // No run has repeats, so it is spared finding out which they are.
    ensure!(
        DB::insert_new_ids(&mut tx, &ids).await? == ids.len() as u64,
        "an event came twice"
    );
    let effects = Vec::from_iter(
        events
            .iter()
            .map(|event| (&*event.payload.order, event.payload.n)),
    );
    DB::write_effects(&mut tx, &effects).await?;
    Ok(tx.commit().await?)
}
