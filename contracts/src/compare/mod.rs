//! Finds breaking changes between two versions of a contract.
//!
//! A change is compatible when every payload that one version's writer may send is accepted by the
//! other version's reader. [`Verdict::Compatible`] is given only with a proof, and a payload
//! finding only with an example that the `jsonschema` crate has confirmed. What has neither is
//! [`Verdict::Undecided`]. References are never fetched from a server.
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
mod asyncapi;
mod detect;
mod documents;
mod draft;
mod error;
mod event;
mod explain;
mod files;
mod git;
mod json;
mod limits;
mod logic;
#[doc(hidden)]
pub mod messages;
mod pair;
mod report;
mod rule;
mod schema;
mod set;
mod solve;
mod source;
mod text;
#[cfg(feature = "yaml")]
mod yaml;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::{panic, thread};

use serde_json::Value;

use asyncapi::Api;
pub use draft::Draft;
pub use error::Error;
// For `outbox contracts generate`, which reads the same files within the same limits.
use pair::Document;
pub use report::{Direction, Finding, Report, Verdict};
use schema::Neighbours;
use set::Set;
use source::Source;
#[doc(hidden)]
pub use {detect::objection, documents::Documents};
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
    draft: Option<Draft>,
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

    /// Sets the draft of the schemas whose `$schema` is missing, or is a vendor's own.
    pub fn draft(self, draft: Draft) -> Self {
        let draft = Some(draft);
        Self { draft, ..self }
    }

    /// Compares two schemas, with their `x-outbox` sections if they have any.
    ///
    /// # Errors
    ///
    /// If either is not a valid schema, or is over a limit.
    pub fn schemas(&self, old: &Value, new: &Value) -> Result<Report, Error> {
        on_a_large_stack(|| {
            let none = Arc::new(Neighbours::new(Path::new(""), &BTreeMap::new(), self.draft));
            let sides = [("the old schema", old), ("the new schema", new)];
            let [old, new] = sides.map(|(label, value)| {
                json::check_nesting(value).map_err(|cause| Error::new(label, cause))?;
                Document::new("", label.to_owned(), value, Arc::clone(&none))
            });
            self.pair(Some(&old?), &new?)
        })
    }

    /// Compares two sets of documents, each keyed by its relative path with `/` between the parts.
    ///
    /// Exported events are paired by type and version, and other schemas by path. AsyncAPI documents
    /// are compared message by message, and any other document that has changed is undecided. A schema may refer to others in its set.
    ///
    /// # Errors
    ///
    /// If a schema is not valid, or is over a limit.
    pub fn sets(
        &self,
        old: &BTreeMap<String, Value>,
        new: &BTreeMap<String, Value>,
    ) -> Result<Report, Error> {
        on_a_large_stack(|| {
            let [old, new] = [("old", old), ("new", new)].map(|(label, documents)| {
                for (name, document) in documents {
                    json::check_nesting(document)
                        .map_err(|cause| Error::new(format!("{label}/{name}"), cause))?;
                }
                let neighbours = Neighbours::new(Path::new(""), documents, self.draft).into();
                Ok(Set {
                    label,
                    documents,
                    neighbours,
                })
            });
            let read = |documents: &BTreeMap<String, Value>, path: &Path| {
                let found = documents.get(&*path.to_string_lossy()).cloned();
                found.ok_or_else(|| Error::new(path.display(), "is not among the documents"))
            };
            let (old, new) = (old?, new?);
            self.set([
                (&old, &|path| read(old.documents, path)),
                (&new, &|path| read(new.documents, path)),
            ])
        })
    }

    /// Compares two files, or the `.json` files under two folders as [`Self::sets`] does.
    ///
    /// The feature `yaml` adds `.yaml` and `.yml` files. A `$ref` may name another file by a
    /// relative path.
    ///
    /// # Errors
    ///
    /// If a file is missing, malformed or over a limit, if one of two files is no schema, or if
    /// neither folder holds one.
    pub fn paths(&self, old: &Path, new: &Path) -> Result<Report, Error> {
        on_a_large_stack(|| self.sources(&Source::new(old, None)?, &Source::new(new, None)?))
    }

    /// Compares a file or folder as it was at a git ref with what it is now. Runs `git`.
    ///
    /// # Errors
    ///
    /// As for [`Self::paths`], and if the ref does not exist or lacks the path.
    pub fn since(&self, git_ref: &str, path: &Path) -> Result<Report, Error> {
        on_a_large_stack(|| {
            self.sources(
                &Source::new(path, Some(git_ref))?,
                &Source::new(path, None)?,
            )
        })
    }

    fn sources(self, from: &Source<'_>, to: &Source<'_>) -> Result<Vec<Finding>, Error> {
        if from.is_folder != to.is_folder {
            let (folder, file) = if from.is_folder {
                (from, to)
            } else {
                (to, from)
            };
            let cause = format!(
                "is a folder, but {} is a file; compare two of a kind",
                file.label
            );
            return Err(Error::new(&folder.label, cause));
        }
        let (before, after) = (from.documents()?, to.documents()?);
        let [old, new] = [(from, &before), (to, &after)].map(|(source, documents)| Set {
            label: &source.label,
            documents,
            neighbours: source.neighbours(documents, self.draft).into(),
        });
        match before.iter().zip(&after).next() {
            Some((before, after))
                if !from.is_folder
                    && detect::is_asyncapi(before.1)
                    && detect::is_asyncapi(after.1) =>
            {
                let [old, new] = [(from, before), (to, after)].map(|(source, (name, document))| {
                    Api::new(name, source.label.clone(), document, &|path| {
                        source.read_other(path)
                    })
                });
                self.apis(Some(&old), Some(&new))
            }
            Some((before, after)) if !from.is_folder => {
                let sides = [(old, before, after.1), (new, after, before.1)];
                let [old, new] = sides.map(|(set, (name, value), other)| {
                    match detect::objection(value, other) {
                        Some(cause) => Err(Error::new(set.label, cause)),
                        None => Document::new(name, set.label.to_owned(), value, set.neighbours),
                    }
                });
                self.pair(Some(&old?), &new?)
            }
            _ if before
                .values()
                .chain(after.values())
                .any(|document| detect::is_schema(document) || detect::is_asyncapi(document)) =>
            {
                self.set([
                    (&old, &|path| from.read_other(path)),
                    (&new, &|path| to.read_other(path)),
                ])
            }
            _ => Err(Error::new(
                new.label,
                "holds no JSON Schema; check the path",
            )),
        }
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
