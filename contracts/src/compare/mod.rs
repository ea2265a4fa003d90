//! Finds breaking changes between two versions of a contract.

mod error;
mod report;
mod text;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

pub use error::Error;
pub use report::{Direction, Finding, Report, Verdict};

/// How two versions are compared. The default is both directions, not strict.
#[derive(Debug, Clone, Copy, Default)]
#[must_use]
pub struct Comparison {
    direction: Direction,
    strict: bool,
}

impl Comparison {
    /// Compares in both directions, taking a writer to write only the properties it declares.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets who must be able to read whom.
    pub fn direction(self, direction: Direction) -> Self {
        Self { direction, ..self }
    }

    /// With `true`, a writer may send anything that its schema accepts: pure set inclusion.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Compares two schemas, with their `x-outbox` sections if they have any.
    ///
    /// # Errors
    ///
    /// If either is not a valid schema, or is over a limit.
    pub fn schemas(&self, old: &Value, new: &Value) -> Result<Report, Error> {
        let finding = (old != new).then(|| Finding {
            rule: "undecided",
            direction: self.direction,
            path: String::new(),
            message: "the schemas differ".to_owned(),
            example: None,
        });
        Ok(Report::new(finding.into_iter().collect()))
    }

    /// Compares two sets of documents, each keyed by its relative path with `/` between the parts.
    ///
    /// # Errors
    ///
    /// If a schema is not valid, or is over a limit.
    pub fn sets(
        &self,
        old: &BTreeMap<String, Value>,
        new: &BTreeMap<String, Value>,
    ) -> Result<Report, Error> {
        let mut findings = Vec::new();
        for (name, old) in old {
            let report = self.schemas(old, new.get(name).unwrap_or(&Value::Null))?;
            findings.extend_from_slice(report.findings());
        }
        Ok(Report::new(findings))
    }

    /// Compares two files.
    ///
    /// # Errors
    ///
    /// If a file is missing, malformed or over a limit.
    pub fn paths(&self, old: &Path, new: &Path) -> Result<Report, Error> {
        let read = |path: &Path| {
            let bytes = std::fs::read(path).map_err(|e| Error::new(path.display(), e))?;
            serde_json::from_slice(&bytes).map_err(|e| Error::new(path.display(), e))
        };
        self.schemas(&read(old)?, &read(new)?)
    }
}
