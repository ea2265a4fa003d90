//! Held events meet an inbox that is set up otherwise than the one that held them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use outbox_runtime::inbox::{Record, Retry, State};
use outbox_runtime::{HandlerError, Inbox, Received};
use outbox_tests::{Backend, Server, eventually, on_each_database, on_each_server};
use serde_json::json;

use crate::inbox::events::{PAID, PLACED, Placed, feed, history, order, placed, plain};
use crate::inbox::rig::{Billing, Rig, record, states};

on_each_database!(
    a_passed_over_event_is_handled_when_retried_under_a_fixed_decoder,
    a_decoder_may_stamp_the_time,
    a_retried_event_is_not_dropped_by_an_instance_without_its_handler,
    sequences_that_name_no_source_or_type_are_kept_apart_by_topic,
);

on_each_server!(
    all_of_a_dropped_topics_events_share_one_gap_window,
    a_full_disk_uses_up_no_attempt,
);

fn stamping<DB: Backend>(inbox: Inbox<DB>, topic: &str) -> Inbox<DB> {
    inbox.decoder(topic, |record: &Record| {
        let mut envelope = record.envelope()?;
        envelope.occurred_at = Some(chrono::Utc::now());
        Ok(Some(envelope))
    })
}

async fn refuse_a1<DB: Backend>(
    billing: &Billing<DB>,
    events: &[crate::inbox::events::Event],
) -> i64 {
    let refusing = billing.failing(|id, _| match id {
        "a1" => Err(HandlerError::permanent("not yet")),
        _ => Ok(()),
    });
    let held = feed(events)
        .deliver(&refusing.go_on_after_dead())
        .await
        .unwrap();
    assert_eq!(states(&held), [("a1", State::Dead)]);
    held[0].id
}

async fn a_passed_over_event_is_handled_when_retried_under_a_fixed_decoder<DB: Backend>() {
    let (billing, [first, second, third]) = (Billing::<DB>::new().await, order("a"));
    let dead = refuse_a1(&billing, &[first, second]).await;
    let fixed = stamping(billing.inbox(), PLACED);
    fixed.admin().retry(dead).await.unwrap();
    assert!(feed([&third]).deliver(&fixed).await.unwrap().is_empty());
    assert_eq!(billing.effects().await, ["a2", "a1", "a3"]);
}

async fn a_decoder_may_stamp_the_time<DB: Backend>() {
    let (billing, [first, second, _]) = (Billing::<DB>::new().await, order("a"));
    let (inbox, events) = (stamping(billing.inbox(), PAID), feed([&second, &first]));
    outbox_tests::within_deadline("both events", events.deliver(&inbox))
        .await
        .unwrap();
    assert_eq!(billing.effects().await, ["a1", "a2"]);
}

async fn a_retried_event_is_not_dropped_by_an_instance_without_its_handler<DB: Backend>() {
    let (billing, [first, second, _]) = (Billing::<DB>::new().await, order("a"));
    let dead = refuse_a1(&billing, &[first]).await;
    let older = billing.bare().subscribe(PLACED).subscribe(PAID);
    older.admin().retry(dead).await.unwrap();
    let held = feed([&second]).deliver(&older).await.unwrap();
    assert_eq!(states(&held), [("a1", State::Dead)]);
}

async fn sequences_that_name_no_source_or_type_are_kept_apart_by_topic<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let numbered =
        |topic, id, sequence: u8| plain(topic, "7", id).with(json!({"sequence": sequence}));
    let events = [
        numbered("payments", "p1", 1),
        numbered(PAID, "a2", 2),
        numbered(PLACED, "a1", 1),
    ];
    let held = feed(&events)
        .deliver(&billing.inbox().subscribe("payments"))
        .await
        .unwrap();
    assert_eq!(states(&held), []);
    assert_eq!(billing.effects().await, ["a1", "a2"]);
}

async fn all_of_a_dropped_topics_events_share_one_gap_window<DB: Server>() {
    let billing = Billing::<DB>::new().await;
    let events = history("a", [PLACED, PAID, PAID, PAID, PLACED, PLACED]);
    feed(&events[1..4]).deliver(&billing.inbox()).await.unwrap();
    let narrower = billing
        .bare()
        .on(record::<DB, Placed>)
        .gap_window(Duration::from_secs(3600));
    feed([&events[0], &events[4]])
        .deliver(&narrower)
        .await
        .unwrap();
    assert_eq!(billing.effects().await, ["a1"]);

    billing
        .db
        .execute("UPDATE billing_inbox SET unclaimed_at = unclaimed_at - interval '2' hour")
        .await;
    let held = feed([&events[5]]).deliver(&narrower).await.unwrap();
    assert_eq!(
        states(&held),
        ["a2", "a3", "a4"].map(|id| (id, State::Late))
    );
    assert_eq!(billing.effects().await, ["a1", "a5", "a6"]);
}

async fn a_full_disk_uses_up_no_attempt<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    let write = match DB::NAME {
        "MySQL" => "SAVEPOINT own; SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1114",
        _ => "SAVEPOINT own; DO $$ BEGIN RAISE disk_full; END $$",
    };
    let tries = Arc::new(AtomicUsize::new(0));
    let inbox =
        rig.bare()
            .retry(Retry::default().times(0))
            .on(async move |tx, event: Received<Placed>| {
                if tries.fetch_add(1, Ordering::SeqCst) < 10 {
                    let error = DB::run(tx, write).await.unwrap_err();
                    // The transaction is usable again, which must not make this the event's fault.
                    DB::run(tx, "ROLLBACK TO own").await?;
                    return Err(error.into());
                }
                record(tx, event).await
            });
    rig.send([&placed("a")]).await;
    let _running = rig.start(inbox);
    eventually("an outcome", async || {
        !rig.effects().await.is_empty() || !rig.held().await.is_empty()
    })
    .await;
    assert_eq!(rig.effects().await, ["a1"]);
}
