//! `outbox erase`.

use std::time::Duration;

use outbox_runtime::history::{Aggregate, LoadError};
use outbox_runtime::{Draft, OutboxEvent};
use outbox_tests::{Backend, on_each_database};

use crate::relay::rig::{Noted, Rig, consume, drain, noise, noted};
use crate::relay::scheduling::{own_rig, schedule};

on_each_database!(
    an_aggregate_loses_all_that_is_personal_and_keeps_its_numbers,
    a_blocked_aggregate_loses_its_error_and_flows_again,
);

const PERSONAL: &str = "Lindenweg 3";

#[derive(serde::Serialize, OutboxEvent)]
#[topic = "relay.order.noted.v2"]
#[outbox(no_contract)]
struct NotedV2 {
    #[partition_key]
    key: String,
    text: &'static str,
}

#[derive(Debug)]
pub struct Notes;

impl Aggregate for Notes {
    type Event = Noted;
    type Rejection = ();

    fn apply(_: Option<Self>, _: Noted) -> Result<Self, ()> {
        Ok(Self)
    }
}

fn personal(key: &str) -> Draft {
    noted(key, PERSONAL)
        .actor(PERSONAL)
        .header("address", PERSONAL)
        .field("address", PERSONAL)
        .trace("00-a-b-01", Some(PERSONAL))
}

async fn rows_with_it<DB: Backend>(rig: &Rig<DB>) -> usize {
    let columns = ["payload", "headers", "extra", "actor_id", "tracestate"]
        .map(|column| format!("{column} LIKE '%{PERSONAL}%'"));
    rig.db
        .count(&format!("order_outbox WHERE {}", columns.join(" OR ")))
        .await
        + rig.db.count("order_outbox_scheduled").await
}

async fn an_aggregate_loses_all_that_is_personal_and_keeps_its_numbers<DB: Backend>() {
    let rig = own_rig::<DB>().await;
    let outbox = rig.outbox.clone().keep_history();
    outbox.migrate().await.unwrap();
    rig.broker.create(NotedV2::TOPIC.as_str(), 1, &[]).await;
    rig.write_to(&rig.topic, vec![personal("a"), personal("b")])
        .await;
    drain(rig.relay()).await;
    let mut tx = rig.db.begin().await;
    outbox
        .publish(
            &mut tx,
            personal("a").also(&NotedV2 {
                key: "a".into(),
                text: PERSONAL,
            }),
        )
        .await
        .unwrap();
    outbox.commit(tx).await.unwrap();
    schedule(&rig, "k", Duration::from_secs(3600), personal("a")).await;

    let preview = rig.run("erase --aggregate order a").await.exits(0);
    assert!(
        preview
            .stdout
            .contains("would erase 2 events of order a, and delete 1 that"),
        "{preview:?}"
    );
    assert!(preview.stderr.contains("1 of its events are not sent yet"));
    assert!(
        rig.run("erase --aggregate customer a --yes")
            .await
            .exits(0)
            .stderr
            .contains("[\"order\"]")
    );
    assert!(
        rig.run("erase --aggregate  a --yes")
            .await
            .exits(2)
            .stderr
            .contains("is empty")
    );
    assert_eq!(rows_with_it(&rig).await, 5);
    rig.run("erase --aggregate order a --yes").await.exits(0);
    assert_eq!(rows_with_it(&rig).await, 1);
    assert_eq!(
        rig.run("erase --aggregate order a --yes --format json")
            .await
            .json()["events"],
        0
    );

    let mut connection = rig.db.pool.acquire().await.unwrap();
    assert!(matches!(
        outbox.load::<Notes>(&mut connection, "a").await,
        Err(LoadError::Erased)
    ));
    assert!(outbox.load::<Notes>(&mut connection, "b").await.is_ok());

    // A new consumer, once Kafka has lost the first event and it has been replayed.
    rig.write("a").await;
    drain(rig.relay()).await;
    rig.broker.expire(&rig.topic, 2).await;
    rig.run("replay --aggregate order a --yes").await.exits(0);
    drain(rig.relay()).await;
    let mut records = rig.broker.read(&rig.topic).await;
    records.extend(rig.broker.read(NotedV2::TOPIC.as_str()).await);
    assert!(
        records.len() == 7
            && !format!(
                "{:?}",
                Vec::from_iter(
                    records
                        .iter()
                        .map(|record| (record.text(), &record.headers))
                )
            )
            .contains(PERSONAL)
    );
    assert_eq!(consume(&rig.db, rig.broker.kafka(), 1).await, "a");
}

async fn a_blocked_aggregate_loses_its_error_and_flows_again<DB: Backend>() {
    let rig = Rig::<DB>::on(
        outbox_tests::Broker::main(),
        1,
        &[("max.message.bytes", "2000")],
    )
    .await;
    rig.write_to(&rig.topic, vec![noted("a", &noise(5000)), noted("a", "")])
        .await;
    drain(rig.relay()).await;
    rig.blocked_with(2).await;
    rig.outbox
        .admin()
        .erase("order", "a")
        .await
        .unwrap()
        .run()
        .await
        .unwrap();
    assert_eq!(rig.blocked_with(2).await.error, "erased");
    drain(rig.relay()).await;
    assert_eq!(
        (&*rig.sent().await, rig.status().await.blocked_count),
        ("a1 a2", 0)
    );
}
