//! Shares the verdicts with the other instances, reports outages, and bounds what is held during one.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio::time::sleep;

use super::engine::Engine;
use super::entry::{State, StreamId};
use super::maintenance::schedule_all_held;
use super::outage::breaker::Change;
use super::outage::verdict::Verdict;
use super::sql::admin::count_held;
use super::sql::outages::{count_waiting, read_verdicts, replace_verdict};
use super::telemetry;
use crate::db::value::to_json;
use crate::kafka::consumer::shared::Shared;
use crate::time::Time;

const INTERVAL: Duration = Duration::from_millis(400);

pub async fn watch(
    engine: Arc<Engine>,
    consumer: Arc<Shared>,
    due_streams: mpsc::Sender<Vec<StreamId>>,
) {
    let (inbox, mut next_count) = (&engine.inbox, Instant::now());
    loop {
        engine.attempt(
            "share what is known of outages",
            share_verdicts(&engine).await,
        );
        let (now, mut began, mut any_ended) = (Instant::now(), None::<Time>, false);
        for handler in inbox.handlers.all() {
            let mut breaker = engine.breaker(handler);
            if let Some(change) = breaker.take_change() {
                telemetry::outage_changed(&inbox.name, &handler.name(), &change);
                any_ended |= !matches!(change, Change::Opened(_));
            }
            telemetry::outage(inbox, handler.name(), breaker.open_since().is_some());
            began = began.into_iter().chain(breaker.open_since()).min();
        }
        match began {
            None => drop(consumer.paused_topics.send_replace(BTreeSet::new())),
            Some(began) if now >= next_count => {
                let full = engine.attempt(
                    "count what an outage holds",
                    full_topics(&engine, began).await,
                );
                full.map(|topics| consumer.paused_topics.send_replace(topics));
                // With millions held, counting them must not become the database's main work.
                next_count = now + now.elapsed() * 20;
            }
            Some(_) => {}
        }
        if any_ended {
            schedule_all_held(engine.clone(), due_streams.clone()).await;
        }
        sleep(INTERVAL).await;
    }
}

/// Adds what this instance has seen to the stored verdicts, and goes on from those. While all is well
/// it writes nothing.
pub async fn share_verdicts(engine: &Engine) -> sqlx::Result<()> {
    let mut unshared = Vec::from_iter(engine.inbox.handlers.all());
    while !unshared.is_empty() {
        let all = read_verdicts(&engine.store).await?;
        for handler in std::mem::take(&mut unshared) {
            let (key, now) = (handler.key(), engine.clock.now());
            let json = all.get(&key).map(String::as_str);
            // A verdict that cannot be read is made anew from the next failures.
            let stored: Verdict = json
                .and_then(|json| serde_json::from_str(json).ok())
                .unwrap_or_default();
            let Some((verdict, taken_in)) = engine.breaker(handler).proposal(&stored, now) else {
                engine.breaker(handler).adopt(stored, 0, now);
                continue;
            };
            let _turn = engine.turn_to_write().await;
            match replace_verdict(&engine.store, &key, json, &to_json(&verdict)).await? {
                true => engine.breaker(handler).adopt(verdict, taken_in, now),
                false => unshared.push(handler),
            }
        }
    }
    Ok(())
}

/// Any topic may fill up, since its events can be parked behind those of the handler that fails.
async fn full_topics(engine: &Engine, began: Time) -> sqlx::Result<BTreeSet<String>> {
    let (inbox, counted_at) = (&engine.inbox, engine.clock.now());
    let mut session = engine.store.acquire().await?;
    let mut retrying = count_held(&mut session).await?;
    retrying.retain(|count| count.state == State::Retrying);
    for handler in inbox.handlers.all() {
        let mut topics = handler.topics();
        if !topics.any(|topic| retrying.iter().any(|count| count.topic == topic)) {
            engine.breaker(handler).nothing_to_retry(counted_at);
        }
    }
    let waiting = count_waiting(&mut session, began).await?.into_iter();
    let full = waiting.filter(|(_, events)| *events >= inbox.limits.buffer_records as u64);
    Ok(full.map(|(topic, _)| topic).collect())
}
