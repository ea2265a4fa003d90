use outbox_runtime::{Draft, OutboxEvent, WireFormat};
use outbox_tests::{Broker, TestDb, within_deadline};
use serde::Serialize;
use serde_json::json;
use sqlx::Postgres;

use crate::interop::tools::java;

const TIME: &str = "2026-01-02T03:04:05.678Z";

#[derive(Serialize, OutboxEvent)]
#[topic = "interop.parcel.weighed"]
#[outbox(no_contract)]
struct Weighed {
    #[partition_key]
    parcel: String,
    grams: u32,
}

#[tokio::test]
async fn the_java_sdk_parses_our_binary_mode() {
    let (broker, topic) = (Broker::main(), Weighed::TOPIC.as_str());
    let _topics = broker.reserve(&[topic], 1).await;
    let db = TestDb::<Postgres>::new().await;
    let outbox = db.outbox("interop").await;

    let id = uuid::Uuid::new_v4();
    let weighed = |grams| {
        Draft::new(&Weighed {
            parcel: "colis-é".into(),
            grams,
        })
    };
    let with_options = weighed(20)
        .id(id)
        .occurred_at(TIME.parse::<chrono::DateTime<chrono::Utc>>().unwrap())
        .actor("zoë")
        .field("tenantId", "t7");
    let mut tx = db.begin().await;
    outbox.publish(&mut tx, weighed(10)).await.unwrap();
    outbox.publish(&mut tx, with_options).await.unwrap();
    tx.commit().await.unwrap();
    let relay = outbox
        .relay(broker.kafka())
        .format(WireFormat::CloudEvents)
        .spawn();
    broker.wait_for(topic, 2).await;
    within_deadline("the relay to stop", relay.shutdown())
        .await
        .unwrap();

    let seen = java("ReadCloudEvents.java", &[&broker.address, topic, "2"]).await;
    assert_eq!(seen[0]["data"], json!({"parcel": "colis-é", "grams": 10}));
    let expected = json!({
        "specversion": "1.0",
        "id": id,
        "type": "Weighed",
        "source": "interop",
        "time": TIME,
        "subject": "colis-é",
        "datacontenttype": "application/json",
        "aggregatetype": "parcel",
        "eventversion": "1",
        "sequence": "00000000000000000002",
        "previous": r#"{"interop.parcel.weighed":1}"#,
        "actorid": "zoë",
        "extra": r#"{"tenantId":"t7"}"#,
        "data": {"parcel": "colis-é", "grams": 20},
    });
    assert_eq!(seen[1], expected);
}
