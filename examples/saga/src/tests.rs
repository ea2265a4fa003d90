use std::time::Duration;

use anyhow::Result;
use outbox_runtime::Draft;
use outbox_runtime::testing::{Feed, Saga};

use crate::events::{
    OrderCancelled, OrderConfirmed, OrderPlaced, ParcelSent, PaymentReceived, PaymentTimedOut,
    RefundRequested, TENANT,
};
use crate::orders::{Orders, TIME_TO_PAY};
use crate::{database, start};

#[tokio::test]
async fn a_payment_in_time_cancels_the_timeout() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let orders = Orders::start(database(folder.path(), "orders").await?).await?;
    let mut saga = Saga::new().outbox(&orders.outbox).inbox(&orders.inbox);
    orders.place("north", 7).await?;
    assert_eq!(
        saga.scheduled::<PaymentTimedOut>().await?[0].key,
        "payment-timeout/7"
    );

    let payment = Draft::new(&PaymentReceived { order_id: 7 }).field(TENANT, "north");
    saga.deliver(&Feed::new("payment").event(payment)?.shuffled(1))
        .await?;
    assert_eq!(saga.published::<OrderConfirmed>()?.len(), 1);
    saga.advance(TIME_TO_PAY).await?;
    assert!(saga.published::<OrderCancelled>()?.is_empty());
    Ok(())
}

#[tokio::test]
async fn an_order_that_is_paid_too_late_is_cancelled_and_refunded() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (orders, mut saga) = start(folder.path()).await?;
    orders.place("south", 20).await?;
    saga.advance(TIME_TO_PAY - Duration::from_mins(1)).await?;
    assert!(saga.published::<OrderCancelled>()?.is_empty());
    saga.advance(Duration::from_mins(1)).await?;
    assert_eq!(saga.published::<OrderCancelled>()?[0].order_id, 20);
    saga.advance(TIME_TO_PAY).await?;
    assert_eq!(saga.published::<RefundRequested>()?.len(), 1);
    assert!(saga.published::<ParcelSent>()?.is_empty());
    Ok(())
}

#[tokio::test]
async fn the_tenant_and_the_correlation_reach_the_parcel() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (orders, mut saga) = start(folder.path()).await?;
    orders.place("north", 5).await?;
    assert!(saga.advance(TIME_TO_PAY).await?.is_empty());
    let (placed, sent) = (
        saga.published::<OrderPlaced>()?,
        saga.published::<ParcelSent>()?,
    );
    assert_eq!(sent[0].envelope().extra[TENANT], "north");
    assert_eq!(sent[0].correlation_id(), placed[0].envelope().event_id);
    Ok(())
}
