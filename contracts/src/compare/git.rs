//! Reads documents as they were at a git ref, without touching the working tree.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{Error, files, json};

/// A file or folder of a checkout, at one ref.
pub(super) struct Snapshot<'a> {
    /// Where git runs: the folder itself, or the one that holds the file.
    folder: &'a Path,
    /// `ref:path`, as messages call it.
    label: String,
    /// `ref:folder`.
    folder_label: String,
    tree: String,
    /// What `git ls-tree` says of each file: its mode, type, id and size, a tab, and its name.
    entries: Vec<String>,
}

impl<'a> Snapshot<'a> {
    pub fn new(git_ref: &str, path: &'a Path, is_folder: bool) -> Result<Self, Error> {
        let (folder, within) = match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) if !is_folder => (parent, name),
            _ => (path, OsStr::new(".")),
        };
        let mut snapshot = Self {
            folder,
            label: format!("{git_ref}:{}", path.display()),
            folder_label: format!("{git_ref}:{}", Path::new(".").join(folder).display()),
            tree: String::new(),
            entries: Vec::new(),
        };
        snapshot.git(["rev-parse", "--git-dir"])?;
        let tree = format!("{git_ref}^{{tree}}");
        let tree = snapshot
            .git(["rev-parse", "--verify", "--end-of-options", &tree])
            .map_err(|_| {
                Error::new(
                    git_ref,
                    "no such git ref; check the name, or fetch it if the clone is shallow",
                )
            })?;
        snapshot.tree = String::from_utf8_lossy(&tree).trim().to_owned();
        snapshot.entries = snapshot.list(within)?;
        if snapshot.entries.is_empty() {
            // Calling everything new would let a moved folder pass unchecked.
            return Err(Error::new(
                snapshot.label,
                "does not exist at that ref; name a ref that has it",
            ));
        }
        Ok(snapshot)
    }

    pub fn read_file(&self) -> Result<Value, Error> {
        match &self.entries[..] {
            [entry] => self.read(entry, &self.label),
            _ => Err(Error::new(
                &self.label,
                "is a folder at that ref; compare two files or two folders",
            )),
        }
    }

    /// A file that a `$ref` names, by its path from the folder.
    pub fn read_other(&self, name: &Path) -> Result<Value, Error> {
        let label = Path::new(&self.folder_label).join(name);
        let label = label.display().to_string();
        match &self.list(name.as_os_str())?[..] {
            [entry] if json::is_readable(name) => self.read(entry, &label),
            _ => Err(Error::new(
                label,
                "is no `.json`, `.yaml` or `.yml` file at that ref; name a ref that has it",
            )),
        }
    }

    pub fn read_folder(&self) -> Result<BTreeMap<String, Value>, Error> {
        let entries = self
            .entries
            .iter()
            .filter_map(|entry| entry.split_once('\t'));
        let read = |(entry, name): (&str, &str)| {
            let label = Path::new(&self.label).join(name);
            Ok((
                name.to_owned(),
                self.read(entry, &label.display().to_string())?,
            ))
        };
        entries
            .filter(|(_, name)| files::is_document(name))
            .map(read)
            .collect()
    }

    fn list(&self, within: &OsStr) -> Result<Vec<String>, Error> {
        let list = ["ls-tree", "-r", "-z", "--long", &self.tree, "--"].map(OsStr::new);
        let listing = self.git(list.into_iter().chain([within]))?;
        Ok(String::from_utf8_lossy(&listing)
            .split_terminator('\0')
            .map(str::to_owned)
            .collect())
    }

    fn read(&self, entry: &str, label: &str) -> Result<Value, Error> {
        let fields: Vec<_> = entry.split_whitespace().collect();
        let ["100644" | "100755", _, id, size, ..] = fields[..] else {
            return Err(Error::new(
                label,
                "is a link, which is not followed in git; check that ref out and compare two paths",
            ));
        };
        json::check_size(size.parse().unwrap_or(0)).map_err(|cause| Error::new(label, cause))?;
        json::parse(Path::new(label), &self.git(["cat-file", "blob", id])?)
            .map_err(|cause| Error::new(label, cause))
    }

    fn git(
        &self,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Vec<u8>, Error> {
        let output = Command::new("git")
            .args(["--literal-pathspecs", "-C"])
            .arg(self.folder)
            .args(arguments)
            // A hook sets these, and git would then take the folder for the top of the checkout.
            .env_remove("GIT_DIR")
            .env_remove("GIT_WORK_TREE")
            .stdin(Stdio::null())
            .output()
            .map_err(|error| {
                Error::new(&self.label, format!("cannot run git: {error}; install it"))
            })?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let complaint = String::from_utf8_lossy(&output.stderr);
        let complaint = complaint
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("fatal: ");
        Err(Error::new(&self.label, format!("git failed: {complaint}")))
    }
}
