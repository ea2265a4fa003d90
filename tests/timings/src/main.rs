//! Times everything that a user calls, at several sizes. `scripts/timings` builds it and gives it servers.

mod contracts;
mod engine;
mod event;
mod flowing;
mod growing;
mod lab;
mod operating;
mod publishing;
mod sheet;
mod steady;

use std::time::Duration;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::engine::Engine;
use crate::lab::Lab;

/// Times each interface beside a baseline, and prints a table for each part.
#[derive(Parser)]
#[command(name = "scripts/timings", bin_name = "scripts/timings")]
struct Arguments {
    /// The parts to time; by default, all
    parts: Vec<Part>,
    /// The database of every part
    #[arg(long, value_enum, default_value = "postgres")]
    database: DatabaseKind,
    /// Instead, watches a relay and `forward` under a steady load for so long, such as `1h`
    #[arg(long, value_name = "TIME", conflicts_with = "parts")]
    steady: Option<humantime::Duration>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// A transaction with one event, in each way of publishing
    Publishing,
    /// `publish_all`, `load` and scheduled events
    Growing,
    /// The relay, an existing table, both kinds of handler and `forward`
    Flowing,
    /// Each command, and each page of the console
    Operating,
    /// The export, `diff` and `generate`
    Contracts,
}

#[derive(Clone, Copy, ValueEnum)]
enum DatabaseKind {
    Postgres,
    Mysql,
    Sqlite,
}

#[tokio::main]
async fn main() -> Result<()> {
    let Arguments {
        parts,
        database,
        steady,
    } = Arguments::parse();
    let steady = steady.map(Into::into);
    let parts = if parts.is_empty() {
        Part::value_variants()
    } else {
        &parts
    };
    match database {
        DatabaseKind::Postgres => time::<sqlx::Postgres>(parts, steady).await,
        DatabaseKind::Mysql => time::<sqlx::MySql>(parts, steady).await,
        DatabaseKind::Sqlite => time::<sqlx::Sqlite>(parts, steady).await,
    }
}

async fn time<DB: Engine>(parts: &[Part], steady: Option<Duration>) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let lab = async || Lab::<DB>::new(folder.path()).await;
    if let Some(length) = steady {
        println!("{}", steady::watch(lab().await?, length).await?);
        return Ok(());
    }
    for part in parts {
        let sheet = match part {
            Part::Publishing => publishing::time(lab).await,
            Part::Growing => growing::time(lab).await,
            Part::Flowing => flowing::time(lab).await,
            Part::Operating => operating::time(lab).await,
            Part::Contracts => contracts::time(folder.path()).await,
        };
        println!("{}\n", sheet?);
    }
    Ok(())
}
