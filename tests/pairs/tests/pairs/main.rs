//! Real values of each generated type are read by the other type of its pair. That, and no label,
//! says whether the change is harmless; the export must agree.

// Clippy sees only some of the pairs.
#[cfg_attr(clippy, allow(unused))]
mod parts;

use std::cell::RefCell;
use std::fs;

use outbox_contracts::export::Export;
use parts::{Event, Fields, VALUES};

include!(concat!(env!("OUT_DIR"), "/pairs.rs"));

struct Side {
    write: fn(usize) -> (String, Fields),
    read: fn(&str) -> Option<Fields>,
}

impl Side {
    fn of<E: Event>() -> Self {
        Self {
            write: |n| {
                (
                    serde_json::to_string(&E::make(n)).unwrap(),
                    E::make(n).fields(),
                )
            },
            read: |text| Some(serde_json::from_str::<E>(text).ok()?.fields()),
        }
    }

    /// Whether every field that both sides have arrives with its value, or as `excused`.
    fn is_read_by(&self, reader: &Self, excused: Option<&str>) -> bool {
        (0..VALUES).map(self.write).all(|(text, sent)| {
            (reader.read)(&text).is_some_and(|read| {
                let is_kept = |name, value| sent.get(name).is_none_or(|sent| sent == value);
                (read.iter()).all(|(name, value)| is_kept(name, value) || excused == Some(value))
            })
        })
    }
}

struct Pair {
    old: Side,
    new: Side,
    source: &'static str,
}

impl Pair {
    fn new<Old: Event, New: Event>(source: &'static str) -> Self {
        let (old, new) = (Side::of::<Old>(), Side::of::<New>());
        Self { old, new, source }
    }

    /// An old reader with `#[serde(other)]` has asked to see new variants as unknown.
    fn is_harmless(&self) -> bool {
        self.old.is_read_by(&self.new, None) && self.new.is_read_by(&self.old, Some("Unknown"))
    }
}

fn is_accepted(index: usize) -> bool {
    thread_local!(static TOPIC: RefCell<String> = const { RefCell::new(String::new()) });
    let folder = tempfile::tempdir().unwrap();
    let export = Export::new(folder.path())
        .only(|event| TOPIC.with_borrow(|topic| event.topic().as_str() == topic));
    let [old, new] = ["old", "new"].map(|side| format!("{side}.pair{index}.changed"));
    TOPIC.set(old.clone());
    if export.write().is_err() {
        return false;
    }

    // Both types are in this program, and only the topic tells them apart.
    for file in walkdir::WalkDir::new(folder.path()) {
        let path = file.unwrap().into_path();
        if path.is_file() {
            fs::write(
                &path,
                fs::read_to_string(&path).unwrap().replace(&old, &new),
            )
            .unwrap();
        }
    }
    TOPIC.set(new);
    export.write().is_ok()
}

#[test]
fn no_harmful_change_is_accepted_and_nine_in_ten_harmless_ones_are() {
    let pairs = pairs();
    let (mut harmless, mut missed, mut refused) = (0, Vec::new(), Vec::new());
    for (index, pair) in pairs.iter().enumerate() {
        harmless += usize::from(pair.is_harmless());
        match (pair.is_harmless(), is_accepted(index)) {
            (false, true) => missed.push(pair.source),
            (true, false) => refused.push(pair.source),
            _ => {}
        }
    }
    println!(
        "{harmless} of {} are harmless, and {} of those are refused",
        pairs.len(),
        refused.len()
    );
    assert!(missed.is_empty(), "accepted:\n{}", missed.join("\n\n"));
    assert!(
        refused.len() * 10 <= harmless,
        "refused:\n{}",
        refused.join("\n\n")
    );
    assert!((pairs.len()..=pairs.len() * 2).contains(&(harmless * 3)));
}

#[test]
fn two_hundred_events_share_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let export =
        Export::new(folder.path()).only(|event| event.topic().as_str().starts_with("old."));
    let written = export.clone().force(true).write().unwrap();
    let samples = written
        .iter()
        .filter(|name| name.ends_with(".samples.json"));
    assert_eq!(samples.count(), 200);
    export.check().unwrap();
}
