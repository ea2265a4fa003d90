//! Three services take an order from its placing to its parcel, or to its cancellation. The test kit stands in for
//! their relays, for Kafka and for the clock, so it needs no server.

mod events;
mod orders;
mod payments;
mod shipping;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Result, ensure};
use outbox_runtime::sqlx::SqlitePool;
use outbox_runtime::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use outbox_runtime::testing::Saga;
use outbox_runtime::{Decode, Received};

use crate::events::{OrderCancelled, ParcelSent, RefundRequested, TENANT};
use crate::orders::{Orders, TIME_TO_PAY};

async fn database(folder: &Path, service: &str) -> Result<SqlitePool> {
    let file = SqliteConnectOptions::new()
        .filename(folder.join(service))
        .create_if_missing(true);
    Ok(SqlitePool::connect_with(file.journal_mode(SqliteJournalMode::Wal)).await?)
}

async fn start(folder: &Path) -> Result<(Orders, Saga)> {
    let orders = Orders::start(database(folder, "orders").await?).await?;
    let mut saga = Saga::new().outbox(&orders.outbox).inbox(&orders.inbox);
    for (outbox, inbox) in [
        payments::start(database(folder, "payments").await?).await?,
        shipping::start(database(folder, "shipping").await?).await?,
    ] {
        saga = saga.outbox(&outbox).inbox(&inbox);
    }
    Ok((orders, saga))
}

fn tell<T: Decode>(events: Vec<Received<T>>) {
    for envelope in events.iter().map(Received::envelope) {
        println!(
            "{} for order {} of {}",
            envelope.event_type, envelope.aggregate_id, envelope.extra[TENANT]
        );
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (orders, mut saga) = start(folder.path()).await?;
    orders.place("north", 5).await?;
    orders.place("south", 20).await?;
    let held = saga.advance(TIME_TO_PAY * 2).await?;
    ensure!(held.is_empty(), "a handler failed: {held:?}");
    tell(saga.published::<ParcelSent>()?);
    tell(saga.published::<OrderCancelled>()?);
    tell(saga.published::<RefundRequested>()?);
    Ok(())
}
