//! A plain outbox table, as the peers use it.

use anyhow::Result;
use sqlx::Pool;

use crate::backlog::BATCH;
use crate::engine::Engine;
use crate::event::{AGGREGATES, Placed};

pub async fn create<DB: Engine>(pool: &Pool<DB>) -> Result<()> {
    DB::execute(pool, DB::PLAIN_OUTBOX).await
}

/// Writes a backlog in transactions small enough for logical decoding to hold in memory.
pub async fn fill<DB: Engine>(pool: &Pool<DB>, events: u64) -> Result<()> {
    for first in (0..events).step_by(BATCH) {
        let batch = (first..events)
            .take(BATCH)
            .map(|index| Placed::at(index, AGGREGATES));
        DB::insert_all_plain(pool, &Vec::from_iter(batch)).await?;
    }
    DB::settle(pool, "plain_outbox").await
}
