//! The `outbox` command.

mod contracts;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(name = "outbox", version, about)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check event contracts
    #[command(subcommand)]
    Contracts(contracts::Command),
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Contracts(command) => contracts::run(command),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}
