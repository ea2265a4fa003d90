//! A long run under a steady load, in which nothing should grow.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use axum::body::Bytes;
use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;
use futures_util::future::try_join_all;
use outbox_rig::wait_until;
use outbox_runtime::OutboxEvent;
use procfs::process::Process;
use tokio::net::TcpListener;
use tokio::process::Child;

use crate::engine::Engine;
use crate::event::{Noted, noted};
use crate::lab::{LONGEST, Lab};

/// In events a second.
const PACE: u32 = 200;
const WRITERS: u32 = 8;
/// Each keeps a counter and a cursor for good, so their number is fixed.
const AGGREGATES: u64 = 10_000;
const SAMPLES: u32 = 12;

/// How long each event of the present sample took, from before its transaction to the endpoint.
type Delays = Arc<Mutex<Vec<Duration>>>;

pub async fn watch<DB: Engine>(lab: Lab<DB>, length: Duration) -> Result<Table> {
    let (start, delays) = (Instant::now(), Delays::default());
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let forward = format!(
        "forward --consumer steady --group {} --to http://{}/ --topic {}",
        lab.group("steady"),
        listener.local_addr()?,
        Noted::TOPIC
    );
    let processes = [
        lab.command("relay --service shop --retention 1m")?
            .spawn()?,
        lab.command(&forward)?.spawn()?,
    ];
    let noted = delays.clone();
    let endpoint = axum::Router::new().fallback(async move |body: Bytes| {
        let delay = written_at(&body).map(|time| start.elapsed() - time);
        noted.lock().unwrap().extend(delay);
    });
    tokio::select! {
        table = sample(&lab, &processes, &delays, start, length / SAMPLES) => table,
        _ = axum::serve(listener, endpoint) => bail!("the endpoint ended"),
    }
}

fn written_at(body: &[u8]) -> Option<Duration> {
    let event: Noted = serde_json::from_slice(body).ok()?;
    Some(Duration::from_micros(event.notes.last()?.parse().ok()?))
}

async fn sample<DB: Engine>(
    lab: &Lab<DB>,
    processes: &[Child; 2],
    delays: &Delays,
    start: Instant,
    each: Duration,
) -> Result<Table> {
    let mut table = Table::new();
    table.load_style(ASCII_MARKDOWN);
    table.set_header([
        "Minutes",
        "Relay, MiB",
        "`forward`, MiB",
        "Connections",
        "Tables, MiB",
        "Median",
        "p99",
    ]);
    let events = each.as_secs().max(1) as u32 * PACE;
    for _ in 0..SAMPLES {
        write(lab, start, events).await?;
        let has_all = async || Ok(delays.lock().unwrap().len() >= events as usize);
        wait_until("every event has come", LONGEST, has_all).await?;
        let mut delays = std::mem::take(&mut *delays.lock().unwrap());
        ensure!(delays.len() == events as usize, "an event came twice");
        delays.sort();
        let percentile = |rank: usize| format!("{:.1?}", delays[delays.len() * rank / 100]);
        let row = [
            format!("{:.0}", start.elapsed().as_secs_f64() / 60.0),
            memory(&processes[0])?,
            memory(&processes[1])?,
            lab.count_rows(DB::CONNECTIONS).await?.to_string(),
            (DB::number(&mut *lab.pool.acquire().await?, DB::BYTES).await? >> 20).to_string(),
            percentile(50),
            percentile(99),
        ];
        eprintln!("{}", row.join("  "));
        table.add_row(row);
    }
    Ok(table)
}

async fn write<DB: Engine>(lab: &Lab<DB>, start: Instant, events: u32) -> Result<()> {
    let first = tokio::time::Instant::now();
    let writer = async |number| {
        for index in (number..events).step_by(WRITERS as usize) {
            tokio::time::sleep_until(first + Duration::from_secs(1) * index / PACE).await;
            let mut event = noted(fastrand::u64(..AGGREGATES), 500);
            event.notes.push(start.elapsed().as_micros().to_string());
            let mut tx = lab.pool.begin().await?;
            lab.outbox.publish(&mut tx, &event).await?;
            lab.outbox.commit(tx).await?;
        }
        anyhow::Ok(())
    };
    try_join_all((0..WRITERS).map(writer)).await.map(drop)
}

fn memory(child: &Child) -> Result<String> {
    let status = Process::new(child.id().context("a process ended")?.try_into()?)?.status()?;
    Ok((status.vmrss.context("a process ended")? >> 10).to_string())
}
