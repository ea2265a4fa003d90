//! Why an export or a check failed.

use std::fmt;
use std::io;
use std::path::PathBuf;

use crate::compare::{self, Report, UNREADABLE_OUTPUT, Verdict};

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
    #[error("{}\n\n{}", advice(.0), .0)]
    Refused(Report),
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

fn advice(report: &Report) -> String {
    let add_a_version = "keep the old type as it was, and add a version: a new type with the same `event_type` and the next `version`";
    let mut rules = report.findings().iter().map(|finding| finding.rule);
    if rules.any(|rule| rule == UNREADABLE_OUTPUT) {
        "a type cannot read its own output; give a field that may be skipped a #[serde(default)], and read each field under the name that it is written with".to_owned()
    } else if report.verdict() == Verdict::Breaking {
        format!("a contract would break; {add_a_version}")
    } else {
        format!(
            "a contract may break, as it cannot be proven safe; if it is published, {add_a_version}"
        )
    }
}
