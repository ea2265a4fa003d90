//! Some files, and what each `$ref` in them stands for.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::limits::REFERRED_FILES;
use super::{Error, files};

type Result<T, E = Error> = std::result::Result<T, E>;
pub(super) type Read<'a> = &'a dyn Fn(&Path) -> Result<Value>;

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
    files: Vec<(PathBuf, Result<Value>)>,
    numbers: HashMap<PathBuf, usize>,
}

impl Documents {
    /// A file or a folder on the disk.
    pub fn read(source: &Path) -> Result<Self> {
        let named = match source.is_dir() {
            true => Vec::from_iter(
                files::read_folder(source)?
                    .into_iter()
                    .map(|(name, document)| (source.join(name), document)),
            ),
            false => vec![(source.to_owned(), files::read_file(source)?)],
        };
        Ok(Self::of(named, &files::read_referred))
    }

    /// These documents, and those that they refer to.
    pub(super) fn of(named: Vec<(PathBuf, Value)>, read: Read<'_>) -> Self {
        let mut documents = Self::default();
        for (path, document) in named {
            documents.add(path, |_| Ok(document));
        }
        documents.named = (0..documents.files.len())
            .map(|n| format!("{n}#"))
            .collect();
        let mut next = 0;
        while let Some((_, found)) = documents.files.get_mut(next) {
            if let Ok(mut document) = found.as_mut().map(Value::take) {
                documents.rewrite(next, &mut document, read);
                documents.files[next].1 = Ok(document);
            }
            next += 1;
        }
        documents
    }

    pub(super) fn has(&self, path: &Path) -> bool {
        self.numbers.contains_key(path)
    }

    /// What stands at an address.
    pub fn get(&self, address: &str) -> Result<&Value> {
        let (path, found, pointer) = self.locate(address)?;
        let document = found.as_ref().map_err(Error::clone)?;
        document.pointer(pointer).ok_or_else(|| {
            let path = path.display();
            Error::of(format!(
                "refers to `{path}#{pointer}`, which does not exist; correct the `$ref`"
            ))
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
        Err(Error::of(
            "has a `$ref` that leads back to itself; break the chain",
        ))
    }

    /// The values with all that they refer to, if that can be read.
    pub(super) fn verbatim<'a>(&'a self, values: impl Iterator<Item = &'a Value>) -> Option<Value> {
        let (mut all, mut seen) = (Vec::from_iter(values), std::collections::HashSet::new());
        let mut stack = all.clone();
        while let Some(value) = stack.pop() {
            stack.extend(
                value
                    .as_array()
                    .into_iter()
                    .flatten()
                    .chain(value.as_object().into_iter().flat_map(Map::values)),
            );
            if let Some(address) = value["$ref"]
                .as_str()
                .filter(|address| seen.insert(*address))
            {
                all.push(self.get(address).ok()?);
                stack.extend(all.last());
            }
        }
        Some(json!(all))
    }

    /// One schema that says all that these do, and refers to nothing outside itself.
    pub(super) fn bundle(&self, schemas: &[&Value]) -> Result<Value> {
        let (mut addresses, mut definitions) = (HashMap::new(), Map::new());
        let (mut root, mut wanted) = (
            json!({"allOf": if schemas.is_empty() { json!([{}]) } else { json!(schemas) }}),
            Vec::new(),
        );
        localize(&mut root, &mut addresses, &mut wanted);
        while let Some((name, address)) = wanted.pop() {
            let mut definition = self.get(&address)?.clone();
            localize(&mut definition, &mut addresses, &mut wanted);
            definitions.insert(name, definition);
        }
        root["definitions"] = definitions.into();
        Ok(root)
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
    ) -> Result<(&'s Path, &'s Result<Value>, &'a str)> {
        let (number, pointer) = address.split_once('#').unwrap_or_default();
        let file = number.parse().ok().and_then(|n: usize| self.files.get(n));
        let (path, found) =
            file.ok_or_else(|| Error::of("has a `$ref` that cannot be followed"))?;
        Ok((path, found, pointer))
    }

    fn add(&mut self, path: PathBuf, read: impl FnOnce(&Path) -> Result<Value>) -> usize {
        let mut whole = PathBuf::new();
        for part in path.components().filter(|part| *part != Component::CurDir) {
            match part == Component::ParentDir && whole.file_name().is_some() {
                true => _ = whole.pop(),
                false => whole.push(part),
            }
        }
        *self.numbers.entry(whole).or_insert_with(|| {
            let found = read(&path);
            self.files.push((path, found));
            self.files.len() - 1
        })
    }

    fn rewrite(&mut self, file: usize, value: &mut Value, read: Read<'_>) {
        if let Some(Value::String(reference)) = value.get_mut("$ref") {
            let (target, pointer) = reference.split_once('#').unwrap_or((reference, ""));
            let [target, pointer] =
                [target, pointer].map(|part| percent_decode_str(part).decode_utf8_lossy());
            *reference = format!("{}#{pointer}", self.number(file, &target, read));
        }
        match value {
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| self.rewrite(file, item, read)),
            Value::Object(members) => members
                .values_mut()
                .for_each(|v| self.rewrite(file, v, read)),
            _ => {}
        }
    }

    fn number(&mut self, from: usize, target: &str, read: Read<'_>) -> usize {
        if target.is_empty() {
            return from;
        }
        if target.contains(':') || target.starts_with(['/', '\\']) {
            let cause = format!(
                "refers to `{target}`, and references are never fetched; save that file nearby, and name it by a relative path"
            );
            self.files.push((target.into(), Err(Error::of(cause))));
            return self.files.len() - 1;
        }
        let has_room = self.numbers.len() < self.named.len() + REFERRED_FILES;
        self.add(self.files[from].0.with_file_name(target), |path| {
            if !has_room {
                return Err(Error::of(format!(
                    "refers to more than {REFERRED_FILES} files; join some"
                )));
            }
            read(path)
        })
    }
}

/// Has each `$ref` name a definition, adds those that are new to `wanted`, and writes OpenAPI's `nullable` as JSON Schema.
fn localize(
    schema: &mut Value,
    names: &mut HashMap<String, String>,
    wanted: &mut Vec<(String, String)>,
) {
    let Value::Object(members) = schema else {
        return schema
            .as_array_mut()
            .into_iter()
            .flatten()
            .for_each(|item| localize(item, names, wanted));
    };
    if let Some(Value::String(address)) = members.get_mut("$ref") {
        let next = format!("d{}", names.len());
        let name = names.entry(address.clone()).or_insert_with(|| {
            wanted.push((next.clone(), address.clone()));
            next
        });
        *address = format!("#/definitions/{name}");
    }
    members.retain(|key, value| !(value.is_string() && ["$id", "$schema"].contains(&&**key)));
    for (key, value) in members.iter_mut() {
        match &**key {
            "properties" | "patternProperties" => value
                .as_object_mut()
                .into_iter()
                .flat_map(Map::values_mut)
                .for_each(|field| localize(field, names, wanted)),
            "const" | "enum" => {}
            "default" | "example" | "examples" | "definitions" | "$defs" => *value = Value::Null,
            _ => localize(value, names, wanted),
        }
    }
    members.retain(|key, value| !value.is_null() || key == "const");
    if members.remove("nullable") == Some(true.into()) {
        *schema = json!({"anyOf": [schema.take(), {"type": "null"}]});
    }
}
