//! What a relay and an inbox cost together when there is nothing to do.

use std::time::{Duration, Instant};

use anyhow::Result;
use outbox_runtime::Outbox;
use procfs::process::Process;
use sqlx::PgPool;

use crate::event::{AGGREGATES, Placed};
use crate::figures::{Figures, Metric, process_of};
use crate::inbox;
use crate::lab::{self, Lab};

pub async fn watch(lab: &mut Lab) -> Result<Figures> {
    let events = lab.size.one_by_one();
    let pool = inbox::fill_topic(lab, events).await?;
    let (mut relay, mut consumer) = (
        lab::relay_command(lab::RUN)?.spawn()?,
        inbox::spawn::<sqlx::Postgres>(inbox::Handler::Placed, &inbox::new_consumer())?,
    );
    let processes = [process_of(&relay)?, process_of(&consumer)?];
    let outbox = Outbox::new(lab::SERVICE, pool.clone())?;
    // Before and after, since a process that has hung is cheap too.
    let mut pass_one_through = async |index| {
        let mut tx = pool.begin().await?;
        outbox
            .publish(&mut tx, &Placed::at(index, AGGREGATES))
            .await?;
        tx.commit().await?;
        inbox::await_effects(&pool, &mut consumer, index + 1).await
    };

    pass_one_through(events).await?;
    tokio::time::sleep(lab.size.warm_up()).await;
    let (start, cpu_before, queries_before) =
        (Instant::now(), cpu(&processes)?, queries(&lab.admin).await?);
    tokio::time::sleep(lab.size.idle_window()).await;
    let cpu = cpu(&processes)? - cpu_before;
    let queries = queries(&lab.admin).await? - queries_before;
    let time = start.elapsed();
    pass_one_through(events + 1).await?;

    relay.kill().await?;
    consumer.kill().await?;
    inbox::check_effects(&pool, events + 2).await?;
    Ok(vec![
        (Metric::Cpu, 100.0 * cpu.div_duration_f64(time)),
        (Metric::Queries, queries / time.as_secs_f64()),
    ])
}

/// User and system time, of threads that have ended too.
fn cpu(processes: &[Process]) -> Result<Duration> {
    let ticks = |process: &Process| process.stat().map(|stat| stat.utime + stat.stime);
    let ticks: u64 = processes.iter().map(ticks).sum::<Result<_, _>>()?;
    Ok(Duration::from_millis(
        ticks * 1_000 / procfs::ticks_per_second(),
    ))
}

/// Every statement in the run's database, BEGIN and COMMIT among them.
async fn queries(admin: &PgPool) -> Result<f64> {
    let calls = "SELECT sum(calls)::float8 FROM pg_stat_statements
                 WHERE dbid = (SELECT oid FROM pg_database WHERE datname = $1)";
    Ok(sqlx::query_scalar(calls)
        .bind(lab::RUN)
        .fetch_one(admin)
        .await?)
}
