//! Finds breaking changes between two versions of a contract.
//!
//! A change is compatible when every payload that one version's writer may send is accepted by the
//! other version's reader. [`Verdict::Compatible`] is given only with a proof, and a payload
//! finding only with an example that the `jsonschema` crate has confirmed. What has neither is
//! [`Verdict::Undecided`]. References are never fetched.
//!
//! ```
//! use outbox_contracts::compare::{Comparison, Verdict};
//! use serde_json::json;
//!
//! let old = json!({"type": "object", "properties": {"id": {"type": "string"}}});
//! let new = json!({"type": "object", "properties": {"id": {"type": "integer"}}});
//! let report = Comparison::new().schemas(&old, &new)?;
//! assert_eq!(report.verdict(), Verdict::Breaking);
//! assert_eq!(report.findings()[0].rule, "type_changed");
//! assert_eq!(report.findings()[0].path, "/id");
//! # Ok::<(), outbox_contracts::compare::Error>(())
//! ```

pub(crate) mod accepted;
mod error;
mod event;
mod explain;
mod files;
mod git;
mod json;
mod limits;
mod logic;
mod pair;
mod report;
mod rule;
mod schema;
mod set;
mod solve;
mod text;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::{panic, thread};

use serde_json::Value;

pub use error::Error;
use git::Snapshot;
use pair::Document;
pub use report::{Direction, Finding, Report, Verdict};
use set::Set;
#[cfg(feature = "export")]
pub(crate) use {
    logic::format::string_format,
    rule::UNREADABLE_OUTPUT,
    text::{printable, quoted, shortened},
};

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
        self.files([("the old schema", old), ("the new schema", new)])
    }

    /// Compares two sets of documents, each keyed by its relative path with `/` between the parts.
    ///
    /// Exported events are paired by type and version, and other schemas by path. Documents that
    /// are not schemas are passed over. A schema may refer to others in its set.
    ///
    /// # Errors
    ///
    /// If a schema is not valid, or is over a limit.
    pub fn sets(
        &self,
        old: &BTreeMap<String, Value>,
        new: &BTreeMap<String, Value>,
    ) -> Result<Report, Error> {
        let (old, new) = (
            Set {
                label: "old",
                documents: old,
            },
            Set {
                label: "new",
                documents: new,
            },
        );
        for set in [&old, &new] {
            for (name, document) in set.documents {
                json::check_nesting(document)
                    .map_err(|cause| Error::new(set.label_of(name), cause))?;
            }
        }
        on_a_large_stack(|| self.set(&old, &new))
    }

    /// Compares two files, or the `.json` files under two folders as [`Self::sets`] does.
    ///
    /// # Errors
    ///
    /// If a file is missing, malformed or over a limit, or if neither folder holds a schema.
    pub fn paths(&self, old: &Path, new: &Path) -> Result<Report, Error> {
        let (from, to) = (&old.display().to_string(), &new.display().to_string());
        match (files::is_folder(old)?, files::is_folder(new)?) {
            (false, false) => self.files([
                (from, &files::read_file(old)?),
                (to, &files::read_file(new)?),
            ]),
            (true, true) => self.folders([
                (from, &files::read_folder(old)?),
                (to, &files::read_folder(new)?),
            ]),
            (old_is_folder, _) => {
                let (folder, file) = if old_is_folder {
                    (from, to)
                } else {
                    (to, from)
                };
                Err(Error::new(
                    folder,
                    format!("is a folder, but {file} is a file; compare two of a kind"),
                ))
            }
        }
    }

    /// Compares a file or folder as it was at a git ref with what it is now. Runs `git`.
    ///
    /// # Errors
    ///
    /// As for [`Self::paths`], and if the ref does not exist or lacks the path.
    pub fn since(&self, git_ref: &str, path: &Path) -> Result<Report, Error> {
        let is_folder = files::is_folder(path)?;
        let old = Snapshot::new(git_ref, path, is_folder)?;
        let (from, to) = (&old.label, &path.display().to_string());
        if is_folder {
            self.folders([
                (from, &old.read_folder()?),
                (to, &files::read_folder(path)?),
            ])
        } else {
            self.files([(from, &old.read_file()?), (to, &files::read_file(path)?)])
        }
    }

    fn files(self, sides: [(&str, &Value); 2]) -> Result<Report, Error> {
        on_a_large_stack(|| {
            let [old, new] = sides.map(|(label, value)| {
                json::check_nesting(value).map_err(|cause| Error::new(label, cause))?;
                Document::new("", label.to_owned(), value, Arc::default())
            });
            self.pair(Some(&old?), &new?)
        })
    }

    fn folders(self, sides: [(&str, &BTreeMap<String, Value>); 2]) -> Result<Report, Error> {
        let [old, new] = sides.map(|(label, documents)| Set { label, documents });
        if !old
            .documents
            .values()
            .chain(new.documents.values())
            .any(set::is_schema)
        {
            return Err(Error::new(
                new.label,
                "holds no JSON Schema in a `.json` file; check the path",
            ));
        }
        on_a_large_stack(|| self.set(&old, &new))
    }
}

/// Recursion follows the schema, here and in the validator, and the caller's stack may be small.
fn on_a_large_stack(
    compare: impl FnOnce() -> Result<Vec<Finding>, Error> + Send,
) -> Result<Report, Error> {
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .stack_size(limits::STACK_SIZE)
            .spawn_scoped(scope, compare);
        let thread =
            thread.map_err(|error| Error::new("cannot start a thread to compare on", error))?;
        thread
            .join()
            .unwrap_or_else(|cause| panic::resume_unwind(cause))
            .map(Report::new)
    })
}
