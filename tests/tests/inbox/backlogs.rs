//! What a backlog costs beside its handlers: rows parked, rows read, and bytes fetched.

use crate::inbox::events::{Event, Order, PLACED, feed, history, many, order};
use crate::inbox::one_topic::OneTopic;
use crate::inbox::rig::{Billing, Rig, Running, id, record};
use outbox_runtime::inbox::{Filter, State};
use outbox_runtime::{HandlerError, Kafka, Received};
use outbox_tests::{Backend, Broker, Proxy, Server, eventually, on_each_database, on_each_server};
use serde_json::json;
use sqlx::{Pool, Postgres};
use std::collections::HashMap;

use std::sync::{Arc, Mutex};
use std::time::Duration;

on_each_database!(another_events_failure_never_repeats_a_handler);

on_each_server!(no_payload_is_read_where_none_is_shown_or_handled);

fn noise(bytes: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric)
        .take(bytes)
        .collect()
}

/// Each has drawn an id.
async fn ever_held(billing: &Billing<Postgres>) -> i64 {
    let last = "SELECT coalesce(pg_sequence_last_value('billing_inbox_id_seq'), 0)";
    sqlx::query_scalar(last)
        .fetch_one(&billing.db.pool)
        .await
        .unwrap()
}

#[tokio::test]
async fn topics_with_events_of_unequal_size_are_merged_so_that_few_are_parked() {
    let rig = Rig::<Postgres>::on(Broker::private(), 1).await;
    let life = |number: i64| {
        let time = chrono::DateTime::from_timestamp(1_700_000_000 + number, 0);
        let [placed, paid, shipped] =
            order(&format!("{number}-")).map(|event| event.with(json!({"occurredAt": time})));
        [placed.with(json!({"padding": noise(5000)})), paid, shipped]
    };
    let events: Vec<Event> = (0..600).flat_map(life).collect();
    rig.send(&events).await;
    let _running = rig.start(rig.inbox().buffer(200, usize::MAX));
    rig.wait_for_effects(events.len()).await;
    let held = ever_held(&rig).await;
    assert!(held < 180, "{held} were parked");
}

#[tokio::test]
async fn an_event_that_is_ready_is_not_parked_when_its_transaction_is_full() {
    noted_on!("ready.order.noted");
    let rig = OneTopic::<Postgres>::of::<Noted>().await;
    let events = history("a", [rig.topic; 60]).into_iter();
    rig.broker
        .send(
            rig.topic,
            events.map(|event| event.with(json!({"eventType": "Noted"})).record),
        )
        .await;
    let _running = rig.start(rig.bare().on(async |tx, event: Received<Noted>| {
        Postgres::run(tx, "SELECT pg_sleep(0.02)").await?;
        record(tx, event).await
    }));
    let expected: Vec<String> = (1..=60).map(|sequence| format!("a{sequence}")).collect();
    assert_eq!(rig.wait_for_effects(60).await, expected);
    assert!(
        rig.db
            .count("(SELECT DISTINCT xmin::text FROM effects) AS each")
            .await
            > 1
    );
    assert_eq!(ever_held(&rig).await, 0);
}

#[tokio::test]
async fn statistics_from_a_small_table_do_not_make_it_read_all_that_a_stream_holds() {
    let billing = Billing::<Postgres>::new().await;
    let events = history("a", [PLACED; 3]);
    feed([&events[2]]).deliver(&billing.inbox()).await.unwrap();
    billing.db.execute(
        "ALTER TABLE billing_inbox SET (autovacuum_enabled = off); ANALYZE billing_inbox;
         INSERT INTO billing_inbox OVERRIDING SYSTEM VALUE
         SELECT copy.* FROM billing_inbox, generate_series(10, 20000) AS n,
             jsonb_populate_record(billing_inbox, jsonb_build_object('id', n, 'position', n, 'sequence', n)) AS copy",
    ).await;
    let inbox = billing.bare().on(async |tx, _: Received<Order>| {
        let note = "INSERT INTO effects (event)
                    SELECT (seq_tup_read + idx_tup_fetch < 1000) || ' ' || current_setting('enable_sort')
                    FROM pg_stat_xact_user_tables WHERE relname = 'billing_inbox'";
        Ok(Postgres::run(tx, note).await?)
    });
    feed([&events[0]]).deliver(&inbox).await.unwrap();
    assert_eq!(billing.effects().await, ["true on"]);
}

#[tokio::test]
async fn slow_handlers_have_each_record_fetched_about_once() {
    noted_on!("slow.order.noted");
    let rig = OneTopic::<Postgres>::of::<Noted>().await;
    let (events, bytes) = (16, 100_000);
    rig.broker
        .send(
            rig.topic,
            (0..events).map(|n| rig.event(n).with(json!({"padding": noise(bytes)})).record),
        )
        .await;
    let proxy = Proxy::kafka(&rig.broker).await;
    let inbox = rig
        .bare()
        .buffer(1, usize::MAX)
        .on(async |tx, event: Received<Noted>| {
            Postgres::run(tx, "SELECT pg_sleep(0.3)").await?;
            record(tx, event).await
        });
    let _running = Running::start(inbox, Kafka::new(&proxy.address));
    rig.expect_events(0..events).await;
    assert!(
        (events * bytes..events * bytes * 3).contains(&proxy.answered_bytes()),
        "{}",
        proxy.answered_bytes()
    );
}

async fn another_events_failure_never_repeats_a_handler<DB: Backend>() {
    noted_on!("alone.order.noted");
    let rig = OneTopic::<DB>::of::<Noted>().await;
    // Half of them are parked first, and then released together.
    let chain = history("x", [rig.topic; 50]).into_iter().rev();
    rig.broker
        .send(
            rig.topic,
            chain.map(|event| event.with(json!({"eventType": "Noted"})).record),
        )
        .await;
    rig.send(0..50).await;
    let calls = Arc::new(Mutex::new(HashMap::<String, u32>::new()));
    let noted = calls.clone();
    // On a slow machine the failures could look like an outage, in which attempts do not rise.
    let inbox = rig.bare().longest_outage(Duration::ZERO);
    let _running = rig.start(inbox.on(async move |tx, event: Received<Noted>| {
        if id(&event).ends_with('7') && event.attempt() == 1 {
            return Err("HTTP 503".into());
        }
        *noted.lock().unwrap().entry(id(&event)).or_default() += 1;
        record(tx, event).await
    }));
    rig.wait_for_effects(100).await;
    let calls = calls.lock().unwrap();
    assert_eq!((calls.len(), calls.values().max()), (100, Some(&1)));
}

#[tokio::test]
async fn a_record_larger_than_what_is_prefetched_is_read_under_any_size_limit() {
    noted_on!("big.order.noted");
    let rig = OneTopic::<Postgres>::of::<Noted>().await;
    rig.broker
        .send(
            rig.topic,
            (0..3).map(|n| rig.event(n).with(json!({"padding": noise(900_000)})).record),
        )
        .await;
    let kafka = rig
        .broker
        .kafka()
        .set("message.max.bytes", "50000000")
        .unwrap();
    let _running = Running::start(rig.bare().on(record::<Postgres, Noted>), kafka);
    rig.expect_events(0..3).await;
}

async fn no_payload_is_read_where_none_is_shown_or_handled<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    let bytes = 300_000;
    let events = Vec::from_iter(
        many(10)
            .into_iter()
            .map(|event| event.with(json!({"padding": noise(bytes)}))),
    );
    let refusing = rig
        .failing(|_, _| Err(HandlerError::permanent("refused")))
        .no_dead_letters();
    feed(&events).deliver(&refusing).await.unwrap();
    rig.db
        .execute("UPDATE billing_inbox SET letter_at = NULL")
        .await;

    let proxy = Proxy::postgres(&rig.db.url).await;
    let inbox = rig.bare_on(Pool::<DB>::connect(&proxy.address).await.unwrap());
    let (admin, all) = (inbox.admin(), Filter::default());
    let held = admin.list(&all).await.unwrap();
    admin
        .retry_all(&all)
        .await
        .unwrap()
        .run(drop)
        .await
        .unwrap();
    admin.skip_all(&all).await.unwrap().run(drop).await.unwrap();
    assert_eq!(
        admin.record(held[0].id).await.unwrap().unwrap().value(),
        events[0].record.value.as_deref()
    );
    let shown = proxy.answered_bytes();
    let running = rig.start(inbox.on(record::<DB, Order>));
    eventually("the skipped events to go", async || {
        rig.held().await.is_empty()
    })
    .await;
    running.stop().await;
    assert!(
        shown < 2 * bytes && proxy.answered_bytes() - shown < 2 * bytes,
        "{shown}, then {}",
        proxy.answered_bytes()
    );
}

#[tokio::test]
async fn what_is_skipped_behind_a_lost_event_is_not_read_for_each_arrival() {
    let rig = Rig::<Postgres>::new().await;
    let events = history("a", [PLACED; 5005]);
    feed([&events[1]]).deliver(&rig.inbox()).await.unwrap();
    rig.db.execute(
        "UPDATE billing_inbox SET state = 'skipped';
         INSERT INTO billing_inbox OVERRIDING SYSTEM VALUE
         SELECT copy.* FROM billing_inbox, generate_series(3, 5002) AS n,
             jsonb_populate_record(billing_inbox, jsonb_build_object('id', n + 9, 'position', n, 'sequence', n)) AS copy",
    ).await;
    let proxy = Proxy::postgres(&rig.db.url).await;
    let inbox = rig.bare_on(Pool::connect(&proxy.address).await.unwrap());
    let _running = rig.start(inbox.on(record::<Postgres, Order>));
    for (count, event) in (1..).zip(&events[5002..]) {
        rig.send([event]).await;
        rig.wait_for_offsets(count).await;
    }
    // To read them all once would take two million.
    assert!(
        proxy.answered_bytes() < 500_000,
        "{} bytes",
        proxy.answered_bytes()
    );

    let admin = rig.bare().admin();
    let waiting = admin
        .list(&Filter::default().state(State::Parked))
        .await
        .unwrap();
    admin.skip_gap(waiting[0].id).await.unwrap();
    rig.expect(&["a5003", "a5004", "a5005"]).await;
}
