//! Why an export or a check failed.

use std::collections::BTreeSet;
use std::fmt;
use std::io;
use std::path::PathBuf;

use super::samples::stored::{FALSE_CONTRACT, FIELD_RENAMED, RESERVED_NAME_USED};
use crate::compare::{self, Report, UNREADABLE_OUTPUT, Verdict, accepted};

/// The contracts are stale, or were refused, or do not match their copies, or their folder could not be used.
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
    #[error(
        "no copies of events were found; mark each with #[outbox(no_contract)], or link their crate with `use the_crate as _;`"
    )]
    NoCopies,
    #[error("{0:?} holds no contracts; name the folder that the producer exports to")]
    NoContracts(PathBuf),
    #[error("copies of events do not match their contracts:\n  {}", .0.join("\n  "))]
    Mismatches(Vec<String>),
    #[error("{}", .0.join("\n"))]
    Collisions(Vec<String>),
    #[error("{}\n\n{}\n\nthe findings' names:\n  {}", advice(.0), .0, names(.0).join("\n  "))]
    Refused(Report),
    #[error("finding {0:?} is accepted without a reason; say why no reader is harmed")]
    NoReason(String),
    #[error("there is no finding {0:?} to accept; this change has {1:?}")]
    NoSuchFinding(String, Vec<String>),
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

pub(super) fn names(report: &Report) -> Vec<String> {
    let names: BTreeSet<_> = report.findings().iter().map(accepted::name).collect();
    names.into_iter().collect()
}

fn advice(report: &Report) -> String {
    let add_a_version = "keep the old type as it was, and add a version: a new type with the same `event_type` and the next `version`";
    let rules = || report.findings().iter().map(|finding| finding.rule);
    if rules().all(|rule| rule == FALSE_CONTRACT) {
        "a contract is false of its type; make serde and the schema agree, as with #[schemars(with = \"…\")] or #[serde(default)], or if the type checks its values, give one that passes with #[schemars(example = …)]".to_owned()
    } else if rules().all(|rule| rule == RESERVED_NAME_USED) {
        "the name of a removed field is reserved; give the new field another name".to_owned()
    } else if rules().all(|rule| rule == FIELD_RENAMED) {
        format!(
            "a contract would break; keep the name in JSON with #[serde(rename = \"…\")], or {add_a_version}"
        )
    } else if rules().any(|rule| rule == UNREADABLE_OUTPUT) {
        "a type cannot read its own output; give a field that may be skipped a #[serde(default)], and read each field under the name that it is written with".to_owned()
    } else if report.verdict() == Verdict::Breaking {
        format!("a contract would break; {add_a_version}")
    } else {
        format!(
            "a contract may break, as it cannot be proven safe; if it is published, {add_a_version}"
        )
    }
}
