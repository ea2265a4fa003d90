//! Relays an outbox table that another service writes, as it stands.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use outbox_contracts::{EventSet, Topic};
use sqlx::{PgPool, Postgres};

use crate::admin::Admin;
use crate::migrate::{self, Migration};
use crate::relay::source::RelayStore;
use crate::store::postgres::existing::Existing;
use crate::tables::{Identifier, TableNames};
use crate::{Error, Kafka, Relay, outbox};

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

/// A PostgreSQL outbox table that is not ours.
///
/// It is never altered, and nothing is written to it but the marks of published rows. The relay's
/// lease and blocks go into tables beside it, which the relay makes.
///
/// ```no_run
/// # use outbox_runtime::Kafka;
/// use outbox_runtime::existing::{Column, ExistingTable, Layout};
///
/// # fn example(pool: sqlx::PgPool) -> Result<(), outbox_runtime::Error> {
/// let relay = ExistingTable::new("outbox_events", Layout::V2, pool)?
///     .column(Column::CreatedAt, "occurred_at")?
///     .route("OrderPlaced", "order.order.placed")?
///     .relay(Kafka::new("localhost:9092"))
///     .spawn();
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct ExistingTable {
    pub(crate) pool: PgPool,
    pub(crate) tables: TableNames,
    pub(crate) layout: Layout,
    pub(crate) routes: BTreeMap<String, String>,
    renamed: BTreeMap<Column, Identifier>,
}

impl ExistingTable {
    /// The table of this name, with no routes yet.
    pub fn new(table: &str, layout: Layout, pool: PgPool) -> Result<Self, Error> {
        Ok(Self {
            pool,
            tables: TableNames::named(table)?,
            layout,
            routes: BTreeMap::new(),
            renamed: BTreeMap::new(),
        })
    }

    /// The table's schema; by default, the search path decides.
    pub fn schema(mut self, schema: &str) -> Result<Self, Error> {
        self.tables.set_schema::<Postgres>(schema)?;
        Ok(self)
    }

    /// Says what a column is called in this table.
    pub fn column(mut self, column: Column, name: &str) -> Result<Self, Error> {
        if !self.layout.columns().contains(&column) {
            let layout = self.layout;
            return Err(Error::Config(format!(
                "layout {layout} has no `{column}`; check the layout"
            )));
        }
        self.renamed
            .insert(column, Identifier::new("column", name)?);
        Ok(self)
    }

    /// Sends events of a type to a topic. An event with no route blocks its aggregate.
    pub fn route(mut self, event_type: &str, topic: &str) -> Result<Self, Error> {
        Topic::check(topic).map_err(|error| Error::Config(error.to_string()))?;
        match self.routes.insert(event_type.to_owned(), topic.to_owned()) {
            Some(other) if other != topic => Err(Error::Config(format!(
                "event type {event_type:?} is routed to both `{other}` and `{topic}`; keep one"
            ))),
            _ => Ok(self),
        }
    }

    /// Routes each member of a family, and each of its aliases, to its `#[topic]`.
    pub fn routes_of<E: EventSet>(mut self) -> Result<Self, Error> {
        for member in E::MEMBERS {
            for name in member.aliases().iter().chain([&member.event_type()]) {
                self = self.route(name, member.topic().as_str())?;
            }
        }
        Ok(self)
    }

    /// Creates or upgrades the tables beside it, as a relay does when it starts.
    pub async fn migrate(&self) -> Result<(), Error> {
        Existing::new(self.clone()).prepare().await
    }

    /// The SQL for those tables, for your own migration tool.
    pub fn migrations(&self) -> Vec<Migration> {
        migrate::steps(&self.tables, &[outbox::relay_component::<Postgres>()])
    }

    /// A relay for this table.
    pub fn relay(&self, kafka: Kafka) -> Relay {
        let source = Arc::new(Existing::new(self.clone()));
        Relay::new(source, kafka, &self.tables.name(""), Arc::default())
    }

    /// What an operator needs to see and mend this table's blocks.
    pub fn admin(&self) -> Admin {
        Admin::new(Arc::new(Existing::new(self.clone())), None)
    }

    pub(crate) fn column_name(&self, column: Column) -> Identifier {
        match (self.renamed.get(&column), column) {
            (Some(name), _) => name.clone(),
            (None, Column::EventId) => self.column_name(Column::Id),
            (None, _) => Identifier::ours(column.name()),
        }
    }
}
