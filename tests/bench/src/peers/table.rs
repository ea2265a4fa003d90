//! A plain outbox table, as the peers use it.

use anyhow::Result;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use crate::backlog::BATCH;
use crate::event::{AGGREGATES, Placed};

pub async fn create(pool: &PgPool) -> Result<()> {
    sqlx::raw_sql(
        "CREATE TABLE plain_outbox (
             id uuid PRIMARY KEY, aggregate_type text NOT NULL, aggregate_id text NOT NULL,
             event_type text NOT NULL, payload text NOT NULL,
             created_at timestamptz NOT NULL DEFAULT clock_timestamp(), published_at timestamptz);
         CREATE INDEX ON plain_outbox (created_at) WHERE published_at IS NULL",
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn insert(connection: &mut PgConnection, event: &Placed) -> Result<()> {
    sqlx::query("INSERT INTO plain_outbox VALUES ($1, 'order', $2, 'Placed', $3)")
        .bind(Uuid::now_v7())
        .bind(&event.order)
        .bind(event.json())
        .execute(connection)
        .await?;
    Ok(())
}

/// Writes a backlog in transactions small enough for logical decoding to hold in memory.
pub async fn fill(pool: &PgPool, events: u64) -> Result<()> {
    for first in (0..events).step_by(BATCH) {
        let batch = (first..events)
            .take(BATCH)
            .map(|index| Placed::at(index, AGGREGATES));
        let (payloads, orders): (Vec<_>, Vec<_>) =
            batch.map(|event| (event.json(), event.order)).unzip();
        sqlx::query(
            "INSERT INTO plain_outbox
             SELECT id, 'order', key, 'Placed', payload FROM unnest($1, $2, $3) AS u (id, key, payload)",
        )
        .bind(orders.iter().map(|_| Uuid::now_v7()).collect::<Vec<_>>())
        .bind(orders)
        .bind(payloads)
        .execute(pool)
        .await?;
    }
    // As for our backlogs, so that neither autovacuum nor a checkpoint falls in the run.
    sqlx::raw_sql("VACUUM ANALYZE").execute(pool).await?;
    sqlx::raw_sql("CHECKPOINT").execute(pool).await?;
    Ok(())
}
