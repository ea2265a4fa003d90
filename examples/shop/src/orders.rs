//! The producing service: each change and its event share one transaction.

use anyhow::{Result, ensure};
use outbox_runtime::Outbox;
use outbox_runtime::sqlx::{Pool, Transaction};
use shop::events::{OrderCancelled, OrderEvent, OrderPaid, OrderPlaced, OrderShipped};
use uuid::Uuid;

use crate::db::Db;

const CARD_LIMIT_CENTS: u64 = 100_000;

pub struct Orders<DB: Db> {
    pool: Pool<DB>,
    pub outbox: Outbox<DB>,
}

impl<DB: Db> Orders<DB> {
    pub async fn open(pool: Pool<DB>) -> Result<Self> {
        let outbox = Outbox::new("shop", pool.clone())?;
        outbox.migrate().await?;
        let create = "CREATE TABLE IF NOT EXISTS shop_orders (id text PRIMARY KEY, status text)";
        DB::execute(&mut *pool.acquire().await?, create, &[]).await?;
        Ok(Self { pool, outbox })
    }

    pub async fn place(&self, total_cents: u64) -> Result<Uuid> {
        let order_id = Uuid::now_v7();
        let mut tx = self.pool.begin().await?;
        set_status(&mut tx, order_id, "placed").await?;
        self.outbox
            .publish(
                &mut tx,
                &OrderPlaced {
                    order_id,
                    total_cents,
                },
            )
            .await?;
        tx.commit().await?;
        Ok(order_id)
    }

    pub async fn pay(&self, order_id: Uuid, amount_cents: u64) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        set_status(&mut tx, order_id, "paid").await?;
        self.outbox
            .publish(
                &mut tx,
                &OrderPaid {
                    order_id,
                    amount_cents,
                },
            )
            .await?;
        // Returning here rolls back the status and the event alike.
        ensure!(amount_cents <= CARD_LIMIT_CENTS, "the card was declined");
        Ok(tx.commit().await?)
    }

    pub async fn ship(&self, order_id: Uuid, tracking_number: &str) -> Result<()> {
        let tracking_number = tracking_number.to_owned();
        let event = OrderEvent::Shipped(OrderShipped {
            order_id,
            tracking_number,
        });
        self.change(order_id, "shipped", event).await
    }

    pub async fn cancel(&self, order_id: Uuid, reason: &str) -> Result<()> {
        let reason = Some(reason.to_owned());
        let event = OrderEvent::Cancelled(OrderCancelled { order_id, reason });
        self.change(order_id, "cancelled", event).await
    }

    /// A family knows each member's topic.
    async fn change(&self, order_id: Uuid, status: &str, event: OrderEvent) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        set_status(&mut tx, order_id, status).await?;
        self.outbox.publish(&mut tx, &event).await?;
        Ok(tx.commit().await?)
    }
}

async fn set_status<DB: Db>(
    tx: &mut Transaction<'_, DB>,
    order_id: Uuid,
    status: &str,
) -> Result<()> {
    let sql = "INSERT INTO shop_orders VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET status = $2";
    Ok(DB::execute(tx, sql, &[&order_id.to_string(), status]).await?)
}
