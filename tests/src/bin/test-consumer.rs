//! An inbox in a process of its own, for tests that crash it, freeze it or read its log. It runs
//! until its standard input closes or it gets a signal, and then prints its metrics.

use std::time::Duration;

use futures_util::future::select;
use metrics_exporter_prometheus::PrometheusBuilder;
use outbox_runtime::{Error, Inbox, Kafka, OutboxEvent, Received, shutdown_signal};
use outbox_tests::Backend;
use sqlx::{MySql, Pool, Postgres, Sqlite};

#[derive(serde::Deserialize, OutboxEvent)]
#[topic = "child.order.noted"]
#[outbox(no_contract)]
struct Noted {
    #[partition_key]
    order: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let [_, url, brokers, group] = &std::env::args().collect::<Vec<_>>()[..] else {
        anyhow::bail!("give the database's URL, the brokers and the group");
    };
    tracing_subscriber::fmt()
        .with_env_filter("outbox_runtime=warn,librdkafka=warn")
        .with_ansi(false)
        .with_writer(std::io::stderr)
        .init();
    let metrics = PrometheusBuilder::new().install_recorder()?;
    let kafka = Kafka::new(brokers).with_env()?;
    match url.split(':').next() {
        Some("sqlite") => consume::<Sqlite>(url, kafka, group).await?,
        Some("mysql") => consume::<MySql>(url, kafka, group).await?,
        _ => consume::<Postgres>(url, kafka, group).await?,
    }
    print!("{}", metrics.render());
    Ok(())
}

async fn consume<DB: Backend>(url: &str, kafka: Kafka, group: &str) -> Result<(), Error> {
    let inbox = Inbox::new("billing", Pool::<DB>::connect(url).await?)?
        .group(group)
        .ignore_unhandled()
        .shutdown_timeout(Duration::from_secs(60));
    let inbox = inbox.on(async |tx, event: Received<Noted>| {
        let id = &event.envelope().event_id;
        if event.order == "poison" {
            std::process::abort();
        }
        if event.order == "down" {
            return Err("connection refused".into());
        }
        Ok(DB::run(tx, &format!("INSERT INTO effects (event) VALUES ('{id}')")).await?)
    });
    let (close, closed) = tokio::sync::oneshot::channel();
    std::thread::spawn(|| close.send(std::io::stdin().lines().count()));
    inbox
        .run(kafka, select(closed, Box::pin(shutdown_signal()?)))
        .await
}
