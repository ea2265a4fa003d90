//! Collects what happened, with plain SQL and a plain Kafka consumer.

use anyhow::Result;
use uuid::Uuid;

use crate::checker::{Committed, Evidence, Observer, Sighting, Source};
use crate::engine::{Engine, Sql};
use crate::events::{CONSUMERS, TOPICS};
use crate::world::World;

pub async fn gather(world: &World<impl Engine>) -> Result<Evidence> {
    let committed = "SELECT id, aggregate, topic, n FROM committed_events";
    let rows: Vec<(Uuid, String, String, i64)> = world.producer.pool.rows(committed).await?;
    let committed = |(id, aggregate, topic, n)| Committed {
        id,
        aggregate,
        topic,
        n,
    };
    let committed = rows.into_iter().map(committed).collect();

    let mut observers = Vec::new();
    for (index, name) in TOPICS.into_iter().enumerate() {
        let sightings = world.topics.lock().await.sightings(index)?;
        observers.push(Observer {
            name,
            source: Source::Topic,
            topics: vec![name.trim_end_matches(".v2")],
            sightings,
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
        });
    }
    Ok(Evidence {
        committed,
        observers,
    })
}
