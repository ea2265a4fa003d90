//! Opens an invoice for each order, and says so through an outbox of its own.

use outbox_runtime::sqlx::{self, PgPool};
use outbox_runtime::{Inbox, Kafka, Outbox, Received};

use crate::events::{InvoiceOpened, OrderPlaced};

const TABLE: &str = "CREATE TABLE IF NOT EXISTS invoices
    (id bigserial PRIMARY KEY, order_id uuid NOT NULL, total_cents bigint NOT NULL)";

/// Consumes orders and relays invoices until `shutdown` completes.
pub async fn run(
    pool: PgPool,
    kafka: Kafka,
    shutdown: impl Future<Output = ()> + Send,
) -> anyhow::Result<()> {
    sqlx::query(TABLE).execute(&pool).await?;
    let outbox = Outbox::new("billing", pool.clone())?;
    outbox.migrate().await?;
    let relay = outbox.relay(kafka.clone()).spawn();

    // The invoice, its event and the inbox's place commit together, so each happens once.
    let inbox = Inbox::new("invoicing", pool)?.on(async move |tx, order: Received<OrderPlaced>| {
        let open = "INSERT INTO invoices (order_id, total_cents) VALUES ($1, $2) RETURNING id";
        let invoice_id = sqlx::query_scalar(open)
            .bind(order.order_id)
            .bind(i64::from(order.total_cents))
            .fetch_one(&mut **tx)
            .await?;
        let opened = InvoiceOpened {
            invoice_id,
            order_id: order.order_id,
            total_cents: order.total_cents,
        };
        outbox.publish(tx, &opened).await?;
        Ok(())
    });
    inbox.migrate().await?;
    inbox.run(kafka, shutdown).await?;
    relay.shutdown().await?;
    Ok(())
}
