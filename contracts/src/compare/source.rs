//! One side of a comparison: a file or a folder, on the disk or at a git ref.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::git::Snapshot;
use super::schema::Neighbours;
use super::{Draft, Error, files};

pub(super) struct Source<'a> {
    /// What messages call it.
    pub label: String,
    pub is_folder: bool,
    path: &'a Path,
    snapshot: Option<Snapshot<'a>>,
}

impl<'a> Source<'a> {
    pub fn new(path: &'a Path, git_ref: Option<&str>) -> Result<Self, Error> {
        let is_folder = files::is_folder(path)?;
        let snapshot = git_ref.map(|git_ref| Snapshot::new(git_ref, path, is_folder));
        let prefix = git_ref.map(|git_ref| format!("{git_ref}:"));
        Ok(Self {
            label: format!("{}{}", prefix.unwrap_or_default(), path.display()),
            is_folder,
            path,
            snapshot: snapshot.transpose()?,
        })
    }

    /// The folder's documents, or the one file, by their path from the folder that holds them.
    pub fn documents(&self) -> Result<BTreeMap<String, Value>, Error> {
        let file = match (&self.snapshot, self.is_folder) {
            (Some(snapshot), true) => return snapshot.read_folder(),
            (None, true) => return files::read_folder(self.path),
            (Some(snapshot), false) => snapshot.read_file()?,
            (None, false) => files::read_file(self.path)?,
        };
        let name = self.path.file_name().unwrap_or_default();
        Ok([(name.to_string_lossy().into_owned(), file)].into())
    }

    /// The documents, and the files that they refer to.
    pub fn neighbours(
        &self,
        documents: &BTreeMap<String, Value>,
        draft: Option<Draft>,
    ) -> Neighbours {
        let whole = Path::new(".").join(self.folder()).canonicalize();
        let mut neighbours = Neighbours::new(&whole.unwrap_or_default(), documents, draft);
        neighbours.follow(documents, |name| self.read_other(name));
        neighbours
    }

    /// A file by its path from the documents' folder.
    pub fn read_other(&self, name: &Path) -> Result<Value, Error> {
        match &self.snapshot {
            Some(snapshot) => snapshot.read_other(name),
            None => files::read_referred(&self.folder().join(name)),
        }
    }

    fn folder(&self) -> &Path {
        self.path
            .parent()
            .filter(|_| !self.is_folder)
            .unwrap_or(self.path)
    }
}
