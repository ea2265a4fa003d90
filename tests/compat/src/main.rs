//! The checks of `scripts/compat` that compare two builds. It uses none of the product's code.
//!
//! It exits 0 if all is well, 1 if something is broken, and 2 when it could not run.

mod build;
mod checks;
mod command_line;
mod database;
mod deployment;
mod topics;
mod upgrade;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::{Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};

use crate::build::Build;
use crate::database::Database;
use crate::deployment::Deployment;
use crate::topics::Topics;

#[derive(Parser)]
struct Args {
    /// The release's name, for the report.
    #[arg(long)]
    name: String,
    /// A folder with the release's `outbox` and `outbox-compat-service`.
    #[arg(long)]
    release: PathBuf,
    /// The same, built from today's crates.
    #[arg(long)]
    today: PathBuf,
    #[command(subcommand)]
    check: Check,
}

#[derive(Subcommand)]
enum Check {
    /// Looks in today's help for all that the release's help offers.
    CommandLine,
    /// Upgrades, rolls back and upgrades again, under load, on each database.
    Upgrade(Setting),
}

#[derive(clap::Args)]
struct Setting {
    /// A superuser's.
    #[arg(long, env, hide_env_values = true)]
    database_url: String,
    #[arg(long, env)]
    kafka_brokers: String,
    /// The release's manual, which has the grants.
    #[arg(long)]
    docs: PathBuf,
    /// What the topics of both services begin with.
    #[arg(long)]
    prefix: String,
    /// A folder for the processes' logs.
    #[arg(long)]
    logs: PathBuf,
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(Args::parse()).await {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

/// Tells whether all is well. An error means that nothing was found out.
async fn run(args: Args) -> Result<bool> {
    let release = Build::new("release", args.release);
    let today = Build::new("today", args.today);
    let Check::Upgrade(setting) = args.check else {
        return command_line::compare(&args.name, &release, &today).await;
    };
    let mut terminate = signal(SignalKind::terminate())?;
    let topics = Topics::create(&setting.kafka_brokers, &setting.prefix).await?;
    let mut databases = Vec::new();
    let on_each_database = async {
        databases.push(Database::postgres(&setting.database_url, &setting.docs).await?);
        databases.push(Database::sqlite().await?);
        let mut all_well = true;
        for database in &databases {
            topics.clear().await?;
            let deployment = Deployment::new(database, &topics, &setting.logs)?;
            all_well &= upgrade::check(&args.name, deployment, &release, &today).await?;
        }
        Ok(all_well)
    };
    let outcome = tokio::select! {
        outcome = on_each_database => outcome,
        _ = terminate.recv() => Err(anyhow!("interrupted")),
    };
    // The servers may be shared, and outlive this run.
    for database in databases {
        database.remove().await?;
    }
    topics.remove().await?;
    outcome
}
