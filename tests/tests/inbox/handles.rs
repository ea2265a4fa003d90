//! The handles on an inbox: its task, its health and its operator's calls.

use crate::inbox::events::{Order, feed, order, placed};
use crate::inbox::rig::{Billing, Rig, record, states};
use outbox_runtime::inbox::{Filter, SkipReason, State};
use outbox_runtime::{Error, Inbox, Kafka, Received};
use outbox_tests::{
    Backend, Broker, Proxy, Server, TestDb, eventually, on_each_database, on_each_server,
    within_deadline,
};
use sqlx::{Pool, Sqlite};

on_each_database!(only_the_first_waiting_event_can_skip_its_gap);

on_each_server!(health_follows_a_spawned_inbox_through_outages);

async fn only_the_first_waiting_event_can_skip_its_gap<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let (inbox, [_, paid, shipped]) = (billing.inbox(), order("a"));
    let held = feed([&shipped, &paid]).deliver(&inbox).await.unwrap();
    assert_eq!(
        states(&held),
        [("a3", State::Parked), ("a2", State::Parked)]
    );
    let admin = inbox.admin();
    let refused = admin.skip_gap(held[0].id).await.unwrap_err();
    assert!(matches!(refused, Error::Refused(_)), "{refused}");

    admin.skip_gap(held[1].id).await.unwrap();
    feed([&paid]).deliver(&inbox).await.unwrap();
    billing.expect(&["a2", "a3"]).await;
    assert!(admin.list(&Filter::default()).await.unwrap().is_empty());
    assert_eq!(
        admin.skips(9).await.unwrap()[0].reason,
        SkipReason::Operator
    );
}

async fn health_follows_a_spawned_inbox_through_outages<DB: Server>() {
    let rig = Rig::<DB>::on(Broker::private(), 1).await;
    let (database, broker) = (
        Proxy::postgres(&rig.db.url).await,
        Proxy::kafka(&rig.broker).await,
    );
    let pool = Pool::<DB>::connect(&database.address).await.unwrap();
    let inbox = rig.bare_on(pool).on(async |tx, event: Received<Order>| {
        assert!(event.record().timestamp().is_some());
        record(tx, event).await
    });
    let health = inbox.health();
    assert!(health.problem().unwrap().contains("not running"));
    let kafka = Kafka::new(&broker.address).set("statistics.interval.ms", "100");
    let handle = inbox.spawn(kafka.unwrap());
    rig.send([&placed("a")]).await;
    rig.expect(&["a1"]).await;
    for proxy in [&database, &broker] {
        eventually("health", async || health.problem().is_none()).await;
        proxy.cut();
        eventually("a problem", async || handle.health().problem().is_some()).await;
        proxy.restore();
    }
    eventually("health", async || health.problem().is_none()).await;
    handle.shutdown().await.unwrap();
    assert!(health.problem().is_some());
}

#[tokio::test]
async fn a_spawned_inbox_that_cannot_start_says_why() {
    let db = TestDb::<Sqlite>::new().await;
    let inbox = Inbox::new("billing", db.pool.clone()).unwrap();
    assert!(
        inbox
            .validate()
            .unwrap_err()
            .to_string()
            .contains("takes no topic")
    );
    let inbox = inbox.on(record::<Sqlite, Order>);
    inbox.validate().unwrap();
    let handle = inbox.spawn(Broker::main().kafka());
    within_deadline("the inbox to end", handle.stopped()).await;
    assert!(matches!(handle.shutdown().await, Err(Error::Schema(_))));
}
