//! Bad events. Each must be reported, hold up its own aggregate and no other, and complete once
//! an operator has fixed the cause and retried it.

use std::iter::repeat_with;

use anyhow::{Result, ensure};
use outbox_runtime::inbox::{Filter, State};
use uuid::Uuid;

use crate::engine::{Engine, Sql};
use crate::events::{CONSUMERS, Flaw};
use crate::progress::{Broken, expect, expect_flow, expect_handled};
use crate::roles;
use crate::world::World;

/// More than an envelope and its headers take, or compression saves on random letters.
const MARGIN: usize = 16 << 10;

pub async fn refused(world: &World<impl Engine>) -> Result<()> {
    let size = world.topics.lock().await.size_limit() + MARGIN;
    let text = repeat_with(fastrand::alphanumeric).take(size).collect();
    let order = write(world, "oversized", Flaw::Oversized(text)).await?;

    let admin = roles::outbox(world.producer.pool.clone())?.admin();
    let what = format!("the broker's refusal of {order} is reported");
    let blocked = expect(world, &what, async || {
        let mut all = admin.status().await?.blocked.into_iter();
        Ok(all.find(|blocked| blocked.aggregate_id == order && blocked.attempts > 0))
    })
    .await?;
    expect_only_its_own_held(world, &order).await?;

    world
        .topics
        .lock()
        .await
        .raise_size_limit(size + MARGIN)
        .await?;
    admin.retry(Some(&blocked.event_id)).await?;
    expect_handled(world, &order).await
}

pub async fn dead(world: &World<impl Engine>) -> Result<()> {
    let order = write(world, "poison", Flaw::Poison).await?;

    let filter = Filter::default().state(State::Dead).aggregate(&order);
    let mut deaths = Vec::new();
    for consumer in &CONSUMERS {
        let inbox = roles::inbox(consumer.name, world.consumers.pool.clone())?;
        let what = format!("`{}` has sent the dead letter of {order}", consumer.name);
        let dead = expect(world, &what, async || {
            let mut held = inbox.admin().list(&filter).await?.into_iter();
            Ok(held.find(|held| !held.dead_letter_pending))
        })
        .await?;
        deaths.push((inbox, dead.id));
    }
    expect_only_its_own_held(world, &order).await?;

    let fix = format!("INSERT INTO fixed_orders VALUES ('{order}')");
    world.consumers.pool.run(&fix).await?;
    for (inbox, id) in deaths {
        inbox.admin().retry(id).await?;
    }
    expect_handled(world, &order).await
}

/// Gives the name of the new aggregate, which no writer uses.
async fn write(world: &World<impl Engine>, prefix: &str, flaw: Flaw) -> Result<String> {
    let order = format!("{prefix}-{}", Uuid::new_v4());
    expect(
        world,
        "the producer's database takes an event",
        async || {
            let written = roles::write_flawed_order(&world.producer.pool, &order, &flaw).await;
            written.map(Some)
        },
    )
    .await?;
    Ok(order)
}

/// The writers' aggregates flow, while each consumer has the one event before the flawed one.
async fn expect_only_its_own_held(world: &World<impl Engine>, order: &str) -> Result<()> {
    expect_flow(world).await?;
    let what = format!("the event before the flawed one of {order} is handled");
    let effects = expect(world, &what, async || {
        let effects = format!("SELECT 1 FROM effects WHERE aggregate = '{order}'");
        let effects = world.consumers.pool.count(&effects).await?;
        Ok((effects >= CONSUMERS.len()).then_some(effects))
    })
    .await?;
    ensure!(
        effects == CONSUMERS.len(),
        Broken(format!("{order} went on past its flawed event"))
    );
    Ok(())
}
