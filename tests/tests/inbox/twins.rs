//! One event in two versions, from the outbox to a handler.

use std::time::Duration;

use outbox_runtime::admin::Filter;
use outbox_runtime::inbox::{State, Trace};
use outbox_runtime::testing::Feed;
use outbox_runtime::{Draft, HandlerError, Inbox, Outbox, OutboxEvent, Published, Received};
use outbox_tests::{Backend, Broker, Record, Topics, eventually, on_each_database};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::Transaction;

use crate::inbox::repeats::drain;
use crate::inbox::rig::{Billing, Outcome, Running, id, record};

on_each_database!(
    any_consumer_in_any_order_runs_one_handler_for_the_highest_version_that_it_takes,
    the_lower_version_is_kept_until_the_higher_is_handled,
    an_event_that_exists_only_in_the_dropped_version_is_reported,
    an_operator_counts_twins_as_one_event,
    a_version_that_was_sent_is_handled_though_its_twin_was_discarded,
    twins_are_traced_as_one_event_and_a_deleted_topic_is_passed_over,
);

macro_rules! event {
    ($name:ident, $topic:literal, $($option:meta),+) => {
        #[derive(Serialize, Deserialize, OutboxEvent)]
        #[topic = $topic]
        #[outbox(no_contract, $($option),+)]
        struct $name {
            #[partition_key]
            order: String,
        }
    };
}
event!(Placed, "twins.order.placed", event_type = "Placed");
event!(PlacedV2, "twins.order.placed.v2", event_type = "Placed");
event!(Paid, "twins.order.paid", event_type = "Paid");
event!(
    Viewed,
    "twins.order.placed",
    event_type = "Viewed",
    unsequenced
);
event!(
    ViewedV2,
    "twins.order.placed.v2",
    event_type = "Viewed",
    unsequenced
);

const V1: &str = Placed::TOPIC.as_str();
const V2: &str = PlacedV2::TOPIC.as_str();
const TOPICS: [&str; 3] = [V1, V2, Paid::TOPIC.as_str()];

fn both(order: &str) -> Draft {
    Draft::new(&PlacedV2 {
        order: order.into(),
    })
    .also(&Placed {
        order: order.into(),
    })
}

fn paid(order: &str) -> Draft {
    Draft::new(&Paid {
        order: order.into(),
    })
}

fn viewed(order: &str) -> Draft {
    Draft::new(&ViewedV2 {
        order: order.into(),
    })
    .also(&Viewed {
        order: order.into(),
    })
}

struct Producer<DB: Backend> {
    billing: Billing<DB>,
    outbox: Outbox<DB>,
    _topics: Topics,
}

impl<DB: Backend> Producer<DB> {
    async fn new() -> Self {
        let billing = Billing::on(Broker::main().apart()).await;
        let outbox = billing.db.outbox("order").await;
        let topics = billing.broker.reserve(&TOPICS, 1).await;
        Self {
            billing,
            outbox,
            _topics: topics,
        }
    }

    async fn write(&self, events: impl IntoIterator<Item = Draft>) -> Vec<Published> {
        let mut tx = self.billing.db.begin().await;
        let published = self.outbox.publish_all(&mut tx, events).await.unwrap();
        tx.commit().await.unwrap();
        published
    }

    async fn relay(&self) {
        let relay = self.outbox.relay(self.billing.broker.kafka()).until_empty();
        relay.run(std::future::pending::<()>()).await.unwrap();
    }

    /// Gives all that the topics then hold, one topic after another.
    async fn send(&self, events: impl IntoIterator<Item = Draft>) -> Vec<(&'static str, Record)> {
        self.write(events).await;
        self.relay().await;
        let mut records = Vec::new();
        for topic in TOPICS {
            records.extend(
                self.billing
                    .broker
                    .read(topic)
                    .await
                    .into_iter()
                    .map(|record| (topic, record)),
            );
        }
        records
    }
}

/// Notes an effect such as `a1 v2`, or `a- v2` without a sequence.
async fn note<DB: Backend, T>(tx: &mut Transaction<'static, DB>, event: Received<T>) -> Outcome {
    let envelope = event.envelope();
    let sequence = envelope
        .sequence
        .map_or("-".to_owned(), |number| number.to_string());
    let effect = format!(
        "{}{sequence} v{}",
        envelope.aggregate_id, envelope.event_version
    );
    Ok(DB::run(
        tx,
        &format!("INSERT INTO effects (event) VALUES ('{effect}')"),
    )
    .await?)
}

fn taking<DB: Backend>(billing: &Billing<DB>, topics: &[&str]) -> Inbox<DB> {
    let mut inbox = billing.bare().on(note::<DB, Paid>);
    if topics.contains(&V1) {
        inbox = inbox.on(note::<DB, Placed>).on(note::<DB, Viewed>);
    }
    if topics.contains(&V2) {
        inbox = inbox.on(note::<DB, PlacedV2>).on(note::<DB, ViewedV2>);
    }
    inbox
}

fn feed<'a>(records: impl IntoIterator<Item = &'a (&'static str, Record)>) -> Feed {
    records
        .into_iter()
        .fold(Feed::new("order"), |feed, (topic, record)| {
            let headers = Vec::from_iter(
                record
                    .headers
                    .iter()
                    .map(|(name, value)| (&**name, &**value)),
            );
            feed.record(
                topic,
                record.key.as_deref(),
                record.value.as_deref(),
                &headers,
            )
        })
}

/// As a relay that does not know twins sends it: under the id of its row.
fn under_row_id((topic, record): &(&'static str, Record)) -> (&'static str, Record) {
    let mut record = record.clone();
    if *topic == V2 {
        let twins: serde_json::Value = record.headers["outbox-twins"].parse().unwrap();
        let mut envelope = record.json();
        envelope["eventId"] = twins[1]["rowId"].clone();
        record.value = Some(envelope.to_string().into());
    }
    (topic, record)
}

async fn any_consumer_in_any_order_runs_one_handler_for_the_highest_version_that_it_takes<
    DB: Backend,
>() {
    let life = [
        both("a"),
        paid("a"),
        both("a"),
        both("a"),
        paid("a"),
        viewed("b"),
        viewed("b"),
    ];
    let mut records = Producer::<DB>::new().await.send(life).await;
    records.extend(Vec::from_iter(records.iter().map(under_row_id)));
    let consumers: [&[&str]; 3] = [&[V1], &[V2], &[V1, V2]];
    let billing = Billing::<DB>::new().await;
    for seed in 0..9 {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let (before, after) = (consumers[seed % 3], consumers[seed / 3 % 3]);
        let mut handled = 0;
        for (topics, count) in [
            (before, random.usize(..records.len())),
            (after, records.len()),
        ] {
            random.shuffle(&mut records);
            feed(&records[..count])
                .deliver(&taking(&billing, topics))
                .await
                .unwrap();
            let effects = billing.effects().await;
            let version = if topics.contains(&V2) { "v2" } else { "v1" };
            let is_right = |effect: &String| {
                effect.ends_with(version) || ["a2 v1", "a5 v1"].contains(&&**effect)
            };
            assert!(
                effects[handled..].iter().all(is_right),
                "seed {seed}: {effects:?}"
            );
            handled = effects.len();
        }
        let mut events = Vec::from_iter(
            billing
                .effects()
                .await
                .into_iter()
                .map(|effect| effect[..2].to_owned()),
        );
        events.sort_by_key(|event| event.starts_with('b'));
        assert_eq!(
            events,
            ["a1", "a2", "a3", "a4", "a5", "b-", "b-"],
            "seed {seed}"
        );
        assert_eq!(billing.held().await.len(), 0, "seed {seed}");
        let forget = "DELETE FROM effects; DELETE FROM billing_inbox_cursors; DELETE FROM billing_inbox_seen";
        billing.db.execute(forget).await;
    }
}

async fn the_lower_version_is_kept_until_the_higher_is_handled<DB: Backend>() {
    let producer = Producer::<DB>::new().await;
    let records = producer
        .send([both("a"), paid("a"), both("b"), both("c"), viewed("d")])
        .await;
    let of = |topics: &'static [&str], order: &'static str| {
        let is_picked = move |(topic, record): &&(&str, Record)| {
            topics.contains(topic) && record.key == Some(order.into())
        };
        feed(records.iter().filter(is_picked))
    };
    let billing = &producer.billing;

    // A rollback, before the higher version has come.
    let held = of(&[V1, TOPICS[2]], "a")
        .deliver(&taking(billing, &[V1, V2]))
        .await
        .unwrap();
    assert_eq!(held.len(), 2);
    let reason = format!("waits for its twin on {V2}");
    assert!(
        held.iter()
            .any(|held| held.reason.as_ref() == Some(&reason)),
        "{held:?}"
    );
    of(&[V1], "a")
        .deliver(&taking(billing, &[V1]))
        .await
        .unwrap();
    billing.expect(&["a1 v1", "a2 v1"]).await;

    // The higher version dies, and the lower does not take its place.
    let failing = billing
        .bare()
        .on(note::<DB, Placed>)
        .on(async |_, _: Received<PlacedV2>| Err(HandlerError::permanent("no")));
    let held = of(&[V1, V2], "b").deliver(&failing).await.unwrap();
    let dead = held.iter().find(|held| held.state == State::Dead).unwrap();
    failing.admin().retry(dead.id).await.unwrap();
    let fixed = taking(billing, &[V1, V2]).gap_window(Duration::ZERO);
    of(&[V1], "b").deliver(&fixed).await.unwrap();

    // The higher version never comes, and an operator gives it up.
    for order in ["c", "d"] {
        let held = of(&[V1], order).deliver(&fixed).await.unwrap();
        assert_eq!(
            Vec::from_iter(held.iter().map(|held| held.state)),
            [State::Stalled]
        );
        fixed.admin().skip_gap(held[0].id).await.unwrap();
        of(&[V1], order).deliver(&fixed).await.unwrap();
        assert_eq!(of(&[V2], order).deliver(&fixed).await.unwrap().len(), 0);
    }
    billing
        .expect(&["a1 v1", "a2 v1", "b1 v2", "c1 v1", "d- v1"])
        .await;
}

async fn an_event_that_exists_only_in_the_dropped_version_is_reported<DB: Backend>() {
    let producer = Producer::<DB>::new().await;
    let billing = &producer.billing;
    let start = |topics| {
        Running::start(
            taking(billing, topics).gap_window(Duration::ZERO),
            producer.billing.broker.kafka(),
        )
    };
    let only_first = |order: &str| {
        Draft::new(&Placed {
            order: order.into(),
        })
    };
    producer.send([only_first("a")]).await;
    let first = start(&[V1]);
    billing.expect(&["a1 v1"]).await;
    first.stop().await;

    // A twin follows the one of `b`, and nothing follows that of `c`.
    let events = producer
        .write([both("a"), only_first("b"), only_first("c"), both("b")])
        .await;
    producer.relay().await;
    let second = start(&[V2]);
    let stalled = billing
        .wait_until(&events[3].id.to_string(), State::Stalled)
        .await;
    assert!(stalled.reason.unwrap().contains(&format!(
        "sequence 1 on {V1} (which this consumer does not read"
    )));
    let unread = async || billing.command("status --format json").await.json()["unread"].take();
    eventually("the report", async || {
        unread().await[0]["cause"] == "no_twin"
    })
    .await;
    let report = unread().await[0].take();
    assert_eq!(
        json!([
            report["topic"],
            report["first_offset"],
            report["end_offset"]
        ]),
        json!([V1, 2, 4])
    );
    billing.expect(&["a1 v1", "a2 v2"]).await;
    second.stop().await;

    let _again = start(&[V1, V2]);
    billing
        .expect(&["a1 v1", "a2 v2", "b1 v1", "b2 v2", "c1 v1"])
        .await;
    eventually("the report to end", async || unread().await.is_null()).await;
    billing.command("status").await.exits(0);
}

async fn an_operator_counts_twins_as_one_event<DB: Backend>() {
    let producer = Producer::<DB>::new().await;
    let (admin, billing) = (producer.outbox.admin(), &producer.billing);
    let events = producer.write([both("a"), both("a"), paid("a")]).await;
    assert!(admin.discard(&events[1].id.to_string()).await.unwrap());
    let records = producer.send([]).await;
    for topic in [V1, V2] {
        let sent = records.iter().filter(|(own, _)| *own == topic);
        let sent = sent.map(|(_, record)| {
            json!([
                record.headers["eventId"],
                record.json()["eventId"],
                record.headers["eventType"]
            ])
        });
        let [first, second] = [events[0].id, events[1].id];
        assert_eq!(
            Vec::from_iter(sent),
            [
                json!([first, first, "Placed"]),
                json!([second, second, "OutboxDiscarded"])
            ]
        );
    }
    let first_id = events[0].id.to_string();
    let inbox = billing
        .bare()
        .on(note::<DB, Placed>)
        .on(note::<DB, Paid>)
        .on(async move |tx, event: Received<PlacedV2>| {
            assert_eq!(id(&event), first_id);
            note(tx, event).await
        });
    assert_eq!(feed(&records).deliver(&inbox).await.unwrap().len(), 0);
    billing.expect(&["a1 v2", "a3 v1"]).await;
    for row in admin.list(&Filter::default().limit(2)).await.unwrap() {
        assert!(matches!(
            inbox.admin().trace("order", &row).await,
            Ok(Trace::Handled)
        ));
    }

    let (kafka, all) = (producer.billing.broker.kafka(), Filter::default());
    let audit = admin.audit(&kafka, &all, drop).await.unwrap();
    assert_eq!((audit.checked, audit.findings.len()), (3, 0), "{audit:?}");
    producer.billing.broker.delete(V2).await;
    producer.billing.broker.create(V2, 1, &[]).await;
    let findings = admin.audit(&kafka, &all, drop).await.unwrap().findings;
    assert_eq!(
        Vec::from_iter(findings.iter().map(|found| (found.event_id, &*found.topic))),
        [(events[0].id, V2)]
    );

    let replay = admin.replay(&all).await.unwrap();
    assert_eq!((replay.count(), replay.run(drop).await.unwrap()), (2, 2));
    producer.relay().await;
    assert_eq!(producer.billing.broker.read(V2).await.len(), 1);
}

#[tokio::test]
async fn a_header_that_is_copied_to_another_event_changes_nothing() {
    let producer = Producer::<sqlx::Sqlite>::new().await;
    let header = producer.send([both("a")]).await[0].1.headers["outbox-twins"].clone();
    let copy = Draft::new(&Placed { order: "b".into() }).header("outbox-twins", header);
    let damaged = Draft::new(&Placed { order: "c".into() }).header("outbox-twins", "[{");
    let records = producer.send([copy, damaged]).await;
    assert_ne!(
        records[0].1.headers["eventId"],
        records[1].1.headers["eventId"]
    );
    feed(&records)
        .deliver(&taking(&producer.billing, &[V1, V2]))
        .await
        .unwrap();
    producer.billing.expect(&["a1 v2", "b1 v1", "c1 v1"]).await;
}

/// A producer and a consumer of both versions, which share a database and topics of their own.
async fn both_sides<DB: Backend>(events: [Draft; 2]) -> (Billing<DB>, Outbox<DB>, Topics) {
    let billing = Billing::<DB>::on(Broker::private().apart()).await;
    let (topics, outbox) = (
        billing.broker.reserve(&TOPICS, 1).await,
        billing.db.outbox("order").await,
    );
    let mut tx = billing.db.begin().await;
    outbox.publish_all(&mut tx, events).await.unwrap();
    tx.commit().await.unwrap();
    (billing, outbox, topics)
}

async fn a_version_that_was_sent_is_handled_though_its_twin_was_discarded<DB: Backend>() {
    let (billing, outbox, _topics) = both_sides::<DB>([both("7"), viewed("8")]).await;
    billing.broker.delete(V2).await;
    drain(outbox.relay(billing.broker.kafka())).await;
    for blocked in outbox.admin().status().await.unwrap().blocked {
        assert!(outbox.admin().discard(&blocked.event_id).await.unwrap());
    }
    billing.broker.create(V2, 1, &[]).await;
    drain(outbox.relay(billing.broker.kafka())).await;

    let (lower, higher) = (billing.broker.read(V1).await, billing.broker.read(V2).await);
    for topics in [[(V1, &lower), (V2, &higher)], [(V2, &higher), (V1, &lower)]] {
        let consumer = Billing::<DB>::new().await;
        let inbox = consumer
            .bare()
            .on(record::<DB, Placed>)
            .on(record::<DB, Viewed>);
        let inbox = inbox
            .on(async |_, _: Received<PlacedV2>| Ok(()))
            .on(async |_, _: Received<ViewedV2>| Ok(()));
        let mut feed = Feed::new("order");
        for (topic, records) in topics {
            for each in records {
                let headers =
                    Vec::from_iter(each.headers.iter().map(|(name, value)| (&**name, &**value)));
                feed = feed.record(topic, each.key.as_deref(), each.value.as_deref(), &headers);
            }
        }
        assert!(feed.deliver(&inbox).await.unwrap().is_empty());
        assert_eq!(consumer.effects().await.len(), 2);
    }
}

async fn twins_are_traced_as_one_event_and_a_deleted_topic_is_passed_over<DB: Backend>() {
    let (billing, outbox, _topics) = both_sides::<DB>([both("7"), paid("7")]).await;
    drain(outbox.relay(billing.broker.kafka())).await;
    let inbox = billing
        .bare()
        .on(record::<DB, PlacedV2>)
        .on(record::<DB, Paid>);
    let running = Running::start(
        inbox.clone().on(record::<DB, Placed>),
        billing.broker.kafka(),
    );
    billing.wait_for_effects(2).await;
    running.stop().await;
    let traced = billing
        .outbox("trace --service order --aggregate order 7 --consumer billing")
        .await
        .stdout;
    assert_eq!(
        (
            traced.matches("handled").count(),
            traced.matches("sent to").count()
        ),
        (2, 3),
        "{traced}"
    );

    billing.broker.delete(V1).await;
    let said = billing
        .outbox("replay --service order --since 1h --yes")
        .await
        .exits(0);
    assert!(said.stderr.contains(&format!("`{V1}`")), "{said:?}");
    billing
        .outbox("relay --service order --until-empty")
        .await
        .exits(0);
    assert_eq!(billing.broker.read(V2).await.len(), 2);
    let said = billing
        .command(&format!("rebuild --group {} --yes", billing.group))
        .await
        .exits(0);
    assert!(said.stderr.contains(&format!("`{V1}`")), "{said:?}");
    let _running = Running::start(inbox, billing.broker.kafka());
    billing.wait_for_effects(4).await;
}
