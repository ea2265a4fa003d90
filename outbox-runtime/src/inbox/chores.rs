//! What a running inbox does on timers. Idle, it comes to about two queries a second.

use super::broker::DlqProducer;
use super::dispatch::Engine;
use super::observe;
use super::order::{StreamId, Time, span};
use crate::{Database, Kafka};
use chrono::{TimeDelta, Utc};
use futures_util::future::join_all;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use tokio::sync::{Notify, mpsc};

/// How soon work is noticed that another instance, or an operator, has left.
const POLL: TimeDelta = TimeDelta::seconds(1);
const MIN_PAUSE: Duration = Duration::from_millis(10);
const PAGE: usize = 1000;
const DEAD_LETTERS: usize = 32;
/// Other instances leave a dead letter alone for so long while one is sending it.
const DEAD_LETTER_LEASE: TimeDelta = TimeDelta::seconds(15);
const COUNT_INTERVAL: Duration = Duration::from_secs(5);
const SLOWEST_COUNT: Duration = Duration::from_secs(60);

/// Cuts a chore's pause short.
#[derive(Default)]
pub struct Wakeup {
    earliest: Mutex<Option<Time>>,
    changed: Notify,
}

impl Wakeup {
    pub fn wake_at(&self, time: Time) {
        let mut earliest = self.earliest.lock().unwrap_or_else(PoisonError::into_inner);
        if earliest.is_none_or(|earliest| time < earliest) {
            *earliest = Some(time);
            self.changed.notify_one();
        }
    }

    async fn pause(&self) {
        let mut until = Utc::now() + POLL;
        tokio::time::sleep(MIN_PAUSE).await;
        loop {
            let asked = self
                .earliest
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .take();
            until = asked.map_or(until, |asked| asked.min(until));
            // The clock may have been set back.
            let left = (until - Utc::now()).min(POLL).to_std().unwrap_or_default();
            if tokio::time::timeout(left, self.changed.notified())
                .await
                .is_err()
            {
                return;
            }
        }
    }
}

impl<DB: Database> Engine<DB> {
    async fn attempt<T>(
        &self,
        what: &str,
        work: impl Future<Output = sqlx::Result<T>>,
    ) -> Option<T> {
        let consumer = &self.inbox.name;
        let warn = |error: &sqlx::Error| tracing::warn!(consumer, %error, "could not {what}; trying again");
        self.bounded(work).await.inspect_err(warn).ok()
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
            Wakeup::default().pause().await;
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
            observe::dead_letter(&inbox.name, dead_letter, &result);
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

/// Keeps the gauges current, and deletes old event ids in small batches.
pub async fn count_and_forget<DB: Database>(engine: Arc<Engine<DB>>) {
    let inbox = &engine.inbox;
    let (pool, tables) = (&inbox.pool, &inbox.tables);
    loop {
        let started = tokio::time::Instant::now();
        let count = async { DB::count_held(&mut *pool.acquire().await?, tables).await };
        if let Some(counts) = engine.attempt("count the held events", count).await {
            observe::held(&inbox.name, &counts);
        }
        // With millions held, counting them must not become the database's main work.
        let next = started + (started.elapsed() * 50).clamp(COUNT_INTERVAL, SLOWEST_COUNT);
        let cutoff = Utc::now() - span(inbox.limits.remember_ids);
        while tokio::time::Instant::now() < next {
            let forget =
                async { DB::forget_seen(&mut *pool.acquire().await?, tables, cutoff, PAGE).await };
            if engine.attempt("delete old event ids", forget).await != Some(PAGE) {
                break;
            }
        }
        tokio::time::sleep_until(next).await;
    }
}
