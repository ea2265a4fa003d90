//! What a backlog costs beside its handlers: rows parked, rows read, bytes fetched and deadlocks.

use crate::inbox::events::{Event, Order, PLACED, feed, history, order};
use crate::inbox::one_topic::OneTopic;
use crate::inbox::rig::{Billing, Rig, Running, id, record};
use outbox_runtime::inbox::Retry;
use outbox_runtime::{Kafka, Received};
use outbox_tests::{Backend, Broker, Proxy, Server, on_each_database, on_each_server};
use serde_json::json;
use sqlx::Postgres;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

on_each_database!(another_events_failure_never_repeats_a_handler_that_runs_alone);

on_each_server!(batches_that_update_the_same_rows_stop_deadlocking);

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

async fn batches_that_update_the_same_rows_stop_deadlocking<DB: Server>() {
    noted_on!("stock.order.noted");
    let rig = OneTopic::<DB>::of::<Noted>().await;
    let rows = Vec::from_iter((1..=100).map(|sku| format!("({sku}, 0)"))).join(",");
    let stock = format!(
        "CREATE TABLE stock (sku int PRIMARY KEY, sold int); INSERT INTO stock VALUES {rows}"
    );
    rig.db.execute(&stock).await;
    rig.send(0..600).await;
    let deadlocks = Arc::new(AtomicUsize::new(0));
    let counter = deadlocks.clone();
    let inbox = rig.bare().concurrency(4).retry(Retry::default().times(0));
    let _running = rig.start(inbox.on(async move |tx, event: Received<Noted>| {
        let sell = format!(
            "UPDATE stock SET sold = sold + 1 WHERE sku = {}",
            fastrand::u8(1..=100)
        );
        DB::run(tx, &sell)
            .await
            .inspect_err(|_| _ = counter.fetch_add(1, Ordering::SeqCst))?;
        record(tx, event).await
    }));
    rig.expect_events(0..600).await;
    assert_eq!(
        rig.db.texts("SELECT sum(sold) || '' FROM stock").await,
        ["600"]
    );
    // Only among the batches that had begun before the first was reported. MySQL finds a deadlock at
    // once, so those may still run beside the next ones.
    let limit = if DB::NAME == "MySQL" { 8 } else { 4 };
    assert!(
        deadlocks.load(Ordering::SeqCst) < limit,
        "{deadlocks:?} deadlocks"
    );
}

async fn another_events_failure_never_repeats_a_handler_that_runs_alone<DB: Backend>() {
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
    let _running = rig.start(inbox.on_alone(async move |tx, event: Received<Noted>| {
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
