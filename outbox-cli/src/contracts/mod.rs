//! `outbox contracts`: the commands that work on contracts, and need no server.

mod diff;
mod generate;

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Find breaking changes between two schemas, AsyncAPI documents or folders
    ///
    /// Exits 0 if the change is compatible, 1 if it is breaking or undecided, and 2 if it could
    /// not be compared.
    #[command(
        override_usage = "outbox contracts diff [OPTIONS] <OLD> <NEW>\n       \
                                outbox contracts diff [OPTIONS] --since <REF> <PATH>"
    )]
    Diff(diff::Diff),
    /// Write Rust events from exported contracts, an AsyncAPI document or a JSON Schema
    Generate(generate::Generate),
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Diff(diff) => diff::run(&diff),
        Command::Generate(generate) => generate::run(&generate),
    }
}
