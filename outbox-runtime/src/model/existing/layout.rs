//! The shapes that such a table can have.

use std::fmt;
use std::str::FromStr;

use crate::error::Error;

/// The shape of an existing table: how a row that is to be sent differs from one that was.
///
/// Rows go in order of their id if that is a number. If it is a UUID, they go by `created_at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// Rows whose `status` is `PENDING` are sent, keyed by `aggregate_id`, and become `PUBLISHED`.
    V1,
    /// Rows with no `published_at` are sent, keyed by `partition_key` or else `aggregate_id`.
    V2,
    /// The table of Debezium's outbox event router: `id`, `aggregatetype`, `aggregateid`, `type` and
    /// `payload`. Every row is sent, and then deleted.
    Debezium,
}

impl Layout {
    /// [`V1`](Self::V1), named for what it has: a serial id and a status.
    pub const SERIAL_WITH_STATUS: Self = Self::V1;
    /// [`V2`](Self::V2), named for what it has: a UUID and the time of publishing.
    pub const UUID_WITH_PUBLISHED_AT: Self = Self::V2;

    pub(crate) fn needs(self, column: Column) -> bool {
        match column {
            Column::CreatedAt | Column::PublishedAt => self != Self::Debezium,
            Column::Status => self == Self::V1,
            Column::PartitionKey => self == Self::V2,
            _ => true,
        }
    }

    /// A column that it allows and does not need is used once it has been named.
    pub(crate) fn allows(self, column: Column) -> bool {
        self != Self::Debezium || !matches!(column, Column::PublishedAt | Column::Status)
    }

    pub(crate) fn usual_name(self, column: Column) -> &'static str {
        match (self, column) {
            (Self::Debezium, Column::AggregateType) => "aggregatetype",
            (Self::Debezium, Column::AggregateId) => "aggregateid",
            (Self::Debezium, Column::EventType) => "type",
            _ => column.name(),
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::V1 => "v1",
            Self::V2 => "v2",
            Self::Debezium => "debezium",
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
    /// When the row was written. [`Layout::Debezium`] uses it only if you name it.
    CreatedAt,
    /// When the row was sent.
    PublishedAt,
    /// Whether the row was sent. [`Layout::V2`] sets it only if you name it.
    Status,
    /// The record's key. Only [`Layout::V2`] uses it without your naming it.
    PartitionKey,
}

impl Column {
    pub(crate) const ALL: [Self; 10] = [
        Self::Id,
        Self::EventId,
        Self::AggregateType,
        Self::AggregateId,
        Self::EventType,
        Self::Payload,
        Self::CreatedAt,
        Self::PublishedAt,
        Self::Status,
        Self::PartitionKey,
    ];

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
        let column = Self::ALL.into_iter().find(|column| column.name() == name);
        column.ok_or_else(|| {
            let all = Self::ALL.map(Self::name).join(", ");
            Error::Config(format!(
                "{name:?} is no column of a layout; use one of: {all}"
            ))
        })
    }
}
