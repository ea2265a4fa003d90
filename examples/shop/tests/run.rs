//! Runs the shop, which checks its own result.

use outbox_tests::{Broker, TestDb, run};
use tokio::process::Command;

async fn shop_runs(on: &str, servers: &[(&str, &str)]) {
    let mut shop = Command::new(env!("CARGO_BIN_EXE_shop"));
    shop.env_remove("DATABASE_URL").env_remove("KAFKA_BROKERS");
    let printed = run(shop.envs(servers.iter().copied()))
        .await
        .exits(0)
        .stdout;
    for line in [
        on,
        "rolls back",
        "6 events wait",
        "(put back in order)",
        "handled once and in order",
    ] {
        assert!(printed.contains(line), "{printed}");
    }
}

#[tokio::test]
async fn it_needs_no_server() {
    shop_runs("SQLite and a cluster within this process", &[]).await;
}

#[tokio::test]
async fn it_runs_on_real_servers_and_again_on_what_it_left() {
    let (db, broker) = (
        TestDb::<outbox_runtime::sqlx::Postgres>::new().await,
        Broker::main(),
    );
    for _ in 0..2 {
        let servers = [
            ("DATABASE_URL", db.url.as_str()),
            ("KAFKA_BROKERS", &broker.address),
        ];
        shop_runs(&format!("PostgreSQL and {}", broker.address), &servers).await;
    }
}
