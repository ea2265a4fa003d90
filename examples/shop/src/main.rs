//! Orders, from an annotated struct to an ordered handler, through a rollback and an outage.
//!
//! It runs on a SQLite file and a cluster within the process, or on the servers that
//! `DATABASE_URL` and `KAFKA_BROKERS` name. Read `events.rs`, `orders.rs` and `billing.rs` first.
//!
//! With `--console` it needs no server, keeps running, and shows itself in a browser.

mod billing;
mod db;
mod live;
mod orders;
mod stage;

use std::env;

use anyhow::{Context, Result, ensure};
use outbox_runtime::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use outbox_runtime::sqlx::{PgPool, Pool, SqlitePool};
use uuid::Uuid;

use crate::db::Db;
use crate::orders::Orders;
use crate::stage::{Arrivals, Broker, wait_until};

/// An order, and the events that were committed for it.
type Story = (Uuid, &'static [&'static str]);

#[tokio::main]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let own_file = SqliteConnectOptions::new().filename(folder.path().join("shop.db"));
    if let Some(argument) = env::args().nth(1) {
        ensure!(argument == "--console", "the only argument is --console");
        let broker = Broker::in_process(&live::TOPICS)?;
        return live::run(sqlite(own_file).await?, broker.bring_up()?).await;
    }
    let broker = match env::var("KAFKA_BROKERS") {
        Ok(address) => Broker::real(address).await?,
        Err(_) => Broker::in_process(&[])?,
    };
    match env::var("DATABASE_URL") {
        Ok(url) if url.starts_with("sqlite:") => run(sqlite(url.parse()?).await?, &broker).await,
        Ok(url) => {
            run(
                PgPool::connect(&url)
                    .await
                    .context("cannot reach DATABASE_URL")?,
                &broker,
            )
            .await
        }
        Err(_) => run(sqlite(own_file).await?, &broker).await,
    }
}

async fn sqlite(file: SqliteConnectOptions) -> Result<SqlitePool> {
    let file = file
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal);
    Ok(SqlitePool::connect_with(file).await?)
}

async fn run<DB: Db>(pool: Pool<DB>, broker: &Broker) -> Result<()> {
    let place = match broker {
        Broker::InProcess(_) => "a cluster within this process",
        Broker::Real { address, .. } => address,
    };
    println!("The shop runs on {} and {place}.", DB::NAME);
    let stories = sell(&Orders::open(pool.clone()).await?, broker).await?;

    println!("Billing starts, and reads the topics one after another.\n");
    let arrivals = Arrivals::default();
    let inbox = arrivals.watch(billing::inbox(&pool).await?);
    let mut caught_up = Ok(());
    let all_handled = async {
        for (order, events) in &stories {
            let handled = async || Ok(billing::ledger(&pool, *order).await?.len() >= events.len());
            caught_up = wait_until("billing has caught up", handled).await;
            if caught_up.is_err() {
                break;
            }
        }
    };
    inbox.run(broker.bring_up()?, all_handled).await?;

    println!("{:<7}{:<30}handled as", "order", "arrived as");
    let mut wrong = 0;
    for (number, (order, committed)) in (1..).zip(stories) {
        let (arrived, handled) = (arrivals.of(order), billing::ledger(&pool, order).await?);
        let note = if arrived == committed {
            ""
        } else {
            "(put back in order)"
        };
        println!(
            "{number:<7}{:<30}{:<27}{note}",
            arrived.join(", "),
            handled.join(", ")
        );
        wrong += usize::from(handled != committed);
    }
    caught_up?;
    ensure!(
        wrong == 0,
        "{wrong} orders were not handled as they were committed"
    );
    println!("\nEvery committed event, and no other, was handled once and in order.");
    Ok(())
}

async fn sell<DB: Db>(orders: &Orders<DB>, broker: &Broker) -> Result<[Story; 4]> {
    let pending = async || anyhow::Ok(orders.outbox.admin().status().await?.pending);
    let all_sent = async || Ok(pending().await? == 0);

    let relay = orders.outbox.relay(broker.bring_up()?).spawn();
    let prepaid = orders.place(1999).await?;
    orders.pay(prepaid, 1999).await?;
    orders.ship(prepaid, "P-1001").await?;
    println!("Order 1 is placed, paid and shipped.");

    let too_dear = orders.place(250_000).await?;
    let declined = orders
        .pay(too_dear, 250_000)
        .await
        .err()
        .context("the card should be declined")?;
    orders.cancel(too_dear, "no payment").await?;
    println!("Order 2 is placed; its payment rolls back, as {declined}; it is cancelled.");
    wait_until("the events are sent", all_sent).await?;
    relay.shutdown().await?;

    let relay = orders.outbox.relay(broker.take_away()?).spawn();
    println!("The broker goes away.");
    // With order 1, this one makes sure that no order of the topics is right for all.
    let on_delivery = orders.place(4200).await?;
    orders.ship(on_delivery, "P-1002").await?;
    orders.pay(on_delivery, 4200).await?;
    println!("Order 3 is placed, shipped and paid on delivery.");
    let regretted = orders.place(750).await?;
    orders.pay(regretted, 750).await?;
    orders.cancel(regretted, "wrong size").await?;
    println!("Order 4 is placed, paid and cancelled.");
    let health = relay.health();
    let noticed = async || Ok(health.is_leader() && health.problem().is_some());
    wait_until("the relay misses the broker", noticed).await?;
    println!("{} events wait in the outbox.", pending().await?);
    relay.shutdown().await?;

    let relay = orders.outbox.relay(broker.bring_up()?).spawn();
    wait_until("the events are sent", all_sent).await?;
    println!(
        "The broker is back, and the relay sends {}.",
        relay.shutdown().await?.published
    );

    Ok([
        (prepaid, &["placed", "paid", "shipped"]),
        (too_dear, &["placed", "cancelled"]),
        (on_delivery, &["placed", "shipped", "paid"]),
        (regretted, &["placed", "paid", "cancelled"]),
    ])
}
