//! An order that has no table of its own: its state is the fold of its events in the outbox.

mod order;

use anyhow::{Result, ensure};
use outbox_runtime::history::Aggregate;
use outbox_runtime::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use outbox_runtime::sqlx::{Sqlite, SqlitePool};
use outbox_runtime::{Draft, Outbox};

use crate::order::{Order, OrderEvent, OrderPaid, OrderPlaced, OrderShipped};

/// Loads the order, lets it judge the event, and appends that unless another writer came first.
async fn record(
    outbox: &Outbox<Sqlite>,
    pool: &SqlitePool,
    order_id: u64,
    event: OrderEvent,
) -> Result<Order> {
    let mut tx = pool.begin_with("BEGIN IMMEDIATE").await?;
    let loaded = outbox.load::<Order>(&mut tx, order_id).await?;
    let draft = Draft::new(&event).expected_sequence(loaded.sequence);
    let order = Order::apply(loaded.state, event)?;
    outbox.publish(&mut tx, draft).await?;
    tx.commit().await?;
    Ok(order)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = SqliteConnectOptions::new().filename(folder.path().join("orders.db"));
    let file = file
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal);
    let pool = SqlitePool::connect_with(file).await?;
    let outbox = Outbox::new("order", pool.clone())?.keep_history();
    outbox.migrate().await?;

    let (order_id, total_cents) = (7, 1999);
    for (command, event) in [
        (
            "place",
            OrderEvent::Placed(OrderPlaced {
                order_id,
                total_cents,
            }),
        ),
        ("ship", OrderEvent::Shipped(OrderShipped { order_id })),
        ("pay", OrderEvent::Paid(OrderPaid { order_id })),
        ("ship", OrderEvent::Shipped(OrderShipped { order_id })),
    ] {
        match record(&outbox, &pool, order_id, event).await {
            Ok(order) => println!("{command}: {order:?}"),
            Err(error) => println!("{command}: rejected, as {error}"),
        }
    }

    let loaded = outbox
        .load::<Order>(&mut *pool.acquire().await?, order_id)
        .await?;
    ensure!(
        loaded.state == Some(Order::Shipped),
        "the order should be shipped"
    );
    println!("{} events make it shipped", loaded.sequence);
    Ok(())
}
