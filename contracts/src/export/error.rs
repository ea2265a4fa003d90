//! Why an export or a check failed.

use std::fmt::{self, Write};
use std::io;
use std::path::PathBuf;

use crate::compare::{self, Report, Verdict};

/// The contracts are stale, or were refused, or their folder could not be used.
#[derive(thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(super) Box<Problem>);

/// `unwrap` and a `main` that returns this show `Debug`, and the message is what helps there.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self(Box::new(problem))
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("the contracts in {folder:?} are stale:\n  {}", files.join("\n  "))]
    Stale { folder: PathBuf, files: Vec<String> },
    #[error(
        "no events were found; export from the crate that derives them, or link that crate with `use the_crate as _;`"
    )]
    NoEvents,
    #[error("{}", .0.join("\n"))]
    Collisions(Vec<String>),
    #[error("{}", unreadable_output(.0))]
    UnreadableOutput(Vec<(&'static str, Report)>),
    #[error(
        "a published contract {}; keep its type as it was, and add a version: a new type with the same `event_type` and the next `version`\n\n{}",
        if .0.verdict() == Verdict::Breaking { "would break" } else { "may break" },
        .0
    )]
    Breaking(Report),
    #[error(
        "contract {0:?} is not JSON, so a breaking change would go unseen: {1}; restore the file"
    )]
    Damaged(String, serde_json::Error),
    #[error("{0:?} was not written by the export, which needs its name; move the file away")]
    InTheWay(PathBuf),
    #[error("cannot {0} {1:?}: {2}")]
    Io(&'static str, PathBuf, io::Error),
    #[error("cannot compare contracts: {0}")]
    Comparison(#[from] compare::Error),
}

fn unreadable_output(types: &[(&str, Report)]) -> String {
    let mut text = String::new();
    for (name, report) in types {
        let _ = writeln!(
            text,
            "`{name}` cannot read its own output; give a field that may be skipped a #[serde(default)], and read each field under the name that it is written with"
        );
        for finding in report.findings() {
            if let Some(example) = &finding.example {
                let (path, example) = (&finding.path, example.to_string());
                let example = example.replace(char::is_control, "\u{fffd}");
                let _ = writeln!(
                    text,
                    "  at {path:?}: it may write, and would refuse, {example}"
                );
            }
        }
    }
    text.trim_end().to_owned()
}
