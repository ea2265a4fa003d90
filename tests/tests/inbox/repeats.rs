//! An event is dropped only when it is proved a repeat, and is never applied again.

use std::future::pending;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use outbox_runtime::existing::{ExistingTable, Layout};
use outbox_runtime::inbox::State;
use outbox_runtime::{Draft, Inbox, Kafka, Outbox, OutboxEvent, Relay, WireFormat};
use outbox_tests::{
    Backend, Server, TestDb, eventually, on_each_database, on_each_server, unique, within_deadline,
};
use serde_json::json;
use sqlx::{Postgres, Sqlite};

use crate::inbox::events::{Order, PLACED, Placed, feed, life, plain};
use crate::inbox::rig::{Billing, Rig, record, states};

on_each_database!(
    a_relay_that_is_started_by_hand_sends_as_the_services_own_does,
    two_outboxes_with_one_source_are_held_and_reported,
    a_new_event_on_top_of_a_lost_history_is_held_and_reported,
    a_reused_number_is_held_whatever_time_its_event_gives,
    a_jump_of_the_counters_after_a_restore_holds_nothing,
    an_id_is_remembered_for_good,
    one_id_under_two_keys_is_two_events,
    a_second_database_cannot_share_the_group,
);
on_each_server!(two_existing_tables_with_serial_ids_lose_nothing);

pub async fn drain(relay: Relay) {
    within_deadline("the relay to end", relay.until_empty().run(pending::<()>()))
        .await
        .unwrap();
}

/// The service `order`, in a database of its own.
pub struct Producer<DB: Backend> {
    pub db: TestDb<DB>,
    pub outbox: Outbox<DB>,
    pub kafka: Kafka,
}

impl<DB: Backend> Producer<DB> {
    pub async fn new<Own: Backend>(rig: &Rig<Own>) -> Self {
        let db = TestDb::<DB>::new().await;
        Self {
            outbox: db.outbox("order").await,
            db,
            kafka: rig.broker.kafka(),
        }
    }

    /// Gives the events' ids.
    pub async fn write(&self, events: impl IntoIterator<Item = impl Into<Draft>>) -> Vec<String> {
        let mut ids = Vec::new();
        for event in Vec::from_iter(events.into_iter().map(Into::<Draft>::into)) {
            let mut tx = self.db.begin().await;
            ids.push(
                self.outbox
                    .publish(&mut tx, event)
                    .await
                    .unwrap()
                    .id
                    .to_string(),
            );
            self.outbox.commit(tx).await.unwrap();
        }
        ids
    }

    pub async fn send(&self, events: impl IntoIterator<Item = impl Into<Draft>>) -> Vec<String> {
        let ids = self.write(events).await;
        drain(self.outbox.relay(self.kafka.clone())).await;
        ids
    }
}

#[tokio::test]
async fn the_outboxes_of_two_tenants_schemas_lose_nothing() {
    let rig = Rig::<Postgres>::new().await;
    for schema in ["north", "south"] {
        let outbox = Outbox::new("order", rig.db.pool.clone())
            .unwrap()
            .schema(schema)
            .unwrap();
        outbox.migrate().await.unwrap();
        let mut tx = rig.db.begin().await;
        outbox.publish_all(&mut tx, &life("7")).await.unwrap();
        tx.commit().await.unwrap();
    }
    rig.outbox("relay --service order --schema north --until-empty")
        .await
        .exits(0);
    // A relay in a tenant's own process may find its schema by the search path.
    let pool = sqlx::PgPool::connect(&format!("{}?options[search_path]=south", rig.db.url)).await;
    drain(
        Outbox::new("order", pool.unwrap())
            .unwrap()
            .relay(rig.broker.kafka()),
    )
    .await;
    let _running = rig.start(rig.inbox());
    rig.wait_for_effects(6).await;
    let traced = rig
        .outbox("trace --service order --schema south --aggregate order 7 --consumer billing")
        .await;
    assert_eq!(traced.exits(0).stdout.matches("handled").count(), 3);
}

async fn two_existing_tables_with_serial_ids_lose_nothing<DB: Server>() {
    let rig = Rig::<Sqlite>::new().await;
    let _running = rig.start(rig.inbox());
    for count in [3, 6] {
        let db = TestDb::<DB>::new().await;
        let row = r#"('order', '7', 'Placed', '{"order": "7"}')"#;
        db.execute(&format!(
            "CREATE TABLE events (id {} PRIMARY KEY, aggregate_type varchar(50), aggregate_id varchar(50),
                event_type varchar(50), payload text, created_at timestamp NULL, published_at timestamp NULL,
                status varchar(20) DEFAULT 'PENDING');
             INSERT INTO events (aggregate_type, aggregate_id, event_type, payload) VALUES {row}, {row}, {row}",
            DB::SERIAL
        )).await;
        let table = ExistingTable::new("events", Layout::V1, db.pool.clone()).unwrap();
        let table = table.route("Placed", PLACED).unwrap();
        drain(table.relay(rig.broker.kafka())).await;
        // Its own repeats are still dropped.
        db.execute("UPDATE events SET status = 'PENDING'").await;
        drain(table.relay(rig.broker.kafka())).await;
        rig.wait_for_effects(count).await;
    }
    eventually("all to be read", async || rig.committed().await == 12).await;
    assert_eq!(rig.effects().await.len(), 6);
}

async fn a_relay_that_is_started_by_hand_sends_as_the_services_own_does<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let (producer, [placed, ..]) = (Producer::<DB>::new(&rig).await, life("7"));
    let own = producer.outbox.relay(rig.broker.kafka());
    drain(own.source("shop").format(WireFormat::SnakeCase)).await;
    producer.write([&placed]).await;
    let by_hand = || producer.outbox.relay(Kafka::new(&rig.broker.address));
    drain(by_hand()).await;
    let sent = rig.broker.read(PLACED).await;
    assert_eq!(
        Vec::from_iter(sent.iter().map(|record| record.json()["source"].clone())),
        ["shop"]
    );
    assert_eq!(sent[0].json()["aggregate_id"], "7");

    let elsewhere = Kafka::new(&rig.broker.address)
        .topic_prefix("other.")
        .unwrap();
    for relay in [
        by_hand().source("order"),
        by_hand().format(WireFormat::Envelope),
        producer.outbox.relay(elsewhere),
    ] {
        let refusal = relay
            .until_empty()
            .run(pending::<()>())
            .await
            .unwrap_err()
            .to_string();
        assert!(refusal.contains("outbox configure"), "{refusal}");
    }
}

async fn two_outboxes_with_one_source_are_held_and_reported<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let (one, other) = (
        Producer::<DB>::new(&rig).await,
        Producer::<DB>::new(&rig).await,
    );
    // All of the second's events are older, so their times do not give them away.
    let ([placed, paid, shipped], [placed_9, paid_9, _]) = (life("7"), life("9"));
    let mut theirs = other.write([&placed, &placed, &placed_9]).await;
    let _running = rig.start(rig.inbox());
    let ours = one.send([&placed, &placed, &placed]).await;
    rig.wait_for_effects(3).await;
    drain(other.outbox.relay(rig.broker.kafka())).await;
    rig.wait_until(&theirs[0], State::Late).await;
    rig.wait_for_effects(4).await;
    let status = rig.command("status").await.exits(1).stdout;
    assert!(status.contains("outbox configure --source"), "{status}");

    // The remedy. An order that was under way goes on, and what was handled stays a repeat.
    let command = async |arguments: &str| {
        let mut command = outbox_tests::outbox(&other.db.url);
        outbox_tests::run(
            command
                .args(arguments.split(' '))
                .args(["--service", "order"]),
        )
        .await
        .exits(0)
    };
    command("configure --source order-south --yes").await;
    command("replay --since 1h --yes").await;
    theirs.extend(other.send([&paid, &shipped, &paid_9]).await);
    rig.command("retry --state late --yes").await.exits(0);
    let effects = rig.wait_for_effects(9).await;
    let order_7 = [0, 1, 3, 4].map(|index| &theirs[index]);
    assert_eq!(
        Vec::from_iter(effects.iter().filter(|id| order_7.contains(id))),
        order_7
    );
    let last = one.send([&paid]).await;
    eventually("nothing to be held", async || rig.held().await.is_empty()).await;
    assert_eq!(rig.wait_for_effects(10).await[9..], last);
    assert_eq!(effects[..3], ours);
    let traced = command(&format!(
        "trace --aggregate order 7 --consumer billing={}",
        rig.db.url
    ))
    .await;
    assert_eq!(
        traced.stdout.matches("handled").count(),
        4,
        "{}",
        traced.stdout
    );
}

async fn a_new_event_on_top_of_a_lost_history_is_held_and_reported<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let producer = Producer::<DB>::new(&rig).await;
    let _running = rig.start(rig.inbox());
    let orders = [life("7"), life("8")];
    producer
        .send(orders.iter().flat_map(|order| &order[..2]))
        .await;
    let backup = producer.db.back_up().await;
    producer.send(orders.iter().map(|order| &order[2])).await;
    rig.wait_for_effects(6).await;
    DB::restore(&producer.db, backup.path()).await;

    // Order 7's new event 3 is on the topic of the lost one, and order 8's on another. Both are slow.
    producer.write([&orders[0][2], &orders[1][1]]).await;
    producer
        .db
        .execute("DELETE FROM order_outbox WHERE sequence = 3")
        .await;
    for id in producer.send(orders.iter().map(|order| &order[0])).await {
        rig.wait_until(&id, State::Late).await;
    }
    assert_eq!(rig.effects().await.len(), 6);
    assert!(
        rig.command("status")
            .await
            .exits(1)
            .stdout
            .contains("restored")
    );

    // An operator says so once for each aggregate.
    rig.command("retry --state late --yes").await.exits(0);
    producer.send(orders.iter().flatten()).await;
    rig.wait_for_effects(14).await;
}

async fn a_reused_number_is_held_whatever_time_its_event_gives<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let (producer, [placed, ..]) = (Producer::<DB>::new(&rig).await, life("7"));
    let _running = rig.start(rig.inbox());
    producer.send([&placed]).await;
    let backup = producer.db.back_up().await;
    producer.send([&placed; 20]).await;
    rig.wait_for_effects(21).await;
    DB::restore(&producer.db, backup.path()).await;
    let old = Draft::new(&placed).occurred_at(Utc::now() - TimeDelta::days(30));
    rig.wait_until(&producer.send([old]).await[0], State::Late)
        .await;
}

async fn a_jump_of_the_counters_after_a_restore_holds_nothing<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let (producer, [placed, paid, shipped]) = (Producer::<DB>::new(&rig).await, life("7"));
    let _running = rig.start(rig.inbox());
    producer.send([&placed]).await;
    let backup = producer.db.back_up().await;
    producer.send([&paid, &shipped]).await;
    rig.wait_for_effects(3).await;
    DB::restore(&producer.db, backup.path()).await;
    producer
        .db
        .execute("UPDATE order_outbox_counters SET sequence = sequence + 1000")
        .await;
    producer.send([&placed, &placed, &paid, &shipped]).await;
    rig.wait_for_effects(7).await;
}

#[derive(serde::Deserialize, OutboxEvent)]
#[topic = "inbox.order.placed"]
#[outbox(no_contract, event_type = "Placed", unsequenced)]
struct Unsequenced {
    #[partition_key]
    order: String,
}

async fn an_id_is_remembered_for_good<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let inbox = rig
        .bare()
        .remember_ids(Duration::ZERO)
        .on(record::<DB, Unsequenced>);
    let _running = rig.start(inbox);
    let old = plain(PLACED, "a", "a1").with(json!({"source": "one"}));
    rig.send([&old]).await;
    rig.expect(&["a1"]).await;
    eventually("the id to be put away", async || {
        rig.db.count("billing_inbox_seen").await == 0
    })
    .await;
    rig.send([
        &old,
        &old.clone().with(json!({"source": "other"})),
        &plain(PLACED, "a", "a2"),
    ])
    .await;
    rig.expect(&["a1", "a1", "a2"]).await;
}

async fn one_id_under_two_keys_is_two_events<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let events = ["a", "b", "a", "b"].map(|key| plain(PLACED, key, "1"));
    let held = feed(&events).deliver(&billing.inbox()).await.unwrap();
    assert_eq!(states(&held), []);
    assert_eq!(billing.effects().await, ["1", "1"]);
}

async fn a_second_database_cannot_share_the_group<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let first = rig.start(rig.inbox());
    rig.send([&plain(PLACED, "a", "a1")]).await;
    rig.expect(&["a1"]).await;

    let other = Billing::<DB>::new().await;
    let second = Inbox::new("billing", other.db.pool.clone())
        .unwrap()
        .group(&rig.group)
        .on(record::<DB, Order>);
    let refusal = within_deadline(
        "a refusal",
        second.clone().run(rig.broker.kafka(), pending::<()>()),
    )
    .await;
    assert!(refusal.unwrap_err().to_string().contains("Inbox::group"));
    rig.send([&plain(PLACED, "a", "a2")]).await;
    rig.expect(&["a1", "a2"]).await;
    assert_eq!(other.effects().await, [""; 0]);

    // Under a group of its own it is welcome, and so it is once the first has gone.
    rig.start(rig.bare().group(unique("group")).on(record::<DB, Placed>))
        .stop()
        .await;
    first.stop().await;
    let _second = rig.start(second);
    other.expect(&["a1", "a2"]).await;
}
