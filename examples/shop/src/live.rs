//! `--console`: the shop as a running system, with some events stuck, and a console on which to see and mend that.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use outbox_console::Console;
use outbox_host::{Host, Probe};
use outbox_runtime::sqlx::{Sqlite, SqlitePool};
use outbox_runtime::{HandlerError, Inbox, Kafka, Outbox, OutboxEvent, Received};
use serde::{Deserialize, Serialize};
use shop::events::{OrderPaid, OrderShipped};
use tokio::net::TcpListener;
use uuid::Uuid;

use crate::billing;
use crate::orders::Orders;

const INSURED_CENTS: u64 = 50_000;
/// The label of a parcel of this value is too large for Kafka.
const BULKY_CENTS: u64 = 31_337;

#[derive(Serialize, Deserialize, OutboxEvent)]
#[topic = "shipping.parcel.labelled"]
#[outbox(no_contract)]
struct ParcelLabelled {
    #[partition_key]
    order_id: Uuid,
    label: String,
}

#[derive(Serialize, Deserialize, OutboxEvent)]
#[topic = "shipping.parcel.overdue"]
#[outbox(no_contract)]
struct ParcelOverdue {
    #[partition_key]
    order_id: Uuid,
}

pub const TOPICS: [&str; 2] = [
    ParcelLabelled::TOPIC.as_str(),
    ParcelOverdue::TOPIC.as_str(),
];

pub async fn run(pool: SqlitePool, kafka: Kafka) -> Result<()> {
    let orders = Orders::open(pool.clone()).await?;
    let parcels = Outbox::new("shipping", pool.clone())?.max_event_bytes(2_000_000);
    parcels.migrate().await?;
    let inboxes = [
        billing::inbox(&pool).await?,
        warehouse(&pool, parcels.clone()).await?,
        mail(&pool).await?,
    ];

    let mut console = Console::new()
        .allow_changes()
        .outbox("shop", orders.outbox.admin())
        .outbox("shipping", parcels.admin());
    let mut host = Host::new()
        .relay(orders.outbox.relay(kafka.clone()))
        .relay(parcels.relay(kafka.clone()));
    for inbox in inboxes {
        console = console.consumer(inbox.name(), inbox.admin());
        host = host.inbox(inbox, kafka.clone());
    }
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!(
        "The shop is open until you press Ctrl-C. Its console is at\n{}",
        console.link(listener.local_addr()?)
    );
    let customers = async |stop| {
        tokio::select! {
            failed = keep_ordering(&orders) => failed,
            () = stop => Ok(()),
        }
    };
    let is_running = Probe::new(|| Ok("running"));
    let host = host.part("console", is_running.clone(), |stop| {
        console.serve(listener, stop)
    });
    Ok(host.part("customers", is_running, customers).run().await?)
}

/// It refuses a valuable order, but only once, so that a retry from the console succeeds.
async fn warehouse(pool: &SqlitePool, parcels: Outbox<Sqlite>) -> Result<Inbox<Sqlite>> {
    let refused = Arc::new(Mutex::new(HashSet::new()));
    let inbox = Inbox::new("warehouse", pool.clone())?
        .no_dead_letters()
        .on(async move |tx, paid: Received<OrderPaid>| {
            let (order_id, cents) = (paid.order_id, paid.amount_cents);
            if cents > INSURED_CENTS
                && refused
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .insert(order_id)
            {
                return Err(HandlerError::permanent(format!(
                    "no carrier insures a parcel worth {cents} cents"
                )));
            }
            let label = "label ".repeat(if cents == BULKY_CENTS { 200_000 } else { 1 });
            parcels
                .publish(tx, &ParcelLabelled { order_id, label })
                .await?;
            parcels
                .schedule(
                    tx,
                    &format!("overdue/{order_id}"),
                    Duration::from_hours(48),
                    &ParcelOverdue { order_id },
                )
                .await?;
            Ok(())
        })
        .on(async |_, _: Received<OrderShipped>| Ok(()));
    inbox.migrate().await?;
    Ok(inbox)
}

async fn mail(pool: &SqlitePool) -> Result<Inbox<Sqlite>> {
    let inbox = Inbox::new("mail", pool.clone())?
        .on(async |_, _: Received<ParcelLabelled>| Ok(()))
        .on(async |_, _: Received<OrderShipped>| Ok(()));
    inbox.migrate().await?;
    Ok(inbox)
}

/// A few troublesome orders, and then ordinary ones that come in waves.
async fn keep_ordering(orders: &Orders<Sqlite>) -> Result<()> {
    let troublesome = [64_900, BULKY_CENTS, 89_000, 72_500];
    for (number, cents) in (0_u32..).zip(
        troublesome
            .into_iter()
            .chain((1_000..9_000).step_by(37).cycle()),
    ) {
        let order = orders.place(cents).await?;
        if number % 9 == 8 {
            orders.cancel(order, "wrong size").await?;
        } else {
            orders.pay(order, cents).await?;
            orders.ship(order, &format!("P-{number}")).await?;
        }
        let wave = (f64::from(number) / 25.0).sin();
        tokio::time::sleep(Duration::from_secs_f64(0.3 + 0.2 * wave)).await;
    }
    Ok(())
}
