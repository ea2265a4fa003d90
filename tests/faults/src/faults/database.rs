//! Faults of a database, and of the connections to it.

use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::time::sleep;

use super::cut_for;
use crate::actor::Part;
use crate::database::Database;
use crate::engine::{Engine, Sql};
use crate::progress::{Broken, expect, expect_flow};
use crate::services::crash_for;
use crate::world::World;

pub async fn crash(database: &Database<impl Engine>, lasts: Duration) -> Result<()> {
    let _only = database.crashing.lock().await;
    crash_for(&database.node(), lasts).await
}

pub async fn cut(database: &Database<impl Engine>, lasts: Duration) -> Result<()> {
    let _only = database.cutting.lock().await;
    cut_for(&database.proxies(), lasts).await;
    Ok(())
}

/// Every connection that the part has open passes nothing more, and stays open until the part's
/// next such fault. New ones work.
pub async fn silence(
    world: &World<impl Engine>,
    database: &Database<impl Engine>,
    part: Part,
) -> Result<()> {
    let proxy = database.proxy(part);
    proxy.close_silenced();
    // The fault before may have left no connection open.
    if !world.is_intact.get() {
        expect_flow(world).await?;
    }
    proxy.silence();
    expect_flow(world).await
}

pub async fn read_only<DB: Engine>(
    world: &World<DB>,
    database: &Database<DB>,
    lasts: Duration,
) -> Result<()> {
    database.make_read_only().await?;
    sleep(lasts).await;
    DB::make_writable(&database.pool).await?;
    // A writer's sessions are its application's affair. The others must be dropped unaided.
    DB::end_sessions(&database.pool, Part::Writer).await?;
    expect_flow(world).await
}

pub async fn fail_over_synchronous<DB: Engine>(world: &World<DB>, lasts: Duration) -> Result<()> {
    let replica = world.producer.start_replica().await?;
    DB::make_synchronous(&world.producer.pool, &replica.pool).await?;
    sleep(lasts).await;
    world.producer.fail_over(replica).await?;
    expect_flow(world).await
}

pub async fn fail_over_lagging<DB: Engine>(world: &World<DB>, lasts: Duration) -> Result<()> {
    let replica = world.consumers.start_replica().await?;
    DB::stop_streaming(&replica.pool).await?;
    gather_effects_to_lose(world, lasts).await?;
    world.consumers.fail_over(replica).await?;
    expect_flow(world).await
}

pub async fn restore(world: &World<impl Engine>, lasts: Duration) -> Result<()> {
    let (dumped_at, dump) = (Instant::now(), world.consumers.dump().await?);
    gather_effects_to_lose(world, lasts).await?;
    world.consumers.restore(&dump).await?;
    // All the work since the dump is to be done again, and a large dump takes minutes to load.
    let redone_by = Instant::now() + dumped_at.elapsed();
    loop {
        match expect_flow(world).await {
            Err(error) if error.is::<Broken>() && Instant::now() < redone_by => {}
            outcome => return outcome,
        }
    }
}

/// Waits for a new effect, and then for long enough that its offset is committed.
async fn gather_effects_to_lose(world: &World<impl Engine>, lasts: Duration) -> Result<()> {
    let mut first = None;
    expect(world, "a handler runs", async || {
        let last = "SELECT max(serial) FROM effects";
        let last: i64 = world.consumers.pool.value(last).await?;
        Ok((last > *first.get_or_insert(last)).then_some(()))
    })
    .await?;
    sleep(lasts).await;
    Ok(())
}
