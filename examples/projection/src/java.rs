//! Stands in for a Java service whose events overtake each other.

use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::producer::{FutureProducer, FutureRecord};
use serde_json::json;

pub const TOPIC: &str = "orders";

pub async fn send_out_of_order(brokers: &str) -> anyhow::Result<()> {
    let producer: FutureProducer = ClientConfig::new()
        .set("bootstrap.servers", brokers)
        .create()?;
    // The payment is announced twice, under different ids.
    let changes = [
        ("shipped", 4),
        ("paid", 2),
        ("placed", 1),
        ("paid", 2),
        ("packed", 3),
    ];
    println!("sent: {}\n", changes.map(|(status, _)| status).join(", "));
    for (id, (status, version)) in changes.into_iter().enumerate() {
        let event = json!({
            "event_id": id,
            "event_type": if version == 1 { "OrderPlaced" } else { "StatusChanged" },
            "payload": {"orderId": 7, "status": status, "version": version},
        })
        .to_string();
        let record = FutureRecord::to(TOPIC).key("7").payload(&event);
        producer
            .send(record, Duration::ZERO)
            .await
            .map_err(|(error, _)| error)?;
    }
    Ok(())
}
