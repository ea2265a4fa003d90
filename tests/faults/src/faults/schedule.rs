//! Scheduled events fall due, and are cancelled at that very time, while the relay and its database crash.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::{StreamExt, stream};
use outbox_runtime::admin::{EventState, Filter};
use outbox_runtime::{Outbox, chrono};
use tokio::time::{Instant, sleep, sleep_until};
use uuid::Uuid;

use super::producer::expect_applied_or_held;
use super::{database, process};
use crate::actor::Part;
use crate::checker::Committed;
use crate::engine::{Engine, Sql};
use crate::events::KINDS;
use crate::progress::{Broken, expect, expect_flow};
use crate::roles;
use crate::world::World;

const EVENTS: u32 = 120;
/// They fall due one after the other, so far apart.
const APART: Duration = Duration::from_millis(40);

/// The checker takes an event that was cancelled in time for a phantom, and any other for committed.
pub async fn scheduled_events<DB: Engine>(
    world: &World<DB>,
    victim: usize,
    lasts: Duration,
) -> Result<()> {
    let (pool, round) = (&world.producer.pool, fastrand::u32(..));
    let outbox = roles::outbox(pool.clone())?;
    let mut tx = expect(world, "the producer's database answers", async || {
        Ok(Some(pool.begin().await?))
    })
    .await?;
    let mut timers = Vec::new();
    for n in 0..EVENTS {
        let (key, id, topic) = (
            format!("timer-{round}-{n}"),
            Uuid::new_v4(),
            KINDS[n as usize % KINDS.len()],
        );
        let (delay, draft) = (
            Duration::from_secs(2) + APART * n,
            roles::draft(topic, key.clone(), id, None).id(id),
        );
        outbox.schedule(&mut tx, &key, delay, draft).await?;
        timers.push((
            Committed {
                id,
                aggregate: key,
                topic: topic.to_owned(),
                n: 1,
                ..Committed::default()
            },
            Instant::now() + delay,
        ));
    }
    let earliest: Vec<(String, chrono::DateTime<chrono::Utc>)> =
        DB::query(&mut tx, DB::DUE_TIMES).await?;
    outbox.commit(tx).await?;

    let cancels =
        stream::iter(timers.iter().step_by(2)).for_each_concurrent(4, async |(event, due)| {
            sleep_until(*due + Duration::from_millis(fastrand::u64(..400))).await;
            // Whether it committed is for `cancelled` to say: the answer may have been lost.
            let _ = cancel(world, &outbox, &event.aggregate).await;
        });
    let harm = async {
        sleep(Duration::from_millis(2500)).await;
        database::cut(&world.producer, lasts).await?;
        process::kill(world, Part::Relay, victim, lasts).await?;
        database::crash(&world.producer, lasts).await
    };
    tokio::join!(cancels, harm).1?;

    let admin = outbox.admin();
    let cancelled: Vec<String> = expect(world, "nothing is scheduled any more", async || {
        let left = admin
            .list(&Filter::default().state(EventState::Scheduled))
            .await?;
        Ok(Some(pool.column("SELECT aggregate FROM cancelled").await?).filter(|_| left.is_empty()))
    })
    .await?;
    let cancelled = HashSet::<String>::from_iter(cancelled);
    let sent = Vec::from_iter(
        timers
            .into_iter()
            .map(|(event, _)| event)
            .filter(|event| !cancelled.contains(&event.aggregate)),
    );
    world.other_events.borrow_mut().extend(sent.clone());
    expect_applied_or_held(world, &sent).await?;
    for event in sent {
        let written = admin
            .find(&event.id.to_string())
            .await?
            .context("a sent event has no row")?
            .created_at;
        if earliest
            .iter()
            .any(|(key, due)| *key == event.aggregate && written < *due)
        {
            return Err(Broken(format!(
                "{} was published at {written}, before it was due",
                event.aggregate
            ))
            .into());
        }
    }
    expect_flow(world).await
}

async fn cancel<DB: Engine>(world: &World<DB>, outbox: &Outbox<DB>, key: &str) -> Result<()> {
    let mut tx = world.producer.pool.begin().await?;
    if outbox.cancel(&mut tx, key).await? {
        DB::query::<()>(&mut tx, &format!("INSERT INTO cancelled VALUES ('{key}')")).await?;
    }
    Ok(outbox.commit(tx).await?)
}
