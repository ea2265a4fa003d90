//! Business transactions a second: each writes a row of its own and one event.

use std::time::Instant;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use sqlx::{PgPool, PgTransaction};

use crate::backlog::Backlog;
use crate::drain;
use crate::event::Placed;
use crate::figures::{Figures, rate};
use crate::lab::{self, Lab};
use crate::peers::table;
use crate::size::Size;

const CLIENTS: u64 = 16;
/// A multiple of the clients, so that each aggregate has one.
const AGGREGATES: u64 = CLIENTS * 64;

pub async fn with_publish(lab: &Lab) -> Result<Figures> {
    let pool = lab.begin_run().await?;
    let outbox = lab::migrated_outbox(&pool).await?;
    let (events, figures) = measure(lab.size, &pool, async |tx, event| {
        outbox.publish(tx, event).await?;
        Ok(())
    })
    .await?;
    drain::drain(lab, &pool, Backlog::of(events), false).await?;
    Ok(figures)
}

pub async fn with_plain_insert(lab: &Lab) -> Result<Figures> {
    let pool = lab.begin_run().await?;
    table::create(&pool).await?;
    let (events, figures) = measure(lab.size, &pool, async |tx, event| {
        table::insert(tx, event).await
    })
    .await?;
    let rows: i64 = sqlx::query_scalar("SELECT count(*) FROM plain_outbox")
        .fetch_one(&pool)
        .await?;
    ensure!(
        rows.unsigned_abs() == events,
        "{rows} rows were written, of {events}"
    );
    Ok(figures)
}

/// Also gives the number of events, those of the warm-up included.
async fn measure(
    size: Size,
    pool: &PgPool,
    write: impl AsyncFn(&mut PgTransaction<'static>, &Placed) -> Result<()>,
) -> Result<(u64, Figures)> {
    sqlx::raw_sql("CREATE TABLE lines (id bigint PRIMARY KEY, order_id text, cents bigint)")
        .execute(pool)
        .await?;
    // Logging in is no part of the figure.
    drop(try_join_all((0..CLIENTS).map(|_| pool.acquire())).await?);

    let start = Instant::now() + size.warm_up();
    let window = start..start + size.window;
    let client = async |first| {
        let (mut written, mut counted) = (0, 0);
        while Instant::now() < window.end {
            let index = first + written * CLIENTS;
            let event = Placed::at(index, AGGREGATES);
            let mut tx = pool.begin().await?;
            sqlx::query("INSERT INTO lines VALUES ($1, $2, 1999)")
                .bind(index.cast_signed())
                .bind(&event.order)
                .execute(&mut *tx)
                .await?;
            write(&mut tx, &event).await?;
            tx.commit().await?;
            written += 1;
            counted += u64::from(window.contains(&Instant::now()));
        }
        anyhow::Ok((written, counted))
    };
    let (written, counted): (Vec<u64>, Vec<u64>) = try_join_all((0..CLIENTS).map(client))
        .await?
        .into_iter()
        .unzip();
    Ok((
        written.iter().sum(),
        vec![rate(counted.iter().sum(), size.window)],
    ))
}
