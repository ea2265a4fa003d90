//! Faults of the brokers and the topics, and of the connections to them.

use std::time::Duration;

use anyhow::{Context, Result};
use outbox_rig::{PATIENCE, Proxy, wait_until};
use outbox_runtime::admin::Filter;
use outbox_runtime::chrono::Utc;
use tokio::time::sleep;

use super::cut_for;
use super::producer::replay_namesakes;
use crate::actor::Part;
use crate::engine::{Engine, Sql};
use crate::events::{CONSUMERS, PARTITIONS, TOPICS};
use crate::progress::{expect, expect_commits, expect_flow, expect_handled};
use crate::roles;
use crate::services::crash_for;
use crate::world::World;

pub async fn kill_leader(world: &World<impl Engine>, victim: usize, lasts: Duration) -> Result<()> {
    let topics = world.topics.lock().await;
    let topic = topics.get(victim % TOPICS.len());
    let partition = i32::try_from(victim / TOPICS.len())? % PARTITIONS;
    let mut leader = None;
    wait_until("the partition has a leader", PATIENCE, async || {
        leader = topic.leader(partition).ok().flatten();
        Ok(leader.is_some())
    })
    .await?;
    let leader = leader.context("the partition has no leader")?;
    crash_for(&format!("kafka-{leader}"), lasts).await
}

pub async fn cut(world: &World<impl Engine>, lasts: Duration) -> Result<()> {
    let proxies = world.kafka_proxies.lock().await;
    cut_for(&Vec::from_iter(&*proxies), lasts).await;
    Ok(())
}

/// The first consumer is frozen throughout, and the others see it happen. Records that were unread
/// are gone with the topic, so the harness replays them as an operator would. It replays no more
/// than that, or it could make up for what another fault has lost.
pub async fn recreate_topic<DB: Engine>(
    world: &World<DB>,
    victim: usize,
    lasts: Duration,
) -> Result<()> {
    let topic = victim % TOPICS.len();
    let mut sleepers = Vec::new();
    for actor in &world.playing(Part::Consumer)[..CONSUMERS[0].processes] {
        sleepers.push(actor.lock().await);
    }
    let mut topics = world.topics.lock().await;
    let proxies = world.kafka_proxies.lock().await;

    let mut unread = Filter::default();
    unread.since = Some(DB::start_of_open_writes(&world.producer.pool).await?);
    expect_handled(world, "%").await?;
    let frozen = sleepers.iter_mut().map(|actor| actor.freeze());
    let frozen = frozen.collect::<Result<Vec<_>>>()?;
    send_more(world).await?;

    proxies.iter().for_each(Proxy::silence_all);
    let old_ends = topics.delete(topic).await?;
    unread.until = Some(Utc::now());
    proxies.iter().for_each(Proxy::restore);
    sleep(lasts).await;
    topics.create_again(topic).await?;

    let admin = roles::outbox(world.producer.pool.clone())?.admin();
    admin.retry(None).await?;
    // A replay finds only what is marked. And these new events are not replayed, so a consumer
    // that goes on from its old offset misses them.
    send_more(world).await?;
    admin.replay(&unread).await?.run(drop).await?;
    replay_namesakes(world).await?;
    // The old offset is then a valid one, except in the last partition.
    topics.refill(topic, &old_ends[..old_ends.len() - 1])?;
    drop(frozen);
    expect_flow(world).await
}

/// Waits until the writers have committed more, and the relay has marked all of it.
async fn send_more<DB: Engine>(world: &World<DB>) -> Result<()> {
    expect_commits(world).await?;
    let unsent = format!(
        "SELECT 1 FROM faults_outbox_events WHERE published_at IS NULL AND created_at < {} LIMIT 1",
        DB::time_literal(Utc::now())
    );
    expect(world, "the relay has sent its backlog", async || {
        Ok((world.producer.pool.count(&unsent).await? == 0).then_some(()))
    })
    .await
}
