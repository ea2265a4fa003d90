//! Checks a consumer's copies of events against the producers' contracts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::reader::{OUTBOX_COPIES, Reader};
use crate::EventInfo;
use crate::compare::{printable, quoted, shortened};
use crate::export::contract::samples_path;
use crate::export::error::{Error, Problem};
use crate::export::folder::Folder;
use crate::export::published::Published;
use crate::export::samples::make::{self, Fill};
use crate::export::samples::stored::{Sample, Stored};

/// The check of every event marked `no_contract` that is linked into this program.
///
/// ```no_run
/// use outbox_contracts::export::ConsumerCheck;
///
/// ConsumerCheck::new(["../order/specs/contracts/events"]).check()?;
/// # Ok::<(), outbox_contracts::export::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ConsumerCheck {
    folders: Vec<PathBuf>,
    filter: fn(&EventInfo) -> bool,
}

impl ConsumerCheck {
    /// A check against the contracts that producers have exported to these folders.
    pub fn new(folders: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            folders: folders.into_iter().map(Into::into).collect(),
            filter: |_| true,
        }
    }

    /// Leaves out the copies that `filter` refuses, such as those of a producer with no contracts.
    pub fn only(self, filter: fn(&EventInfo) -> bool) -> Self {
        Self { filter, ..self }
    }

    /// Runs the check. It never writes.
    ///
    /// # Errors
    ///
    /// When a copy's topic, type or version has no contract, when it cannot read a payload that the
    /// producer may write, or when it reads a field that the producer never writes. Also when there
    /// are no copies, or a folder holds no contracts.
    pub fn check(&self) -> Result<(), Error> {
        let mut contracts = Vec::new();
        for folder in &self.folders {
            let found = Folder(folder).published()?;
            if found.is_empty() {
                return Err(Problem::NoContracts(folder.clone()).into());
            }
            contracts.extend(found.into_iter().map(|it| (folder.as_path(), it)));
        }
        let copies: Vec<_> = (OUTBOX_COPIES.iter().filter(|it| (self.filter)(&it.info))).collect();
        if copies.is_empty() {
            return Err(Problem::NoCopies.into());
        }
        let mut mismatches = BTreeSet::new();
        for copy in copies {
            let causes = match contract_of(&copy.info, &contracts) {
                Ok((folder, contract)) => payload_mismatches(copy, folder, contract)?,
                Err(cause) => vec![cause],
            };
            let named = |cause: &String| printable(&format!("`{}` {cause}", copy.rust_type));
            mismatches.extend(causes.iter().map(named));
        }
        if mismatches.is_empty() {
            return Ok(());
        }
        Err(Problem::Mismatches(mismatches.into_iter().collect()).into())
    }
}

fn contract_of<'a>(
    info: &EventInfo,
    all: &'a [(&'a Path, Published)],
) -> Result<&'a (&'a Path, Published), String> {
    let topic = info.topic.as_str();
    let on_topic: Vec<_> = all.iter().filter(|it| it.1.topic == topic).collect();
    let of_type: Vec<_> = (on_topic.iter().copied())
        .filter(|it| info.matches(&it.1.event_type, info.version))
        .collect();
    if on_topic.is_empty() {
        let hint = nearest(topic, all.iter().map(|it| &it.1.topic));
        return Err(format!(
            "has the topic `{topic}`, which no contract has{hint}"
        ));
    } else if of_type.is_empty() {
        let hint = nearest(info.event_type, on_topic.iter().map(|it| &it.1.event_type));
        let name = quoted(info.event_type);
        return Err(format!(
            "has the event type {name}, which is not sent on `{topic}`{hint}"
        ));
    }
    let found = of_type.iter().find(|it| it.1.version == info.version);
    found.copied().ok_or_else(|| {
        let versions: BTreeSet<_> = of_type.iter().map(|it| it.1.version).collect();
        let versions: Vec<_> = versions.iter().map(u32::to_string).collect();
        let (version, versions) = (info.version, versions.join(" or "));
        format!("has version {version}, which is not sent on `{topic}`; use version {versions}")
    })
}

fn payload_mismatches(
    copy: &Reader,
    folder: &Path,
    contract: &Published,
) -> Result<Vec<String>, Problem> {
    let made_up = |fill| make::without_a_type(&contract.writes, fill);
    let stored: Stored = (Folder(folder).parse(&samples_path(&contract.path))?).unwrap_or_default();
    let mut sent: Vec<Value> = stored.samples.iter().map(|it| it.payload.clone()).collect();
    if sent.is_empty() {
        sent = [Fill::Typical, Fill::Low, Fill::High].map(made_up).concat();
    }
    let mut current = made_up(Fill::Typical);
    current.extend(stored.samples.iter().map(Sample::current));

    let mut causes = Vec::new();
    let mut places = BTreeSet::new();
    let refusals = sent
        .iter()
        .filter_map(|payload| Some((payload, copy.refusal(payload)?)));
    let refusals: Vec<_> = refusals
        .filter(|it| places.insert(it.1.pointer.clone()))
        .collect();
    let unwritten = copy.unwritten(&current);
    for (name, written) in &unwritten {
        let (name, hint) = (quoted(name), nearest(name, written));
        causes.push(format!(
            "reads {name}, which the producer never writes{hint}"
        ));
    }
    for (payload, why) in refusals {
        if !(unwritten.keys()).any(|name| why.cause == format!("missing field `{name}`")) {
            causes.push(format!(
                "cannot read {} at {:?}: {}; follow {}",
                shortened(payload),
                why.pointer,
                why.cause,
                folder.join(&contract.path).display()
            ));
        }
    }
    Ok(causes)
}

fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a String>) -> String {
    let likeness =
        |other: &&String| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    let nearest = (known.into_iter()).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    nearest.map_or_else(String::new, |it| format!("; the nearest is {}", quoted(it)))
}
