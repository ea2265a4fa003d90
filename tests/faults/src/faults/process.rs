//! Faults of the writers, the relays and the consumers.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::sleep;

use crate::actor::Part;
use crate::engine::Engine;
use crate::progress::expect_flow;
use crate::roles::SWITCHED;
use crate::world::World;

pub async fn kill(
    world: &World<impl Engine>,
    part: Part,
    victim: usize,
    lasts: Duration,
) -> Result<()> {
    let mut actor = world.choose(part, victim).await.lock().await;
    actor.kill_for(lasts).await
}

/// Kills the last consumer wherever it is, and starts it on the other version of `placed` alone.
pub async fn switch_version(world: &World<impl Engine>, lasts: Duration) -> Result<()> {
    let actor = world
        .playing(Part::Consumer)
        .pop()
        .context("there is no consumer")?;
    let mut actor = actor.lock().await;
    let mut topics = world.topics.lock().await;
    topics.has_switched = !topics.has_switched;
    actor.set_variable(SWITCHED, &topics.has_switched.to_string());
    drop(topics);
    actor.kill_for(lasts).await
}

pub async fn freeze(
    world: &World<impl Engine>,
    part: Part,
    victim: usize,
    lasts: Duration,
) -> Result<()> {
    let mut actor = world.choose(part, victim).await.lock().await;
    let _frozen = actor.freeze()?;
    sleep(lasts).await;
    Ok(())
}

pub async fn freeze_relay_and_consumer(
    world: &World<impl Engine>,
    victim: usize,
    lasts: Duration,
) -> Result<()> {
    let mut relay = world.choose(Part::Relay, victim).await.lock().await;
    let mut consumer = world.choose(Part::Consumer, victim).await.lock().await;
    let frozen = (relay.freeze()?, consumer.freeze()?);
    sleep(lasts).await;
    drop(frozen);
    // Both stay locked, so that no kill does their recovery for them.
    expect_flow(world).await
}
