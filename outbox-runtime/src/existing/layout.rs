//! The parts that columns play, and the presets that name them.

use std::str::FromStr;

use strum::{IntoStaticStr, VariantArray};

use crate::error::Error;

/// A preset of a table's columns. [`ExistingTable::column`](super::ExistingTable::column) renames one, or adds another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Layout {
    /// Rows whose `status` is `PENDING` are sent, keyed by `aggregate_id`, and become `PUBLISHED`.
    V1,
    /// Rows with no `published_at` are sent, keyed by `partition_key` or else `aggregate_id`.
    V2,
    /// The table of Debezium's outbox event router: `id`, `aggregatetype`, `aggregateid`, `type` and
    /// `payload`. Unless a column is named to mark rows, each is sent and then deleted.
    Debezium,
    /// Only `id` and `payload`.
    Custom,
}

impl Layout {
    /// The column's name in this preset, if it has one.
    pub(crate) fn name(self, column: Column) -> Option<&'static str> {
        use Column::{AggregateId, AggregateType, CreatedAt, EventType, PublishedAt};
        match (self, column) {
            (Self::Debezium, AggregateType) => Some("aggregatetype"),
            (Self::Debezium, AggregateId) => Some("aggregateid"),
            (Self::Debezium, EventType) => Some("type"),
            (_, Column::Id | Column::Payload)
            | (Self::V1, Column::Status)
            | (Self::V2, Column::PartitionKey)
            | (
                Self::V1 | Self::V2,
                AggregateType | AggregateId | EventType | CreatedAt | PublishedAt,
            ) => Some(column.into()),
            _ => None,
        }
    }
}

/// The part that a column plays. It prints and parses as its usual name, such as `created_at`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Column {
    /// The primary key.
    Id,
    /// What the `eventId` header holds; by default, the primary key.
    EventId,
    /// The kind of aggregate.
    AggregateType,
    /// Which aggregate; by default, the key.
    AggregateId,
    /// What the `eventType` header holds, and routes go by.
    EventType,
    /// The record's value.
    Payload,
    /// When the row was written.
    CreatedAt,
    /// When the row was sent.
    PublishedAt,
    /// Whether the row was sent: a word, a number or a flag.
    Status,
    /// The record's key; by default, the aggregate's id.
    PartitionKey,
    /// The topic of a row that has no route.
    Topic,
    /// The record's headers, as JSON.
    Headers,
    /// Whom the row is for, in a table that has a row for each listener of an event.
    Listener,
}

impl FromStr for Column {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let mut all = Self::VARIANTS.iter().copied();
        all.find(|column| column.to_string() == name)
            .ok_or_else(|| {
                let all = Vec::from_iter(Self::VARIANTS.iter().map(Self::to_string)).join(", ");
                Error::Config(format!(
                    "{name:?} is no column of a layout; use one of: {all}"
                ))
            })
    }
}
