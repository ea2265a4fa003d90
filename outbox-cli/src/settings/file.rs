//! The settings file: TOML, with a key for each flag of `relay` or `forward`, and entries for several tables and consumers.

use std::collections::BTreeMap;
use std::io::Read as _;
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use clap::{Arg, ArgAction};
use toml::{Table, Value};

use crate::connect::Place;
use crate::nearest::nearest;

const MAX_BYTES: u64 = 1 << 20;
const PLACE_KEYS: [&str; 2] = ["database-url", "database-url-env"];

/// The values of each flag, by its name.
pub type Settings = BTreeMap<String, Vec<String>>;

pub fn is_switch(arg: &Arg) -> bool {
    !arg.get_action().takes_values()
}

pub fn is_list(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::Append)
}

/// One table or one consumer.
#[derive(Default)]
pub struct Entry {
    pub settings: Settings,
    /// Its own database, which nothing overrides: one URL for all would lead to the wrong tables.
    pub place: Option<Place>,
}

pub struct File {
    /// Each entry of `[[tables]]` over the keys outside it; without entries, those keys alone.
    pub tables: Vec<Entry>,
    pub consumers: Vec<Entry>,
}

/// `of_a_table` says whether a flag can differ between tables.
pub fn read(
    path: &Path,
    flags: &BTreeMap<&str, &Arg>,
    of_a_table: impl Fn(&str) -> bool,
) -> anyhow::Result<File> {
    let mut top = parse(&text(path)?)?;
    let (tables, consumers) = (
        entries(&mut top, "tables")?,
        entries(&mut top, "consumers")?,
    );
    let mut shared = settings(top, flags)?;
    for file in shared.get_mut("kafka-properties").into_iter().flatten() {
        *file = path.with_file_name("").join(&file).display().to_string();
    }
    let table = |mut entry| {
        let (place, own) = (take_place(&mut entry)?, settings(entry, flags)?);
        if let Some(flag) = own.keys().find(|flag| !of_a_table(flag)) {
            bail!("`{flag}` is the same for all tables; put it before the first [[tables]]");
        }
        Ok(Entry {
            settings: shared.clone().into_iter().chain(own).collect(),
            place,
        })
    };
    Ok(File {
        tables: tables
            .unwrap_or(vec![Table::new()])
            .into_iter()
            .map(table)
            .collect::<anyhow::Result<_>>()?,
        consumers: consumers
            .into_iter()
            .flatten()
            .map(consumer)
            .collect::<anyhow::Result<_>>()?,
    })
}

fn entries(top: &mut Table, key: &str) -> anyhow::Result<Option<Vec<Table>>> {
    let read = |entries: Value| {
        let entries = entries
            .try_into()
            .ok()
            .filter(|entries: &Vec<Table>| !entries.is_empty());
        entries.with_context(|| {
            format!("`{key}` is not a list of {key}; start each with a line [[{key}]]")
        })
    };
    top.remove(key).map(read).transpose()
}

fn consumer(mut entry: Table) -> anyhow::Result<Entry> {
    const KEYS: [&str; 4] = ["consumer", "name", "schema", "table"];
    let (place, args) = (take_place(&mut entry)?, KEYS.map(Arg::new));
    let mut settings =
        settings(entry, &KEYS.into_iter().zip(&args).collect()).context("[[consumers]]")?;
    let inbox = settings.get("consumer").or(settings.get("name")).cloned();
    let inbox =
        inbox.context("an entry of [[consumers]] names no inbox; write consumer = \"billing\"")?;
    settings.insert("consumer".to_owned(), inbox);
    Ok(Entry { settings, place })
}

fn take_place(entry: &mut Table) -> anyhow::Result<Option<Place>> {
    let mut places = Vec::new();
    for key in PLACE_KEYS
        .into_iter()
        .flat_map(|key| [key.to_owned(), key.replace('-', "_")])
    {
        places.push(match entry.remove(&key) {
            None => continue,
            Some(Value::String(url)) if key.ends_with("url") => Place::Url(url),
            // Anything else may be the URL itself, and would be shown in errors.
            Some(Value::String(name)) if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => Place::Variable(name),
            Some(_) => bail!("`{key}` has a value of the wrong kind; write database-url = \"postgres://…\", or database-url-env = \"ORDER_URL\""),
        });
    }
    ensure!(
        places.len() < 2,
        "an entry names its database twice; keep one"
    );
    Ok(places.pop())
}

/// UTF-8, or UTF-16 with a byte order mark, which is what `>` writes in Windows PowerShell.
fn text(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    let length = read.map_err(|error| anyhow!("{error}; check the path"))?;
    ensure!(
        length as u64 <= MAX_BYTES,
        "the file is over 1 MiB; check the path"
    );
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(
        !malformed && !text.contains('\0'),
        "the file is not UTF-8 text; save it as UTF-8"
    );
    Ok(text.into_owned())
}

/// The parser's own report quotes the line, which may hold a password.
fn parse(text: &str) -> anyhow::Result<Table> {
    text.parse().map_err(|error: toml::de::Error| {
        let before = error
            .span()
            .and_then(|span| text.get(..span.start))
            .unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        anyhow!(
            "line {line}: {}; write TOML, as in poll-interval = \"50ms\"",
            error.message()
        )
    })
}

fn settings(table: Table, flags: &BTreeMap<&str, &Arg>) -> anyhow::Result<Settings> {
    let mut settings = Settings::new();
    for (key, value) in table {
        let flag = key.replace('_', "-");
        let Some(arg) = flags.get(&*flag).filter(|_| flag != "config") else {
            ensure!(
                flag != PLACE_KEYS[1],
                "`{key}` belongs to one entry; put it after a line [[tables]] or [[consumers]]"
            );
            let keys = flags
                .keys()
                .copied()
                .filter(|flag| *flag != "config")
                .chain(["tables", "consumers"])
                .chain(PLACE_KEYS);
            let (meant, _) = nearest(&flag, keys).unwrap_or_default();
            bail!("there is no key `{key}`; the nearest is `{meant}`");
        };
        let values = match value {
            Value::Boolean(on) if is_switch(arg) => Some(vec![on.to_string()]),
            _ if is_switch(arg) => {
                bail!("`{key}` is a switch; write true or false, without quotes")
            }
            Value::Array(items) if is_list(arg) => items.into_iter().map(scalar).collect(),
            Value::Table(table) if is_list(arg) => pairs("", table),
            other => scalar(other).map(|value| vec![value]),
        };
        let values = values.with_context(|| {
            format!(
                "`{key}` has a value of the wrong kind; write it as its flag takes it, in quotes"
            )
        })?;
        ensure!(
            settings.insert(flag, values).is_none(),
            "`{key}` is given twice; keep one"
        );
    }
    Ok(settings)
}

fn scalar(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Integer(number) => Some(number.to_string()),
        Value::Boolean(on) => Some(on.to_string()),
        _ => None,
    }
}

/// As `name=value`. To TOML, a bare name with dots such as `order.placed` is a table in a table.
fn pairs(prefix: &str, table: Table) -> Option<Vec<String>> {
    let mut all = Vec::new();
    for (name, value) in table {
        match value {
            Value::Table(inner) => all.extend(pairs(&format!("{prefix}{name}."), inner)?),
            other => all.push(format!("{prefix}{name}={}", scalar(other)?)),
        }
    }
    Some(all)
}
