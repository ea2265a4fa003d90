//! The events in the dumps, and the inbox that takes them.

use std::time::Duration;

use outbox_runtime::{HandlerError, Inbox, OutboxEvent, Received};
use outbox_tests::{Backend, Record, TestDb};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sqlx::Transaction;

macro_rules! event {
    ($name:ident, $topic:literal, $($option:meta),+) => {
        #[derive(Serialize, Deserialize, OutboxEvent)]
        #[topic = $topic]
        #[outbox(no_contract, $($option),+)]
        pub struct $name {
            #[partition_key]
            pub order: String,
            #[serde(default)]
            pub note: String,
        }
    };
}
event!(Placed, "stored.order.placed", event_type = "Placed");
event!(PlacedV2, "stored.order.placed.v2", event_type = "Placed");
event!(Paid, "stored.order.paid", event_type = "Paid");
event!(
    Viewed,
    "stored.order.viewed",
    event_type = "Viewed",
    unsequenced
);
event!(
    ViewedV2,
    "stored.order.viewed.v2",
    event_type = "Viewed",
    unsequenced
);

pub const PLACED: &str = Placed::TOPIC.as_str();
pub const PLACED_V2: &str = PlacedV2::TOPIC.as_str();
pub const PAID: &str = Paid::TOPIC.as_str();
pub const VIEWED: &str = Viewed::TOPIC.as_str();
pub const VIEWED_V2: &str = ViewedV2::TOPIC.as_str();
pub const TOPICS: [&str; 5] = [PLACED, PLACED_V2, PAID, VIEWED, VIEWED_V2];

pub fn paid(order: &str) -> Paid {
    let (order, note) = (order.to_owned(), String::new());
    Paid { order, note }
}

/// An unsequenced `Viewed` from another producer. `name` is its id, its key and its order.
pub fn cloud_event(name: &str, source: &str) -> Record {
    let headers = [
        ("ce_specversion", "1.0"),
        ("ce_type", "Viewed"),
        ("ce_id", name),
        ("ce_subject", name),
        ("ce_source", source),
    ];
    Record {
        headers: headers
            .map(|(name, value)| (name.into(), value.into()))
            .into(),
        ..Record::new(name, json!({"order": name}).to_string())
    }
}

/// The migrated inbox, which notes each event in the table `effects`.
pub async fn billing<DB: Backend>(db: &TestDb<DB>) -> Inbox<DB> {
    let inbox = Inbox::new("billing", db.pool.clone()).unwrap();
    inbox.migrate().await.unwrap();
    inbox
        // A dump only gets older.
        .remember_ids(Duration::from_secs(100 * 365 * 24 * 3600))
        .on(note::<DB, Placed>)
        .on(note::<DB, PlacedV2>)
        .on(note::<DB, Paid>)
        .on(note::<DB, Viewed>)
        .on(note::<DB, ViewedV2>)
}

/// Notes an effect such as `a1`, `a1v2` for a second version, or `a@source` without a sequence.
async fn note<DB: Backend, T: Serialize>(
    tx: &mut Transaction<'static, DB>,
    event: Received<T>,
) -> Result<(), HandlerError> {
    let (payload, envelope) = (json!(*event), event.envelope());
    let order = payload["order"].as_str().unwrap();
    let place = match envelope.sequence {
        Some(sequence) => sequence.to_string(),
        None => format!("@{}", envelope.source),
    };
    let version = if envelope.event_version == 2 {
        "v2"
    } else {
        ""
    };
    let insert = format!("INSERT INTO effects (event) VALUES ('{order}{place}{version}')");
    Ok(DB::run(tx, &insert).await?)
}

/// The envelope of the one event in each dump that has every option.
pub fn with_every_option(order: &str) -> Value {
    json!({
        "eventId": "00000000-0000-0000-0000-0000000000a2", "eventType": "Paid", "eventVersion": 1,
        "occurredAt": "2026-01-02T03:04:05.678Z", "source": "order", "aggregateType": "order",
        "aggregateId": order, "traceId": "4bf92f3577b34da6a3ce929d0e0e4736", "actorId": "till 3",
        "sequence": 2, "previous": {"stored.order.placed": 1}, "tenantId": "t7",
        "payload": {"order": order, "note": "café \u{0}"},
    })
}
