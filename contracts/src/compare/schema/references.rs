//! Serves `$ref` from the documents being compared, and from nowhere else.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jsonschema::{ReferencingError, Retrieve, Uri};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

const ROOT: &str = "contracts:///";

/// The documents of one side, by their path and by their `$id`.
#[derive(Default)]
pub(crate) struct Neighbours(HashMap<String, Value>);

impl Neighbours {
    pub fn new(documents: &BTreeMap<String, Value>) -> Self {
        let mut addressed = HashMap::new();
        for (name, document) in documents {
            addressed.insert(format!("{ROOT}{name}"), document.clone());
            if let Some(id) = document.get("$id").and_then(Value::as_str) {
                addressed.insert(decoded(id.trim_end_matches('#')), document.clone());
            }
        }
        Self(addressed)
    }
}

/// The URI against which a document's relative references are resolved.
pub(super) fn address(name: &str) -> String {
    let parts = name
        .split('/')
        .map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC).to_string());
    format!("{ROOT}{}", parts.collect::<Vec<_>>().join("/"))
}

fn decoded(uri: &str) -> String {
    percent_decode_str(uri).decode_utf8_lossy().into_owned()
}

#[derive(Clone)]
pub(super) struct Lookup {
    neighbours: Arc<Neighbours>,
    used: Arc<AtomicBool>,
}

impl Lookup {
    pub fn new(neighbours: &Arc<Neighbours>) -> Self {
        Self {
            neighbours: Arc::clone(neighbours),
            used: Arc::default(),
        }
    }

    pub fn was_used(&self) -> bool {
        self.used.load(Ordering::Relaxed)
    }
}

impl Retrieve for Lookup {
    fn retrieve(
        &self,
        uri: &Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        self.used.store(true, Ordering::Relaxed);
        let document = self.neighbours.0.get(&decoded(uri.as_str()));
        document
            .cloned()
            .ok_or_else(|| "not among the documents".into())
    }
}

pub(super) fn describe(error: &ReferencingError) -> String {
    match error {
        ReferencingError::Unretrievable { uri, .. } => format!(
            "refers to `{}`, and references are never fetched; copy that schema into `$defs`, \
             or compare folders that hold it",
            decoded(uri).trim_start_matches(ROOT)
        ),
        ReferencingError::PointerToNowhere { pointer } => {
            format!("refers to `#{pointer}`, which does not exist; correct the `$ref`")
        }
        other => format!("has a reference that cannot be followed: {other}"),
    }
}
