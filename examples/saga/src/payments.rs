//! The payment service, whose customers take their time.

use std::time::Duration;

use anyhow::Result;
use outbox_runtime::sqlx::{Sqlite, SqlitePool};
use outbox_runtime::{Inbox, Outbox, Received};

use crate::events::{OrderPlaced, PaymentReceived, TENANT};

/// The customer of order 5 pays after five minutes, and so on.
pub async fn start(pool: SqlitePool) -> Result<(Outbox<Sqlite>, Inbox<Sqlite>)> {
    let outbox = Outbox::new("payment", pool.clone())?.pass_on_field(TENANT)?;
    let own = outbox.clone();
    let inbox = Inbox::new("payment", pool)?.on(async move |tx, order: Received<OrderPlaced>| {
        let (order_id, delay) = (
            order.order_id,
            Duration::from_mins(order.order_id.unsigned_abs()),
        );
        own.schedule(
            tx,
            &format!("customer/{order_id}"),
            delay,
            &PaymentReceived { order_id },
        )
        .await?;
        Ok(())
    });
    outbox.migrate().await?;
    inbox.migrate().await?;
    Ok((outbox, inbox))
}
