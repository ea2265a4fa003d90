//! `outbox relay --until-empty` on a backlog.
//!
//! It is timed from its start to its exit, when all is recorded. It is also timed as the peers
//! are, from its first record to its last.

use std::process::ExitStatus;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sqlx::{Pool, Postgres};
use tokio::process::Command;

use crate::backlog::Backlog;
use crate::check;
use crate::engine::Engine;
use crate::figures::{Figures, Metric, peak_memory, process_of, rate, send_rate};
use crate::lab::{self, Lab};

const LONGEST_DRAIN: Duration = Duration::from_secs(900);

pub async fn keeping<DB: Engine>(lab: &mut Lab<DB>, backlog: Backlog) -> Result<Figures> {
    let pool = DB::begin_run_with(lab, backlog).await?;
    drain(lab, &pool, backlog, false).await
}

pub async fn deleting<DB: Engine>(lab: &mut Lab<DB>, backlog: Backlog) -> Result<Figures> {
    let pool = DB::begin_run_with(lab, backlog).await?;
    drain(lab, &pool, backlog, true).await
}

pub async fn under_old_snapshot(lab: &mut Lab, backlog: Backlog) -> Result<Figures> {
    let pool = Postgres::begin_run_with(lab, backlog).await?;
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
pub async fn drain<DB: Engine>(
    lab: &Lab<DB>,
    pool: &Pool<DB>,
    backlog: Backlog,
    deletes: bool,
) -> Result<Figures> {
    let mut command = lab::relay_command(lab::RUN)?;
    command.arg("--until-empty");
    if deletes {
        command.args(["--retention", "none"]);
    }

    let (status, time, memory) = watch(command).await?;
    let found_blocked = backlog.blocked > 0 && status.code() == Some(1);
    ensure!(
        status.success() || found_blocked,
        "the relay ended with {status}"
    );

    let sending = check::topic(&lab.topic, backlog.events)?;
    ensure!(
        lab.stuck_topic.records()? == 0,
        "an event overtook the one that blocks it"
    );
    let rows = DB::count(pool, "SELECT count(*) FROM bench_outbox").await?;
    let published = rows
        - lab::migrated_outbox(pool)
            .await?
            .admin()
            .status()
            .await?
            .pending;
    let is_settled = if deletes {
        rows == 0
    } else {
        published == backlog.events
    };
    ensure!(
        is_settled,
        "the relay left sent rows behind, with {published} marked as published"
    );

    Ok(vec![
        rate(backlog.events, time),
        send_rate(backlog.events, sending),
        memory,
    ])
}

/// Runs a relay to its end. Gives how that was, how long it took, and its peak memory.
pub async fn watch(mut command: Command) -> Result<(ExitStatus, Duration, (Metric, f64))> {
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
    Ok((
        status,
        time,
        memory.context("the relay's memory was never read")?,
    ))
}
