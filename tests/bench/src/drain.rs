//! `outbox relay --until-empty` on a backlog.
//!
//! It is timed from its start to its exit, with the last row marked. The peers are timed more
//! kindly, from their first record to their last.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sqlx::PgPool;

use crate::backlog::Backlog;
use crate::check;
use crate::figures::{Figures, peak_memory, process_of, rate};
use crate::lab::{self, Lab};

const LONGEST_DRAIN: Duration = Duration::from_secs(900);

pub async fn keeping(lab: &mut Lab, backlog: Backlog) -> Result<Figures> {
    let pool = backlog.begin_run(lab).await?;
    drain(lab, &pool, backlog, false).await
}

pub async fn deleting(lab: &mut Lab, backlog: Backlog) -> Result<Figures> {
    let pool = backlog.begin_run(lab).await?;
    drain(lab, &pool, backlog, true).await
}

pub async fn under_old_snapshot(lab: &mut Lab, backlog: Backlog) -> Result<Figures> {
    let pool = backlog.begin_run(lab).await?;
    let mut report = pool
        .begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ")
        .await?;
    sqlx::query("SELECT FROM bench_outbox LIMIT 1")
        .execute(&mut *report)
        .await?;
    let figures = drain(lab, &pool, backlog, false).await?;
    // Fails if the snapshot did not last.
    report.commit().await?;
    Ok(figures)
}

/// Drains the run's database, and checks the topic and what is left in the table.
pub async fn drain(lab: &Lab, pool: &PgPool, backlog: Backlog, deletes: bool) -> Result<Figures> {
    let mut command = lab::relay_command(lab::RUN)?;
    command.arg("--until-empty");
    if deletes {
        command.args(["--retention", "none"]);
    }

    let start = Instant::now();
    let mut relay = command.spawn()?;
    let process = process_of(&relay)?;
    let mut memory = None;
    let status = loop {
        // The kernel keeps the peak, but only while the process lives.
        memory = peak_memory(&process).ok().or(memory);
        if let Ok(status) = tokio::time::timeout(Duration::from_millis(20), relay.wait()).await {
            break status?;
        }
        ensure!(start.elapsed() < LONGEST_DRAIN, "the relay did not finish");
    };
    let time = start.elapsed();
    let found_blocked = backlog.blocked > 0 && status.code() == Some(1);
    ensure!(
        status.success() || found_blocked,
        "the relay ended with {status}"
    );

    check::topic(&lab.topic, backlog.events)?;
    ensure!(
        lab.stuck_topic.records()? == 0,
        "an event overtook the one that blocks it"
    );
    let published: i64 = sqlx::query_scalar("SELECT count(published_at) FROM bench_outbox")
        .fetch_one(pool)
        .await?;
    let is_empty: bool = sqlx::query_scalar("SELECT NOT EXISTS (SELECT FROM bench_outbox)")
        .fetch_one(pool)
        .await?;
    let is_settled = if deletes {
        is_empty
    } else {
        published.unsigned_abs() == backlog.events
    };
    ensure!(
        is_settled,
        "the relay left sent rows behind, with {published} marked as published"
    );

    Ok(vec![
        rate(backlog.events, time),
        memory.context("the relay's memory was never read")?,
    ])
}
