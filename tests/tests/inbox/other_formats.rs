//! Records of other producers that are read with no decoder.

use crate::inbox::events::{Event, PLACED, Placed, feed, placed, plain, raw};
use crate::inbox::rig::{Billing, Rig, record, states};
use outbox_runtime::inbox::State;
use outbox_runtime::{OutboxEvent, Received};
use serde_json::json;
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
