//! Producers whose events a consumer could take for repeats. Each such event must be applied, or else
//! held and reported.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use outbox_runtime::inbox::{Filter, State};
use outbox_runtime::{Kafka, Outbox, admin};
use uuid::Uuid;

use crate::checker::Committed;
use crate::engine::{Engine, Sql};
use crate::events::{CONSUMERS, KINDS, SERVICE};
use crate::progress::{
    Broken, WRITERS_ORDERS, expect, expect_commits, expect_flow, expect_handled, expect_sent,
};
use crate::services::variable;
use crate::world::World;
use crate::{evidence, roles};

/// Two more outboxes publish for the writers' orders. One has a source of its own, so its events must be
/// applied. The other has the writers' source.
pub async fn second<DB: Engine>(world: &World<DB>) -> Result<()> {
    let known = format!(
        "SELECT DISTINCT aggregate FROM committed_events WHERE aggregate LIKE '{WRITERS_ORDERS}' AND topic = '{}' LIMIT 10",
        KINDS[2]
    );
    let orders = expect(world, "an order is shipped", async || {
        let orders: Vec<String> = world.producer.pool.column(&known).await?;
        Ok(Some(orders).filter(|orders| !orders.is_empty()))
    })
    .await?;
    // Or a consumer might hold the writers' events instead, as the later of the two.
    expect_handled(world, WRITERS_ORDERS).await?;

    let (mut events, mut outboxes) = (Vec::new(), Vec::new());
    for shares_source in [false, true] {
        let producer = fastrand::u32(1..);
        let name = format!("other_{producer}");
        let outbox = Outbox::new(
            if shares_source { SERVICE } else { &name },
            world.producer.pool.clone(),
        )?
        .table(&name)?;
        outbox.migrate().await?;
        let mut tx = world.producer.pool.begin().await?;
        for order in &orders {
            for (n, topic) in (1..).zip(KINDS.repeat(2)) {
                let id = Uuid::new_v4();
                outbox
                    .publish(&mut tx, roles::draft(topic, order.clone(), id, None))
                    .await?;
                events.push(Committed {
                    id,
                    aggregate: order.clone(),
                    topic: topic.to_owned(),
                    n,
                    producer,
                    may_be_held: shares_source,
                });
            }
        }
        outbox.commit(tx).await?;
        if shares_source {
            world.namesakes.borrow_mut().push(outbox.clone());
        }
        outboxes.push(outbox);
    }
    world.other_events.borrow_mut().extend(events.clone());
    try_join_all(outboxes.iter().map(|outbox| send_all(world, outbox))).await?;
    expect_applied_or_held(world, &events).await?;
    expect_flow(world).await
}

/// The replica lacks events that consumers have handled, and the writers then use their numbers again.
pub async fn fail_over_lagging<DB: Engine>(world: &World<DB>, lasts: Duration) -> Result<()> {
    let replica = world.producer.start_replica().await?;
    DB::stop_streaming(&replica.pool).await?;
    let lost = write_for(world, lasts, &replica.pool).await?;
    expect_handled(world, WRITERS_ORDERS).await?;
    // Another topic may still lack a twin.
    expect_sent(world).await?;
    let before = tallies(&world.producer.pool).await?;
    world.producer.fail_over(replica).await?;

    // They were committed, so the checker must go on knowing of them.
    let kept = tallies(&world.producer.pool).await?;
    let lost = Vec::from_iter(
        lost.into_iter()
            .filter(|event| Some(&event.n) > kept.get(&event.aggregate)),
    );
    ensure!(!lost.is_empty(), "the replica did not lag");
    let mut tx = world.producer.pool.begin().await?;
    for event in &lost {
        DB::note_committed(&mut tx, &event.aggregate, &[event.id], &[&event.topic]).await?;
    }
    tx.commit().await?;

    world.restart_writers().await?;
    expect_commits(world).await?;
    tokio::time::sleep(lasts).await;
    world.stop_writers().await?;
    // Or an order would show its fork to a consumer only after the operator has gone.
    let outbox = roles::outbox(world.producer.pool.clone())?;
    for order in HashSet::<&str>::from_iter(lost.iter().map(|event| &*event.aggregate)) {
        let (mut tx, ids) = (
            world.producer.pool.begin().await?,
            KINDS.map(|_| Uuid::new_v4()),
        );
        let drafts = ids
            .iter()
            .zip(KINDS)
            .map(|(id, topic)| roles::draft(topic, order.to_owned(), *id, None));
        outbox.publish_all(&mut tx, drafts).await?;
        DB::note_committed(&mut tx, order, &ids, &KINDS).await?;
        outbox.commit(tx).await?;
    }
    let mut new = committed_since(world, &before).await?;
    new.iter_mut().for_each(|event| event.may_be_held = true);
    let applied = expect_applied_or_held(world, &new).await?;
    for (consumer, applied) in CONSUMERS.iter().zip(applied) {
        let handled_lost = lost
            .iter()
            .filter(|event| consumer.kinds.contains(&&*event.topic));
        let forked = HashSet::<&str>::from_iter(handled_lost.map(|event| &*event.aggregate));
        if let Some(event) = new
            .iter()
            .find(|event| forked.contains(&*event.aggregate) && applied.contains(&event.id))
        {
            let problem = format!(
                "`{}` applied event {} of {} on top of a history that its producer has lost",
                consumer.name, event.n, event.aggregate
            );
            return Err(Broken(problem).into());
        }
    }

    // The operator has them all applied. One that is retried may show the next to be in doubt.
    for consumer in &CONSUMERS {
        let admin = roles::inbox(consumer.name, world.consumers.pool.clone())?.admin();
        expect(
            world,
            &format!("`{}` holds nothing", consumer.name),
            async || {
                admin
                    .retry_all(&Filter::default().state(State::Late))
                    .await?
                    .run(drop)
                    .await?;
                Ok(admin
                    .counts()
                    .await?
                    .iter()
                    .all(|(_, count)| *count == 0)
                    .then_some(()))
            },
        )
        .await?;
    }
    world.namesakes.take();
    world.restart_writers().await?;
    expect_flow(world).await
}

/// A consumer that holds an event in one version, and later changes to the other, needs that twin from Kafka.
pub async fn replay_namesakes(world: &World<impl Engine>) -> Result<()> {
    let namesakes = world.namesakes.borrow().clone();
    for outbox in namesakes {
        let replay = outbox.admin().replay(&admin::Filter::default()).await?;
        replay.run(drop).await?;
        send_all(world, &outbox).await?;
    }
    Ok(())
}

async fn send_all<DB: Engine>(world: &World<DB>, outbox: &Outbox<DB>) -> Result<()> {
    let relay = outbox.relay(Kafka::new(variable("KAFKA_BROKERS")?)).spawn();
    expect(world, "the other outbox is sent", async || {
        Ok((outbox.admin().status().await?.pending == 0).then_some(()))
    })
    .await?;
    relay.shutdown().await?;
    Ok(())
}

/// Stops the writers after they have committed more, and gives at least the events that the replica lacks.
async fn write_for<DB: Engine>(
    world: &World<DB>,
    lasts: Duration,
    replica: &sqlx::Pool<DB>,
) -> Result<Vec<Committed>> {
    let kept = tallies(replica).await?;
    expect_commits(world).await?;
    tokio::time::sleep(lasts).await;
    world.stop_writers().await?;
    committed_since(world, &kept).await
}

async fn tallies(server: &impl Sql) -> Result<HashMap<String, i64>> {
    Ok(server
        .rows("SELECT aggregate, n FROM tallies")
        .await?
        .into_iter()
        .collect())
}

/// In order. The writers must have been stopped.
async fn committed_since<DB: Engine>(
    world: &World<DB>,
    tallies: &HashMap<String, i64>,
) -> Result<Vec<Committed>> {
    // A commit that a killed writer had sent may still be running.
    world.producer.pool.run("UPDATE tallies SET n = n").await?;
    let mut events = evidence::committed(world).await?;
    events.retain(|event| Some(&event.n) > tallies.get(&event.aggregate));
    events.sort_by_key(|event| event.n);
    Ok(events)
}

/// Gives all that each consumer has applied.
pub async fn expect_applied_or_held(
    world: &World<impl Engine>,
    events: &[Committed],
) -> Result<Vec<HashSet<Uuid>>> {
    let mut all = Vec::new();
    for consumer in &CONSUMERS {
        let what = format!(
            "`{}` has applied each doubtful event, or holds and reports it",
            consumer.name
        );
        let applied = expect(world, &what, async || {
            let held = evidence::held_and_reported(world, consumer).await?;
            let effects = format!(
                "SELECT id FROM effects WHERE consumer = '{}'",
                consumer.name
            );
            let applied = HashSet::from_iter(world.consumers.pool.column::<Uuid>(&effects).await?);
            let mut due = events
                .iter()
                .filter(|event| consumer.kinds.contains(&&*event.topic));
            let is_done = due.all(|event| {
                applied.contains(&event.id) || event.may_be_held && held.contains(&event.id)
            });
            Ok(is_done.then_some(applied))
        });
        all.push(applied.await?);
    }
    Ok(all)
}
