use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use outbox_contracts::export::Export;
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

/// Declares states of the event `Placed`, each with a topic `<state>.order.placed`.
macro_rules! states {
    ($($topic:tt $event:item)*) => {$(
        const _: () = {
            crate::support::events! {
                #[topic = $topic]
                #[outbox(event_type = "Placed")]
                $event
            }
        };
    )*};
}

pub(crate) use {events, export, states};

/// The folder of a service whose event goes through `states!`.
pub struct History {
    pub folder: tempfile::TempDir,
    state: &'static str,
}

thread_local!(static STATE: Cell<&'static str> = const { Cell::new("") });

impl History {
    pub fn new() -> Self {
        let (folder, state) = (folder(), "");
        Self { folder, state }
    }

    #[track_caller]
    pub fn of(states: &[&'static str]) -> Self {
        let mut history = Self::new();
        for state in states {
            history.at(state).write().unwrap();
            history.at(state).check().unwrap();
        }
        history
    }

    /// The export of a state, as if the topic had been the same all along.
    pub fn at(&mut self, state: &'static str) -> Export {
        let [old, new] = [self.state, state].map(|state| format!("{state}.order.placed"));
        for (name, text) in contents(&self.folder) {
            fs::write(self.folder.path().join(name), text.replace(&old, &new)).unwrap();
        }
        self.state = state;
        STATE.set(state);
        Export::new(self.folder.path()).only(|event| {
            event.topic().as_str().split('.').next() == Some(STATE.get())
                && event.aggregate_type() == "order"
        })
    }

    /// Why the state is refused, by the check as by the export.
    #[track_caller]
    pub fn refusal(&mut self, state: &'static str) -> String {
        let export = self.at(state);
        let before = contents(&self.folder);
        let refusal = export.write().unwrap_err().to_string();
        assert_eq!(export.check().unwrap_err().to_string(), refusal);
        assert_eq!(contents(&self.folder), before);
        refusal
    }
}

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
