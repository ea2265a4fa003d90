//! Sends a copy of each dead event. The table is their outbox: one is marked as sent only once Kafka has it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::TimeDelta;
use futures_util::future::join_all;

use super::engine::Engine;
use super::entry::Entry;
use super::sql::held::{claim_dead_letters, mark_dead_letter_sent};
use super::telemetry;
use crate::backoff;
use crate::kafka::config::Kafka;
use crate::kafka::dlq::{DeadLetter, DlqProducer};

const AT_ONCE: usize = 32;
/// Other instances leave a dead letter alone for so long while one is sending it.
const LEASE: TimeDelta = TimeDelta::seconds(15);
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
const TASK: &str = "keep track of dead letters";

/// A topic whose dead letters Kafka does not take.
struct Failing {
    tries: usize,
    paused_until: Instant,
}

pub async fn send(engine: Arc<Engine>, kafka: Kafka) {
    let Engine { inbox, store, .. } = &*engine;
    let producer = DlqProducer::new(kafka, &inbox.group);
    let mut failing = HashMap::<String, Failing>::new();
    loop {
        let now = engine.clock.now();
        let lease = now + LEASE;
        let paused = failing
            .iter()
            .filter(|(_, each)| each.paused_until > Instant::now());
        let paused = Vec::from_iter(paused.map(|(topic, _)| topic.as_str()));
        let claim = async {
            claim_dead_letters(&mut store.acquire().await?, now, lease, &paused, AT_ONCE).await
        };
        let dead = engine.attempt(TASK, claim.await).unwrap_or_default();
        let sends = dead.iter().map(|entry| async {
            let Some(topic) = inbox.dead_letter_topic_of(&entry.meta.topic) else {
                return Ok(());
            };
            let sent = producer.send(&topic, &dead_letter(entry)).await;
            sent.map(|()| telemetry::dead_letter(inbox))
                .map_err(|error| (topic, error))
        });
        let (mut errors, mut working) = (HashMap::new(), HashSet::new());
        for (entry, sent) in dead.iter().zip(join_all(sends).await) {
            if let Err(error) = sent {
                errors.insert(&entry.meta.topic, error);
            } else if let Some(row) = entry.row {
                working.insert(&entry.meta.topic);
                let mark =
                    async { mark_dead_letter_sent(&mut store.acquire().await?, row, lease).await };
                engine.attempt(TASK, mark.await);
            }
        }
        failing.retain(|topic, _| !working.contains(topic));
        for (topic, (letters_topic, error)) in errors {
            let tries = failing.get(topic).map_or(0, |each| each.tries);
            if tries == 0 {
                telemetry::dead_letters_fail(&inbox.name, &letters_topic, &error);
            }
            // One letter that Kafka refuses must not hold up the others.
            let pause = backoff::delay(FIRST_PAUSE, LONGEST_PAUSE, tries, None)
                * u32::from(!working.contains(topic));
            failing.insert(
                topic.clone(),
                Failing {
                    tries: tries + 1,
                    paused_until: Instant::now() + pause,
                },
            );
        }
        if dead.len() < AT_ONCE {
            engine.dead_letters.pause().await;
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
