//! The negative control: an outbox that loses events, which a run must notice.

use std::time::Duration;

use anyhow::Result;

use crate::engine::{Engine, Sql};
use crate::plan::Outcome;
use crate::progress::{Broken, WRITERS_ORDERS, expect_commits, expect_handled};
use crate::world::World;

/// What is waited for will never come.
const PATIENCE: Duration = Duration::from_secs(2);

/// Starts the writers again, with one new event in four marked as sent though it never is.
pub async fn lose_events<DB: Engine>(world: &mut World<DB>) -> Result<Outcome> {
    world.producer.pool.run(DB::BREAK_OUTBOX).await?;
    world.restart_writers().await?;
    // So many that some are sure to be lost.
    for _ in 0..2 {
        expect_commits(world).await?;
    }
    world.patience = PATIENCE;
    let mut outcome = Outcome::default();
    if let Err(error) = expect_handled(world, WRITERS_ORDERS).await {
        outcome.broken.push(error.downcast::<Broken>()?.0);
    }
    Ok(outcome)
}
