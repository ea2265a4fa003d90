//! A consumer that is as fast as one with a dedupe table gets: eight workers, a transaction for each
//! batch, and no order.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use outbox_rig::next_record;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::Headers;
use rdkafka::{ClientConfig, Message};
use serde::Deserialize;
use sqlx::{PgPool, Postgres};
use tokio::sync::mpsc;
use uuid::Uuid;

use crate::figures::Figures;
use crate::inbox;
use crate::lab::{self, Lab};
use crate::orders::{self, Shape, Step};

/// As the inbox has by default.
const WORKERS: usize = 8;
const BATCH: usize = 256;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    event_id: Uuid,
    payload: Step,
}

pub async fn backlog(lab: &mut Lab) -> Result<Figures> {
    let events = lab.size.orders;
    orders::fill(lab, Shape::FourTopics, events).await?;
    let pool = lab.begin_run().await?;
    create_tables(&pool).await?;
    let consumer = subscribe(lab)?;
    let (send, mut batches) = mpsc::channel(WORKERS * 4);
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
    handle_all(&pool, stream::poll_fn(|context| batches.poll_recv(context))).await?;
    reader.await??;

    check_effects(&pool, events).await?;
    inbox::rate_of_effects(&pool, events).await
}

/// Handles Debezium's records as they come, until it is dropped. A batch is what has come meanwhile.
pub async fn follow(lab: &Lab) -> Result<()> {
    let (consumer, pool) = (subscribe(lab)?, lab::connect::<Postgres>(lab::RUN).await?);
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
        stream::poll_fn(|context| events.poll_recv(context)).ready_chunks(BATCH),
    )
    .await?;
    reader.await?
}

pub async fn create_tables(pool: &PgPool) -> Result<()> {
    sqlx::raw_sql("CREATE TABLE handled (id uuid PRIMARY KEY)")
        .execute(pool)
        .await?;
    inbox::create_effects(pool).await
}

pub async fn check_effects(pool: &PgPool, events: u64) -> Result<()> {
    let distinct = "SELECT count(*) FROM (SELECT FROM effects GROUP BY order_id, n HAVING count(*) = 1) AS once";
    let distinct: i64 = sqlx::query_scalar(distinct).fetch_one(pool).await?;
    ensure!(
        distinct.unsigned_abs() == events,
        "{distinct} events were handled once, of {events}"
    );
    Ok(())
}

fn subscribe(lab: &Lab) -> Result<BaseConsumer> {
    let consumer: BaseConsumer = ClientConfig::new()
        .set("bootstrap.servers", &lab.brokers)
        .set("group.id", inbox::new_consumer())
        .set("auto.offset.reset", "earliest")
        .set("fetch.queue.backoff.ms", "10")
        .create()?;
    consumer.subscribe(&orders::TOPICS)?;
    Ok(consumer)
}

async fn handle_all(pool: &PgPool, batches: impl Stream<Item = Vec<Envelope>>) -> Result<()> {
    batches
        .map(|batch| tokio::spawn(handle(pool.clone(), batch)))
        .buffer_unordered(WORKERS)
        .map(|joined| joined?)
        .try_collect()
        .await
}

async fn handle(pool: PgPool, batch: Vec<Envelope>) -> Result<()> {
    let mut tx = pool.begin().await?;
    let ids: Vec<Uuid> = batch.iter().map(|event| event.event_id).collect();
    let dedupe = sqlx::query_scalar(
        "INSERT INTO handled SELECT unnest($1) ON CONFLICT DO NOTHING RETURNING id",
    );
    let new: HashSet<Uuid> = dedupe
        .bind(ids)
        .fetch_all(&mut *tx)
        .await?
        .into_iter()
        .collect();
    for Envelope { payload, .. } in batch.iter().filter(|event| new.contains(&event.event_id)) {
        inbox::write_effect(&mut tx, &payload.order, payload.n).await?;
    }
    Ok(tx.commit().await?)
}
