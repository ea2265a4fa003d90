//! Waits for the processes to get on with their work, and tells when they do not.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use uuid::Uuid;

use crate::engine::{Engine, Sql};
use crate::events::{CONSUMERS, Consumer};
use crate::world::World;

const POLL: Duration = Duration::from_millis(200);
/// On a machine that cannot keep the writers' pace, each wait would else be longer than the last.
const SLOW_WRITERS_AFTER: Duration = Duration::from_secs(5);
/// The names of the writers' aggregates, as a pattern for `LIKE`.
pub const WRITERS_ORDERS: &str = "order-%";
/// Enough for most workers and partitions to get some. A slow run makes do with a second's.
const FRESH_EVENTS: u32 = 50;

/// A promise was broken. Any other error means that the run itself could not go on.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Broken(pub String);

/// Polls until the probe gives a value. It may fail meanwhile, since another fault may have taken
/// its server away.
pub async fn expect<T>(
    world: &World<impl Engine>,
    what: &str,
    mut probe: impl AsyncFnMut() -> Result<Option<T>>,
) -> Result<T> {
    let start = Instant::now();
    let mut slowed = None;
    loop {
        let outcome = probe().await;
        if let Ok(Some(value)) = outcome {
            return Ok(value);
        }
        if slowed.is_none() && start.elapsed() > SLOW_WRITERS_AFTER {
            slowed = Some(world.slow_writers()?);
        }
        if start.elapsed() > world.patience {
            let message = format!("waited {:?} in vain until {what}", world.patience);
            return Err(match outcome {
                Ok(_) => Broken(message).into(),
                Err(error) => error.context(message),
            });
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Waits until the writers have committed more, and every consumer has handled all of theirs.
pub async fn expect_flow(world: &World<impl Engine>) -> Result<()> {
    expect_commits(world).await?;
    expect_handled(world, WRITERS_ORDERS).await
}

/// The writers must have been stopped.
pub async fn expect_sent(world: &World<impl Engine>) -> Result<()> {
    let admin = crate::roles::outbox(world.producer.pool.clone())?.admin();
    expect(world, "the outbox is sent", async || {
        // A commit that a killed writer had sent may still be running.
        world.producer.pool.run("UPDATE tallies SET n = n").await?;
        Ok((admin.status().await?.pending == 0).then_some(()))
    })
    .await
}

pub async fn expect_commits(world: &World<impl Engine>) -> Result<()> {
    let fresh = u64::from(FRESH_EVENTS.min(world.pace));
    let mut first = None;
    expect(world, "the writers commit", async || {
        let now = world.committed().await?;
        Ok((now >= *first.get_or_insert(now) + fresh).then_some(()))
    })
    .await
}

/// Waits until each consumer has handled the event that is now the last for it, of each aggregate
/// whose name is like `pattern`. Whether it passed over earlier ones is for the checker to say.
pub async fn expect_handled<DB: Engine>(world: &World<DB>, pattern: &str) -> Result<()> {
    let last = expect(world, "the producer's database answers", async || {
        let mut last = Vec::new();
        for consumer in &CONSUMERS {
            let ids = format!(
                "SELECT id FROM tallies, LATERAL (
                     SELECT id FROM committed_events
                     WHERE aggregate = tallies.aggregate AND {}
                     ORDER BY n DESC LIMIT 1) AS newest
                 WHERE aggregate LIKE '{pattern}'",
                is_for(consumer)
            );
            last.push(world.producer.pool.column::<Uuid>(&ids).await?);
        }
        Ok(Some(last))
    })
    .await?;
    for (consumer, ids) in CONSUMERS.iter().zip(last) {
        let what = format!("`{}` has handled the events of {pattern}", consumer.name);
        let literals = Vec::from_iter(ids.iter().copied().map(DB::id_literal));
        let handled = format!(
            "SELECT count(DISTINCT id) FROM effects WHERE consumer = '{}' AND id IN ({})",
            consumer.name,
            literals.join(",")
        );
        expect(world, &what.replace('%', "*"), async || {
            let handled: i64 = world.consumers.pool.value(&handled).await?;
            Ok((usize::try_from(handled)? == ids.len()).then_some(()))
        })
        .await?;
    }
    Ok(())
}

/// The condition on a row of `committed_events` that the consumer handles.
fn is_for(consumer: &Consumer) -> String {
    format!("topic IN ('{}')", consumer.kinds.join("','"))
}

/// In the order of the stages, so that less is nearer the end.
#[derive(Debug, Default, PartialEq, PartialOrd)]
struct Unfinished {
    unsent_events: i64,
    unread_records: u64,
    missing_effects: usize,
}

/// With the writers stopped, waits until nothing more can happen. If the work stalls instead, says
/// what was left.
pub async fn settle(world: &World<impl Engine>) -> Result<Option<String>> {
    let (mut least, mut since) = (unfinished(world).await?, Instant::now());
    while least != Unfinished::default() {
        tokio::time::sleep(POLL).await;
        let left = unfinished(world).await?;
        // Not any change: a relay that sends the same events for ever also moves the counts.
        if left < least {
            (least, since) = (left, Instant::now());
        } else if since.elapsed() > world.patience {
            return Ok(Some(format!("the work stalled: {left:?}")));
        }
    }
    Ok(None)
}

/// Each stage is looked at before the one that it feeds, and the costly count only at the end.
async fn unfinished(world: &World<impl Engine>) -> Result<Unfinished> {
    let mut left = Unfinished::default();
    let unsent = "SELECT count(*) FROM faults_outbox_events WHERE published_at IS NULL";
    left.unsent_events = world.producer.pool.value(unsent).await?;
    // Even with every effect there, an unread repeat could still be applied twice.
    for consumer in &CONSUMERS {
        left.unread_records += world.topics.lock().await.lag(consumer)?;
    }
    if left != Unfinished::default() {
        return Ok(left);
    }
    for consumer in &CONSUMERS {
        let due = format!("SELECT id FROM committed_events WHERE {}", is_for(consumer));
        let due: Vec<Uuid> = world.producer.pool.column(&due).await?;
        let handled = format!(
            "SELECT id FROM effects WHERE consumer = '{}'",
            consumer.name
        );
        let handled: Vec<Uuid> = world.consumers.pool.column(&handled).await?;
        let handled: HashSet<_> = handled.into_iter().collect();
        left.missing_effects += due.iter().filter(|id| !handled.contains(id)).count();
    }
    Ok(left)
}
