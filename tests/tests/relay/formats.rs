use chrono::{DateTime, Utc};
use outbox_runtime::{Draft, Inbox, OutboxEvent, Received};
use outbox_tests::{Backend, Broker, Record, on_each_database, unique, within_deadline};
use serde_json::json;
use sqlx::Postgres;

use crate::relay::rig::{Noted, Rig, noise, noted};

on_each_database!(the_envelope_is_as_promised_byte_for_byte);

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const ID: &str = "00000000-0000-7000-8000-000000000002";
const PAYLOAD: &str = r#"{"key":"é\"7","text":"a\u0000b"}"#;

fn traceparent() -> String {
    format!("00-{TRACE}-00f067aa0ba902b7-01")
}

fn with_every_option() -> Draft {
    let time: DateTime<Utc> = "2026-01-02T04:04:05.6789+01:00".parse().unwrap();
    let draft = noted("é\"7", "a\0b")
        .id(ID.parse().unwrap())
        .occurred_at(time)
        .actor("ann");
    draft
        .trace(traceparent(), Some("k=v"))
        .header("region", "eu")
        .field("tenantId", "t7")
}

async fn relayed<DB: Backend>(flags: &str) -> Vec<Record> {
    let rig = Rig::<DB>::on(Broker::main(), 1, &[]).await;
    rig.write_to(&rig.topic, vec![noted("é\"7", ""), with_every_option()])
        .await;
    rig.run(format!("relay --until-empty {flags}").trim_end())
        .await
        .exits(0);
    let mut records = rig.broker.read(&rig.topic).await;
    let lineage = Vec::from_iter(
        records
            .iter_mut()
            .map(|record| record.headers.remove("outbox-lineage").unwrap()),
    );
    let [first, second] = [0, 1].map(|index| Vec::from_iter(lineage[index].split(';')));
    assert_eq!(
        (second[0], second[1], second[3], second[4]),
        ("2147512322", first[1], &*format!("1:{}", first[0]), "")
    );
    assert!(
        second[2]
            .parse::<i64>()
            .unwrap()
            .abs_diff(Utc::now().timestamp_millis())
            < 600_000
    );
    records
}

async fn the_envelope_is_as_promised_byte_for_byte<DB: Backend>() {
    let records = relayed::<DB>("").await;
    let expected = format!(
        concat!(
            r#"{{"eventId":"{}","eventType":"Noted","eventVersion":1,"occurredAt":"2026-01-02T03:04:05.678Z","#,
            r#""source":"order","aggregateType":"order","aggregateId":"é\"7","traceId":"{}","actorId":"ann","#,
            r#""sequence":2,"previous":{{"relay.order.noted":1}},"tenantId":"t7","payload":{}}}"#,
        ),
        ID, TRACE, PAYLOAD
    );
    assert_eq!(
        (records[1].key_text(), records[1].text()),
        ("é\"7", expected.as_str())
    );
    let headers = json!({"eventId": ID, "eventType": "Noted", "traceparent": traceparent(), "tracestate": "k=v", "region": "eu"});
    assert_eq!(json!(records[1].headers), headers);

    let plain = records[0].json();
    assert_eq!(
        json!([plain["traceId"], plain["actorId"], plain["previous"]]),
        json!([null, null, {}])
    );
    assert_eq!(
        records[0].headers.keys().collect::<Vec<_>>(),
        ["eventId", "eventType"]
    );
}

#[tokio::test]
async fn snake_case_differs_only_in_its_names_and_the_source_can_be_set() {
    let records = relayed::<Postgres>("--wire-format snake-case --source shop/orders").await;
    let expected = json!({
        "event_id": ID, "event_type": "Noted", "event_version": 1, "occurred_at": "2026-01-02T03:04:05.678Z",
        "source": "shop/orders", "aggregate_type": "order", "aggregate_id": "é\"7", "trace_id": TRACE,
        "actor_id": "ann", "sequence": 2, "previous": {"relay.order.noted": 1}, "tenantId": "t7",
        "payload": {"key": "é\"7", "text": "a\0b"},
    });
    assert_eq!(records[1].json(), expected);
}

#[tokio::test]
async fn cloud_events_are_the_bare_payload_with_headers() {
    let records = relayed::<Postgres>("--wire-format cloudevents").await;
    assert_eq!(records[1].text(), PAYLOAD);
    let expected = json!({
        "content-type": "application/json", "ce_specversion": "1.0", "ce_id": ID, "ce_type": "Noted",
        "ce_source": "order", "ce_time": "2026-01-02T03:04:05.678Z", "ce_subject": "é\"7",
        "ce_aggregatetype": "order", "ce_eventversion": "1", "ce_sequence": "00000000000000000002",
        "ce_previous": r#"{"relay.order.noted":1}"#, "ce_actorid": "ann", "ce_traceid": TRACE,
        "ce_extra": r#"{"tenantId":"t7"}"#, "eventId": ID, "eventType": "Noted",
        "traceparent": traceparent(), "tracestate": "k=v", "region": "eu",
    });
    assert_eq!(json!(records[1].headers), expected);
}

#[tokio::test]
async fn the_inbox_reads_each_format_and_passes_a_discarded_events_placeholder() {
    let (rig, topic) = (Rig::<Postgres>::new().await, Noted::TOPIC.as_str());
    let _topic = rig.broker.reserve(&[topic], 1).await;
    rig.broker
        .configure(topic, "max.message.bytes", "2048")
        .await;
    for format in ["envelope", "snake-case", "cloudevents"] {
        let events = [
            noted("7", &noise(10_000)),
            noted("7", format).actor("ann").field("tenantId", "t7"),
        ];
        let large = rig.write_to(topic, events.into()).await[0];
        rig.run(&format!("discard {large} --yes")).await.exits(0);
        rig.run(&format!("configure --wire-format {format} --yes"))
            .await
            .exits(0);
        rig.run("relay --until-empty").await.exits(0);
    }

    let (handled, mut seen) = tokio::sync::mpsc::unbounded_channel();
    let inbox = Inbox::new("billing", rig.db.pool.clone())
        .unwrap()
        .group(unique("group"));
    let inbox = inbox.on(async move |_, event: Received<Noted>| {
        let envelope = event.envelope();
        let (actor, tenant) = (&envelope.actor_id, &envelope.extra["tenantId"]);
        Ok(handled.send(json!([
            event.text,
            envelope.source,
            envelope.sequence,
            actor,
            tenant
        ]))?)
    });
    inbox.migrate().await.unwrap();
    let check = async {
        for (format, sequence) in [("envelope", 2), ("snake-case", 4), ("cloudevents", 6)] {
            let event = within_deadline(format, seen.recv()).await;
            assert_eq!(event, Some(json!([format, "order", sequence, "ann", "t7"])));
        }
    };
    inbox.run(rig.broker.kafka(), check).await.unwrap();
}
