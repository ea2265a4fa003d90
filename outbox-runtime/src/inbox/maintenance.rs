//! What a running inbox does on timers. Idle, it comes to about two queries a second.

use std::sync::Arc;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use futures_util::future::join_all;
use tokio::sync::mpsc;

use super::shared::{Engine, POLL};
use super::telemetry;
use crate::kafka::config::Kafka;
use crate::kafka::dlq::DlqProducer;
use crate::model::entry::StreamId;
use crate::model::time::time_delta;
use crate::store::traits::database::Database;

const PAGE: usize = 1000;
const DEAD_LETTERS: usize = 32;
/// Other instances leave a dead letter alone for so long while one is sending it.
const DEAD_LETTER_LEASE: TimeDelta = TimeDelta::seconds(15);
const COUNT_INTERVAL: Duration = Duration::from_secs(5);
const PRUNE_INTERVAL: Duration = Duration::from_secs(5);
const SLOWEST_COUNT: Duration = Duration::from_secs(60);

impl<DB: Database> Engine<DB> {
    async fn attempt<T>(
        &self,
        what: &str,
        work: impl Future<Output = sqlx::Result<T>>,
    ) -> Option<T> {
        let consumer = &self.inbox.name;
        let warn = |error: &sqlx::Error| tracing::warn!(consumer, %error, "could not {what}; trying again");
        let outcome = self.bounded(work).await.inspect_err(warn);
        self.inbox
            .health
            .set_database(outcome.as_ref().err().map(ToString::to_string));
        outcome.ok()
    }
}

/// Looks once at every stream that holds events, since the subscription or a policy may have changed.
pub async fn schedule_all_held<DB: Database>(
    engine: Arc<Engine<DB>>,
    due_streams: mpsc::Sender<Vec<StreamId>>,
) {
    let (pool, tables) = (&engine.inbox.pool, &engine.inbox.tables);
    let mut after = StreamId::stored("");
    loop {
        let page =
            async { DB::holding_streams(&mut *pool.acquire().await?, tables, &after, PAGE).await };
        let Some(streams) = engine.attempt("read the held events", page).await else {
            tokio::time::sleep(POLL).await;
            continue;
        };
        let Some(last) = streams.last() else { return };
        after = last.clone();
        if due_streams.send(streams).await.is_err() {
            return;
        }
    }
}

pub async fn schedule_when_due<DB: Database>(
    engine: Arc<Engine<DB>>,
    due_streams: mpsc::Sender<Vec<StreamId>>,
) {
    let (pool, tables) = (&engine.inbox.pool, &engine.inbox.tables);
    loop {
        let soon = async {
            DB::due_streams(&mut *pool.acquire().await?, tables, Utc::now() + POLL, PAGE).await
        };
        let soon = engine
            .attempt("look for due retries", soon)
            .await
            .unwrap_or_default();
        let now = Utc::now();
        let more = (soon.len() == PAGE).then(|| now + POLL / 10);
        let (due, later): (Vec<_>, Vec<_>) = soon.into_iter().partition(|&(_, time)| time <= now);
        if let Some(time) = later.first().map(|&(_, time)| time).or(more) {
            engine.due_streams.wake_at(time);
        }
        let due: Vec<StreamId> = due.into_iter().map(|(stream, _)| stream).collect();
        if !due.is_empty() && due_streams.send(due).await.is_err() {
            return;
        }
        engine.due_streams.pause().await;
    }
}

/// The table is the dead letters' outbox: one is marked as sent only once Kafka has it.
pub async fn send_dead_letters<DB: Database>(engine: Arc<Engine<DB>>, kafka: Kafka) {
    let inbox = &engine.inbox;
    let (pool, tables) = (&inbox.pool, &inbox.tables);
    let producer = DlqProducer::new(kafka, &inbox.group);
    loop {
        let now = Utc::now();
        let lease = now + DEAD_LETTER_LEASE;
        let claim = async {
            DB::claim_dead_letters(
                &mut *pool.acquire().await?,
                tables,
                now,
                lease,
                DEAD_LETTERS,
            )
            .await
        };
        let dead_letters = engine
            .attempt("look for dead letters", claim)
            .await
            .unwrap_or_default();
        let results = join_all(
            dead_letters
                .iter()
                .map(|dead_letter| producer.send(dead_letter)),
        )
        .await;
        for (dead_letter, result) in dead_letters.iter().zip(results) {
            telemetry::dead_letter(&inbox.name, dead_letter, &result);
            if let (Ok(()), Some(row)) = (result, dead_letter.row) {
                let mark = async {
                    DB::mark_dead_letter_sent(&mut *pool.acquire().await?, tables, row, lease).await
                };
                engine.attempt("mark a dead letter as sent", mark).await;
            }
        }
        if dead_letters.len() < DEAD_LETTERS {
            engine.dead_letters.pause().await;
        }
    }
}

pub async fn update_gauges<DB: Database>(engine: Arc<Engine<DB>>) {
    let inbox = &engine.inbox;
    loop {
        let started = tokio::time::Instant::now();
        let count =
            async { DB::count_held(&mut *inbox.pool.acquire().await?, &inbox.tables).await };
        if let Some(counts) = engine.attempt("count the held events", count).await {
            telemetry::held(&inbox.name, &counts);
        }
        // With millions held, counting them must not become the database's main work.
        tokio::time::sleep_until(
            started + (started.elapsed() * 50).clamp(COUNT_INTERVAL, SLOWEST_COUNT),
        )
        .await;
    }
}

/// Deletes old event ids, in small batches.
pub async fn prune_seen_ids<DB: Database>(engine: Arc<Engine<DB>>) {
    let inbox = &engine.inbox;
    loop {
        let cutoff = Utc::now() - time_delta(inbox.limits.remember_ids);
        let prune = async {
            DB::prune_seen(
                &mut *inbox.pool.acquire().await?,
                &inbox.tables,
                cutoff,
                PAGE,
            )
            .await
        };
        if engine.attempt("delete old event ids", prune).await != Some(PAGE) {
            tokio::time::sleep(PRUNE_INTERVAL).await;
        }
    }
}
