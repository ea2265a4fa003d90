//! The shapes that such a table can have.

use std::str::FromStr;

use strum::{IntoStaticStr, VariantArray};

use crate::error::Error;

/// The shape of an existing table: how a row that is to be sent differs from one that was.
///
/// Rows go in order of their id if that is a number. If it is a UUID, they go by `created_at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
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
            _ => column.into(),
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

impl FromStr for Column {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let column = Self::VARIANTS
            .iter()
            .copied()
            .find(|column| column.to_string() == name);
        column.ok_or_else(|| {
            let all = Vec::from_iter(Self::VARIANTS.iter().map(Self::to_string)).join(", ");
            Error::Config(format!(
                "{name:?} is no column of a layout; use one of: {all}"
            ))
        })
    }
}
