//! Records of other producers that are read with no decoder.

use crate::inbox::events::{Event, PLACED, Placed, feed, placed, plain, raw};
use crate::inbox::rig::{Billing, Rig, record, states};
use outbox_runtime::inbox::State;
use outbox_runtime::{OutboxEvent, Received};
use serde_json::{Value, json};
use sqlx::Sqlite;

const PAYLOAD: &str = r#"{"order": "7"}"#;

fn prefixed(prefix: &[u8], mut event: Event) -> Event {
    event.record.value = event.record.value.map(|json| [prefix, &json].concat());
    event
}

fn binary_cloud_event(key: &str, id: &str, event_type: &str, data: &[u8]) -> Event {
    let attributes = [
        ("ce_specversion", "1.0"),
        ("ce_source", "/shop"),
        ("ce_id", id),
        ("ce_type", event_type),
    ];
    attributes
        .into_iter()
        .fold(raw(PLACED, key, data), |event, (name, value)| {
            event.header(name, value)
        })
}

#[tokio::test]
async fn bare_payloads_structured_cloud_events_and_prefixed_json_are_handled_once() {
    let billing = Billing::<Sqlite>::new().await;
    let bare = |value: String| raw(PLACED, "7", value);
    let structured = |id| {
        bare(json!({"specversion": "1.0", "id": id, "source": "/shop", "type": "Placed", "time": "2026-01-02T03:04:05Z"}).to_string())
    };
    let events = [
        bare(PAYLOAD.into())
            .header("eventId", "a")
            .header("eventType", "Placed"),
        bare(PAYLOAD.into())
            .header("id", "b")
            .header("type", "Placed"),
        bare(PAYLOAD.into()).header("id", "c"),
        bare(json!(PAYLOAD).to_string()).header("id", "\"d\""),
        bare(json!({"schema": {"type": "string"}, "payload": PAYLOAD}).to_string())
            .header("id", "e"),
        bare(json!({"order": "7", "payload": 1}).to_string()).header("id", "f"),
        structured("g").with(json!({"data": {"order": "7"}, "sampled": true})),
        structured("h").with(json!({"data_base64": "eyJvcmRlciI6ICI3In0="})),
        prefixed(b"\xef\xbb\xbf", plain(PLACED, "7", "i")),
        prefixed(b"\0\0\0\0\x2a", plain(PLACED, "7", "j")),
        prefixed(b"\0\0\0\x01\x7b", bare(PAYLOAD.into()).header("id", "k")),
        prefixed(
            b"\xef\xbb\xbf",
            binary_cloud_event("7", "l", "Placed", PAYLOAD.as_bytes()),
        ),
    ];
    let inbox = billing
        .bare()
        .one_type(PLACED)
        .on(async |tx, event: Received<Placed>| {
            assert_eq!(event.order, "7");
            record(tx, event).await
        });
    let held = feed(events.iter().chain(&events))
        .deliver(&inbox)
        .await
        .unwrap();
    assert!(held.is_empty(), "{held:?}");
    assert_eq!(billing.effects().await.concat(), "abcdefghijkl");
}

#[tokio::test]
async fn what_is_still_unreadable_dies_with_its_cause_and_its_first_bytes() {
    #[derive(serde::Deserialize, OutboxEvent)]
    #[topic = "inbox.order.placed"]
    #[outbox(no_contract)]
    struct Amended {
        #[partition_key]
        order: String,
    }
    let billing = Billing::<Sqlite>::new().await;
    let cases = [
        (
            raw(PLACED, "a", *b"\0\0\0\0\x07\x02\xff\x1b["),
            r"`\x00\x00\x00\x00\x07\x02\xff\x1b[`",
        ),
        (
            raw(PLACED, "b", "<order/>".repeat(9999))
                .header("eventId", "b")
                .header("eventType", "Placed"),
            "<order/>`",
        ),
        (
            raw(PLACED, "c", PAYLOAD).header("id", "c"),
            "no header `eventType`",
        ),
        (
            placed("d")
                .with(json!({"sequence": "x"}))
                .header("eventId", "d1")
                .header("eventType", "Placed"),
            "`sequence`",
        ),
        (
            raw(
                PLACED,
                "e",
                r#"{"specversion": "1.0", "id": "e", "type": "Placed", "data_base64": "!"}"#,
            ),
            "`data_base64`",
        ),
    ];
    let inbox = billing.inbox().on(record::<Sqlite, Amended>);
    let held = feed(cases.iter().map(|(event, _)| event))
        .deliver(&inbox)
        .await
        .unwrap();
    assert_eq!(held.len(), cases.len());
    for (held, (_, part)) in held.into_iter().zip(cases) {
        let reason = held.reason.unwrap();
        assert!(
            held.state == State::Dead && reason.contains(part) && reason.len() < 400,
            "{reason}"
        );
    }
}

#[tokio::test]
async fn a_cloud_event_of_text_that_no_handler_takes_is_passed_over() {
    let billing = Billing::<Sqlite>::new().await;
    let events = [
        binary_cloud_event("a", "a1", "Note", b"call back").header("content-type", "text/plain"),
        binary_cloud_event("a", "a2", "Scan", b"\x89PNG\0").header("content-type", "image/png"),
        plain(PLACED, "a", "a3"),
        binary_cloud_event("b", "b1", "Placed", b"order 7").header("content-type", "text/plain"),
    ];
    let held = feed(&events)
        .deliver(&billing.inbox().ignore_unhandled())
        .await
        .unwrap();
    assert_eq!(states(&held), [("b1", State::Dead)]);
    billing.expect(&["a3"]).await;
}

#[tokio::test]
async fn a_sequence_that_counts_within_the_source_can_be_ignored() {
    let rig = Rig::<Sqlite>::new().await;
    let events = [
        ("a1", "1"),
        ("b1", "2"),
        ("a2", "3"),
        ("b2", "4"),
        ("c1", "5"),
    ]
    .map(|(id, number)| {
        binary_cloud_event(&id[..1], id, "Placed", PAYLOAD.as_bytes()).header("ce_sequence", number)
    });
    let held = feed(&events[..4]).deliver(&rig.inbox()).await.unwrap();
    assert_eq!(held.len(), 3);
    assert!(
        held[0]
            .reason
            .as_ref()
            .unwrap()
            .contains("`Inbox::ignore_sequence`")
    );
    rig.send(&events[4..]).await;
    let _running = rig.start(rig.inbox().ignore_sequence(PLACED));
    rig.expect(&["a1", "a2", "b1", "b2", "c1"]).await;
}

#[tokio::test]
async fn flat_records_and_springs_are_handled_and_one_with_no_id_only_where_that_is_declared() {
    let billing = Billing::<Sqlite>::new().await;
    let flat = |id: Value| json!({"event_id": id, "event_type": "Placed", "order": "7", "sequence": 40, "occurred_at": 1_767_225_600_000_i64});
    let spring = |class| raw(PLACED, "7", PAYLOAD).header("__TypeId__", class);
    let known = [
        raw(PLACED, "7", flat(json!("a")).to_string()),
        raw(PLACED, "7", flat(json!(2)).to_string()),
        raw(
            PLACED,
            "7",
            json!({"eventId": "c", "order": "7"}).to_string(),
        )
        .header("__TypeId__", "shop.Events$Placed"),
        spring("shop.Placed").header("id", "d"),
    ];
    let inbox = billing.bare().on(async |tx, event: Received<Placed>| {
        assert_eq!(
            event.envelope().occurred_at.is_some(),
            ["a", "2"].contains(&&*event.envelope().event_id)
        );
        record(tx, event).await
    });
    let held = feed(known.iter().chain(&known).chain([&spring("shop.Placed")]))
        .deliver(&inbox)
        .await
        .unwrap();
    assert_eq!(billing.effects().await.concat(), "a2cd");
    assert!(
        held.len() == 1 && format!("{held:?}").contains("without_ids"),
        "{held:?}"
    );
}

#[tokio::test]
async fn records_with_no_id_are_known_by_their_log_and_offset() {
    let rig = Rig::<Sqlite>::new().await;
    let spring = raw(PLACED, "7", PAYLOAD).header("__TypeId__", "shop.Placed");
    // The first attempt fails, so one record is read back from the table.
    let has_failed = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
    let inbox = rig
        .bare()
        .without_ids(PLACED)
        .on(async move |tx, event: Received<Placed>| {
            match has_failed.swap(true, std::sync::atomic::Ordering::Relaxed) {
                true => record(tx, event).await,
                false => Err("not yet".into()),
            }
        });
    rig.send([&spring, &spring]).await;
    let running = rig.start(inbox);
    rig.wait_for_effects(2).await;
    rig.wait_for_offsets(2).await;
    running.stop().await;

    rig.command(&format!(
        "seek --group {} --topic {PLACED} --to earliest --yes",
        rig.group
    ))
    .await
    .exits(0);
    rig.send([&spring]).await;
    let _running = rig.start(rig.bare().without_ids(PLACED).on(record::<_, Placed>));
    rig.wait_for_offsets(3).await;
    assert_eq!(rig.effects().await.len(), 3);
}
