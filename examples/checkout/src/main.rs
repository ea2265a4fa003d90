//! Runs both services on `DATABASE_URL` and `KAFKA_BROKERS`, until Ctrl-C or SIGTERM.

use anyhow::Context;
use checkout::{billing, orders};
use outbox_runtime::{Kafka, shutdown_signal, sqlx};
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let database = variable("DATABASE_URL")?;
    let kafka = Kafka::new(variable("KAFKA_BROKERS")?);
    // A pool each, so that a backlog in billing cannot keep requests waiting for a connection.
    let orders_pool = sqlx::PgPool::connect(&database).await?;
    let billing_pool = sqlx::PgPool::connect(&database).await?;

    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let order = format!(
        r#"{{"id": "{}", "total_cents": 1999}}"#,
        uuid::Uuid::new_v4()
    );
    let address = listener.local_addr()?;
    println!("try: curl -i --json '{order}' http://{address}/orders");

    tokio::try_join!(
        orders::serve(listener, orders_pool, kafka.clone(), shutdown_signal()?),
        billing::run(billing_pool, kafka, shutdown_signal()?),
    )?;
    Ok(())
}

fn variable(name: &str) -> anyhow::Result<String> {
    std::env::var(name)
        .with_context(|| format!("{name} is not set; run eval \"$(scripts/services start)\""))
}
