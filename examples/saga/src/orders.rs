//! The order service, which gives each order fifteen minutes to be paid.

use std::time::Duration;

use anyhow::Result;
use outbox_runtime::sqlx::{Sqlite, SqlitePool};
use outbox_runtime::{Draft, Inbox, Outbox, Received};

use crate::events::{
    OrderCancelled, OrderConfirmed, OrderPlaced, PaymentReceived, PaymentTimedOut, RefundRequested,
    TENANT,
};

pub const TIME_TO_PAY: Duration = Duration::from_secs(15 * 60);

pub struct Orders {
    pool: SqlitePool,
    pub outbox: Outbox<Sqlite>,
    pub inbox: Inbox<Sqlite>,
}

fn timeout_key(order_id: i64) -> String {
    format!("payment-timeout/{order_id}")
}

impl Orders {
    pub async fn start(pool: SqlitePool) -> Result<Self> {
        let outbox = Outbox::new("order", pool.clone())?.pass_on_field(TENANT)?;
        let [on_payment, on_timeout] = [outbox.clone(), outbox.clone()];
        let inbox = Inbox::new("order", pool.clone())?
            .on(async move |tx, payment: Received<PaymentReceived>| {
                let order_id = payment.order_id;
                // The payment and the timeout may cross. This answer says which has won.
                match on_payment.cancel(tx, &timeout_key(order_id)).await? {
                    true => on_payment.publish(tx, &OrderConfirmed { order_id }).await?,
                    false => {
                        on_payment
                            .publish(tx, &RefundRequested { order_id })
                            .await?
                    }
                };
                Ok(())
            })
            .on(async move |tx, timeout: Received<PaymentTimedOut>| {
                on_timeout
                    .publish(
                        tx,
                        &OrderCancelled {
                            order_id: timeout.order_id,
                        },
                    )
                    .await?;
                Ok(())
            });
        outbox.migrate().await?;
        inbox.migrate().await?;
        Ok(Self {
            pool,
            outbox,
            inbox,
        })
    }

    pub async fn place(&self, tenant: &str, order_id: i64) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        let placed = Draft::new(&OrderPlaced { order_id }).field(TENANT, tenant);
        let flow = self.outbox.publish(&mut tx, placed).await?.id;
        let timeout = Draft::new(&PaymentTimedOut { order_id })
            .field(TENANT, tenant)
            .correlation_id(flow);
        self.outbox
            .schedule(&mut tx, &timeout_key(order_id), TIME_TO_PAY, timeout)
            .await?;
        Ok(self.outbox.commit(tx).await?)
    }
}
