//! A read model of orders, kept from a Java service's events. They have no sequence, but each
//! names the version that it gives its order, and the version guard goes by that.
//!
//! It needs no server: it runs on a SQLite file and librdkafka's in-process cluster.

mod java;
mod view;

use std::time::Duration;

use anyhow::{Context, ensure};
use outbox_runtime::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use outbox_runtime::sqlx::{self, SqlitePool};
use outbox_runtime::{Inbox, Kafka};
use rdkafka::mocking::MockCluster;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let options = SqliteConnectOptions::new()
        .filename(folder.path().join("projection.db"))
        .journal_mode(SqliteJournalMode::Wal)
        .create_if_missing(true);
    let pool = SqlitePool::connect_with(options).await?;
    sqlx::query(view::TABLE).execute(&pool).await?;

    let cluster = MockCluster::new(1)?;
    cluster.create_topic(java::TOPIC, 1, 1)?;
    java::send_out_of_order(&cluster.bootstrap_servers()).await?;

    let inbox = Inbox::new("projection", pool.clone())?
        .on(view::insert)
        .on(view::update);
    inbox.migrate().await?;
    // A service would give it `outbox_runtime::shutdown_signal()?` instead.
    let done = tokio::time::timeout(Duration::from_secs(100), shipped(&pool));
    inbox
        .run(Kafka::new(cluster.bootstrap_servers()), done)
        .await?;

    let statuses = statuses(&pool).await?.context("the order never arrived")?;
    println!("the view went through: {statuses}");
    ensure!(
        statuses == "placed, paid, packed, shipped",
        "that is the wrong order"
    );
    Ok(())
}

async fn statuses(pool: &SqlitePool) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar("SELECT statuses FROM order_views")
        .fetch_optional(pool)
        .await
}

async fn shipped(pool: &SqlitePool) -> sqlx::Result<()> {
    let mut ticks = tokio::time::interval(Duration::from_millis(50));
    while !statuses(pool)
        .await?
        .is_some_and(|statuses| statuses.ends_with("shipped"))
    {
        ticks.tick().await;
    }
    Ok(())
}
