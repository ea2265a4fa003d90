//! A backlog on its way to a handler. A consumer is timed from its first event, which leaves out joining its group.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use outbox_rig::wait_until;
use outbox_runtime::{Draft, Inbox, OutboxEvent, Received};
use tokio::net::TcpListener;

use crate::engine::Engine;
use crate::event::{Noted, noted};
use crate::lab::{LONGEST, Lab};
use crate::sheet::{Sheet, timed};

/// The bytes in a payload, the aggregates, and the events.
const SHAPES: [(usize, u64, u64); 5] = [
    (50, 10_000, 10_000),
    (500, 1, 5_000),
    (5_000, 500, 10_000),
    (50_000, 500, 2_000),
    (500_000, 50, 200),
];

#[derive(Default)]
struct Arrivals {
    first: OnceLock<Instant>,
    count: AtomicU64,
    /// Since the first.
    latest_micros: AtomicU64,
}

impl Arrivals {
    fn note(&self, events: usize) {
        let micros = self.first.get_or_init(Instant::now).elapsed().as_micros() as u64;
        self.latest_micros.fetch_max(micros, Ordering::SeqCst);
        self.count.fetch_add(events as u64, Ordering::SeqCst);
    }

    async fn time_for(&self, events: u64) -> Result<Duration> {
        wait_until("every event has come", LONGEST, async || {
            Ok(self.count.load(Ordering::SeqCst) >= events)
        })
        .await?;
        Ok(Duration::from_micros(
            self.latest_micros.load(Ordering::SeqCst),
        ))
    }
}

pub async fn time<DB: Engine>(new_lab: impl AsyncFn() -> Result<Lab<DB>>) -> Result<Sheet> {
    let mut sheet = Sheet::new("A backlog, with handlers that do nothing");
    for (bytes, aggregates, count) in SHAPES {
        sheet.begin_column(format!(
            "{count} events of {bytes} bytes, {aggregates} aggregates"
        ));
        let lab = new_lab().await?;
        let events = Vec::from_iter((0..count).map(|index| noted(index % aggregates, bytes)));
        let plain = async {
            let mut tx = lab.pool.begin().await?;
            for event in &events {
                DB::execute(
                    &mut tx,
                    DB::PLAIN_INSERT,
                    &[&event.order, &serde_json::to_string(event)?],
                )
                .await?;
            }
            Ok(tx.commit().await?)
        };
        sheet
            .once("a plain insert for each, in one transaction", plain)
            .await?;
        sheet
            .once(
                "`publish_all`, 100 at a time",
                lab.fill(events.iter().map(Draft::new), 100),
            )
            .await?;
        sheet
            .once(
                "`outbox relay`, with its start",
                lab.run("relay --service shop --until-empty"),
            )
            .await?;
        ensure!(lab.topic.records()? == count, "the relay missed events");

        let [singly, batched]: [Arc<Arrivals>; 2] = Default::default();
        let (one, many) = (singly.clone(), batched.clone());
        let on = lab.inbox("singly")?.on(async move |_, _: Received<Noted>| {
            one.note(1);
            Ok(())
        });
        sheet.record("`on`", consume(&lab, on, &singly, count).await?);
        let on_batch =
            lab.inbox("batched")?
                .on_batch(async move |_, events: Vec<Received<Noted>>| {
                    many.note(events.len());
                    Ok(())
                });
        sheet.record(
            "`on_batch`",
            consume(&lab, on_batch, &batched, count).await?,
        );
        sheet.record("`outbox forward`", forward(&lab, count).await?);

        if !lab.url.starts_with("sqlite") {
            let relay = format!(
                "relay --until-empty --table plain --layout v1 --route Noted={}",
                Noted::TOPIC
            );
            sheet.record(
                "an existing table, with the relay's start",
                timed(lab.run(&relay)).await?,
            );
            ensure!(lab.topic.records()? == count * 2, "the relay missed rows");
        }
        lab.topic.delete().await?;
    }
    Ok(sheet)
}

async fn consume<DB: Engine>(
    lab: &Lab<DB>,
    inbox: Inbox<DB>,
    arrivals: &Arrivals,
    events: u64,
) -> Result<Duration> {
    inbox.migrate().await?;
    let running = inbox.spawn(lab.kafka.clone());
    let time = arrivals.time_for(events).await;
    running.shutdown().await?;
    time
}

async fn forward<DB: Engine>(lab: &Lab<DB>, events: u64) -> Result<Duration> {
    let (posts, listener) = (
        Arc::new(Arrivals::default()),
        TcpListener::bind("127.0.0.1:0").await?,
    );
    let arguments = format!(
        "forward --consumer forward --group {} --to http://{}/ --topic {}",
        lab.group("forward"),
        listener.local_addr()?,
        Noted::TOPIC
    );
    let noted = posts.clone();
    let endpoint = axum::Router::new().fallback(async move |_: axum::body::Bytes| noted.note(1));
    let mut command = lab.command(&arguments)?.spawn()?;
    let time = tokio::select! {
        time = posts.time_for(events) => Some(time),
        _ = axum::serve(listener, endpoint) => None,
        _ = command.wait() => None,
    };
    command.kill().await?;
    time.context("`outbox forward` ended")?
}
