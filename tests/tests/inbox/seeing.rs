//! Metrics and spans.

use crate::inbox::events::{Order, PAID, PLACED, feed, many, order, placed};
use crate::inbox::rig::{Billing, Gate, Rig, Running, id, record_all};
use opentelemetry::trace::{SpanKind, Status, TracerProvider};
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use outbox_runtime::{HandlerError, Inbox, Received};
use outbox_tests::{eventually, recorder};
use serde_json::json;
use sqlx::{Postgres, Sqlite};
use std::sync::{Arc, Mutex};
use tracing_subscriber::layer::{Layer, SubscriberExt};

#[tokio::test]
async fn metrics_count_what_was_applied_repeated_parked_dead_and_unread() {
    let recorder = recorder();
    let rig = Rig::<Postgres>::new().await;
    // A name of its own, since the recorder hears every test.
    let inbox = Inbox::new("metered", rig.db.pool.clone())
        .unwrap()
        .ignore_unhandled()
        .group(&rig.group);
    let gate = Gate::default();
    let shared = gate.clone();
    let inbox = inbox.on(async move |_, event: Received<Order>| {
        match &*id(&event) {
            "dead1" => return Err(HandlerError::permanent("refused")),
            "slow1" => shared.pass().await,
            _ => {}
        }
        Ok(())
    });
    inbox.migrate().await.unwrap();
    let unknown = placed("u").with(json!({"eventType": "Unknown"}));
    let events = [
        placed("a"),
        placed("a"),
        placed("dead"),
        order("b")[1].clone(),
        unknown,
    ];
    feed(&events).deliver(&inbox).await.unwrap();
    rig.send([&placed("slow"), &placed("a"), &order("b")[1]])
        .await;
    let kafka = rig
        .broker
        .kafka()
        .set("statistics.interval.ms", "100")
        .unwrap();
    let _running = Running::start(inbox.buffer(3, 1 << 20), kafka);

    let shows = async |name: &str, topic: Option<&str>, value: u64| {
        let topic = topic
            .map(|topic| format!(",topic=\"{topic}\""))
            .unwrap_or_default();
        let line = format!("outbox_inbox_{name}{{consumer=\"metered\"{topic}}} {value}\n");
        eventually(&line, async || recorder.render().contains(&line)).await;
    };
    gate.wait_for(1).await;
    shows("lag", Some(PLACED), 2).await;
    // Once the buffer is full, nothing is fetched that would tell of more.
    rig.send(std::iter::repeat_n(&placed("slow"), 50)).await;
    shows("lag", Some(PLACED), 52).await;
    rig.send(std::iter::repeat_n(&placed("slow"), 50)).await;
    shows("lag", Some(PLACED), 102).await;
    gate.open();
    shows("lag", Some(PLACED), 0).await;
    shows("lag", Some(PAID), 0).await;
    for (name, value) in [
        ("applied_total", 2),
        ("repeats_total", 103),
        ("unhandled_total", 1),
        ("failures_total", 1),
        ("dead_letters_total", 1),
        ("parked", 1),
        ("dead", 1),
        ("late", 0),
        ("up", 1),
    ] {
        shows(name, None, value).await;
    }
}

#[tokio::test]
async fn gauges_tell_of_an_event_that_waits_for_good_and_of_an_inbox_that_has_stopped() {
    let (recorder, rig) = (recorder(), Rig::<Sqlite>::new().await);
    let inbox = Inbox::new("waiting", rig.db.pool.clone())
        .unwrap()
        .group(&rig.group);
    let inbox =
        inbox.on(async |_, _: Received<Order>| Err(HandlerError::unavailable("the bank is down")));
    inbox.migrate().await.unwrap();
    feed([&placed("a")]).deliver(&inbox).await.unwrap();
    rig.db
        .execute("UPDATE waiting_inbox SET received_at = '2020-01-01T00:00:00+00:00'")
        .await;
    let gauge = |name: &str| {
        let (all, start) = (
            recorder.render(),
            format!("outbox_inbox_{name}{{consumer=\"waiting\"}} "),
        );
        all.lines()
            .find_map(|line| line.strip_prefix(&start)?.parse::<f64>().ok())
    };
    let running = rig.start(inbox);
    eventually("its age", async || {
        gauge("oldest_held_seconds") > Some(1e8) && gauge("up") == Some(1.0)
    })
    .await;
    running.stop().await;
    assert_eq!(gauge("up"), Some(0.0));
}

#[derive(Clone, Debug, Default)]
struct Spans(Arc<Mutex<Vec<SpanData>>>);

impl SpanExporter for Spans {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.0.lock().unwrap().extend(batch);
        Ok(())
    }
}

#[tokio::test]
async fn a_handlers_span_is_a_child_of_the_publishers_also_after_parking_and_a_batchs_has_links() {
    let billing = Billing::<Sqlite>::new().await;
    let spans = Spans::default();
    let provider = SdkTracerProvider::builder()
        .with_simple_exporter(spans.clone())
        .build();
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("test"));
    // Global, since `tracing` may cache that no thread of the other tests listens.
    tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(layer.with_filter(only_traced())),
    )
    .unwrap();

    let (trace, parent) = ("4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7");
    let [placed, paid, _] = order("traced");
    let paid = paid.header("traceparent", &format!("00-{trace}-{parent}-01"));
    let inbox = billing.failing(|id, _| {
        if id == "traced2" {
            Err("refused".into())
        } else {
            Ok(())
        }
    });
    TRACED.set(true);
    feed([&paid, &placed.header("traceparent", "rubbish")])
        .deliver(&inbox)
        .await
        .unwrap();

    let rig = Rig::<Sqlite>::new().await;
    let linked = "00-5bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    rig.send(&Vec::from_iter(
        many(5)
            .into_iter()
            .map(|event| event.header("traceparent", linked)),
    ))
    .await;
    let running = rig.start(rig.bare().on_batch(record_all::<Sqlite, Order>));
    rig.wait_for_effects(5).await;
    running.stop().await;

    let spans = spans.0.lock().unwrap();
    let batch = spans.iter().find(|span| span.links.len() > 1).unwrap();
    assert!(linked.contains(&batch.links[0].span_context.trace_id().to_string()));
    assert!(!linked.contains(&batch.span_context.trace_id().to_string()));
    let span = spans
        .iter()
        .find(|span| span.span_context.trace_id().to_string() == trace)
        .unwrap();
    assert_eq!(
        (&*span.name, span.parent_span_id.to_string()),
        ("process inbox.order.paid", parent.to_owned())
    );
    assert_eq!(
        (&span.span_kind, &span.status),
        (&SpanKind::Consumer, &Status::error(""))
    );
    for (name, value) in [
        ("messaging.system", "kafka"),
        ("messaging.operation.type", "process"),
        ("messaging.destination.name", PAID),
        ("messaging.consumer.group.name", &billing.group),
        ("messaging.message.id", "traced2"),
    ] {
        let found = span
            .attributes
            .iter()
            .find(|attribute| attribute.key.as_str() == name);
        assert_eq!(found.expect(name).value.as_str(), value);
    }
}

thread_local! {
    static TRACED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

fn only_traced<S>() -> impl tracing_subscriber::layer::Filter<S> {
    tracing_subscriber::filter::dynamic_filter_fn(|_, _| TRACED.get())
}
