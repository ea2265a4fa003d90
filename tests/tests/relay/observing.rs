use opentelemetry::trace::{TraceContextExt, TracerProvider};
use opentelemetry_sdk::trace::SdkTracerProvider;
use outbox_runtime::{Inbox, OutboxEvent, Received};
use outbox_tests::{Broker, Proxy, eventually, unique, within_deadline};
use sqlx::Postgres;
use tracing::Instrument;
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt;

use crate::relay::rig::{Noted, Rig, drain, get, listening, noise, noted};

#[tokio::test]
async fn the_relay_serves_metrics_and_health_on_loopback() {
    let rig = Rig::<Postgres>::on(Broker::private(), 1, &[("max.message.bytes", "2048")]).await;
    let proxy = Proxy::kafka(&rig.broker).await;
    rig.write_to(&rig.topic, vec![noted("a", &noise(10_000))])
        .await;
    rig.write("a b b b").await;
    let mut command = rig.command("relay --listen 0");
    let (_relay, address) = listening(command.env("KAFKA_BROKERS", &proxy.address)).await;
    let address = &*address;
    assert!(address.starts_with("127.0.0.1:"));

    let value = async |name: &str| {
        let (metrics, prefix) = (
            get(address, "/metrics").await,
            format!("outbox_{name}{{table=\"order_outbox\",service=\"order\",database=\""),
        );
        metrics.lines().find_map(|line| {
            line.strip_prefix(&prefix)?
                .split_once(' ')?
                .1
                .parse::<f64>()
                .ok()
        })
    };
    for (name, expected) in [
        ("leader", 1.0),
        ("published_total", 3.0),
        ("blocked", 1.0),
        ("pending", 2.0),
    ] {
        eventually(name, async || value(name).await == Some(expected)).await;
    }
    assert!(value("failures_total").await >= Some(1.0));
    assert!(value("oldest_pending_seconds").await > Some(0.0));
    assert!(get(address, "/health").await.ends_with("leading\n"));
    assert!(get(address, "/ready").await.starts_with("HTTP/1.0 200"));

    proxy.cut();
    rig.write("b").await;
    eventually("ill health", async || {
        get(address, "/health").await.starts_with("HTTP/1.0 503")
    })
    .await;
    eventually("not being ready", async || {
        get(address, "/ready").await.starts_with("HTTP/1.0 503")
    })
    .await;
    assert!(get(address, "/live").await.starts_with("HTTP/1.0 200"));
}

fn current_trace() -> String {
    tracing::Span::current()
        .context()
        .span()
        .span_context()
        .trace_id()
        .to_string()
}

/// The test's runtime has one thread, so its subscriber sees every task and no other test's.
#[tokio::test]
async fn one_trace_runs_from_publish_through_the_header_to_the_handler() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let spans = tracing_subscriber::fmt::layer()
        .with_ansi(false)
        .with_span_events(FmtSpan::NEW);
    let tracer = SdkTracerProvider::builder().build().tracer("test");
    let subscriber = tracing_subscriber::registry()
        .with(tracing_opentelemetry::layer().with_tracer(tracer))
        .with(spans.with_writer(log.reopen().unwrap()));
    // With a single subscriber, tracing asks only the thread that first meets a span whether it is
    // wanted, and that may be another test's.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    let _subscriber = tracing::subscriber::set_default(subscriber);
    let (rig, topic) = (Rig::<Postgres>::new().await, Noted::TOPIC.as_str());
    let _topic = rig.broker.reserve(&[topic], 1).await;

    let request = async {
        (
            current_trace(),
            rig.write_to(topic, vec![noted("7", "")]).await[0],
        )
    };
    let (trace, id) = request.instrument(tracing::info_span!("request")).await;
    assert_ne!(trace, "0".repeat(32));
    drain(rig.relay()).await;
    let record = rig.broker.read(topic).await.remove(0);
    assert_eq!(record.headers["traceparent"][3..35], trace);
    assert_eq!(record.json()["traceId"], trace);

    let (handled, mut seen) = tokio::sync::mpsc::unbounded_channel();
    let inbox = Inbox::new("billing", rig.db.pool.clone())
        .unwrap()
        .group(unique("group"));
    let inbox = inbox.on(async move |_, _: Received<Noted>| Ok(handled.send(current_trace())?));
    inbox.migrate().await.unwrap();
    let check = async {
        assert_eq!(
            within_deadline("the handler", seen.recv()).await,
            Some(trace)
        )
    };
    inbox.run(rig.broker.kafka(), check).await.unwrap();

    let log = std::fs::read_to_string(log.path())
        .unwrap()
        .replace('"', "");
    for operation in ["create", "send", "process"] {
        let facts = [
            format!("messaging.operation.type={operation}"),
            format!("messaging.message.id={id}"),
            format!("messaging.destination.name={topic}"),
        ];
        assert!(
            log.lines()
                .any(|line| facts.iter().all(|fact| line.contains(fact))),
            "no {operation} span"
        );
    }
}
