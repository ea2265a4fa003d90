//! Checks the promises under faults. `scripts/faults` builds it and gives it servers.

mod actor;
mod checker;
mod control;
mod database;
mod engine;
mod events;
mod evidence;
mod faults;
mod kind;
mod plan;
mod progress;
mod report;
mod roles;
mod services;
mod topics;
mod world;

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::engine::Engine;
use crate::kind::Kind;
use crate::plan::{Goal, Outcome, Tempo};
use crate::report::Report;
use crate::roles::{Batching, Role};
use crate::world::World;

/// About how many seconds the writers get to work during five rounds of faults.
const WRITING_TIME: u64 = 200;

/// Runs writers, relays and consumers under faults, and exits 1 when a promise is broken.
#[derive(Parser)]
#[command(
    name = "scripts/faults",
    bin_name = "scripts/faults",
    disable_help_subcommand = true
)]
struct Arguments {
    /// The producer's and the consumers' database
    #[arg(long, value_enum, default_value_t = DatabaseKind::Postgres)]
    database: DatabaseKind,
    /// A few events and one fault of each kind, in a debug build
    #[arg(long)]
    short: bool,
    /// Puts the faults close together, as a short run does, so that several share one wait
    #[arg(long)]
    packed: bool,
    /// Repeats an earlier run's faults; by default, a new seed is drawn
    #[arg(long)]
    seed: Option<u64>,
    /// Goes on until this many events are committed [default: 1000000]
    #[arg(long)]
    events: Option<u64>,
    /// Goes on until this many faults have struck [default: five of each kind]
    #[arg(long)]
    faults: Option<u64>,
    /// Events a second while the writers are not slowed [default: a 200th of --events, from 30 to 2500]
    #[arg(long, value_parser = clap::value_parser!(u32).range(2..))]
    pace: Option<u32>,
    /// Strikes only with these kinds of fault
    #[arg(long, value_name = "KIND,…", value_delimiter = ',')]
    only: Vec<Kind>,
    #[command(flatten)]
    batching: Batching,
    /// How long to wait for a recovery before calling it a stall
    #[arg(long, value_name = "SECONDS", default_value_t = 90)]
    patience: u32,
    /// After the report, makes the outbox lose events and reports again, to show that a run can fail
    #[arg(long)]
    break_outbox: bool,
    /// The harness runs itself with one of these, for each of its processes.
    #[command(subcommand)]
    role: Option<Role>,
}

#[derive(Clone, Copy, ValueEnum)]
enum DatabaseKind {
    Postgres,
    Mysql,
}

#[tokio::main]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let outcome = match arguments.database {
        DatabaseKind::Postgres => play_or_run::<sqlx::Postgres>(&arguments).await,
        DatabaseKind::Mysql => play_or_run::<sqlx::MySql>(&arguments).await,
    };
    match outcome {
        Ok(held) => ExitCode::from(u8::from(!held)),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

impl Arguments {
    fn goal(&self) -> Goal {
        let is_chosen = |kind: &Kind| self.only.is_empty() || self.only.contains(kind);
        let kinds: Vec<_> = Kind::value_variants()
            .iter()
            .copied()
            .filter(is_chosen)
            .collect();
        let (events, rounds) = if self.short { (0, 1) } else { (1_000_000, 5) };
        let tempo = if self.short || self.packed {
            Tempo::TIGHT
        } else {
            Tempo::LOOSE
        };
        let events = self.events.unwrap_or(events);
        Goal {
            events,
            faults: self.faults.unwrap_or(rounds * kinds.len() as u64),
            kinds,
            pace: self
                .pace
                .unwrap_or((events / WRITING_TIME).clamp(30, 2_500) as u32),
            tempo,
        }
    }
}

async fn play_or_run<DB: Engine>(arguments: &Arguments) -> Result<bool> {
    match &arguments.role {
        Some(role) => role.play::<DB>(&arguments.batching).await.map(|()| true),
        None => run::<DB>(arguments).await,
    }
}

async fn run<DB: Engine>(arguments: &Arguments) -> Result<bool> {
    let seed = arguments
        .seed
        .unwrap_or_else(|| fastrand::u64(..1_000_000_000));
    eprintln!("seed {seed}");
    let logs = tempfile::Builder::new()
        .prefix("outbox-faults-")
        .tempdir()?;

    let held = try_promises::<DB>(arguments, seed, logs.path()).await;
    if !matches!(held, Ok(true)) {
        let mut again: Vec<_> = std::env::args().skip(1).collect();
        if arguments.seed.is_none() {
            again.push(format!("--seed {seed}"));
        }
        println!("again: scripts/faults {}", again.join(" "));
        println!("the processes' logs are in {}", logs.keep().display());
    }
    held
}

async fn try_promises<DB: Engine>(arguments: &Arguments, seed: u64, logs: &Path) -> Result<bool> {
    let (goal, patience) = (
        arguments.goal(),
        Duration::from_secs(arguments.patience.into()),
    );
    let mut world =
        World::<DB>::start(seed, goal.pace, &arguments.batching, patience, logs).await?;
    let outcome = plan::carry_out(&world, seed, &goal).await?;
    let mut held = judge(&world, seed, outcome).await?;
    if held && arguments.break_outbox {
        let outcome = control::lose_events(&mut world).await?;
        println!();
        held = judge(&world, seed, outcome).await?;
    }
    Ok(held)
}

/// Stops the writers, lets the work finish, prints a report, and tells whether every promise held.
async fn judge(world: &World<impl Engine>, seed: u64, outcome: Outcome) -> Result<bool> {
    world.stop_writers().await?;
    let mut problems = outcome.broken;
    problems.extend(progress::settle(world).await?);
    problems.extend(world.collapses().await?);

    let evidence = evidence::gather(world).await?;
    let report = Report {
        seed,
        events: evidence.committed.len(),
        faults: outcome.struck,
        tallies: checker::check(&evidence),
        problems,
    };
    println!("{report}");
    Ok(report.all_held())
}
