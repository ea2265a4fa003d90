//! What a comparison found.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::rule::UNDECIDED;
use super::text::{bounded, printable};

/// Who must be able to read whom.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// New readers read old events.
    Backward,
    /// Old readers read new events.
    Forward,
    /// Both.
    #[default]
    Full,
}

/// The outcome of a comparison, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It is proven that every reader accepts all that a writer may send.
    Compatible,
    /// There is neither a proof nor a counterexample. A check should fail on this too.
    Undecided,
    /// Something is known to break.
    Breaking,
}

/// One cause of a break, or one question left open.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The rule's stable id, such as `required_field_added`; `undecided` for an open question.
    pub rule: &'static str,
    /// Who breaks: [`Direction::Backward`] or [`Direction::Forward`].
    pub direction: Direction,
    /// A JSON Pointer to the place in the payload; empty for the whole of it.
    pub path: String,
    /// What is wrong, in words. When sets are compared it starts with the document's name.
    pub message: String,
    /// A whole payload that the writer may send and the reader refuses, if a payload is at fault.
    pub example: Option<Value>,
    /// When sets are compared, the document's path within its set.
    #[serde(skip)]
    pub document: Option<String>,
}

/// The verdict and the findings behind it.
///
/// `Display` gives the text for a terminal, and `Serialize` the command's JSON.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    verdict: Verdict,
    findings: Vec<Finding>,
}

impl Report {
    pub(crate) fn new(mut findings: Vec<Finding>) -> Self {
        for finding in &mut findings {
            finding.message = bounded(&finding.message);
        }
        let verdict = findings.iter().map(Finding::verdict).max();
        Self {
            verdict: verdict.unwrap_or(Verdict::Compatible),
            findings,
        }
    }

    /// The worst verdict among the findings.
    #[must_use]
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// The findings, in a stable order. A compatible change has none.
    #[must_use]
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }
}

impl Finding {
    fn verdict(&self) -> Verdict {
        if self.rule == UNDECIDED {
            Verdict::Undecided
        } else {
            Verdict::Breaking
        }
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Backward => "backward",
            Self::Forward => "forward",
            Self::Full => "full",
        })
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Compatible => "compatible",
            Self::Undecided => "undecided",
            Self::Breaking => "breaking",
        })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |text: &str| bounded(&printable(text));
        write!(f, "{} ({})", self.rule, self.direction)?;
        if !self.path.is_empty() {
            write!(f, " at {}", shown(&self.path))?;
        }
        write!(f, "\n  {}", shown(&self.message))?;
        if let Some(example) = &self.example {
            write!(f, "\n  example: {}", shown(&example.to_string()))?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for finding in &self.findings {
            writeln!(f, "{finding}\n")?;
        }
        match self.findings.len() {
            0 => write!(f, "{}", self.verdict),
            1 => write!(f, "{}: 1 finding", self.verdict),
            count => write!(f, "{}: {count} findings", self.verdict),
        }
    }
}
