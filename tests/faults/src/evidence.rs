//! Collects what happened, with plain SQL and a plain Kafka consumer.

use std::collections::HashSet;

use anyhow::Result;
use uuid::Uuid;

use crate::checker::{Committed, Evidence, Observer, Sighting, Source};
use crate::engine::{Engine, Sql};
use crate::events::{CONSUMERS, Consumer, TOPICS};
use crate::roles;
use crate::topics::payload_id;
use crate::world::World;

pub async fn committed(world: &World<impl Engine>) -> Result<Vec<Committed>> {
    let committed = "SELECT id, aggregate, topic, n FROM committed_events";
    let rows: Vec<(Uuid, String, String, i64)> = world.producer.pool.rows(committed).await?;
    let committed = |(id, aggregate, topic, n)| Committed {
        id,
        aggregate,
        topic,
        n,
        ..Committed::default()
    };
    Ok(rows.into_iter().map(committed).collect())
}

/// The events that wait for an operator, or behind one that does, if the status says so.
pub async fn held_and_reported(
    world: &World<impl Engine>,
    consumer: &Consumer,
) -> Result<HashSet<Uuid>> {
    let (name, pool) = (consumer.name, &world.consumers.pool);
    let held = format!(
        "SELECT record_value FROM {name}_inbox WHERE stream IN (SELECT stream FROM {name}_inbox WHERE state = 'late')"
    );
    let held: Vec<Vec<u8>> = pool.column(&held).await?;
    let is_reported = roles::inbox(name, pool.clone())?
        .admin()
        .status()
        .await?
        .needs_operator();
    Ok(held
        .iter()
        .filter(|_| is_reported)
        .filter_map(|value| payload_id(value))
        .collect())
}

pub async fn gather(world: &World<impl Engine>) -> Result<Evidence> {
    let mut committed = committed(world).await?;
    committed.extend(world.other_events.borrow().clone());
    let mut observers = Vec::new();
    for (index, name) in TOPICS.into_iter().enumerate() {
        let sightings = world.topics.lock().await.sightings(index)?;
        observers.push(Observer {
            name,
            source: Source::Topic,
            topics: vec![name.trim_end_matches(".v2")],
            sightings,
            held: HashSet::new(),
        });
    }
    for consumer in &CONSUMERS {
        let effects = format!(
            "SELECT id, aggregate FROM effects WHERE consumer = '{}' ORDER BY serial",
            consumer.name
        );
        let effects: Vec<(Uuid, String)> = world.consumers.pool.rows(&effects).await?;
        let sighting = |(id, aggregate)| Sighting {
            id,
            aggregate,
            partition: 0,
        };
        observers.push(Observer {
            name: consumer.name,
            source: Source::Handler,
            topics: consumer.kinds.to_vec(),
            sightings: effects.into_iter().map(sighting).collect(),
            held: held_and_reported(world, consumer).await?,
        });
    }
    Ok(Evidence {
        committed,
        observers,
    })
}
