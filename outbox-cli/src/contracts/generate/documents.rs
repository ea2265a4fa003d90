//! The files that types are generated from, and what each `$ref` in them stands for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use outbox_contracts::compare;
use percent_encoding::percent_decode_str;
use serde_json::Value;

/// Files that are read only because a `$ref` names them.
const REFERRED_FILES: usize = 1000;

/// A `$ref` that leads to a `$ref`, this many times.
const LONGEST_CHAIN: usize = 100;

/// Every `$ref` here has been rewritten as an address: its file's number, `#`, and a JSON Pointer.
/// So a part of a document means the same wherever it is used.
#[derive(Default)]
pub struct Documents {
    /// The addresses of the file that the user named, or of those in the folder.
    pub named: Vec<String>,
    /// What messages call each file, and what it holds. A file that cannot be read is an error
    /// only once it is needed.
    files: Vec<(PathBuf, Result<Value, String>)>,
    numbers: HashMap<PathBuf, usize>,
}

impl Documents {
    pub fn read(source: &Path) -> Result<Self> {
        let mut documents = Self::default();
        if source.is_dir() {
            for (name, document) in compare::read_folder(source)? {
                documents.add(source.join(name), |_| Ok(document));
            }
        } else {
            let document = compare::read_file(source)?;
            documents.add(source.to_owned(), |_| Ok(document));
        }
        documents.named = (0..documents.files.len())
            .map(|n| format!("{n}#"))
            .collect();
        let mut next = 0;
        while let Some((_, found)) = documents.files.get_mut(next) {
            if let Ok(mut document) = found.as_mut().map(Value::take) {
                documents.rewrite(next, &mut document);
                documents.files[next].1 = Ok(document);
            }
            next += 1;
        }
        Ok(documents)
    }

    pub fn get(&self, address: &str) -> Result<&Value> {
        let (path, found, pointer) = self.locate(address)?;
        let document = found.as_ref().map_err(|cause| anyhow!("{cause}"))?;
        document.pointer(pointer).with_context(|| {
            let path = path.display();
            format!("refers to `{path}#{pointer}`, which does not exist; correct the `$ref`")
        })
    }

    /// The value itself or, if it is a reference, what that leads to.
    pub fn resolve<'a>(&'a self, mut value: &'a Value) -> Result<&'a Value> {
        for _ in 0..LONGEST_CHAIN {
            match value["$ref"].as_str() {
                Some(address) => value = self.get(address)?,
                None => return Ok(value),
            }
        }
        bail!("has a `$ref` that leads back to itself; break the chain")
    }

    /// The last part of an address: a definition's name, or else its file's.
    pub fn name(&self, address: &str) -> Option<String> {
        let (path, _, pointer) = self.locate(address).ok()?;
        Some(match pointer.rsplit_once('/') {
            Some((_, name)) => name.replace("~1", "/").replace("~0", "~"),
            None => path.file_name()?.to_str()?.split('.').next()?.to_owned(),
        })
    }

    fn locate<'s, 'a>(
        &'s self,
        address: &'a str,
    ) -> Result<(&'s Path, &'s Result<Value, String>, &'a str)> {
        let (number, pointer) = address.split_once('#').unwrap_or_default();
        let file = number.parse().ok().and_then(|n: usize| self.files.get(n));
        let (path, found) = file.context("has a `$ref` that cannot be followed")?;
        Ok((path, found, pointer))
    }

    fn add(&mut self, path: PathBuf, read: impl FnOnce(&Path) -> Result<Value, String>) -> usize {
        let whole = path.canonicalize().unwrap_or_else(|_| path.clone());
        *self.numbers.entry(whole).or_insert_with(|| {
            let found = read(&path);
            self.files.push((path, found));
            self.files.len() - 1
        })
    }

    fn rewrite(&mut self, file: usize, value: &mut Value) {
        if let Some(Value::String(reference)) = value.get_mut("$ref") {
            let (target, pointer) = reference.split_once('#').unwrap_or((reference, ""));
            let [target, pointer] =
                [target, pointer].map(|part| percent_decode_str(part).decode_utf8_lossy());
            *reference = format!("{}#{pointer}", self.number(file, &target));
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.rewrite(file, item)),
            Value::Object(members) => members.values_mut().for_each(|v| self.rewrite(file, v)),
            _ => {}
        }
    }

    fn number(&mut self, from: usize, target: &str) -> usize {
        if target.is_empty() {
            return from;
        }
        if target.contains(':') || target.starts_with(['/', '\\']) {
            let cause = format!(
                "refers to `{target}`, and references are never fetched; save that file nearby, and name it by a relative path"
            );
            self.files.push((target.into(), Err(cause)));
            return self.files.len() - 1;
        }
        let has_room = self.numbers.len() < self.named.len() + REFERRED_FILES;
        self.add(self.files[from].0.with_file_name(target), |path| {
            if !has_room {
                return Err(format!(
                    "refers to more than {REFERRED_FILES} files; join some"
                ));
            }
            compare::read_referred(path).map_err(|error| error.to_string())
        })
    }
}
