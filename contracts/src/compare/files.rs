//! Reads documents from the disk.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;
use walkdir::WalkDir;

use super::limits::FILE_SIZE;
use super::{Error, json};

pub(super) fn is_folder(path: &Path) -> Result<bool, Error> {
    Ok(path
        .metadata()
        .map_err(|error| unreadable(path, &error))?
        .is_dir())
}

/// A file of JSON or YAML.
pub(super) fn read_file(path: &Path) -> Result<Value, Error> {
    // A pipe has no size to ask for, so the reading itself stops at the limit.
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(FILE_SIZE + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(path, &error))?;
    json::parse(path, &bytes).map_err(|cause| Error::new(path.display(), cause))
}

/// A file that a `$ref` names. The user did not choose it, so it must be plainly a document.
pub(super) fn read_referred(path: &Path) -> Result<Value, Error> {
    if !json::is_readable(path) || path.exists() && !path.is_file() {
        return Err(Error::new(
            path.display(),
            "is not a `.json`, `.yaml` or `.yml` file; correct the `$ref`",
        ));
    }
    read_file(path)
}

/// Every document under a folder, by relative path.
pub(super) fn read_folder(folder: &Path) -> Result<BTreeMap<String, Value>, Error> {
    let mut documents = BTreeMap::new();
    let entries = WalkDir::new(folder)
        .min_depth(1)
        .follow_links(true)
        .sort_by_file_name();
    let visible = |entry: &walkdir::DirEntry| !is_hidden(&entry.file_name().to_string_lossy());
    for entry in entries.into_iter().filter_entry(visible) {
        let (path, entry) = match &entry {
            Ok(found) => (found.path(), Ok(found)),
            Err(error) => (error.path().unwrap_or(folder), Err(error)),
        };
        let parts = path.strip_prefix(folder).unwrap_or(path).iter();
        let name = parts
            .map(|part| part.to_string_lossy())
            .collect::<Vec<_>>()
            .join("/");
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_document(&name) => {
                documents.insert(name, read_file(path)?);
            }
            Ok(_) => {}
            // A dangling link that is no contract, such as an editor's lock, is none of our business.
            Err(_) if !is_document(&name) && path.is_symlink() && !path.exists() => {}
            Err(error) => {
                return Err(match error.io_error() {
                    Some(cause) => unreadable(path, cause),
                    None => Error::new(
                        path.display(),
                        "links to a folder that holds it; remove the link",
                    ),
                });
            }
        }
    }
    Ok(documents)
}

/// Whether a folder's comparison reads the file at this relative path.
pub(super) fn is_document(name: &str) -> bool {
    json::is_readable(Path::new(name)) && !name.split('/').any(is_hidden)
}

fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => {
            Error::new(path.display(), "no such file or folder; check the path")
        }
        _ => Error::new(path.display(), format!("cannot be read: {error}")),
    }
}
