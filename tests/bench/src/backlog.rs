//! Backlogs in our outbox, written with `publish_all`.

use std::iter::repeat_with;

use anyhow::{Result, ensure};
use outbox_runtime::{Draft, Outbox, OutboxEvent};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::Pool;

use crate::engine::Engine;
use crate::event::{AGGREGATES, PAYLOAD_BYTES, Placed};
use crate::lab;

/// Events to a transaction, in the peers' backlogs too.
pub const BATCH: usize = 1_000;

/// An event of the blocked aggregate. Its topic takes only small records.
#[derive(Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "bench.order.stuck"]
pub struct Stuck {
    #[partition_key]
    order: String,
    text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Backlog {
    pub events: u64,
    pub aggregates: u64,
    /// Further rows, at the head, that wait behind an event which the broker has refused.
    pub blocked: u64,
}

impl Backlog {
    pub fn of(events: u64) -> Self {
        Self {
            events,
            aggregates: AGGREGATES,
            blocked: 0,
        }
    }

    /// Into an empty database.
    pub async fn write<DB: Engine>(self, database: &str) -> Result<()> {
        let pool = lab::connect::<DB>(database).await?;
        let outbox = lab::migrated_outbox(&pool).await?;
        if self.blocked > 0 {
            block(&outbox, &pool, self.blocked).await?;
            let status = lab::relay_command(database)?
                .arg("--until-empty")
                .status()
                .await?;
            // 1 is a finding: that something is blocked.
            ensure!(
                matches!(status.code(), Some(0 | 1)),
                "the relay ended with {status}"
            );
        }
        // Two writers, each with aggregates of its own, halve the wait.
        let half = |parity| {
            let indices =
                (0..self.events).filter(move |index| index % self.aggregates % 2 == parity);
            let events = indices.map(|index| Draft::new(&Placed::at(index, self.aggregates)));
            publish(&outbox, &pool, events)
        };
        tokio::try_join!(half(0), half(1))?;
        DB::settle(&pool, "bench_outbox").await?;
        pool.close().await;
        Ok(())
    }
}

async fn block<DB: Engine>(outbox: &Outbox<DB>, pool: &Pool<DB>, rows: u64) -> Result<()> {
    let stuck = |bytes| {
        let text = repeat_with(fastrand::alphanumeric).take(bytes).collect();
        Draft::new(&Stuck {
            order: "stuck".to_owned(),
            text,
        })
    };
    let behind = (0..rows).map(|_| stuck(PAYLOAD_BYTES));
    publish(outbox, pool, [stuck(10_000)].into_iter().chain(behind)).await
}

async fn publish<DB: Engine>(
    outbox: &Outbox<DB>,
    pool: &Pool<DB>,
    events: impl Iterator<Item = Draft>,
) -> Result<()> {
    let mut events = events.peekable();
    while events.peek().is_some() {
        let mut tx = pool.begin().await?;
        outbox
            .publish_all(&mut tx, events.by_ref().take(BATCH))
            .await?;
        tx.commit().await?;
    }
    Ok(())
}
