//! The usual relay: fetch 100, send one, await it, mark it.

use anyhow::Result;
use outbox_rig::PATIENCE;
use outbox_runtime::OutboxEvent;
use rdkafka::producer::{FutureProducer, FutureRecord};
use uuid::Uuid;

use super::table;
use crate::check;
use crate::event::Placed;
use crate::figures::{Figures, rate};
use crate::lab::Lab;

pub async fn drain(lab: &Lab) -> Result<Figures> {
    let events = lab.size.one_by_one();
    let pool = lab.begin_run().await?;
    table::create(&pool).await?;
    table::fill(&pool, events).await?;

    let producer: FutureProducer = lab.producer_config().create()?;
    let mut connection = pool.acquire().await?;
    loop {
        let rows: Vec<(Uuid, String, String)> = sqlx::query_as(
            "SELECT id, aggregate_id, payload FROM plain_outbox
             WHERE published_at IS NULL ORDER BY created_at LIMIT 100",
        )
        .fetch_all(&mut *connection)
        .await?;
        if rows.is_empty() {
            return Ok(vec![rate(events, check::topic(&lab.topic, events)?)]);
        }
        for (id, key, payload) in rows {
            let record = FutureRecord::to(Placed::TOPIC.as_str())
                .key(&key)
                .payload(&payload);
            producer
                .send(record, PATIENCE)
                .await
                .map_err(|(error, _)| error)?;
            sqlx::query("UPDATE plain_outbox SET published_at = now() WHERE id = $1")
                .bind(id)
                .execute(&mut *connection)
                .await?;
        }
    }
}
