//! Deadlocks whose errors the application swallows. On MySQL one ends the transaction, and the
//! connection goes on in autocommit. The checker tells whether half of a transaction got through.

use std::fs;

use anyhow::{Result, ensure};
use outbox_runtime::Outbox;
use sqlx::Transaction;
use uuid::Uuid;

use crate::engine::{Engine, is_deadlock};
use crate::events::{CONSUMERS, KINDS};
use crate::progress::{Broken, expect};
use crate::roles::{self, ORDERS, SWALLOWED, draft, sell};
use crate::world::World;

/// The statement in which two writers meet.
#[derive(Clone, Copy, Debug)]
enum Meeting {
    Publish,
    OwnUpdate,
}

/// The harness is the two writers, on aggregates that the others use too.
pub async fn writers(world: &World<impl Engine>, victim: usize) -> Result<()> {
    // Two pairs could wait for each other in the harness, where no server would notice.
    let _only = world.deadlocking.lock().await;
    let outbox = roles::outbox(world.producer.pool.clone())?;
    let orders = [victim, victim + 1].map(|n| format!("order-{}", n % ORDERS));
    for meeting in [Meeting::Publish, Meeting::OwnUpdate] {
        let what = format!("two writers deadlock in {meeting:?}");
        let loser = expect(world, &what, async || {
            let first = Writer::begin(world, &outbox, &orders, 0).await?;
            let second = Writer::begin(world, &outbox, &orders, 1).await?;
            let outcomes = tokio::join!(first.finish(meeting), second.finish(meeting));
            Ok(outcomes.0.or(outcomes.1))
        })
        .await?;
        ensure!(
            !loser.wrote_on,
            Broken(format!("a writer wrote on after a deadlock in {meeting:?}"))
        );
    }
    Ok(())
}

/// The writer whose transaction the server ended.
struct Loser {
    /// Its second half got through without the first, which the checker could not tell.
    wrote_on: bool,
}

struct Writer<'a, DB: Engine> {
    outbox: &'a Outbox<DB>,
    tx: Transaction<'static, DB>,
    orders: &'a [String; 2],
    /// Its own order and its own row of `stock`. The other writer has the other of each.
    side: usize,
}

impl<'a, DB: Engine> Writer<'a, DB> {
    /// Writes an event, and takes the locks of its own side.
    async fn begin(
        world: &World<DB>,
        outbox: &'a Outbox<DB>,
        orders: &'a [String; 2],
        side: usize,
    ) -> Result<Self> {
        let mut tx = world.producer.pool.begin().await?;
        let (order, id) = (&orders[side], Uuid::new_v4());
        let event = draft(KINDS[2], order.clone(), id, None);
        outbox.publish(&mut tx, event).await?;
        DB::note_committed(&mut tx, order, &[id], &[KINDS[2]]).await?;
        sell::<DB>(&mut tx, side).await?;
        Ok(Self {
            outbox,
            tx,
            orders,
            side,
        })
    }

    /// Reaches for the other side's lock, and goes on as if nothing could fail.
    async fn finish(mut self, meeting: Meeting) -> Option<Loser> {
        let mut errors: Vec<anyhow::Error> = Vec::new();
        let other = 1 - self.side;
        let order = match meeting {
            Meeting::Publish => &self.orders[other],
            Meeting::OwnUpdate => {
                errors.extend(sell::<DB>(&mut self.tx, other).await.err().map(Into::into));
                &self.orders[self.side]
            }
        };
        let ids = [Uuid::new_v4(), Uuid::new_v4()];
        for id in ids {
            let event = draft(KINDS[2], order.clone(), id, None);
            let published = self.outbox.publish(&mut self.tx, event).await;
            errors.extend(published.err().map(Into::into));
        }
        // This error is heeded, or the record of what committed would itself be wrong.
        let noted = DB::note_committed(&mut self.tx, order, &ids, &[KINDS[2]; 2]).await;
        if noted.is_ok() {
            errors.extend(self.tx.commit().await.err().map(Into::into));
        }
        let wrote_on = noted.is_ok();
        errors.iter().any(is_deadlock).then_some(Loser { wrote_on })
    }
}

/// Has a consumer's handlers lock two rows in either order, until one has swallowed a deadlock. Only
/// one consumer's, since an inbox batches less for a while afterwards.
pub async fn handlers(world: &World<impl Engine>, victim: usize) -> Result<()> {
    let folders = world.contention.lock().await;
    let folder = folders.join(CONSUMERS[victim % CONSUMERS.len()].name);
    fs::create_dir_all(&folder)?;
    let met = expect(world, "a handler swallows a deadlock", async || {
        Ok(folder.join(SWALLOWED).exists().then_some(()))
    })
    .await;
    // A handler may still be adding to it, which would fail a removal.
    fs::rename(&folder, folder.with_extension(Uuid::new_v4().to_string()))?;
    met
}
