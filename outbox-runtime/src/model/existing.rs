//! The shape of an outbox table that another service writes.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use super::outbox_views::Check;
use super::relay::{AggregateKey, OutgoingRecord, Position};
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
    /// The zone whose wall clock the writers put into times that have none.
    pub time_zone: Option<String>,
    pub swapped_uuids: bool,
}

/// A pending row of an existing table.
pub struct ExistingRow {
    pub position: Position,
    pub id: String,
    pub event_id: Option<String>,
    pub aggregate: AggregateKey,
    pub event_type: String,
    pub key: Option<String>,
    pub payload: Option<Vec<u8>>,
}

impl TableSpec {
    pub fn column_name(&self, column: Column) -> Identifier {
        match (self.renamed.get(&column), column) {
            (Some(name), _) => name.clone(),
            (None, Column::EventId) => self.column_name(Column::Id),
            (None, _) => Identifier::ours(column.name()),
        }
    }

    pub fn refusal(&self, problem: &str) -> Error {
        Error::Schema(format!("table `{}` {problem}", self.tables))
    }

    /// Fails unless the table has each column of the layout. `same` compares two names.
    pub fn check_columns(
        &self,
        found: &[String],
        same: fn(&str, &str) -> bool,
    ) -> Result<(), Error> {
        let has = |name: &str| found.iter().any(|column| same(column, name));
        if found.is_empty() {
            return Err(self.refusal("does not exist; check its name and schema"));
        }
        if has("position") && has("held") && has("previous") {
            return Err(self.refusal("is one of ours; relay it by its service's name"));
        }
        for column in self.layout.columns() {
            let name = self.column_name(*column);
            if !has(name.as_str()) {
                return Err(self.refusal(&format!(
                    "has no column `{}`; check the layout, or map `{column}` to one of: {}",
                    name.as_str(),
                    found.join(", ")
                )));
            }
        }
        Ok(())
    }

    pub fn record(&self, row: ExistingRow) -> OutgoingRecord {
        let event_type = row.event_type;
        let topic = self.routes.get(&event_type);
        OutgoingRecord {
            position: row.position,
            id: row.id,
            event_id: row.event_id,
            aggregate: row.aggregate,
            invalid: topic.is_none().then(|| {
                format!("event type {event_type:?} has no route; restart the relay with one, or discard the event")
            }),
            topic: topic.map(Into::into).unwrap_or_default(),
            event_type: event_type.into(),
            key: row.key.map(Into::into),
            value: row.payload,
            ..OutgoingRecord::default()
        }
    }

    /// Each route's topic, with the size that `pending` gives for its event type.
    pub fn topics(&self, pending: &BTreeMap<String, u64>) -> Vec<(String, u64)> {
        let largest = |(event_type, topic): (&String, &String)| {
            (topic.clone(), pending.get(event_type).copied().unwrap_or(0))
        };
        self.routes.iter().map(largest).collect()
    }

    /// `pending` is by event type.
    pub fn check_routes(&self, pending: &BTreeMap<String, u64>) -> Check {
        let unrouted = pending
            .keys()
            .filter(|each| !self.routes.contains_key(*each));
        let unrouted: Vec<_> = unrouted.take(20).collect();
        let problem = format!(
            "pending events of {unrouted:?} have no route, and block their aggregates; give each type one with --route"
        );
        Check::new("routes", (!unrouted.is_empty()).then_some(problem))
    }
}
