//! Reads and writes the export's folder, and leaves other people's files alone.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::Problem;
use super::published::Published;
use super::service::{self, Service};
use super::{MARKER, contract};

pub(super) struct Folder<'a>(pub &'a Path);

impl Folder<'_> {
    /// The text of each file of ours: those under a `wanted` name, and contracts left over with
    /// their samples.
    pub fn read_ours<'a>(
        &self,
        wanted: impl Iterator<Item = &'a String>,
    ) -> Result<BTreeMap<String, String>, Problem> {
        let mut ours = BTreeMap::new();
        for name in self.names_in_subfolders()? {
            // A copy of a contract under another name is someone's own.
            if let Ok(Some(text)) = self.read(&name)
                && text.contains(MARKER)
                && serde_json::from_str(&text).map_or(true, |document| {
                    contract::path_of(&document).as_ref() == Some(&name)
                })
            {
                let samples = contract::samples_path(&name);
                let beside = self.read(&samples)?.filter(|text| text.contains(MARKER));
                ours.extend(beside.map(|text| (samples, text)));
                ours.insert(name, text);
            }
        }
        for name in wanted {
            match self.read(name)? {
                Some(text) if text.contains(MARKER) => ours.insert(name.clone(), text),
                Some(_) => return Err(Problem::InTheWay(self.0.join(name))),
                None => continue,
            };
        }
        Ok(ours)
    }

    /// Every contract here, whoever wrote it.
    pub fn published(&self) -> Result<Vec<Published>, Problem> {
        let mut all = Vec::new();
        for name in self.names_in_subfolders()? {
            if let Some(document) = self.parse::<Value>(&name)?
                && document.get("x-outbox").is_some()
            {
                let published = Published::new(&name, document);
                all.push(published.map_err(|cause| Problem::Damaged(name, cause))?);
            }
        }
        all.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(all)
    }

    /// The services that have exported here, but for the one with this file.
    pub fn other_services(&self, own: &str) -> Result<Vec<Service>, Problem> {
        let mut services = Vec::new();
        // A folder that cannot be listed cannot be read either, which is reported.
        for entry in fs::read_dir(self.0).into_iter().flatten().flatten() {
            if let Some(name) = entry.file_name().to_str()
                && name.ends_with(service::ENDING)
                && name != own
                && self.read(name)?.is_some_and(|text| text.contains(MARKER))
            {
                services.extend(self.parse(name)?);
            }
        }
        Ok(services)
    }

    pub fn parse<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Problem> {
        let parsed = self.read(name)?.map(|text| serde_json::from_str(&text));
        (parsed.transpose()).map_err(|cause| Problem::Damaged(name.to_owned(), cause))
    }

    pub fn apply(&self, changes: &BTreeMap<String, Option<String>>) -> Result<(), Problem> {
        // Removals go first: where case is ignored, an old name and a new one may be one file.
        for (name, _) in changes.iter().filter(|(_, text)| text.is_none()) {
            let path = self.0.join(name);
            fs::remove_file(&path).map_err(failed("remove", &path))?;
            if let Some(aggregate) = path.parent() {
                // This fails, as it should, unless the folder is now empty.
                let _ = fs::remove_dir(aggregate);
            }
        }
        for (name, text) in changes {
            let path = self.0.join(name);
            if let (Some(text), Some(parent)) = (text, path.parent()) {
                fs::create_dir_all(parent).map_err(failed("create", parent))?;
                fs::write(&path, text).map_err(failed("write", &path))?;
            }
        }
        Ok(())
    }

    fn read(&self, name: &str) -> Result<Option<String>, Problem> {
        let path = self.0.join(name);
        match fs::read(&path) {
            // Git may have checked the file out with Windows line ends.
            Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).replace("\r\n", "\n"))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(failed("read", &path)(error)),
        }
    }

    /// The files that look like `<aggregate>/<type>.v<N>.json`.
    fn names_in_subfolders(&self) -> Result<Vec<String>, Problem> {
        let mut names = Vec::new();
        if !self.0.exists() {
            return Ok(names);
        }
        for entry in walkdir::WalkDir::new(self.0).min_depth(2).max_depth(2) {
            let entry = entry.map_err(|error| failed("list", self.0)(error.into()))?;
            let folder = entry.path().parent().and_then(Path::file_name);
            if let (Some(folder), Some(file)) = (folder, entry.file_name().to_str())
                && entry.file_type().is_file()
            {
                let name = format!("{}/{file}", folder.display());
                names.extend(Some(name).filter(|name| contract::is_contract(name)));
            }
        }
        Ok(names)
    }
}

fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Problem {
    let path = path.to_owned();
    move |cause| Problem::Io(action, path, cause)
}
