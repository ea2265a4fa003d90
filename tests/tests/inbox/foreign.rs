//! Other people's events: other formats, no `previous`, no sequence, and plain rubbish.

use crate::inbox::events::{
    Event, Order, PAID, PLACED, Placed, SHIPPED, feed, order, placed, plain, raw,
};
use crate::inbox::rig::{Billing, Rig, record, states};
use outbox_runtime::inbox::{Record, State};
use outbox_runtime::{Envelope, HandlerError, Received};
use outbox_tests::{Backend, eventually, on_each_database};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use std::error::Error;
use std::sync::{Arc, Mutex};

on_each_database!(
    one_topic_mixes_every_format_and_a_handler_sees_all_of_each,
    without_a_sequence_a_key_keeps_its_arrival_order_across_a_retry,
    without_a_sequence_repeats_go_by_topic_and_id_as_text,
    with_only_a_sequence_an_event_waits_for_the_number_before,
    tombstones_and_rubbish_do_no_harm,
    odd_ids_keys_and_numbers_do_no_harm,
    a_record_that_a_new_decoder_can_read_takes_its_place_when_retried,
);

/// What a Node service sends on its one topic.
fn node(order: &str, sequence: u64) -> Event {
    let value = json!({
        "eventId": format!("{order}{sequence}"), "orderId": order, "type": "Placed",
        "sequence": sequence, "timestamp": 1_767_323_045_678_u64, "payload": {"order": order},
    });
    raw(PLACED, order, value.to_string())
}

fn read_node(record: &Record) -> Result<Option<Envelope>, Box<dyn Error + Send + Sync>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Node {
        event_id: String,
        order_id: String,
        r#type: String,
        sequence: u64,
        payload: Box<RawValue>,
    }
    let Ok(node) = serde_json::from_slice::<Node>(record.value().unwrap_or_default()) else {
        return Ok(None);
    };
    let mut envelope = Envelope::new(node.event_id, node.r#type, node.payload);
    envelope.aggregate_id = node.order_id;
    envelope.sequence = Some(node.sequence);
    Ok(Some(envelope))
}

/// No envelope at all: the headers name the event.
fn read_bare(record: &Record) -> Result<Option<Envelope>, Box<dyn Error + Send + Sync>> {
    let (Some(id), Some(event_type)) = (record.header("ref"), record.header("type")) else {
        return read_node(record);
    };
    let payload = serde_json::from_slice(record.value().unwrap_or_default())?;
    Ok(Some(Envelope::new(id, event_type, payload)))
}

async fn one_topic_mixes_every_format_and_a_handler_sees_all_of_each<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let camel = placed("a").with(json!({"tenantId": "t7", "actorId": "ann"}));
    let snake = json!({
        "event_id": "a2", "event_type": "Placed", "occurred_at": "2026-01-02T03:04:05.678Z",
        "producer": "inbox", "aggregate_type": "order", "aggregate_id": "a", "actor_id": "ann",
        "sequence": 2, "previous": {PLACED: 1}, "tenantId": "t7", "payload": {"order": "a"},
    });
    let attributes = [
        ("specversion", "1.0"),
        ("id", "a3"),
        ("type", "Placed"),
        ("source", "inbox"),
        ("time", "2026-01-02T03:04:05.678Z"),
        ("subject", "a"),
        ("aggregatetype", "order"),
        ("eventversion", "1"),
        ("sequence", "00000000000000000003"),
        ("actorid", "ann"),
        ("previous", r#"{"inbox.order.placed": 2}"#),
        ("extra", r#"{"tenantId": "t7"}"#),
    ];
    let cloud = raw(PLACED, "a", r#"{"order": "a"}"#);
    let cloud = attributes.iter().fold(cloud, |event, (name, value)| {
        event.header(&format!("ce_{name}"), value)
    });
    let bare = raw(PLACED, "c", r#"{"order": "c"}"#)
        .header("ref", "c1")
        .header("type", "Placed");
    // Two are parked first, so that what a handler sees has been through the table.
    let early = [cloud, raw(PLACED, "a", snake.to_string())].map(|event| event.header("lane", "7"));

    let seen = Arc::new(Mutex::new(Vec::new()));
    let noted = seen.clone();
    let inbox =
        rig.bare()
            .decoder(PLACED, read_bare)
            .on(async move |tx, event: Received<Placed>| {
                if event.order == "a" {
                    noted.lock().unwrap().push((
                        event.envelope().clone(),
                        event.record().header("lane").map(String::from),
                    ));
                }
                record(tx, event).await
            });
    let _running = rig.start(inbox);
    rig.send(&early).await;
    rig.wait_until("a2", State::Parked).await;
    rig.send(&[camel.header("lane", "7"), node("b", 2), node("b", 1), bare])
        .await;
    rig.expect(&["a1", "a2", "a3", "b1", "b2", "c1"]).await;
    for (sequence, (envelope, lane)) in (1..).zip(seen.lock().unwrap().iter()) {
        assert_eq!(
            (envelope.sequence, &*envelope.source, lane.as_deref()),
            (Some(sequence), "inbox", Some("7"))
        );
        assert_eq!(
            json!([envelope.actor_id, envelope.extra]),
            json!(["ann", {"tenantId": "t7"}])
        );
        assert_eq!(
            envelope.occurred_at.unwrap().timestamp_millis(),
            1_767_323_045_678
        );
    }
}

async fn without_a_sequence_a_key_keeps_its_arrival_order_across_a_retry<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let inbox = rig.failing(|id, attempt| {
        if id == "a9" && attempt < 4 {
            Err("not yet".into())
        } else {
            Ok(())
        }
    });
    rig.send(&["a9", "a2", "a9", "a7", "b1", "a2"].map(|id| plain(PLACED, &id[..1], id)))
        .await;
    let _running = rig.start(inbox);
    rig.wait_for_offsets(6).await;
    rig.expect(&["a9", "a2", "a7", "b1"]).await;
    let left =
        async || rig.db.count("billing_inbox").await + rig.db.count("billing_inbox_cursors").await;
    eventually("idle keys to leave no rows", async || left().await == 0).await;
}

async fn without_a_sequence_repeats_go_by_topic_and_id_as_text<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let mut keyless = plain(PLACED, "", "1");
    keyless.record.key = None;
    let number = plain(PLACED, "c", "").with(json!({"eventId": 1}));
    let events = [
        keyless,
        plain(PLACED, "b", "1"),
        number,
        plain(PAID, "a", "1"),
        plain(PLACED, "a", "01"),
    ];
    assert_eq!(
        states(&feed(&events).deliver(&billing.inbox()).await.unwrap()),
        []
    );
    assert_eq!(billing.effects().await, ["1", "1", "01"]);
}

async fn with_only_a_sequence_an_event_waits_for_the_number_before<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let inbox = billing
        .bare()
        .on(record::<DB, Placed>)
        .decoder(PLACED, read_node)
        .subscribe(SHIPPED);
    let elsewhere = plain(SHIPPED, "a", "a2").with(json!({"sequence": 2}));
    let from_one = [node("a", 3), elsewhere, node("a", 1), node("a", 5)];
    let held = feed(&from_one).shuffled(3).deliver(&inbox).await.unwrap();
    assert_eq!(
        held[0].reason.as_deref(),
        Some(
            "waits for sequence 4, after sequence 3; if the producer does not number each aggregate by itself, call `Inbox::ignore_sequence`"
        )
    );
    let from_zero = [1, 2, 0].map(|sequence| node("b", sequence));
    feed(&from_zero)
        .deliver(&inbox.counts_from_zero(PLACED))
        .await
        .unwrap();
    billing.expect(&["a1", "a3", "b0", "b1", "b2"]).await;
}

async fn tombstones_and_rubbish_do_no_harm<DB: Backend>() {
    const DLQ: &str = "inbox.order.paid.dlq";
    let rig = Rig::<DB>::new().await;
    let _letters = rig.broker.reserve(&[DLQ], 1).await;
    let mut tombstone = raw(PAID, "a", "");
    tombstone.record.value = None;
    let mut binary = raw(PAID, "", *b"\xff\xfe\0");
    binary.record.key = Some(b"\xc3\x28\0".to_vec());
    let rubbish = [
        binary,
        raw(PAID, "a", " "),
        raw(PAID, "a", "[".repeat(100_000)),
        raw(PAID, "x", "boom"),
    ];
    let inbox = rig.inbox().decoder(PAID, |record| {
        assert_ne!(record.value(), Some(&b"boom"[..]));
        Ok(None)
    });
    rig.send([&tombstone].into_iter().chain(&rubbish).chain(&order("a")))
        .await;
    let _running = rig.start(inbox);
    rig.wait_for_offsets(8).await;
    rig.expect(&["a1", "a2", "a3"]).await;
    assert_eq!(
        rig.bare().admin().counts().await.unwrap(),
        [(State::Dead, 4)]
    );
    let letters = rig.broker.wait_for(DLQ, 4).await;
    for Event { record, .. } in rubbish {
        assert!(
            letters
                .iter()
                .any(|letter| (&letter.key, &letter.value) == (&record.key, &record.value))
        );
    }
}

async fn odd_ids_keys_and_numbers_do_no_harm<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let huge: String = std::iter::repeat_with(fastrand::alphanumeric)
        .take(20_000)
        .collect();
    let mut events = Vec::new();
    for odd in [
        format!("{huge}a"),
        format!("{huge}b"),
        "nul\0".to_owned(),
        "'); --{given}".to_owned(),
    ] {
        let names =
            json!({"source": odd, "aggregateType": odd, "occurredAt": "-200000-01-01T00:00:00Z"});
        events.extend(
            order(&odd)
                .into_iter()
                .rev()
                .map(|event| event.with(names.clone()).header("h", &odd)),
        );
        events.extend([plain(PLACED, &odd, &odd), plain(PLACED, &odd, &odd)]);
    }
    let counter = Arc::new(Mutex::new(0));
    let handled = counter.clone();
    let inbox = billing.bare().on(async move |_, _: Received<Order>| {
        *counter.lock().unwrap() += 1;
        Ok::<(), HandlerError>(())
    });
    assert_eq!(states(&feed(&events).deliver(&inbox).await.unwrap()), []);
    assert_eq!(*handled.lock().unwrap(), 16);

    let impossible = [
        json!({"sequence": u64::MAX}),
        json!({"sequence": -1}),
        json!({"sequence": 2, "previous": {PLACED: 2}}),
        json!({"sequence": 2, "previous": {PLACED: u64::MAX}}),
    ];
    let held = feed(&impossible.map(|fields| placed("z").with(fields)))
        .deliver(&inbox)
        .await
        .unwrap();
    assert_eq!(
        held.iter().map(|held| held.state).collect::<Vec<_>>(),
        [State::Dead; 4]
    );
}

async fn a_record_that_a_new_decoder_can_read_takes_its_place_when_retried<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let bare = raw(PLACED, "c", r#"{"order": "c"}"#)
        .header("ref", "c1")
        .header("type", "Placed");
    let events = [node("b", 2), node("b", 1), bare, plain(PLACED, "c", "c2")];
    let held = feed(&events).deliver(&rig.inbox()).await.unwrap();
    assert_eq!(
        held.iter().map(|held| held.state).collect::<Vec<_>>(),
        [State::Dead, State::Dead, State::Dead, State::Parked]
    );
    for dead in &held[..3] {
        rig.bare().admin().retry(dead.id).await.unwrap();
    }
    let _running = rig.start(rig.inbox().decoder(PLACED, read_bare));
    rig.expect(&["b1", "b2", "c1", "c2"]).await;
    assert_eq!(states(&rig.held().await), []);
}
