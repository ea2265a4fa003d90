//! Reports the outages that the circuit breakers find, and bounds what is held during one.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio::time::sleep;

use super::circuit_breaker::Change;
use super::engine::Engine;
use super::entry::{State, StreamId};
use super::maintenance::schedule_all_held;
use super::sql::admin::count_held;
use super::telemetry;
use crate::kafka::consumer::shared::Shared;

const INTERVAL: Duration = Duration::from_millis(250);

pub async fn watch(
    engine: Arc<Engine>,
    consumer: Arc<Shared>,
    due_streams: mpsc::Sender<Vec<StreamId>>,
) {
    let (inbox, mut next_count) = (&engine.inbox, Instant::now());
    loop {
        let (now, mut any_open, mut any_ended) = (Instant::now(), false, false);
        for handler in inbox.handlers.all() {
            let mut breaker = engine.breaker(handler);
            for change in breaker.take_changes(now) {
                telemetry::outage_changed(&inbox.name, &handler.name(), &change);
                any_ended |= !matches!(change, Change::Opened(_));
            }
            telemetry::outage(&inbox.name, handler.name(), breaker.is_open());
            any_open |= breaker.is_open();
        }
        if !any_open {
            consumer.paused_topics.send_replace(BTreeSet::new());
        } else if now >= next_count {
            let full = engine.attempt("count what an outage holds", full_topics(&engine).await);
            full.map(|topics| consumer.paused_topics.send_replace(topics));
            // With millions held, counting them must not become the database's main work.
            next_count = now + now.elapsed() * 20;
        }
        if any_ended {
            schedule_all_held(engine.clone(), due_streams.clone()).await;
        }
        sleep(INTERVAL).await;
    }
}

/// Any topic may fill up, since its events can be parked behind those of the handler that fails.
async fn full_topics(engine: &Engine) -> sqlx::Result<BTreeSet<String>> {
    let (inbox, counted_at) = (&engine.inbox, Instant::now());
    let mut session = engine.store.acquire().await?;
    let counts = count_held(&mut session).await?;
    let count = |topic: &str, states: &[State]| -> u64 {
        let own = counts
            .iter()
            .filter(|each| each.topic == topic && states.contains(&each.state));
        own.map(|each| each.events).sum()
    };
    for handler in inbox.handlers.all() {
        if handler
            .takes
            .iter()
            .all(|info| count(info.topic().as_str(), &[State::Retrying]) == 0)
        {
            engine.breaker(handler).nothing_to_retry(counted_at);
        }
    }
    let is_full = |topic: &&String| {
        count(topic, &[State::Parked, State::Retrying]) >= inbox.limits.buffer_records as u64
    };
    Ok(inbox.rules.topics.iter().filter(is_full).cloned().collect())
}
