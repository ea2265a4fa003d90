//! What a running inbox does on timers.

use std::sync::Arc;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use futures_util::future::join_all;
use tokio::sync::mpsc;

use super::engine::{Engine, POLL};
use super::entry::{Entry, StreamId};
use super::sql::admin::read_status;
use super::sql::cursors::due_streams;
use super::sql::held::{claim_dead_letters, holding_streams, mark_dead_letter_sent};
use super::sql::seen::prune_seen;
use super::telemetry;
use crate::kafka::config::Kafka;
use crate::kafka::dlq::{DeadLetter, DlqProducer};
use crate::time::time_delta;

const PAGE: usize = 1000;
const DEAD_LETTERS: usize = 32;
/// Other instances leave a dead letter alone for so long while one is sending it.
const DEAD_LETTER_LEASE: TimeDelta = TimeDelta::seconds(15);
const DEAD_LETTER_TASK: &str = "keep track of dead letters";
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
        let soon =
            async { due_streams(&mut store.acquire().await?, Utc::now() + POLL, PAGE).await };
        let soon = engine
            .attempt("look for due retries", soon.await)
            .unwrap_or_default();
        let now = Utc::now();
        let more = (soon.len() == PAGE).then(|| now + POLL / 10);
        let (due, later): (Vec<_>, Vec<_>) = soon.into_iter().partition(|&(_, time)| time <= now);
        if let Some(time) = later.first().map(|&(_, time)| time).or(more) {
            engine.due_streams.wake_at(time);
        }
        let due: Vec<StreamId> = due.into_iter().map(|(stream, _)| stream).collect();
        if !due.is_empty() && send_due.send(due).await.is_err() {
            return;
        }
        engine.due_streams.pause().await;
    }
}

/// The table is the dead letters' outbox: one is marked as sent only once Kafka has it.
pub async fn send_dead_letters(engine: Arc<Engine>, kafka: Kafka) {
    let inbox = &engine.inbox;
    let store = &engine.store;
    let producer = DlqProducer::new(kafka, &inbox.group);
    loop {
        let now = Utc::now();
        let lease = now + DEAD_LETTER_LEASE;
        let claim = async {
            claim_dead_letters(&mut store.acquire().await?, now, lease, DEAD_LETTERS).await
        };
        let dead_letters = engine
            .attempt(DEAD_LETTER_TASK, claim.await)
            .unwrap_or_default();
        let sends = dead_letters.iter().map(|entry| async {
            let Some(topic) = inbox.dead_letter_topic_of(&entry.record.topic) else {
                return true;
            };
            let sent = producer.send(&topic, &dead_letter(entry)).await;
            telemetry::dead_letter(&inbox.name, entry, &topic, &sent);
            sent.is_ok()
        });
        for (entry, is_done) in dead_letters.iter().zip(join_all(sends).await) {
            if let Some(row) = entry.row.filter(|_| is_done) {
                let mark =
                    async { mark_dead_letter_sent(&mut store.acquire().await?, row, lease).await };
                engine.attempt(DEAD_LETTER_TASK, mark.await);
            }
        }
        if dead_letters.len() < DEAD_LETTERS {
            engine.dead_letters.pause().await;
        }
    }
}

pub async fn update_gauges(engine: Arc<Engine>) {
    let store = &engine.store;
    loop {
        let started = tokio::time::Instant::now();
        let status = async { read_status(&mut store.acquire().await?).await };
        if let Some(status) = engine.attempt("count the held events", status.await) {
            telemetry::gauges(&engine.inbox.name, &status);
        }
        // With millions held, counting them must not become the database's main work.
        tokio::time::sleep_until(
            started + (started.elapsed() * 50).clamp(COUNT_INTERVAL, SLOWEST_COUNT),
        )
        .await;
    }
}

/// Deletes old event ids, in small batches. Their age counts from when the topics were last read to
/// their ends, so that a consumer which was down, or restored, keeps those of its coming repeats.
pub async fn prune_seen_ids(engine: Arc<Engine>) {
    let (store, inbox) = (&engine.store, &engine.inbox);
    loop {
        let caught_up = *engine.caught_up.borrow();
        let prune = async {
            let Some(time) = caught_up else { return Ok(0) };
            let cutoff = time - time_delta(inbox.limits.remember_ids);
            prune_seen(&mut store.acquire().await?, cutoff, PAGE).await
        };
        if engine.attempt("delete old event ids", prune.await) != Some(PAGE as u64) {
            tokio::time::sleep(PRUNE_INTERVAL).await;
        }
    }
}

fn dead_letter(entry: &Entry) -> DeadLetter<'_> {
    let Entry { record, status, .. } = entry;
    DeadLetter {
        record,
        error: status.reason.as_deref().unwrap_or_default(),
        retries: status.attempts.saturating_sub(1),
        failed_at: status.failed_at.unwrap_or(entry.received_at),
    }
}
