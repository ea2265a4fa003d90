//! Opens an invoice for each order, and says so through an outbox of its own.

use outbox_runtime::sqlx::{self, PgPool};
use outbox_runtime::{Inbox, Kafka, Outbox, Received};
use uuid::Uuid;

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

    // The invoices, their events and the inbox's place commit together, so each happens once.
    let inbox = Inbox::new("invoicing", pool)?;
    let inbox = inbox.on_batch(async move |tx, orders: Vec<Received<OrderPlaced>>| {
        let open = "INSERT INTO invoices (order_id, total_cents) SELECT * FROM unnest($1, $2)
            RETURNING id, order_id, total_cents";
        let invoices: Vec<(i64, Uuid, i64)> = sqlx::query_as(open)
            .bind(Vec::from_iter(orders.iter().map(|order| order.order_id)))
            .bind(Vec::from_iter(
                orders.iter().map(|order| i64::from(order.total_cents)),
            ))
            .fetch_all(&mut **tx)
            .await?;
        let mut opened = Vec::new();
        for (invoice_id, order_id, total_cents) in invoices {
            let total_cents = total_cents.try_into()?;
            opened.push(InvoiceOpened {
                invoice_id,
                order_id,
                total_cents,
            });
        }
        outbox.publish_all(tx, &opened).await?;
        Ok(())
    });
    inbox.migrate().await?;
    inbox.run(kafka, shutdown).await?;
    relay.shutdown().await?;
    Ok(())
}
