//! Runs the shop, which checks its own result.

use std::process::Stdio;

use outbox_tests::{Broker, TestDb, eventually, run, within_deadline};
use tokio::io::{AsyncBufReadExt, BufReader};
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

#[tokio::test]
async fn its_console_shows_blocked_parked_and_dead_events() {
    let mut shop = Command::new(env!("CARGO_BIN_EXE_shop"));
    let mut shop = shop
        .arg("--console")
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(shop.stdout.take().unwrap()).lines();
    let link = within_deadline("the link", async {
        lines.next_line().await.and(lines.next_line().await)
    })
    .await;
    let link = link.unwrap().unwrap();
    let (address, token) = link.split_once("?token=").unwrap();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    eventually("the overview to show them", async || {
        let page = client
            .get(address)
            .bearer_auth(token)
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap();
        ["1 blocked", "3 dead", "3 parked"]
            .iter()
            .all(|words| page.contains(words))
    })
    .await;
    // So that it removes its folder.
    run(Command::new("sh").args(["-c", "kill $0", &shop.id().unwrap().to_string()]))
        .await
        .exits(0);
    assert!(
        within_deadline("the shop to close", shop.wait())
            .await
            .unwrap()
            .success()
    );
}
