use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

/// Declares events, each with the four derives.
macro_rules! events {
    ($($event:item)*) => {$(
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema, outbox_contracts::OutboxEvent)]
        $event
    )*};
}

/// An export to this folder of the events whose topic starts so.
macro_rules! export {
    ($folder:expr, $prefix:literal) => {
        outbox_contracts::export::Export::new($folder.path())
            .only(|event| event.topic().as_str().starts_with($prefix))
    };
}

pub(crate) use {events, export};

pub fn folder() -> tempfile::TempDir {
    tempfile::tempdir().unwrap()
}

/// The committed export of the events in `samples`.
pub fn snapshot() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("snapshot")
}

pub fn json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Every file below the folder, by its relative path.
pub fn contents(folder: impl AsRef<Path>) -> BTreeMap<String, String> {
    let entries = walkdir::WalkDir::new(&folder)
        .into_iter()
        .map(Result::unwrap);
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| {
            let name = entry.path().strip_prefix(&folder).unwrap();
            (
                name.display().to_string(),
                fs::read_to_string(entry.path()).unwrap(),
            )
        })
        .collect()
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
