//! Reading and writing the envelope.

use outbox_contracts::Envelope;

fn read(text: &str) -> Envelope {
    serde_json::from_str(text).unwrap()
}

#[test]
fn our_envelope_is_written_back_byte_for_byte_with_unknown_fields() {
    let text = concat!(
        r#"{"eventId":"e1","eventType":"OrderShipped","eventVersion":2,"#,
        r#""occurredAt":"2026-01-02T03:04:05.678Z","source":"order","aggregateType":"order","#,
        r#""aggregateId":"123","traceId":null,"actorId":"ann","sequence":3,"#,
        r#""previous":{"a.b.c":1,"a.b.d":2},"tenantId":"t7","payload":{"z":1.50, "a":"\u0000"}}"#,
    );
    assert_eq!(serde_json::to_string(&read(text)).unwrap(), text);
}

#[test]
fn other_spellings_are_read() {
    let envelope = read(
        r#"{"event_id": 17, "event_type": "T", "event_version": "v2.1", "producer": "java",
            "occurred_at": "2026-01-02T03:04:05", "aggregate_id": 5, "sequence": "0", "payload": 1}"#,
    );
    assert_eq!(envelope.event_id, "17");
    assert_eq!(envelope.event_version, 2);
    assert_eq!(envelope.source, "java");
    assert_eq!(envelope.aggregate_id, "5");
    assert_eq!(envelope.sequence, Some(0));
    assert_eq!(envelope.occurred_at, "2026-01-02T03:04:05Z".parse().ok());
    assert!(envelope.extra.is_empty());
}

#[test]
fn an_unreadable_time_is_kept_and_spoils_nothing() {
    let envelope = read(r#"{"eventId": "e", "eventType": "T", "occurredAt": [1], "payload": 1}"#);
    assert_eq!(envelope.occurred_at, None);
    assert_eq!(envelope.extra["occurredAt"], serde_json::json!([1]));
}

#[test]
fn what_order_and_identity_rest_on_must_be_readable() {
    for (fields, culprit) in [
        (r#""eventType": "T", "payload": 1"#, "eventId"),
        (
            r#""eventId": "e", "eventType": "", "payload": 1"#,
            "eventType",
        ),
        (r#""eventId": "e", "eventType": "T""#, "payload"),
        (
            r#""eventId": "e", "eventType": "T", "sequence": -1, "payload": 1"#,
            "sequence",
        ),
        (
            r#""eventId": "e", "eventType": "T", "previous": [], "payload": 1"#,
            "previous",
        ),
    ] {
        let error = serde_json::from_str::<Envelope>(&format!("{{{fields}}}")).unwrap_err();
        assert!(error.to_string().contains(culprit), "{error}");
    }
}

#[test]
fn a_time_may_be_a_number_in_any_usual_unit_or_a_list_of_its_parts() {
    for time in [
        "1767323045.25",
        "1767323045250",
        "\"1767323045250\"",
        "1767323045250000",
        "1767323045250000000",
        "[2026, 1, 2, 3, 4, 5, 250000000]",
    ] {
        let envelope = read(&format!(
            r#"{{"eventId": "e", "eventType": "T", "occurred_at": {time}, "payload": 1}}"#
        ));
        assert_eq!(
            envelope.occurred_at,
            "2026-01-02T03:04:05.25Z".parse().ok(),
            "{time}"
        );
    }
}
