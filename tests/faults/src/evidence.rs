//! Collects what happened, with plain SQL and a plain Kafka consumer.

use std::time::{Duration, Instant};

use anyhow::Result;
use outbox_rig::wait_until;
use rdkafka::Message;
use serde_json::Value;
use uuid::Uuid;

use crate::checker::{Committed, Evidence, Observer, Sighting, Source};
use crate::events::{CONSUMERS, TOPICS};
use crate::world::World;

/// With no fault left, this long without progress is a stall.
const STALL: Duration = Duration::from_secs(90);

#[derive(Debug, Default, PartialEq)]
struct Unfinished {
    unsent_events: i64,
    unread_records: u64,
    missing_effects: i64,
}

/// Waits until nothing more can happen. If the work stalls instead, says what was left.
pub async fn settle(world: &World) -> Result<Option<String>> {
    let (mut left, mut since) = (Unfinished::default(), Instant::now());
    wait_until(
        "the backlog is worked off",
        Duration::from_secs(3_600),
        async || {
            let now = unfinished(world).await?;
            if now != left {
                (left, since) = (now, Instant::now());
            }
            Ok(left == Unfinished::default() || since.elapsed() > STALL)
        },
    )
    .await?;
    Ok((left != Unfinished::default()).then(|| format!("the work stalled: {left:?}")))
}

/// Each stage is looked at before the one that it feeds, and the costly count only at the end.
async fn unfinished(world: &World) -> Result<Unfinished> {
    let mut left = Unfinished::default();
    let unsent =
        sqlx::query_scalar("SELECT count(*) FROM faults_outbox WHERE published_at IS NULL");
    left.unsent_events = unsent.fetch_one(&world.database).await?;
    // Even with every effect there, an unread repeat could still be applied twice.
    for consumer in &CONSUMERS {
        for (name, topic) in TOPICS.iter().zip(&world.topics) {
            if consumer.topics.contains(name) {
                left.unread_records += topic.lag(consumer.name)?;
            }
        }
    }
    if left != Unfinished::default() {
        return Ok(left);
    }
    for consumer in &CONSUMERS {
        let missing: i64 = sqlx::query_scalar(
            "SELECT count(*) FROM committed_events WHERE topic = ANY($1)
             AND NOT EXISTS (SELECT FROM effects WHERE consumer = $2 AND id = committed_events.id)",
        )
        .bind(consumer.topics)
        .bind(consumer.name)
        .fetch_one(&world.database)
        .await?;
        left.missing_effects += missing;
    }
    Ok(left)
}

pub async fn gather(world: &World) -> Result<Evidence> {
    let rows: Vec<(Uuid, String, String, i64)> =
        sqlx::query_as("SELECT id, aggregate, topic, n FROM committed_events")
            .fetch_all(&world.database)
            .await?;
    let committed = |(id, aggregate, topic, n)| Committed {
        id,
        aggregate,
        topic,
        n,
    };
    let committed = rows.into_iter().map(committed).collect();

    let mut observers = Vec::new();
    for (name, topic) in TOPICS.into_iter().zip(&world.topics) {
        let mut sightings = Vec::new();
        topic.read(|record| {
            sightings.push(Sighting {
                // No event has the nil id, so an unreadable record counts as a phantom.
                id: record.payload().and_then(payload_id).unwrap_or_default(),
                aggregate: String::from_utf8_lossy(record.key().unwrap_or_default()).into_owned(),
                partition: record.partition(),
            });
            Ok(())
        })?;
        observers.push(Observer {
            name,
            source: Source::Topic,
            topics: vec![name],
            sightings,
        });
    }
    for consumer in &CONSUMERS {
        let effects: Vec<(Uuid, String)> =
            sqlx::query_as("SELECT id, aggregate FROM effects WHERE consumer = $1 ORDER BY serial")
                .bind(consumer.name)
                .fetch_all(&world.database)
                .await?;
        let sighting = |(id, aggregate)| Sighting {
            id,
            aggregate,
            partition: 0,
        };
        observers.push(Observer {
            name: consumer.name,
            source: Source::Handler,
            topics: consumer.topics.to_vec(),
            sightings: effects.into_iter().map(sighting).collect(),
        });
    }
    Ok(Evidence {
        committed,
        observers,
    })
}

fn payload_id(value: &[u8]) -> Option<Uuid> {
    serde_json::from_slice::<Value>(value).ok()?["payload"]["id"]
        .as_str()?
        .parse()
        .ok()
}
