//! The shape of an outbox table that another service writes.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::error::Error;
use crate::names::{Identifier, TableNames};

/// The shape of an existing table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// A serial `id` and a `status`. Rows that are `PENDING` are sent in id order, keyed by
    /// `aggregate_id`, and become `PUBLISHED`.
    V1,
    /// A UUID `id` and a `partition_key`. Rows with no `published_at` are sent by `created_at` and
    /// then id, keyed by `partition_key` or else `aggregate_id`.
    V2,
}

impl Layout {
    /// [`V1`](Self::V1), named for what it has: a serial id and a status.
    pub const SERIAL_WITH_STATUS: Self = Self::V1;
    /// [`V2`](Self::V2), named for what it has: a UUID and the time of publishing.
    pub const UUID_WITH_PUBLISHED_AT: Self = Self::V2;

    pub(crate) fn columns(self) -> &'static [Column] {
        let all = &COLUMNS;
        match self {
            Self::V1 => &all[..all.len() - 1],
            Self::V2 => &all[1..],
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::V1 => "v1",
            Self::V2 => "v2",
        })
    }
}

/// The part that a column plays. It prints and parses as its usual name, such as `created_at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Column {
    /// The primary key.
    Id,
    /// What the `eventId` header holds; by default, the primary key.
    EventId,
    /// The kind of aggregate.
    AggregateType,
    /// Which aggregate.
    AggregateId,
    /// What the `eventType` header holds, and routes go by.
    EventType,
    /// The record's value.
    Payload,
    /// When the row was written.
    CreatedAt,
    /// When the row was sent.
    PublishedAt,
    /// Of [`Layout::V1`] alone.
    Status,
    /// Of [`Layout::V2`] alone.
    PartitionKey,
}

/// Those of one layout alone stand at either end.
const COLUMNS: [Column; 10] = [
    Column::Status,
    Column::Id,
    Column::EventId,
    Column::AggregateType,
    Column::AggregateId,
    Column::EventType,
    Column::Payload,
    Column::CreatedAt,
    Column::PublishedAt,
    Column::PartitionKey,
];

impl Column {
    fn name(self) -> &'static str {
        match self {
            Self::Id => "id",
            Self::EventId => "event_id",
            Self::AggregateType => "aggregate_type",
            Self::AggregateId => "aggregate_id",
            Self::EventType => "event_type",
            Self::Payload => "payload",
            Self::CreatedAt => "created_at",
            Self::PublishedAt => "published_at",
            Self::Status => "status",
            Self::PartitionKey => "partition_key",
        }
    }
}

impl fmt::Display for Column {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Column {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let column = COLUMNS.into_iter().find(|column| column.name() == name);
        column.ok_or_else(|| {
            let all = COLUMNS.map(Column::name).join(", ");
            Error::Config(format!(
                "{name:?} is no column of a layout; use one of: {all}"
            ))
        })
    }
}

/// All that a user has said about an existing table.
#[derive(Clone, Debug)]
pub struct TableSpec {
    pub tables: TableNames,
    pub layout: Layout,
    /// The topic for each event type.
    pub routes: BTreeMap<String, String>,
    pub renamed: BTreeMap<Column, Identifier>,
}

impl TableSpec {
    pub fn column_name(&self, column: Column) -> Identifier {
        match (self.renamed.get(&column), column) {
            (Some(name), _) => name.clone(),
            (None, Column::EventId) => self.column_name(Column::Id),
            (None, _) => Identifier::ours(column.name()),
        }
    }
}
