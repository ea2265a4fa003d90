//! Serves `$ref` from the documents being compared and the files that they name, never from a server.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jsonschema::{ReferencingError, Retrieve, Uri};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use crate::compare::limits::REFERRED_FILES;
use crate::compare::text::quoted;
use crate::compare::{Draft, Error};

const ROOT: &str = "contracts:///";

/// The documents of one side.
pub(crate) struct Neighbours {
    /// The whole path of their folder, so that `../a.json` and `a.json` have different addresses.
    folder: PathBuf,
    /// By address and by `$id`. A file that cannot be read is an error only once it is needed,
    /// since a `$ref` in an example refers to nothing.
    documents: HashMap<String, Result<Value, Error>>,
    draft: Option<Draft>,
}

impl Neighbours {
    pub fn new(folder: &Path, documents: &BTreeMap<String, Value>, draft: Option<Draft>) -> Self {
        let mut neighbours = Self {
            folder: folder.to_owned(),
            documents: HashMap::new(),
            draft,
        };
        for (name, document) in documents {
            let address = neighbours.address(name);
            let id = document.get("$id").and_then(Value::as_str);
            for uri in [address.as_str()].into_iter().chain(id) {
                let uri = decoded(uri.trim_end_matches('#'));
                neighbours.documents.insert(uri, Ok(document.clone()));
            }
        }
        neighbours
    }

    /// Adds the files that `documents` name by a relative path, and those that these name.
    pub fn follow(
        &mut self,
        documents: &BTreeMap<String, Value>,
        read: impl Fn(&Path) -> Result<Value, Error>,
    ) {
        let most = self.documents.len() + REFERRED_FILES;
        let mut links: Vec<_> = (documents.iter())
            .flat_map(|(name, document)| Link::all(Path::new(name), &self.address(name), document))
            .collect();
        while let Some(Link { text, path, uri }) = links.pop() {
            if self.documents.contains_key(&decoded(&uri)) {
                continue;
            }
            let document = if self.documents.len() < most {
                read(&path)
            } else {
                let cause = format!("more than {REFERRED_FILES} files are referred to; join some");
                Err(Error::new(path.display(), cause))
            };
            if let Ok(document) = &document {
                links.extend(Link::all(&path, &uri, document));
            }
            let named = |error| Error::new(format!("refers to {}", quoted(&text)), error);
            self.documents
                .insert(decoded(&uri), document.map_err(named));
        }
    }

    /// The URI against which a document's relative references are resolved.
    pub(super) fn address(&self, name: &str) -> String {
        let path = self.folder.join(name);
        let parts = (path.iter().filter(|part| *part != "/"))
            .map(|part| utf8_percent_encode(&part.to_string_lossy(), NON_ALPHANUMERIC).to_string());
        format!("{ROOT}{}", parts.collect::<Vec<_>>().join("/"))
    }

    pub(super) fn with_draft<'a>(&self, document: &'a Value) -> Cow<'a, Value> {
        (self.draft).map_or(Cow::Borrowed(document), |draft| draft.assumed_for(document))
    }
}

/// A `$ref` to another file.
struct Link {
    text: String,
    /// From the folder of the documents.
    path: PathBuf,
    /// What the validator will ask for.
    uri: String,
}

impl Link {
    fn all(path: &Path, address: &str, document: &Value) -> Vec<Self> {
        // An id changes the URI that a reference stands for, though the file lies where it did.
        let ids = ["$id", "id"].map(|key| resolve(address, document.get(key)?.as_str()?));
        let bases = || ids.iter().flatten().map(String::as_str).chain([address]);
        let mut links = Vec::new();
        let mut stack = vec![document];
        while let Some(value) = stack.pop() {
            stack.extend(value.as_array().into_iter().flatten());
            stack.extend(value.as_object().into_iter().flat_map(|map| map.values()));
            let reference = value["$ref"].as_str().unwrap_or_default();
            let file = reference.split('#').next().unwrap_or_default();
            let text = decoded(file);
            if text.is_empty() || text.starts_with(['/', '\\']) || text.contains(':') {
                continue;
            }
            links.extend(bases().filter_map(|base| {
                Some(Self {
                    uri: resolve(base, file)?,
                    path: path.parent()?.join(&text),
                    text: text.clone(),
                })
            }));
        }
        links
    }
}

fn resolve(base: &str, reference: &str) -> Option<String> {
    let base = jsonschema::uri::from_str(base.trim_end_matches('#')).ok()?;
    let uri = jsonschema::uri::resolve_against(&base.borrow(), reference).ok()?;
    Some(uri.as_str().to_owned())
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
        match self.neighbours.documents.get(&decoded(uri.as_str())) {
            Some(Ok(document)) => Ok(self.neighbours.with_draft(document).into_owned()),
            Some(Err(error)) => Err(error.clone().into()),
            None => Err("not among the documents".into()),
        }
    }
}

pub(super) fn describe(error: &ReferencingError) -> String {
    match error {
        ReferencingError::Unretrievable { source, .. } if source.is::<Error>() => {
            source.to_string()
        }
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
