//! The handle on an existing table.

use std::collections::BTreeMap;
use std::sync::Arc;

use outbox_contracts::{EventSet, Topic};
use sqlx::{PgPool, Postgres};

use crate::admin::handle::Admin;
use crate::error::Error;
use crate::kafka::config::Kafka;
use crate::model::existing::{Column, Layout, TableSpec};
use crate::names::{Identifier, TableNames};
use crate::relay::config::Relay;
use crate::store::connections::Connections;
use crate::store::dialect::Dialect as _;
use crate::store::migrate::Migration;
use crate::store::postgres::existing::table::ExistingStore;
use crate::store::traits::relay::RelayStore;
use crate::store::{migrate, schema};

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
    pool: PgPool,
    spec: TableSpec,
}

impl ExistingTable {
    /// The table of this name, with no routes yet.
    pub fn new(table: &str, layout: Layout, pool: PgPool) -> Result<Self, Error> {
        let spec = TableSpec {
            tables: TableNames::named(Postgres::SYNTAX, table)?,
            layout,
            routes: BTreeMap::new(),
            renamed: BTreeMap::new(),
        };
        Ok(Self { pool, spec })
    }

    /// The table's schema; by default, the search path decides.
    pub fn schema(mut self, schema: &str) -> Result<Self, Error> {
        self.spec.tables.set_schema(schema)?;
        Ok(self)
    }

    /// Says what a column is called in this table.
    pub fn column(mut self, column: Column, name: &str) -> Result<Self, Error> {
        if !self.spec.layout.columns().contains(&column) {
            let layout = self.spec.layout;
            return Err(Error::Config(format!(
                "layout {layout} has no `{column}`; check the layout"
            )));
        }
        self.spec
            .renamed
            .insert(column, Identifier::new("column", name)?);
        Ok(self)
    }

    /// Sends events of a type to a topic. An event with no route blocks its aggregate.
    pub fn route(mut self, event_type: &str, topic: &str) -> Result<Self, Error> {
        Topic::check(topic).map_err(|error| Error::Config(error.to_string()))?;
        match self
            .spec
            .routes
            .insert(event_type.to_owned(), topic.to_owned())
        {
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
        self.store().prepare().await
    }

    /// The SQL for those tables, for your own migration tool.
    pub fn migrations(&self) -> Vec<Migration> {
        migrate::steps::<Postgres>(&self.spec.tables, &schema::relay::<Postgres>())
    }

    /// A relay for this table.
    pub fn relay(&self, kafka: Kafka) -> Relay {
        Relay::new(
            self.store(),
            kafka,
            &self.spec.tables.name(""),
            Arc::default(),
        )
    }

    /// What an operator needs to see and fix this table's blocks.
    pub fn admin(&self) -> Admin {
        Admin::new(self.store(), &self.spec.tables.name(""), None)
    }

    fn store(&self) -> Arc<dyn RelayStore> {
        Arc::new(ExistingStore::new(
            Connections::new(self.pool.clone()),
            TableSpec {
                tables: self.spec.tables.unpinned(),
                ..self.spec.clone()
            },
        ))
    }
}
