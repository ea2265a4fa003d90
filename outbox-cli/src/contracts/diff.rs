//! `outbox contracts diff`: compares two versions of a set of contracts.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::{Args, ValueEnum};
use outbox_contracts::compare::{self, Comparison, Report, Verdict};

use crate::print::{self, harmless};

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
    /// The draft of schemas whose `$schema` is missing, or is a vendor's own
    #[arg(long, value_enum)]
    draft: Option<Draft>,
    /// How to print the findings; `github` makes annotations in GitHub Actions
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
enum Draft {
    #[value(name = "4", aliases = ["04", "draft-04"])]
    Four,
    #[value(name = "6", aliases = ["06", "draft-06"])]
    Six,
    #[value(name = "7", aliases = ["07", "draft-07"])]
    Seven,
    #[value(name = "2019-09")]
    Of2019,
    #[value(name = "2020-12")]
    Of2020,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Github,
}

pub fn run(diff: &Diff) -> anyhow::Result<ExitCode> {
    let mut comparison = Comparison::new()
        .strict(diff.strict)
        .direction(match diff.direction {
            Direction::Backward => compare::Direction::Backward,
            Direction::Forward => compare::Direction::Forward,
            Direction::Full => compare::Direction::Full,
        });
    if let Some(draft) = diff.draft {
        comparison = comparison.draft(match draft {
            Draft::Four => compare::Draft::Draft4,
            Draft::Six => compare::Draft::Draft6,
            Draft::Seven => compare::Draft::Draft7,
            Draft::Of2019 => compare::Draft::Draft201909,
            Draft::Of2020 => compare::Draft::Draft202012,
        });
    }
    let report = match (&diff.since, &diff.new) {
        (Some(git_ref), _) => comparison.since(git_ref, &diff.old)?,
        (None, Some(new)) => comparison.paths(&diff.old, new)?,
        (None, None) => bail!("only one path was given; add a second, or --since and a git ref"),
    };
    let text = match diff.format {
        Format::Text => report.to_string(),
        Format::Json => print::json(&report)?,
        Format::Github => annotations(&report, diff.new.as_ref().unwrap_or(&diff.old)),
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

/// One workflow command for each finding, and then the verdict.
fn annotations(report: &Report, path: &Path) -> String {
    // Unescaped, a line break in a contract could start a command of its own.
    let escaped = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
    let mut text = String::new();
    for finding in report.findings() {
        let file = (finding.document.as_ref()).map_or(path.to_owned(), |name| path.join(name));
        let file = file.strip_prefix(".").unwrap_or(&file).to_string_lossy();
        text += &format!(
            "::error file={},title={}::{}\n",
            escaped(&harmless(&file))
                .replace(':', "%3A")
                .replace(',', "%2C"),
            finding.rule,
            escaped(&finding.to_string()),
        );
    }
    text + &report.verdict().to_string()
}
