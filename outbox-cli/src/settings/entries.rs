//! Names a file's entries, and picks among them.

use std::collections::BTreeSet;

use anyhow::ensure;

use super::file::Entry;
use crate::connect::Place;

impl Entry {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.settings.get(key)?.first().map(String::as_str)
    }

    /// As the command would call it without a `name`.
    fn plain_name(&self) -> String {
        let own = ["consumer", "service", "table"]
            .into_iter()
            .find_map(|key| self.get(key));
        crate::target::qualified(self.get("schema"), own.unwrap_or_default())
    }

    pub fn name(&self) -> String {
        self.get("name")
            .map_or_else(|| self.plain_name(), String::from)
    }

    /// The flags that say which table of its database it is.
    fn flags(&self) -> String {
        let keys = ["consumer", "service", "table", "schema"].into_iter();
        Vec::from_iter(keys.filter_map(|key| Some(format!("--{key} {}", self.get(key)?)))).join(" ")
    }
}

/// Entries that would have one name get another from their table or their database, as in `order@EU_URL`.
pub fn name_apart(entries: &mut [Entry], kind: &str) -> anyhow::Result<()> {
    let identities = BTreeSet::from_iter(entries.iter().map(|entry| (entry.flags(), &entry.place)));
    ensure!(
        identities.len() == entries.len(),
        "it names a {kind} twice; keep one entry"
    );
    let all = Vec::from_iter(
        entries
            .iter()
            .map(|entry| (entry.name(), entry.place.clone())),
    );
    for entry in entries
        .iter_mut()
        .filter(|entry| entry.get("name").is_none())
    {
        let name = entry.name();
        let namesakes = Vec::from_iter(all.iter().filter(|(other, _)| *other == name));
        let apart = match namesakes
            .iter()
            .filter(|(_, place)| *place == entry.place)
            .count()
        {
            1 => entry.place.as_ref().and_then(Place::short_name),
            _ => entry.get("table").map(String::from),
        };
        if let Some(apart) = apart.filter(|_| namesakes.len() > 1) {
            entry
                .settings
                .insert("name".to_owned(), vec![format!("{name}@{apart}")]);
        }
    }
    let mut names = BTreeSet::new();
    for name in entries.iter().map(Entry::name) {
        ensure!(
            names.insert(name.clone()),
            "it has two {kind}s that are called `{name}`; give each a `name` of its own"
        );
    }
    Ok(())
}

/// Keeps the tables that the command line or the environment names, and says whether those name any.
pub fn pick_tables(
    tables: &mut Vec<Entry>,
    chosen: impl Fn(&str) -> Option<String>,
    may_be_several: bool,
) -> anyhow::Result<bool> {
    let is_named = ["name", "service", "table"]
        .into_iter()
        .any(|flag| chosen(flag).is_some());
    // The flags override a lone entry, unless that would take another's table for one in this database.
    if let [Entry { place: None, .. }] = &tables[..] {
        return Ok(is_named);
    }
    let flags = Vec::from_iter(tables.iter().map(Entry::flags));
    let choices = Vec::from_iter(tables.iter().zip(&flags).map(|(table, own)| {
        match flags.iter().filter(|other| *other == own).count() {
            1 => own.clone(),
            _ => format!("--name {}", table.name()),
        }
    }));
    // A schema that no entry has is one for them all.
    let has_schemas = tables.iter().any(|table| table.get("schema").is_some());
    tables.retain(|table| {
        let keys = ["service", "table"]
            .into_iter()
            .chain(has_schemas.then_some("schema"));
        keys.into_iter()
            .all(|key| chosen(key).is_none_or(|value| table.get(key) == Some(&value)))
            && chosen("name").is_none_or(|name| name == table.name())
    });
    ensure!(
        !tables.is_empty(),
        "it has no such table; pick one with {}",
        choices.join(", or ")
    );
    ensure!(
        tables.len() == 1 || may_be_several,
        "it has several tables; pick one with {}",
        choices.join(", or ")
    );
    Ok(is_named)
}

/// Keeps the consumer that `outbox inbox` is about, if the file lists it.
pub fn pick_consumer(consumers: &mut Vec<Entry>, chosen: Option<&str>) -> anyhow::Result<()> {
    let is_a_name = consumers.iter().any(|entry| Some(&*entry.name()) == chosen);
    consumers.retain(|entry| match chosen {
        Some(name) if is_a_name => entry.name() == name,
        _ => chosen.is_none() || entry.get("consumer") == chosen,
    });
    let names = Vec::from_iter(
        consumers
            .iter()
            .map(|entry| format!("--consumer {}", entry.name())),
    );
    ensure!(
        names.len() < 2,
        "it has several consumers; pick one with {}",
        names.join(", or ")
    );
    Ok(())
}
