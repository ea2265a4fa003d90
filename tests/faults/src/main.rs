//! Checks the promises under faults. `scripts/faults` builds it and gives it servers.

mod actor;
mod checker;
mod events;
mod evidence;
mod plan;
mod report;
mod roles;
mod world;

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;

use crate::plan::Goal;
use crate::report::Report;
use crate::roles::Role;
use crate::world::World;

const LONG: Goal = Goal {
    events: 1_000_000,
    faults: 200,
    pace: 2_500,
    longest_gap: Duration::from_secs(6),
};
const SHORT: Goal = Goal {
    events: 2_000,
    faults: 10,
    pace: 400,
    longest_gap: Duration::from_secs(2),
};

/// Runs writers, relays and consumers under faults, and exits 1 when a promise is broken.
#[derive(Parser)]
#[command(
    name = "scripts/faults",
    bin_name = "scripts/faults",
    disable_help_subcommand = true
)]
struct Arguments {
    /// A few events and one fault of each kind, in a debug build
    #[arg(long)]
    short: bool,
    /// Repeats an earlier run's faults; by default, a new seed is drawn
    #[arg(long)]
    seed: Option<u64>,
    /// Goes on until this many events are committed [default: 1000000]
    #[arg(long)]
    events: Option<u64>,
    /// Goes on until this many faults have struck [default: 200]
    #[arg(long)]
    faults: Option<u64>,
    /// The harness runs itself with one of these, for each of its processes.
    #[command(subcommand)]
    role: Option<Role>,
}

#[tokio::main]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let outcome = match &arguments.role {
        Some(role) => role.play().await.map(|()| true),
        None => run(&arguments).await,
    };
    match outcome {
        Ok(held) => ExitCode::from(u8::from(!held)),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

async fn run(arguments: &Arguments) -> Result<bool> {
    let (preset, flag) = if arguments.short {
        (SHORT, " --short")
    } else {
        (LONG, "")
    };
    let goal = Goal {
        events: arguments.events.unwrap_or(preset.events),
        faults: arguments.faults.unwrap_or(preset.faults),
        ..preset
    };
    let seed = arguments
        .seed
        .unwrap_or_else(|| fastrand::u64(..1_000_000_000));
    eprintln!("seed {seed}");
    let logs = tempfile::Builder::new()
        .prefix("outbox-faults-")
        .tempdir()?;

    let outcome = try_promises(seed, goal, logs.path()).await;
    if let Ok(report) = &outcome {
        println!("{report}");
    }
    let held = outcome.map(|report| report.all_held());
    if !matches!(held, Ok(true)) {
        let Goal { events, faults, .. } = goal;
        println!("again: scripts/faults{flag} --seed {seed} --events {events} --faults {faults}");
        println!("the processes' logs are in {}", logs.keep().display());
    }
    held
}

async fn try_promises(seed: u64, goal: Goal, logs: &Path) -> Result<Report> {
    let world = World::start(seed, goal.pace, logs).await?;
    let faults = plan::carry_out(&world, seed, goal).await?;

    world.stop_writers().await?;
    let unfinished = evidence::settle(&world).await?;
    let mut problems = world.stop().await?;
    problems.extend(unfinished);

    let evidence = evidence::gather(&world).await?;
    let events = evidence.committed.len();
    Ok(Report {
        seed,
        events,
        faults,
        tallies: checker::check(&evidence),
        problems,
    })
}
