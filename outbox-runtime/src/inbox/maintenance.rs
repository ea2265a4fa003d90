//! What a running inbox does on timers.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;

use super::engine::{Engine, POLL};
use super::entry::StreamId;
use super::setup::Setup;
use super::sql::admin::read_status;
use super::sql::cursors::due_streams;
use super::sql::held::holding_streams;
use super::sql::seen::archive_seen;
use super::sql::workers::remove_workers;
use super::telemetry;
use crate::time::time_delta;

const PAGE: usize = 1000;
const CLOCK_INTERVAL: Duration = Duration::from_secs(5);
const COUNT_INTERVAL: Duration = Duration::from_secs(5);
const PRUNE_INTERVAL: Duration = Duration::from_secs(5);
const SLOWEST_COUNT: Duration = Duration::from_secs(60);

/// Looks once at every stream that holds events, since the subscription or a policy may have changed.
pub async fn schedule_all_held(engine: Arc<Engine>, send_due: mpsc::Sender<Vec<StreamId>>) {
    let store = &engine.store;
    let mut after = StreamId::stored("");
    loop {
        let page = async { holding_streams(&mut store.acquire().await?, &after, PAGE).await };
        let Some(streams) = engine.attempt("read the held events", page.await) else {
            tokio::time::sleep(POLL).await;
            continue;
        };
        let Some(last) = streams.last() else { return };
        after = last.clone();
        if send_due.send(streams).await.is_err() {
            return;
        }
    }
}

pub async fn schedule_when_due(engine: Arc<Engine>, send_due: mpsc::Sender<Vec<StreamId>>) {
    let store = &engine.store;
    loop {
        let soon = async {
            due_streams(&mut store.acquire().await?, engine.clock.now() + POLL, PAGE).await
        };
        let soon = engine
            .attempt("look for due retries", soon.await)
            .unwrap_or_default();
        let now = engine.clock.now();
        let more = (soon.len() == PAGE).then(|| now + POLL / 10);
        let (due, later): (Vec<_>, Vec<_>) = soon.into_iter().partition(|&(_, time)| time <= now);
        if let Some(time) = later.first().map(|&(_, time)| time).or(more) {
            engine.due_streams.wake_in(time - now);
        }
        let due: Vec<StreamId> = due.into_iter().map(|(stream, _)| stream).collect();
        if !due.is_empty() && send_due.send(due).await.is_err() {
            return;
        }
        engine.due_streams.pause().await;
    }
}

/// Sets the instance's clock by the database's, which may have been set, or be another server's by now.
pub async fn keep_time(engine: Arc<Engine>) {
    loop {
        tokio::time::sleep(CLOCK_INTERVAL).await;
        let read = async { engine.store.acquire().await?.now().await };
        if let Some(now) = engine.attempt("read the time", read.await) {
            engine.clock.set(now);
        }
    }
}

/// Keeps the gauge `up` at what the health check says, and at 0 once this is dropped.
pub async fn report_health(inbox: &Setup) -> Infallible {
    struct Down<'a>(&'a Setup);
    impl Drop for Down<'_> {
        fn drop(&mut self) {
            telemetry::up(self.0, false);
        }
    }
    let _at_the_end = Down(inbox);
    loop {
        telemetry::up(inbox, inbox.health.problem().is_none());
        tokio::time::sleep(POLL).await;
    }
}

pub async fn update_gauges(engine: Arc<Engine>) {
    let store = &engine.store;
    loop {
        let started = tokio::time::Instant::now();
        let status = async { read_status(&mut store.acquire().await?).await };
        if let Some(status) = engine.attempt("count the held events", status.await) {
            telemetry::gauges(&engine.inbox, &status, engine.clock.now());
        }
        // With millions held, counting them must not become the database's main work.
        tokio::time::sleep_until(
            started + (started.elapsed() * 50).clamp(COUNT_INTERVAL, SLOWEST_COUNT),
        )
        .await;
    }
}

/// Replaces old event ids by their digests, in small batches.
pub async fn archive_seen_ids(engine: Arc<Engine>) {
    loop {
        let cutoff = engine.clock.now() - time_delta(engine.inbox.limits.remember_ids);
        let archive =
            async { archive_seen(&mut engine.store.acquire().await?, cutoff, PAGE).await };
        if engine.attempt("put away old event ids", archive.await) != Some(PAGE as u64) {
            tokio::time::sleep(PRUNE_INTERVAL).await;
        }
    }
}

pub async fn remove_crashed_workers(engine: Arc<Engine>) {
    loop {
        let remove = async { remove_workers(&mut engine.store.acquire().await?, "").await };
        let is_done = engine
            .attempt("remove the rows of crashed workers", remove.await)
            .is_some();
        tokio::time::sleep(if is_done {
            Duration::from_hours(1)
        } else {
            POLL
        })
        .await;
    }
}
