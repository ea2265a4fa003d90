//! The program that `scripts/package` builds outside the checkout: it publishes, relays and
//! receives one event. Its argument is a path for a new SQLite file.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use outbox_runtime::sqlx::SqlitePool;
use outbox_runtime::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use outbox_runtime::{Inbox, Kafka, Outbox, OutboxEvent, Received};

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema, OutboxEvent)]
#[topic = "package.check.sent"]
struct Sent {
    #[partition_key]
    run: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let kafka = Kafka::new(std::env::var("KAFKA_BROKERS")?);
    let file = SqliteConnectOptions::new()
        .filename(std::env::args().nth(1).ok_or("name a database file")?)
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal);
    let pool = SqlitePool::connect_with(file).await?;
    // The topic may hold the events of earlier runs.
    let run = format!(
        "package-{}",
        SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos()
    );

    let outbox = Outbox::new("package", pool.clone())?;
    outbox.migrate().await?;
    let relay = outbox.relay(kafka.clone()).spawn();
    let mut tx = pool.begin().await?;
    outbox.publish(&mut tx, &Sent { run: run.clone() }).await?;
    outbox.commit(tx).await?;

    let (sender, mut received) = tokio::sync::mpsc::unbounded_channel();
    let inbox = Inbox::new("user", pool)?.group(&run);
    let inbox = inbox.on(async move |_, event: Received<Sent>| {
        sender.send(event.run.clone())?;
        Ok(())
    });
    inbox.migrate().await?;
    let ours = async { while received.recv().await.expect("the inbox lives") != run {} };
    tokio::time::timeout(Duration::from_secs(120), inbox.run(kafka, ours)).await??;
    relay.shutdown().await?;
    Ok(())
}
