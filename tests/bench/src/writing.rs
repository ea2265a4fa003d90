//! Business transactions a second: each writes a row of its own and one event.

use std::time::Instant;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use outbox_rig::{PATIENCE, wait_until};
use outbox_runtime::Outbox;
use sqlx::{Pool, Transaction};

use crate::backlog::Backlog;
use crate::engine::Engine;
use crate::event::Placed;
use crate::figures::{Figures, Metric, rate};
use crate::lab::{self, Lab};
use crate::peers::table;
use crate::size::Size;
use crate::{check, drain};

const CLIENTS: u64 = 16;
/// A multiple of the clients, so that each aggregate has one.
const AGGREGATES: u64 = CLIENTS * 64;

pub async fn with_publish(lab: &Lab<impl Engine>) -> Result<Figures> {
    let pool = lab.begin_run().await?;
    let outbox = lab::migrated_outbox(&pool).await?;
    let (events, figures) = publish(lab.size, &pool, &outbox).await?;
    drain::drain(lab, &pool, Backlog::of(events), false).await?;
    Ok(figures)
}

/// Also says how far behind the relay was at the end, since one that lags costs the writers little.
pub async fn beside_relay<DB: Engine>(lab: &Lab<DB>) -> Result<Figures> {
    let pool = lab.begin_run().await?;
    let outbox = lab::migrated_outbox(&pool).await?;
    let mut relay = lab::relay_command(lab::RUN)?.spawn()?;
    let (events, mut figures) = publish(lab.size, &pool, &outbox).await?;
    let unsent = "SELECT count(*) FROM bench_outbox_events WHERE published_at IS NULL";
    let behind = DB::count(&pool, unsent).await?;
    let writing_time = lab.size.warm_up() + lab.size.window;
    let lag = writing_time.as_secs_f64() * behind as f64 / events as f64;
    figures.push((Metric::Behind, lag));

    wait_until("the relay has sent every event", PATIENCE, async || {
        Ok(DB::count(&pool, unsent).await? == 0)
    })
    .await?;
    relay.kill().await?;
    check::topic(&lab.topic, events)?;
    Ok(figures)
}

pub async fn with_plain_insert<DB: Engine>(lab: &Lab<DB>) -> Result<Figures> {
    let pool = lab.begin_run().await?;
    table::create(&pool).await?;
    let (events, figures) = measure(lab.size, &pool, async |tx, event| {
        DB::insert_plain(tx, event).await
    })
    .await?;
    let rows = DB::count(&pool, "SELECT count(*) FROM plain_outbox").await?;
    ensure!(rows == events, "{rows} rows were written, of {events}");
    Ok(figures)
}

async fn publish<DB: Engine>(
    size: Size,
    pool: &Pool<DB>,
    outbox: &Outbox<DB>,
) -> Result<(u64, Figures)> {
    measure(size, pool, async |tx, event| {
        outbox.publish(tx, event).await?;
        Ok(())
    })
    .await
}

/// Also gives the number of events, those of the warm-up included.
async fn measure<DB: Engine>(
    size: Size,
    pool: &Pool<DB>,
    write: impl AsyncFn(&mut Transaction<'static, DB>, &Placed) -> Result<()>,
) -> Result<(u64, Figures)> {
    DB::execute(pool, DB::LINES).await?;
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
            DB::insert_line(&mut tx, index, &event.order).await?;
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
