//! The read model, and its handlers.

use outbox_runtime::inbox::VersionGuard;
use outbox_runtime::sqlx::{self, SqliteTransaction};
use outbox_runtime::{HandlerError, OutboxEvent, Received};
use serde::Deserialize;

pub const TABLE: &str = "CREATE TABLE order_views (id INTEGER PRIMARY KEY, version INTEGER NOT NULL, statuses TEXT NOT NULL)";

#[derive(Deserialize, OutboxEvent)]
#[serde(rename_all = "camelCase")]
#[topic = "orders"]
#[outbox(custom_topic, aggregate = "order", no_contract)]
pub struct OrderPlaced {
    #[partition_key]
    order_id: i64,
}

#[derive(Deserialize, OutboxEvent)]
#[serde(rename_all = "camelCase")]
#[topic = "orders"]
#[outbox(custom_topic, aggregate = "order", no_contract)]
pub struct StatusChanged {
    #[partition_key]
    order_id: i64,
    status: String,
    /// The order's version after this change.
    version: i64,
}

pub async fn insert(
    tx: &mut SqliteTransaction<'_>,
    event: Received<OrderPlaced>,
) -> Result<(), HandlerError> {
    sqlx::query("INSERT INTO order_views VALUES ($1, 1, 'placed')")
        .bind(event.order_id)
        .execute(&mut **tx)
        .await?;
    println!("placed   Inserted");
    Ok(())
}

pub async fn update(
    tx: &mut SqliteTransaction<'_>,
    event: Received<StatusChanged>,
) -> Result<(), HandlerError> {
    let update =
        sqlx::query("UPDATE order_views SET statuses = statuses || ', ' || $1 WHERE id = $2")
            .bind(&event.status)
            .bind(event.order_id);
    let guard = VersionGuard::new("order_views")?;
    let outcome = guard
        .update(tx, &event.order_id, event.version - 1, update)
        .await?;
    println!("{:8} {outcome:?}", event.status);
    // An event that is too early is held, and tried again after each one that passes it.
    outcome.or_retry()
}
