//! A consumer that is as fast as one with a dedupe table gets: eight workers, a transaction for each
//! batch, and no order.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use outbox_rig::next_record;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{ClientConfig, Message};
use serde::Deserialize;
use sqlx::PgPool;
use tokio::sync::mpsc;
use uuid::Uuid;

use crate::figures::Figures;
use crate::inbox;
use crate::lab::Lab;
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
    sqlx::raw_sql("CREATE TABLE handled (id uuid PRIMARY KEY)")
        .execute(&pool)
        .await?;
    inbox::create_effects(&pool).await?;

    let consumer: BaseConsumer = ClientConfig::new()
        .set("bootstrap.servers", &lab.brokers)
        .set("group.id", inbox::new_consumer())
        .set("auto.offset.reset", "earliest")
        .set("fetch.queue.backoff.ms", "10")
        .create()?;
    consumer.subscribe(&orders::TOPICS)?;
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
    stream::poll_fn(|context| batches.poll_recv(context))
        .map(|batch| tokio::spawn(handle(pool.clone(), batch)))
        .buffer_unordered(WORKERS)
        .map(|joined| joined?)
        .try_collect::<()>()
        .await?;
    reader.await??;

    let distinct = "SELECT count(*) FROM (SELECT FROM effects GROUP BY order_id, n HAVING count(*) = 1) AS once";
    let distinct: i64 = sqlx::query_scalar(distinct).fetch_one(&pool).await?;
    ensure!(
        distinct.unsigned_abs() == events,
        "{distinct} events were handled once, of {events}"
    );
    inbox::rate_of_effects(&pool, events).await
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
