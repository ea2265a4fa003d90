//! A breaking change to an event, one deployment at a time. An order is placed after each, and every
//! order gets one invoice.
//!
//! It needs no server: it runs on a SQLite file and librdkafka's in-process cluster.

mod events;

use std::future::pending;
use std::time::Duration;

use anyhow::Result;
use outbox_runtime::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use outbox_runtime::sqlx::{self, Sqlite, SqlitePool, SqliteTransaction};
use outbox_runtime::{Draft, HandlerError, Inbox, Kafka, Outbox, OutboxEvent, Received};
use rdkafka::mocking::MockCluster;

use crate::events::{Money, OrderPlaced, OrderPlacedV2};

#[derive(Clone, Copy)]
enum Versions {
    First,
    Both,
    Second,
}

/// What is deployed, then what the producer publishes and what the consumer takes.
const STEPS: [(&str, Versions, Versions); 5] = [
    ("before", Versions::First, Versions::First),
    ("publish both", Versions::Both, Versions::First),
    ("add the new handler", Versions::Both, Versions::Both),
    ("remove the old handler", Versions::Both, Versions::Second),
    ("retire version 1", Versions::Second, Versions::Second),
];

fn placed(order_id: i64, versions: Versions) -> Draft {
    let first = OrderPlaced {
        order_id,
        total_cents: 1999,
    };
    let total = Money {
        cents: 1999,
        currency: "EUR".to_owned(),
    };
    let second = OrderPlacedV2 { order_id, total };
    match versions {
        Versions::First => Draft::new(&first),
        Versions::Both => Draft::new(&second).also(&first),
        Versions::Second => Draft::new(&second),
    }
}

fn billing(pool: &SqlitePool, versions: Versions) -> Result<Inbox<Sqlite>> {
    let first = async |tx: &mut SqliteTransaction<'static>, event: Received<OrderPlaced>| {
        invoice(tx, event.order_id, &format!("{} cents", event.total_cents)).await
    };
    let second = async |tx: &mut SqliteTransaction<'static>, event: Received<OrderPlacedV2>| {
        let Money { cents, currency } = &event.total;
        invoice(tx, event.order_id, &format!("{cents} cents of {currency}")).await
    };
    let inbox = Inbox::new("billing", pool.clone())?;
    Ok(match versions {
        Versions::First => inbox.on(first),
        Versions::Both => inbox.on(first).on(second),
        Versions::Second => inbox.on(second),
    })
}

async fn invoice(
    tx: &mut SqliteTransaction<'_>,
    order_id: i64,
    total: &str,
) -> Result<(), HandlerError> {
    let insert = sqlx::query("INSERT INTO invoices VALUES ($1, $2)")
        .bind(order_id)
        .bind(total);
    insert.execute(&mut **tx).await?;
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let options = SqliteConnectOptions::new()
        .filename(folder.path().join("shop.db"))
        .journal_mode(SqliteJournalMode::Wal)
        .create_if_missing(true);
    let pool = SqlitePool::connect_with(options).await?;
    sqlx::query("CREATE TABLE invoices (order_id, total)")
        .execute(&pool)
        .await?;
    let outbox = Outbox::new("order", pool.clone())?;
    outbox.migrate().await?;
    billing(&pool, Versions::First)?.migrate().await?;

    let cluster = MockCluster::new(1)?;
    for topic in [OrderPlaced::TOPIC, OrderPlacedV2::TOPIC] {
        cluster.create_topic(topic.as_str(), 1, 1)?;
    }
    // The in-process cluster waits out a session for a member that has left, and takes 3 seconds to form a group.
    let kafka = Kafka::new(cluster.bootstrap_servers())
        .set("session.timeout.ms", "5000")?
        .set("heartbeat.interval.ms", "200")?;

    for (order_id, (step, published, taken)) in (1..).zip(STEPS) {
        let mut tx = pool.begin().await?;
        outbox.publish(&mut tx, placed(order_id, published)).await?;
        outbox.commit(tx).await?;
        outbox
            .relay(kafka.clone())
            .until_empty()
            .run(pending::<()>())
            .await?;

        let inbox = billing(&pool, taken)?.spawn(kafka.clone());
        let total =
            tokio::time::timeout(Duration::from_secs(100), invoiced(&pool, order_id)).await??;
        inbox.shutdown().await?;
        println!("{step}: order {order_id} is invoiced for {total}");
    }
    let invoices: i64 = sqlx::query_scalar("SELECT count(*) FROM invoices")
        .fetch_one(&pool)
        .await?;
    println!("{} orders have {invoices} invoices", STEPS.len());
    Ok(())
}

async fn invoiced(pool: &SqlitePool, order_id: i64) -> sqlx::Result<String> {
    let mut ticks = tokio::time::interval(Duration::from_millis(50));
    loop {
        let total =
            sqlx::query_scalar("SELECT total FROM invoices WHERE order_id = $1").bind(order_id);
        if let Some(total) = total.fetch_optional(pool).await? {
            return Ok(total);
        }
        ticks.tick().await;
    }
}
