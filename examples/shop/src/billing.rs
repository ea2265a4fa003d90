//! The consuming service: it keeps a ledger of what has happened to each order.

use anyhow::Result;
use outbox_runtime::sqlx::{Pool, Transaction};
use outbox_runtime::{HandlerError, Inbox, Received};
use shop::events::{OrderCancelled, OrderPaid, OrderPlaced, OrderShipped};
use uuid::Uuid;

use crate::db::Db;

pub async fn inbox<DB: Db>(pool: &Pool<DB>) -> Result<Inbox<DB>> {
    let inbox = Inbox::new("shop-billing", pool.clone())?
        .on(async |tx, event: Received<OrderPlaced>| enter(tx, event.order_id, "placed").await)
        .on(async |tx, event: Received<OrderPaid>| enter(tx, event.order_id, "paid").await)
        .on(async |tx, event: Received<OrderShipped>| enter(tx, event.order_id, "shipped").await)
        .on(async |tx, event: Received<OrderCancelled>| {
            enter(tx, event.order_id, "cancelled").await
        });
    inbox.migrate().await?;
    let create = "CREATE TABLE IF NOT EXISTS shop_ledger (order_id text, line bigint, entry text)";
    DB::execute(&mut *pool.acquire().await?, create, &[]).await?;
    Ok(inbox)
}

/// Nothing here guards against repeats or disorder: the inbox has done that.
async fn enter<DB: Db>(
    tx: &mut Transaction<'_, DB>,
    order_id: Uuid,
    entry: &str,
) -> Result<(), HandlerError> {
    let sql =
        "INSERT INTO shop_ledger SELECT $1, count(*) + 1, $2 FROM shop_ledger WHERE order_id = $1";
    Ok(DB::execute(tx, sql, &[&order_id.to_string(), entry]).await?)
}

/// An order's entries, in the order in which they were made.
pub async fn ledger<DB: Db>(pool: &Pool<DB>, order_id: Uuid) -> Result<Vec<String>> {
    let sql = "SELECT entry FROM shop_ledger WHERE order_id = $1 ORDER BY line";
    Ok(DB::texts(pool, sql, &order_id.to_string()).await?)
}
