//! What could make the relay's cursor pass over a row.

use std::time::Duration;

use anyhow::Result;
use uuid::Uuid;

use super::process;
use crate::actor::Part;
use crate::engine::{Engine, Sql};
use crate::events::KINDS;
use crate::progress::{expect, expect_flow, expect_handled, expect_sent};
use crate::roles::{self, TAKEOVER};
use crate::world::World;

/// A writer stays open while the leader changes, and while every row around its own is purged.
pub async fn open_writer<DB: Engine>(
    world: &World<DB>,
    victim: usize,
    lasts: Duration,
) -> Result<()> {
    let (pool, order) = (&world.producer.pool, format!("open-{}", Uuid::new_v4()));
    let outbox = roles::outbox(pool.clone())?;
    let publish = async |tx: &mut sqlx::Transaction<'static, DB>| {
        let ids = KINDS.map(|_| Uuid::new_v4());
        let drafts = ids
            .iter()
            .zip(KINDS)
            .map(|(id, topic)| roles::draft(topic, order.clone(), *id, None));
        outbox.publish_all(tx, drafts).await?;
        anyhow::Ok(DB::note_committed(tx, &order, &ids, &KINDS).await?)
    };
    let mut open = expect(world, "the producer's database answers", async || {
        Ok(Some(pool.begin().await?))
    })
    .await?;
    publish(&mut open).await?;
    expect_flow(world).await?;
    process::kill(world, Part::Relay, victim, TAKEOVER + lasts).await?;
    expect_flow(world).await?;
    outbox
        .admin()
        .purge(Duration::ZERO)
        .await?
        .run(drop)
        .await?;
    outbox.commit(open).await?;

    let mut next = pool.begin().await?;
    publish(&mut next).await?;
    outbox.commit(next).await?;
    expect_handled(world, &order).await
}

pub async fn set_positions_back<DB: Engine>(world: &World<DB>, lasts: Duration) -> Result<()> {
    let pool = &world.producer.pool;
    let set_back = async || {
        expect(world, "the positions go back", async || {
            pool.run(DB::SET_POSITIONS_BACK).await.map(Some)
        })
        .await
    };
    if let Some(remedy) = DB::REPOSITION {
        set_back().await?;
        tokio::time::sleep(lasts).await;
        pool.run(remedy).await?;
    } else {
        world.stop_writers().await?;
        expect_sent(world).await?;
        set_back().await?;
        world.restart_writers().await?;
    }
    expect_flow(world).await
}
