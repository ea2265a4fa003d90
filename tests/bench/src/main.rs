//! Measures the outbox beside its peers. `scripts/bench` builds it and gives it servers.

mod backlog;
mod catch_up;
mod chart;
mod check;
mod compile;
mod drain;
mod engine;
mod event;
mod existing;
mod figures;
mod forward;
mod idle;
mod inbox;
mod lab;
mod latency;
mod orders;
mod peers;
mod report;
mod size;
mod targets;
mod trial;
mod whole_path;
mod writing;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use crate::engine::Engine;
use crate::figures::Results;
use crate::lab::Lab;
use crate::latency::FellBehind;
use crate::size::Size;
use crate::targets::{Row, Target};
use crate::trial::Trial;

/// Measures the outbox beside its peers, prints one table, and exits 1 when a target is missed.
#[derive(Parser)]
#[command(name = "scripts/bench", bin_name = "scripts/bench")]
struct Arguments {
    /// The rows to measure; by default, all
    rows: Vec<Row>,
    /// The database of every contender
    #[arg(long, value_enum, default_value_t = DatabaseKind::Postgres)]
    database: DatabaseKind,
    /// Smaller backlogs and shorter runs, for rough figures
    #[arg(long)]
    quick: bool,
    /// Tiny sizes in a debug build: tries the harness, and its figures mean nothing
    #[arg(long, conflicts_with = "quick")]
    smoke: bool,
    /// Runs of each contender
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(3..))]
    runs: u8,
    /// Draws the drain rates into this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// The harness runs itself with this, to have an inbox in a process of its own.
    #[arg(long, hide = true)]
    be_inbox: Option<String>,
    #[arg(long, hide = true, value_enum, default_value = "placed")]
    handler: inbox::Handler,
}

#[derive(Clone, Copy, ValueEnum)]
enum DatabaseKind {
    Postgres,
    Mysql,
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(Arguments::parse()).await {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

async fn run(arguments: Arguments) -> Result<bool> {
    match arguments.database {
        DatabaseKind::Postgres => compare::<sqlx::Postgres>(&arguments).await,
        DatabaseKind::Mysql => compare::<sqlx::MySql>(&arguments).await,
    }
}

async fn compare<DB: Engine>(arguments: &Arguments) -> Result<bool> {
    if let Some(consumer) = &arguments.be_inbox {
        return inbox::serve::<DB>(consumer, arguments.handler)
            .await
            .map(|()| true);
    }
    let has_row = |row: &Row| DB::TARGETS.iter().any(|target| target.row == *row);
    ensure!(
        arguments.rows.iter().all(has_row),
        "MySQL has the rows keep, large, delete, existing, memory, publish, writers, inbox, forward and batching, and PostgreSQL all but writers"
    );
    let size = match (arguments.smoke, arguments.quick) {
        (true, _) => Size::SMOKE,
        (_, true) => Size::QUICK,
        _ => Size::FULL,
    };
    let is_wanted =
        |target: &&Target| arguments.rows.is_empty() || arguments.rows.contains(&target.row);
    let targets: Vec<&Target> = DB::TARGETS.iter().filter(is_wanted).collect();
    let trials = targets.iter().flat_map(|target| target.trials()).collect();

    let mut lab = Lab::<DB>::open(size).await?;
    let results = measure(&mut lab, trials, arguments.runs).await?;

    println!("{}", report::conditions(&lab, arguments.runs).await?);
    println!("{}", report::table(&targets, &results));
    if let Some(path) = &arguments.chart {
        chart::draw(path, &results)?;
    }
    Ok(targets.iter().all(|target| target.is_met(&results)))
}

async fn measure<DB: Engine>(
    lab: &mut Lab<DB>,
    trials: BTreeSet<Trial>,
    runs: u8,
) -> Result<Results> {
    // The broker is a JVM too, and whoever came first would find it cold.
    peers::limit::drain(lab).await?;
    // Small requests take other paths through it, and through Debezium. Cold, these may well fail.
    let paced = Vec::from_iter(trials.iter().filter(|trial| trial.is_latency()));
    for trial in paced.iter().copied() {
        let progress = report::progress(&DB::run(*trial, lab).await);
        eprintln!("warm-up, {}: {progress}", trial.name());
    }
    for trial in paced {
        lower_pace(lab, *trial).await;
    }

    let mut trials = Vec::from_iter(trials);
    let mut results = Results::default();
    for run in 1..=runs {
        for &trial in &trials {
            let start = Instant::now();
            let outcome = DB::run(trial, lab).await;
            let progress = report::progress(&outcome);
            eprintln!(
                "run {run} of {runs}, {}: {progress} ({:.0?})",
                trial.name(),
                start.elapsed()
            );
            results.record(trial, outcome);
        }
        // A trial with a failed run has no figure, whatever its other runs give.
        trials.retain(|trial| !results.has_failed(*trial));
        // So that no contender always follows the same other one.
        trials.reverse();
    }
    Ok(results)
}

/// Until the trial holds a quarter more than the pace, so that it holds the pace in a slow run too.
async fn lower_pace<DB: Engine>(lab: &mut Lab<DB>, trial: Trial) {
    const SLOWEST: u32 = 50;
    while lab.size.pace > SLOWEST {
        let pace = lab.size.pace;
        lab.size.pace = pace * 5 / 4;
        let fell_behind = DB::run(trial, lab)
            .await
            .is_err_and(|error| error.is::<FellBehind>());
        lab.size.pace = if fell_behind { pace * 7 / 10 } else { pace };
        if !fell_behind {
            return;
        }
        eprintln!(
            "{}: the pace is lowered to {} events/s",
            trial.name(),
            lab.size.pace
        );
    }
}
