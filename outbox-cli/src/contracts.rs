//! `outbox contracts`: compares two versions of a set of contracts.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::{Args, Subcommand, ValueEnum};
use outbox_contracts::compare::{self, Comparison, Verdict};

#[derive(Subcommand)]
pub enum Command {
    /// Find breaking changes between two schema files or folders
    ///
    /// Exits 0 if the change is compatible, 1 if it is breaking or undecided, and 2 if it could
    /// not be compared.
    #[command(
        override_usage = "outbox contracts diff [OPTIONS] <OLD> <NEW>\n       \
                                outbox contracts diff [OPTIONS] --since <REF> <PATH>"
    )]
    Diff(Diff),
}

#[derive(Args)]
pub struct Diff {
    /// The earlier file or folder; with --since, the only one
    old: PathBuf,
    /// The later file or folder
    #[arg(required_unless_present = "since", conflicts_with = "since")]
    new: Option<PathBuf>,
    /// Compare one path with what it was at this git ref
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// Who must be able to read whom
    #[arg(long, value_enum, default_value_t = Direction::Full)]
    direction: Direction,
    /// Take a writer to send anything that its schema accepts, undeclared properties too
    #[arg(long)]
    strict: bool,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Direction {
    /// New readers read old events
    Backward,
    /// Old readers read new events
    Forward,
    /// Both
    Full,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(Command::Diff(diff): Command) -> anyhow::Result<ExitCode> {
    let comparison = Comparison::new()
        .strict(diff.strict)
        .direction(match diff.direction {
            Direction::Backward => compare::Direction::Backward,
            Direction::Forward => compare::Direction::Forward,
            Direction::Full => compare::Direction::Full,
        });
    let report = match (&diff.since, &diff.new) {
        (Some(git_ref), _) => comparison.since(git_ref, &diff.old)?,
        (None, Some(new)) => comparison.paths(&diff.old, new)?,
        (None, None) => bail!("only one path was given; add a second, or --since and a git ref"),
    };
    let text = match diff.format {
        Format::Text => report.to_string(),
        Format::Json => serde_json::to_string_pretty(&report)?,
    };
    // A reader such as `head` may leave early, and the verdict still stands.
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        written => written.context("cannot write to standard output")?,
    }
    Ok(if report.verdict() == Verdict::Compatible {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
