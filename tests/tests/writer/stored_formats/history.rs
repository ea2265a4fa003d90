//! The outbox `ledger` of format 2, which keeps its history and, on PostgreSQL, has a receipt.

use std::convert::Infallible;

use outbox_runtime::history::Aggregate;
use outbox_runtime::{Outbox, OutboxEvent};
use outbox_tests::on_each_database;
use serde::{Deserialize, Serialize};
use sqlx::Postgres;

use super::dump::{Dump, Dumped};

on_each_database!(format_2_keeps_its_history_and_loads_it);

#[derive(Serialize, Deserialize, OutboxEvent)]
#[topic = "stored.account.credited"]
#[outbox(no_contract)]
struct Credited {
    #[partition_key]
    account: String,
    cents: u64,
}

#[derive(Serialize, Deserialize, OutboxEvent)]
#[topic = "stored.account.credited.v2"]
#[outbox(no_contract, event_type = "Credited")]
struct CreditedV2 {
    #[partition_key]
    account: String,
    cents: u64,
    currency: String,
}

#[derive(OutboxEvent)]
enum Entry {
    Credited(Credited),
    CreditedV2(CreditedV2),
}

pub const CREDITED: &str = Credited::TOPIC.as_str();
pub const TOPICS: [&str; 2] = [CREDITED, CreditedV2::TOPIC.as_str()];

struct Statement(Vec<String>);

impl Aggregate for Statement {
    type Event = Entry;
    type Rejection = Infallible;

    fn apply(state: Option<Self>, entry: Entry) -> Result<Self, Infallible> {
        let mut lines = state.map_or_else(Vec::new, |statement| statement.0);
        lines.push(match entry {
            Entry::Credited(event) => event.cents.to_string(),
            Entry::CreditedV2(event) => format!("{} {}", event.cents, event.currency),
        });
        Ok(Self(lines))
    }
}

pub async fn load<DB: Dumped>(dump: &Dump<DB>, ledger: &Outbox<DB>, account: &str) -> Vec<String> {
    let (ledger, mut tx) = (ledger.clone().keep_history(), dump.db.begin().await);
    let loaded = ledger.load::<Statement>(&mut tx, account).await.unwrap();
    let lines = loaded.state.unwrap().0;
    assert_eq!(loaded.sequence, lines.len() as u64);
    lines
}

/// Drains the outbox, and gives the sequences that were sent for this account.
pub async fn drain<DB: Dumped>(dump: &Dump<DB>, account: &str) -> Vec<u64> {
    let relay = dump.run("relay --service ledger --until-empty").await;
    relay.exits(0);
    let records = dump.read(CREDITED).await.into_iter();
    records
        .filter(|record| record.key_text() == account)
        .map(|record| record.json()["sequence"].as_u64().unwrap())
        .collect()
}

async fn format_2_keeps_its_history_and_loads_it<DB: Dumped>() {
    let dump = Dump::<DB>::open(2, &TOPICS).await;
    // Without `keep_history`, since the database has recorded that choice.
    let ledger = dump.db.outbox("ledger").await;
    assert_eq!(load(&dump, &ledger, "quiet").await, ["1", "2 EUR", "3"]);

    let (account, cents) = ("quiet".to_owned(), 4);
    assert_eq!(dump.publish(&ledger, &Credited { account, cents }).await, 4);
    assert_eq!(drain(&dump, "quiet").await, [3, 4]);
    assert!(dump.read(TOPICS[1]).await.is_empty());

    let purge = dump
        .run("purge --service ledger --older-than 1s --yes")
        .await;
    assert!(purge.stderr.contains("history"), "{purge:?}");
    assert_eq!(
        load(&dump, &ledger, "quiet").await,
        ["1", "2 EUR", "3", "4"]
    );
}

/// The receipt is for events 1 to 100. Kafka had those, so they need not be sent again.
#[tokio::test]
async fn format_2_loses_no_event_under_or_behind_a_receipt() {
    let dump = Dump::<Postgres>::open(2, &TOPICS).await;
    let ledger = dump.db.outbox("ledger").await;

    let sent = drain(&dump, "busy").await;
    assert!(sent.ends_with(&[101, 102, 103]), "{sent:?}");
    assert!(sent.is_sorted_by(|one, next| one < next), "{sent:?}");
    let status = dump.run("status --service ledger --format json").await;
    assert_eq!(status.exits(0).json()["pending"], 0);
    assert_eq!(load(&dump, &ledger, "busy").await.len(), 103);

    // A replay takes only what is published.
    let replay = "replay --service ledger --aggregate account busy --yes";
    dump.run(replay).await.exits(0);
    let replayed = drain(&dump, "busy").await.split_off(sent.len());
    assert_eq!(replayed, Vec::from_iter(1..=103));
}
