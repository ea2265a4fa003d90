//! The relay sends to no topic that is set up to lose events.

use outbox_runtime::{Draft, OutboxEvent};
use outbox_tests::{Backend, Broker, on_each_database, unique};
use sqlx::Sqlite;

use crate::relay::rig::{Rig, drain, noted};

on_each_database!(a_compacted_topic_blocks_sequenced_events_until_it_is_mended);

#[derive(serde::Serialize, OutboxEvent)]
#[topic = "relay.price.set"]
#[outbox(no_contract, unsequenced)]
struct PriceSet {
    #[partition_key]
    item: u32,
}

async fn a_compacted_topic_blocks_sequenced_events_until_it_is_mended<DB: Backend>() {
    let rig = Rig::<DB>::on(Broker::main(), 1, &[("cleanup.policy", "compact,delete")]).await;
    rig.write_to(
        &rig.topic,
        vec![
            noted("a", ""),
            Draft::new(&PriceSet { item: 1 }),
            noted("a", ""),
        ],
    )
    .await;
    assert_eq!(drain(rig.relay()).await, 1);
    let _relay = rig.relay().spawn();
    assert!(
        rig.blocked_with(2)
            .await
            .error
            .contains("cleanup.policy=delete")
    );
    rig.broker
        .configure(&rig.topic, "cleanup.policy", "delete")
        .await;
    rig.all_published().await;
    assert_eq!(rig.sent().await, "1null a1 a2");
}

#[tokio::test]
async fn a_single_broker_still_makes_topics_on_demand() {
    let (rig, topic) = (Rig::<Sqlite>::new().await, unique("test"));
    rig.write_to(&topic, vec![noted("a", "")]).await;
    assert_eq!(drain(rig.relay()).await, 1);
}
