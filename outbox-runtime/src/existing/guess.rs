//! Guesses the parts that a table's columns play from their names and types.

use std::collections::BTreeMap;

use strum::VariantArray as _;

use super::layout::Column::{
    self, AggregateId, AggregateType, CreatedAt, EventId, EventType, Headers, Id, Listener,
    PartitionKey, Payload, PublishedAt, Status, Topic,
};
use super::layout::Layout;
use super::spec::TableSpec;
use super::sql::columns::{Class, ColumnType};
use crate::error::Error;

/// What tables call a row that is to be sent, and one that was, from the likeliest.
pub const PENDING: &str =
    "PENDING NEW READY CREATED UNSENT UNPUBLISHED UNPROCESSED SCHEDULED INIT WAITING N 0";
pub const PUBLISHED: &str =
    "PUBLISHED SENT PROCESSED COMPLETED DONE DELIVERED DISPATCHED RELAYED SUCCEEDED SUCCESS Y 1";

/// In lower case and without `_`, from the likeliest.
#[rustfmt::skip]
fn names(part: Column) -> &'static str {
    match part {
        Id => "id outboxid eventid messageid uuid",
        EventId => "eventid messageid eventuuid uuid id",
        AggregateType => "aggregatetype entitytype aggregatename",
        AggregateId => "aggregateid entityid aggregatekey streamid",
        EventType => "eventtype type eventname messagetype recordtype payloadtype typename",
        Payload => "payload eventpayload payloadjson serializedevent body messagebody eventdata data content message value",
        CreatedAt => "createdat occurredat createdon occurredon createddate createdtime creationtime creationdate createtime
            createdate created insertedat publicationdate senttime timestamp added",
        Status => "status state publishstatus statusname outboxstatus processingstatus deliverystatus",
        PartitionKey => "partitionkey messagekey eventkey recordkey kafkakey msgkey key",
        Topic => "topic topicname kafkatopic destinationtopic destination",
        Headers => "headers messageheaders kafkaheaders customheaders headersjson",
        Listener => "listenerid handlerid",
        PublishedAt => "",
    }
}

fn bare(name: &str) -> String {
    let name = name.to_lowercase().replace('_', "");
    name.strip_suffix("utc").unwrap_or(&name).to_owned()
}

pub fn is_pending_word(status: &str) -> bool {
    PENDING
        .split(' ')
        .any(|word| word.eq_ignore_ascii_case(status))
}

/// For a name such as `is_sent` or `sent_at`: the word for a sent row, and whether the column is a time.
pub fn mark_in_name(column: &ColumnType) -> Option<(&'static str, bool)> {
    let name = bare(&column.name).replace("completion", "completed");
    let name = name.strip_prefix("is").unwrap_or(&name);
    let mut words = PUBLISHED.split(' ').filter(|word| word.len() > 1);
    let (word, ending) =
        words.find_map(|word| Some((word, name.strip_prefix(&word.to_lowercase())?)))?;
    let is_time =
        column.class == Class::Time || ["at", "on", "date", "time", "timestamp"].contains(&ending);
    // A time that every row has is that of its writing.
    let is_open =
        (column.is_nullable && column.default.is_none()) || column.default.as_deref() == Some("0");
    let is_whole = ["", "flag", "at", "on", "date", "time", "timestamp"].contains(&ending);
    (is_whole && (is_open || !is_time)).then_some((word, is_time))
}

pub fn looks_like_a_mark(column: &ColumnType) -> bool {
    mark_in_name(column).is_some()
        || names(Status)
            .split(' ')
            .any(|name| name == bare(&column.name))
}

/// The table has all these columns, by which a library is known.
pub fn has_all(columns: &[ColumnType], names: &str) -> bool {
    names
        .split(' ')
        .all(|name| columns.iter().any(|column| bare(&column.name) == name))
}

/// Adds to the columns that the user has named. None plays two parts.
pub fn parts(
    columns: &[ColumnType],
    mut found: BTreeMap<Column, String>,
) -> BTreeMap<Column, String> {
    for &part in Column::VARIANTS {
        let free = || {
            columns
                .iter()
                .filter(|column| !found.values().any(|name| *name == column.name))
        };
        let named = |names: &str| {
            names
                .split_whitespace()
                .find_map(|name| free().find(|column| bare(&column.name) == name))
        };
        let mark = |is_time| {
            free().find(|column| mark_in_name(column).is_some_and(|mark| mark.1 == is_time))
        };
        let column = match part {
            Id => free().find(|column| column.is_key).or(named(names(part))),
            CreatedAt => named(names(part)).filter(|column| !looks_like_a_mark(column)),
            PublishedAt => mark(true),
            Status => mark(false).or(named(names(part))),
            // CAP's name is the topic, and Namastack's context holds the trace.
            EventType if has_all(columns, "name content statusname") => named("name"),
            Topic if has_all(columns, "name content statusname") => {
                columns.iter().find(|column| bare(&column.name) == "name")
            }
            Headers if has_all(columns, "recordkey recordtype context") => named("context"),
            _ => named(names(part)),
        };
        if let Some(name) = column.map(|column| column.name.clone()) {
            found.entry(part).or_insert(name);
        }
    }
    found
}

/// The preset that the columns fit, and those that it does not name so. `mark` tells what is pending.
pub fn preset(
    found: &BTreeMap<Column, String>,
    mark: Option<Column>,
) -> (Layout, Vec<(Column, String)>) {
    let mut named = found.clone();
    let is_debeziums = [AggregateType, AggregateId, EventType]
        .iter()
        .all(|part| found.get(part).map(String::as_str) == Layout::Debezium.name(*part));
    let layout = match mark {
        _ if is_debeziums => Layout::Debezium,
        Some(Status) => Layout::V1,
        _ => {
            named.extend(
                found
                    .get(&PartitionKey)
                    .or(found.get(&AggregateId))
                    .map(|key| (PartitionKey, key.clone())),
            );
            Layout::V2
        }
    };
    let fits = Column::VARIANTS
        .iter()
        .all(|part| layout.name(*part).is_none() || named.contains_key(part));
    let (layout, mut named) = if fits {
        (layout, named)
    } else {
        (Layout::Custom, found.clone())
    };
    named.retain(|part, name| layout.name(*part) != Some(name));
    (layout, Vec::from_iter(named))
}

fn is_ours<'a>(names: impl Iterator<Item = &'a String>) -> bool {
    names
        .filter(|name| ["position", "discarded", "previous"].contains(&name.as_str()))
        .count()
        == 3
}

pub fn refuse_missing(spec: &TableSpec, columns: &[ColumnType]) -> Result<(), Error> {
    match columns {
        [] => Err(spec.refusal("does not exist; check its name and schema")),
        _ if is_ours(columns.iter().map(|column| &column.name)) => {
            Err(spec.refusal("is one of ours; relay it by its service's name"))
        }
        _ => Ok(()),
    }
}

/// For a table that has the name of an outbox of ours, and looks like another program's.
pub fn advice(table: &str, names: &[String]) -> Option<String> {
    let columns = Vec::from_iter(names.iter().map(|name| ColumnType::named(name)));
    let found = parts(&columns, BTreeMap::new());
    let mark = [Status, PublishedAt]
        .into_iter()
        .find(|part| found.contains_key(part));
    let (layout, named) = preset(&found, mark);
    let flags: String = named
        .iter()
        .map(|(part, name)| format!(" --column {part}={name}"))
        .collect();
    let flags = mark.map_or(String::new(), |_| {
        format!(", or give --table {table} --layout {layout}{flags} in place of --service")
    });
    (found.contains_key(&Payload) && !is_ours(names.iter()))
        .then(|| format!("To relay it as it stands, run `outbox init --table {table}`{flags}"))
}
